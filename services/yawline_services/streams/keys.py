"""Every Redis key."""

from functools import lru_cache
from typing import NamedTuple

from yawline.records import Kind

CAMERAS = "yawline:cameras"
ASSIGNMENTS = "yawline:assignments"
REVISION = "yawline:revision"
"""Changes whenever the two above do."""
WORKERS = "yawline:workers"
SERVICES = "yawline:services"
TOTALS = "yawline:totals"
"""Counts that belong to no present camera."""
OUTBOXES = "yawline:outboxes"
WATCHED = "yawline:watched"

INPUT_PATTERN = "yawline:{*}:[fl]*s"
GROUP_PREFIX = "yawline-"


class CameraKeys(NamedTuple):
    frames: str
    landmarks: str
    results: str
    events: str
    dead: str
    lease: str
    state: str
    source: str
    picture: str

    def input(self, kind: Kind) -> str:
        return self.frames if kind == "frame" else self.landmarks


@lru_cache(20_000)
def camera(name: str) -> CameraKeys:
    return CameraKeys(*(f"yawline:{{{name}}}:{suffix}" for suffix in CameraKeys._fields))


def camera_of_input(key: str) -> str | None:
    name, _, suffix = key.removeprefix("yawline:{").rpartition("}:")
    return name if suffix in ("frames", "landmarks") else None


def outbox(service: str) -> str:
    """Holds results and events until a service has written them to its files."""
    return f"yawline:outbox:{service}"
