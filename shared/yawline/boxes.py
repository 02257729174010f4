"""Face boxes: ``[x, y, w, h]`` in pixels, from hair line to chin."""

import math
from collections.abc import Sequence

type Box = tuple[float, float, float, float]


def centre(box: Sequence[float]) -> tuple[float, float]:
    return box[0] + box[2] / 2, box[1] + box[3] / 2


def side(box: Sequence[float]) -> float:
    """A face's size: the longer side of its box."""
    return max(box[2], box[3])


def around(x: float, y: float, width: float, height: float) -> Box:
    """The box with this centre."""
    return x - width / 2, y - height / 2, width, height


def leaned(width: float, height: float, lean_deg: float) -> tuple[float, float]:
    """The width and height of a face's box once the face, taken as an ellipse, leans."""
    cos, sin = math.cos(math.radians(lean_deg)), math.sin(math.radians(lean_deg))
    return math.hypot(width * cos, height * sin), math.hypot(width * sin, height * cos)


def iou(first: Sequence[float], second: Sequence[float]) -> float:
    """Intersection over union."""
    shared = _intersection(first, second)
    return shared and shared / (first[2] * first[3] + second[2] * second[3] - shared)


def containment(first: Sequence[float], second: Sequence[float]) -> float:
    """The share of the smaller box that lies inside the other."""
    shared = _intersection(first, second)
    return shared and shared / min(first[2] * first[3], second[2] * second[3])


def _intersection(first: Sequence[float], second: Sequence[float]) -> float:
    width = min(first[0] + first[2], second[0] + second[2]) - max(first[0], second[0])
    if width <= 0:
        return 0.0
    return width * max(0.0, min(first[1] + first[3], second[1] + second[3]) - max(first[1], second[1]))
