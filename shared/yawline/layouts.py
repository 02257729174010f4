"""Landmark layouts, and the names of iBUG's points."""

import numpy as np

from yawline.arrays import Array
from yawline.errors import InputError

INNER = slice(17, 68)
"""The 51 points of iBUG's 68 that do not lie on the jaw line."""

MIRRORED_68 = np.r_[
    16:-1:-1, 26:16:-1, 27:31, 35:30:-1, 45:41:-1, 47, 46, 39:35:-1, 41, 40, 54:47:-1, 59:54:-1, 64:59:-1, 67:64:-1
]
"""For each point, its partner on the other side of the face."""

MIRRORED_INNER = MIRRORED_68[INNER] - INNER.start

MEDIAPIPE_68 = np.r_[
    [127, 234, 93, 58, 172, 136, 150, 176, 152, 400, 379, 365, 397, 288, 323, 454, 356],
    [70, 63, 105, 66, 107, 336, 296, 334, 293, 300],
    [168, 197, 5, 4, 98, 97, 2, 326, 327],
    [33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380],
    [61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181],
    [78, 82, 13, 312, 308, 317, 14, 87],
]
"""For each iBUG point, the vertex of MediaPipe's face mesh that stands for it."""

POINT_COUNTS = {"ibug68": (68,), "ibug51": (51,), "mediapipe": (468, 478)}


def layout_of(count: int) -> str:
    """The layout that has `count` points."""
    for layout, counts in POINT_COUNTS.items():
        if count in counts:
            return layout
    raise InputError(f"a face has {count} points; expected 68 (ibug68), 51 (ibug51), or 468 or 478 (mediapipe)")


def to_ibug(points: Array, layout: str | None = None) -> Array:
    """(..., count, 2) points in iBUG order: all 68, or the 51 inner ones if that is all the layout has."""
    if points.ndim < 2 or points.shape[-1] != 2:
        raise InputError(f"points must be pairs of x and y, not an array of shape {points.shape}")
    count = points.shape[-2]
    layout = layout or layout_of(count)
    if layout not in POINT_COUNTS:
        raise InputError(f"unknown layout {layout[:40]!r}; expected one of {', '.join(POINT_COUNTS)}")
    if count not in POINT_COUNTS[layout]:
        raise InputError(
            f"layout {layout} has {' or '.join(map(str, POINT_COUNTS[layout]))} points, but a face has {count}"
        )
    return points[..., MEDIAPIPE_68, :] if layout == "mediapipe" else points


def eye_centres(inner: Array) -> Array:
    """(..., 2, 2): the centres of the eyes among (..., 51, 2) inner points, the image's left one first."""
    return np.asarray(_EYE_WEIGHTS @ inner)


_EYE_WEIGHTS = np.zeros((2, 51), np.float32)
_EYE_WEIGHTS[0, 19:25] = _EYE_WEIGHTS[1, 25:31] = 1 / 6
