"""Axes, signs, rotation order and pose classes. No other module defines any of them.

Axes: x right, y down, z away from the viewer. A head's rotation is ``Ry(yaw) · Rx(−pitch) · Rz(roll)``
and it faces along ``R · (0, 0, −1)``. Quaternions are ``(x, y, z, w)``.

Functions on one rotation use plain floats, which is many times quicker than NumPy at that size.
"""

import math
from bisect import bisect_right
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from yawline.arrays import Array

type Quaternion = tuple[float, float, float, float]

POSE_CLASSES = (-90, -45, 0, 45, 90)
CLASS_EDGES_DEG = (-67.5, -22.5, 22.5, 67.5)
IDENTITY: Quaternion = (0.0, 0.0, 0.0, 1.0)


def pose_class(yaw_deg: float) -> int:
    """The class of a line-of-sight yaw."""
    return POSE_CLASSES[bisect_right(CLASS_EDGES_DEG, yaw_deg)]


def class_indices(yaw_deg: ArrayLike) -> Array:
    """Positions in `POSE_CLASSES` for an array of yaws."""
    return np.asarray(np.digitize(np.asarray(yaw_deg), CLASS_EDGES_DEG))


def rotation_matrices(angles_deg: ArrayLike) -> Array:
    """(..., 3) yaw, pitch and roll to (..., 3, 3) head rotations."""
    radians = np.moveaxis(np.radians(np.asarray(angles_deg, float)), -1, 0)
    (cy, cp, cr), (sy, sp, sr) = np.cos(radians), np.sin(radians)
    entries = [
        *(cy * cr - sy * sp * sr, -cy * sr - sy * sp * cr, sy * cp),
        *(cp * sr, cp * cr, sp),
        *(-sy * cr - cy * sp * sr, sy * sr - cy * sp * cr, cy * cp),
    ]
    return np.stack(entries, -1).reshape(*radians.shape[1:], 3, 3)


def world_from_camera(mount_yaw_deg: float, mount_pitch_deg: float, mount_roll_deg: float) -> Array:
    """``Ry(yaw) · Rx(pitch) · Rz(roll)``: a camera that looks down has a negative pitch."""
    return rotation_matrices([mount_yaw_deg, -mount_pitch_deg, mount_roll_deg])


def quaternion_from_matrix(matrix: Sequence[Sequence[float]]) -> Quaternion:
    """The unit quaternion, with w ≥ 0, of a rotation given as nested lists."""
    (a, b, c), (d, e, f), (g, h, i) = matrix
    if a + e + i > 0:
        return _unit(h - f, c - g, d - b, 1 + a + e + i)
    if a >= e and a >= i:
        return _unit(1 + a - e - i, b + d, c + g, h - f)
    if e >= i:
        return _unit(b + d, 1 - a + e - i, f + h, c - g)
    return _unit(c + g, f + h, 1 - a - e + i, d - b)


def quaternion_from_axes(down: Sequence[float], back: Sequence[float]) -> Quaternion:
    """The rotation whose z axis is `back` and whose y axis is nearest `down`. Neither need be a unit vector."""
    (a, b, c), length = down, math.hypot(*back) or 1.0
    x, y, z = back[0] / length, back[1] / length, back[2] / length
    u, v, w = b * z - c * y, c * x - a * z, a * y - b * x
    length = math.hypot(u, v, w) or 1.0
    u, v, w = u / length, v / length, w / length
    return quaternion_from_matrix([(u, y * w - z * v, x), (v, z * u - x * w, y), (w, x * v - y * u, z)])


def matrix_from_quaternion(quaternion: Sequence[float]) -> Array:
    """The (3, 3) rotation of a unit quaternion."""
    x, y, z, w = quaternion
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
            [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
            [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
        ]
    )


def facing(quaternion: Quaternion) -> tuple[float, float, float]:
    """The unit vector along which a head faces."""
    x, y, z, w = quaternion
    return -2 * (x * z + y * w), -2 * (y * z - x * w), 2 * (x * x + y * y) - 1


def euler_deg(quaternion: Quaternion) -> tuple[float, float, float]:
    """Yaw, pitch and roll of a head rotation."""
    x, y, z, w = quaternion
    right, down, away = facing(quaternion)
    yaw = math.atan2(-right, -away)
    pitch = math.atan2(-down, math.hypot(right, away))
    roll = math.atan2(2 * (x * y + z * w), 1 - 2 * (x * x + z * z))
    return math.degrees(yaw), math.degrees(pitch), math.degrees(roll)


def angles_from_matrices(rotations: Array) -> Array:
    """(n, 3, 3) head rotations to (n, 3) yaw, pitch and roll."""
    return np.array([euler_deg(quaternion_from_matrix(matrix)) for matrix in rotations.tolist()]).reshape(-1, 3)


def lean_deg(quaternion: Quaternion) -> float:
    """How far the head's vertical axis leans clockwise in the image. At profile this is not `roll_deg`."""
    x, y, z, w = quaternion
    return math.degrees(math.atan2(-2 * (x * y - z * w), 1 - 2 * (x * x + z * z)))


def compose(outer: Quaternion, inner: Quaternion) -> Quaternion:
    """The rotation ``outer · inner``."""
    (a, b, c, d), (x, y, z, w) = outer, inner
    return _unit(
        d * x + a * w + b * z - c * y,
        d * y - a * z + b * w + c * x,
        d * z + a * y - b * x + c * w,
        d * w - a * x - b * y - c * z,
    )


def roll_quaternion(roll_deg: float) -> Quaternion:
    """A clockwise turn in the image plane."""
    half = math.radians(roll_deg) / 2
    return 0.0, 0.0, math.sin(half), math.cos(half)


def toward(ray: Sequence[float]) -> Quaternion:
    """The shortest rotation that takes the optical axis onto `ray`: camera axes from line-of-sight axes."""
    x, y, z = ray
    return _unit(-y, x, 0.0, math.sqrt(x * x + y * y + z * z) + z)


def separation_deg(first: Quaternion, second: Quaternion) -> float:
    """The angle of the rotation between two rotations."""
    return math.degrees(2 * math.acos(min(1.0, abs(_dot(first, second)))))


def separations_deg(first: Array, second: Array) -> Array:
    """`separation_deg` for (..., 3, 3) matrices."""
    return np.asarray(np.degrees(np.arccos(np.clip(((first * second).sum((-1, -2)) - 1) / 2, -1, 1))))


def blend(start: Quaternion, end: Quaternion, share: float) -> Quaternion:
    """The rotation about `share` of the way from `start` to `end`."""
    keep, take = 1 - share, math.copysign(share, _dot(start, end))
    (a, b, c, d), (x, y, z, w) = start, end
    return _unit(keep * a + take * x, keep * b + take * y, keep * c + take * z, keep * d + take * w)


def nearest_rotations(matrices: Array) -> Array:
    """The rotation closest to each of (n, 3, 3) matrices."""
    left, _, right = np.linalg.svd(matrices)
    left[..., 2] *= np.linalg.det(left @ right)[..., None]
    return np.asarray(left @ right)


def mirror_rotations(rotations: Array) -> Array:
    """Rotations as they appear in a left-right mirrored image."""
    return np.asarray(rotations * np.array([[1, -1, -1], [-1, 1, 1], [-1, 1, 1]]))


def _dot(first: Quaternion, second: Quaternion) -> float:
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2] + first[3] * second[3]


def _unit(x: float, y: float, z: float, w: float) -> Quaternion:
    scale = math.copysign(1 / math.sqrt(x * x + y * y + z * z + w * w), w)
    return x * scale, y * scale, z * scale, w * scale
