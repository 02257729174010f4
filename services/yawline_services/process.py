"""How every Yawline process is set up."""

import ctypes
import logging
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def use_one_thread() -> None:
    """Frames per core are best with one thread in each library, and with buffers that stay in the process."""
    import cv2
    from threadpoolctl import threadpool_limits

    cv2.setNumThreads(1)
    threadpool_limits(1)
    # By default glibc hands each large buffer back to the kernel, which then has to clear it again.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(_M_TRIM_THRESHOLD, 64 * 2**20)


class _StandardError(logging.Handler):
    """Looks up the stream each time, since a progress bar replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(f"yawline: {self.format(record)}", file=sys.stderr, flush=True)


def log_to_stderr() -> None:
    logger = logging.getLogger("yawline_services")
    logger.handlers, logger.propagate = [_StandardError()], False
    logger.setLevel(logging.INFO)
