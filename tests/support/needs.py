"""What some tests need. A missing piece skips them on a user's machine, and fails them in CI."""

import os
import shutil
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def missing(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def program(name):
    return shutil.which(name) or missing(f"the program {name}")


def material(relative):
    path = Path(os.environ.get("YAWLINE_MATERIAL", "/nonexistent")) / relative
    return path if path.exists() else missing(f"{relative} under YAWLINE_MATERIAL")


def until(condition, timeout_s=30):
    """The condition's first true value."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still false after {timeout_s} s")
        time.sleep(0.05)
    return value
