"""A small process that outlives `yawline run` by a moment, to end what that started and delete its scratch folder.

Ray's processes and the embedded server would survive a parent that is killed.
"""

import select
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

_LONGEST_SCRATCH_PARENT = 12
"""Ray makes sockets deep inside the scratch folder, and their paths must fit 103 bytes."""


@contextmanager
def guarded_scratch() -> Iterator[Path]:
    """A private folder. When this block or this process ends, so do the folder and every descendant process."""
    parent = tempfile.gettempdir()
    scratch = tempfile.mkdtemp(prefix="yl", dir=parent if len(parent) <= _LONGEST_SCRATCH_PARENT else "/tmp")
    with subprocess.Popen(
        [sys.executable, "-P", __file__, scratch],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    ):
        yield Path(scratch)


def _guard(scratch: str) -> None:
    me, started_s = psutil.Process(), time.monotonic()
    parent, known = me.parent(), set[psutil.Process]()
    ended = False
    while not ended:
        # The pipe closes however the parent ends. Most processes start early, so that is when to look often.
        ended = bool(select.select([sys.stdin], [], [], 0.25 if time.monotonic() - started_s < 15 else 2)[0])
        known = {process for process in known if process.is_running()} | _descendants(parent)
    for process in list(known):
        known |= _descendants(process)
    known.discard(me)
    for process in known:
        with suppress(psutil.Error):
            process.kill()  # psutil checks that the id still belongs to the same process.
    for _ in range(3):
        shutil.rmtree(scratch, ignore_errors=True)
        time.sleep(0.2 * Path(scratch).exists())


def _descendants(process: psutil.Process | None) -> set[psutil.Process]:
    with suppress(psutil.Error):
        return set(process.children(recursive=True)) if process else set()
    return set()


if __name__ == "__main__":
    _guard(sys.argv[1])
