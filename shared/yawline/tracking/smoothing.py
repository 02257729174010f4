"""Steadies one track's rotation and class."""

import math
from typing import NamedTuple

from yawline import geometry
from yawline.geometry import Quaternion

_STILL_TIME_S = 0.12
_JITTER_DEG = 2.5
_HYSTERESIS_DEG = 2.0


class Steady(NamedTuple):
    """`class_yaw_deg` is the yaw from all evidence, which decides the class."""

    time_s: float
    rotation: Quaternion
    class_yaw_deg: float
    pose_class: int


def steadied(before: Steady | None, time_s: float, rotation: Quaternion, class_yaw_deg: float) -> Steady:
    """Average over about a tenth of a second while the head is still, and ever less as it turns."""
    if before is None or time_s <= before.time_s:
        return Steady(time_s, rotation, class_yaw_deg, geometry.pose_class(class_yaw_deg))
    haste = 1 + (geometry.separation_deg(before.rotation, rotation) / _JITTER_DEG) ** 2
    share = 1 - math.exp(-(time_s - before.time_s) * haste / _STILL_TIME_S)
    yaw_deg = before.class_yaw_deg + share * (class_yaw_deg - before.class_yaw_deg)
    near = geometry.pose_class(yaw_deg - _HYSTERESIS_DEG), geometry.pose_class(yaw_deg + _HYSTERESIS_DEG)
    pose_class = before.pose_class if before.pose_class in near else geometry.pose_class(yaw_deg)
    return Steady(time_s, geometry.blend(before.rotation, rotation, share), yaw_deg, pose_class)
