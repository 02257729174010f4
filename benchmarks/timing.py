"""Clocks. Work is timed in CPU seconds wherever that is the cost."""

import resource
import time
from contextlib import suppress

import psutil


def cpu_s(work, repeats=3):
    """The least of a few runs."""
    times_s = []
    for _ in range(repeats):
        started = time.process_time()
        work()
        times_s.append(time.process_time() - started)
    return min(times_s)


def in_turns(*works, repeats=3):
    """`cpu_s` of each. Taking turns gives all of them the same chance of a quiet moment."""
    return [min(times_s) for times_s in zip(*([cpu_s(work, 1) for work in works] for _ in range(repeats)), strict=True)]


def wall_s(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def child_cpu_s(work):
    def spent_s():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before_s = spent_s()
    work()
    return spent_s() - before_s


def tree_total(process, measure):
    total = 0
    for each in [process, *process.children(recursive=True)]:
        with suppress(psutil.Error):
            total += measure(each)
    return total


def tree_cpu_s(process):
    return tree_total(process, lambda each: sum(each.cpu_times()[:2]))
