"""A service's actors. Ray restarts them; this only keeps their number and places in step with the cluster's nodes."""

import itertools
import logging
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from yawline.errors import YawlineError
from yawline_services.cluster.actors import Launch, SupervisorActor, WorkerActor, stored

log = logging.getLogger(__name__)

_STOP_WITHIN_S = 15


@dataclass
class _Placed:
    node: str
    actor: Any
    starting: Any
    """A call that returns once it has started; None after that."""


def places(cpus: Mapping[str, int], count: int | None) -> Counter[str]:
    """How many workers each node gets: one for each CPU, or `count` in all, spread by CPUs."""
    usable = {node: number for node, number in cpus.items() if number > 0}
    if count is None:
        return Counter(usable)
    wanted: Counter[str] = Counter()
    for _ in range(count if usable else 0):
        wanted[min(usable, key=lambda node: (wanted[node] / usable[node], node))] += 1
    return wanted


class Fleet:
    def __init__(self, launch: Launch) -> None:
        self._service, self._count = launch.service, launch.settings.workers
        self._launch = stored(launch)
        self._supervisor = self._start(SupervisorActor, ray.get_runtime_context().get_node_id())
        self._workers: dict[str, _Placed] = {}
        self._has_started = False

    @property
    def wanted(self) -> int:
        return self._count or len(self._workers)

    def follow_nodes(self) -> None:
        cpus = {node["NodeID"]: int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"]}
        missing = places(cpus, self._count)
        for name, worker in list(self._workers.items()):
            missing[worker.node] -= 1
            if missing[worker.node] < 0:
                self._stop([self._workers.pop(name)], False, False, wait=worker.node in cpus)
        names = (name for number in itertools.count() if (name := f"{self._service}-{number}") not in self._workers)
        for node in missing.elements():
            name = next(names)
            self._workers[name] = self._start(WorkerActor, node, name)

    def have_started(self) -> bool:
        """Whether every actor has. One that cannot start ends the start-up, and later is tried again."""
        for name, placed in [("the supervisor", self._supervisor), *self._workers.items()]:
            if placed.starting and ray.wait([placed.starting], timeout=0)[0]:
                try:
                    ray.get(placed.starting)
                    placed.starting = None
                except RayError as error:
                    problem = f"{name} could not start: {str(error).strip().splitlines()[-1]}"
                    if not self._has_started:
                        raise YawlineError(problem) from None
                    log.error("%s", problem)
                    ray.kill(self._workers.pop(name).actor)
        started = not any(placed.starting for placed in (self._supervisor, *self._workers.values()))
        self._has_started |= started
        return started

    def close(self, end_tracks: bool, drop_frames: bool) -> None:
        with suppress(RayError):
            ray.kill(self._supervisor.actor)
            self._stop(list(self._workers.values()), end_tracks, drop_frames, wait=True)

    def _start(self, kind: type, node: str, *arguments: str) -> _Placed:
        # No CPU is reserved, since an actor that asks for more than is free waits in silence.
        here = NodeAffinitySchedulingStrategy(node, soft=False)
        actor: Any = (
            ray.remote(kind)
            .options(num_cpus=0, max_restarts=-1, scheduling_strategy=here)
            .remote(*arguments, self._launch)
        )
        return _Placed(node, actor, actor.ready.options(max_task_retries=-1).remote())

    def _stop(self, workers: list[_Placed], end_tracks: bool, drop_frames: bool, wait: bool) -> None:
        if wait and (
            calls := [worker.actor.stop.remote(end_tracks, drop_frames) for worker in workers if not worker.starting]
        ):
            ray.wait(calls, num_returns=len(calls), timeout=_STOP_WITHIN_S)
        for worker in workers:
            ray.kill(worker.actor)
