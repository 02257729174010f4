"""The names of a camera's counts. Its owner saves them with each batch, so they outlive any worker."""

from typing import Literal, get_args

from yawline.records import Reason

Drop = Literal["overload", "rate_limit", "undecodable", "trimmed", "backlog_full", "shutdown"]
DROPS = get_args(Drop)
DEAD_CAUSES = ("malformed", "unknown_version", "invalid", "too_large", "broken_image", "poison", "internal_error")
REFUSALS = (
    Reason.TOO_FEW_CODEWORDS,
    Reason.TOO_MANY_MISSING_POINTS,
    Reason.NOT_A_FACE,
    Reason.OUTSIDE_POSE_RANGE,
)
STAGES = ("decode", "detect", "classify", "normalize", "publish")
DELAY_BOUNDS_S = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 60.0)

IDLE_S = 10.0
"""A stream that has been silent for this long counts as offline."""

type Counts = dict[str, float]
"""Keys are a family, or a family and a label with a colon between them."""


def is_service_wide(key: str) -> bool:
    return key.startswith(("stage:", "delay", "takeovers"))


def total(counts: Counts, family: str) -> int:
    return int(sum(value for key, value in counts.items() if key.startswith(f"{family}:")))
