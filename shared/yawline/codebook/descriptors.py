"""Local descriptors of a face crop. None of them depends on the face network's pose output."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from yawline.arrays import Array
from yawline.crops import CROP_PX

GRID = 8
"""Templates divide the crop into this many cells each way."""

_LEAST_DETAIL = 0.4
_SIFT_SIZE_PX = 3.5


class Keypoints(NamedTuple):
    """SIFT keypoints: (n,) complex positions, (n,) complex axes that hold size and direction, (n, 128) descriptors."""

    positions: Array
    axes: Array
    descriptors: Array


def has_detail(cut: Array) -> Array:
    """(n, 64): which cells of (n, 64, 64) crops show anything. A blank cell holds no codeword."""
    stacked = cut.reshape(-1, CROP_PX)
    gradient = cv2.morphologyEx(stacked, cv2.MORPH_GRADIENT, None)  # type: ignore[call-overload]
    cells = cv2.resize(gradient, (GRID, GRID * len(cut)), interpolation=cv2.INTER_AREA)
    return np.asarray(cells.reshape(len(cut), -1) > _LEAST_DETAIL)


def dense_sift(cut: Array) -> Array:
    """(n, 64, 128): upright SIFT at the centre of each cell."""
    centres = ((np.arange(GRID) + 0.5) * CROP_PX / GRID - 0.5).tolist()
    grid = [cv2.KeyPoint(x, y, _SIFT_SIZE_PX, 0) for y in centres for x in centres]
    return _rooted(np.array([_sift(0).compute(crop, grid)[1] for crop in cut]))


def sift_keypoints(luma: Array, most: int = 0) -> Keypoints:
    found, descriptors = _sift(most).detectAndCompute(luma, None)
    if descriptors is None:
        return Keypoints(np.empty(0, complex), np.empty(0, complex), np.empty((0, 128), np.float32))
    x, y, size, angle_deg = np.array([(*point.pt, point.size, point.angle) for point in found]).T
    return Keypoints(x + 0.5 + 1j * (y + 0.5), size * np.exp(1j * np.radians(angle_deg)), _rooted(descriptors))


def cells_of(positions: Array) -> Array:
    """The template cell of each complex position in crop coordinates, or −1 outside the crop."""
    columns, rows = (np.floor((axis + 0.5) * GRID).astype(int) for axis in (positions.real, positions.imag))
    inside = (np.minimum(columns, rows) >= 0) & (np.maximum(columns, rows) < GRID)
    return np.asarray(np.where(inside, rows * GRID + columns, -1))


@cache
def _sift(most: int) -> cv2.SIFT:
    # Faces have little contrast, so the usual threshold would leave a handful of keypoints on each.
    return cv2.SIFT.create(most, contrastThreshold=0.012)


def _rooted(descriptors: Array) -> Array:
    """Square roots make Euclidean distance a better comparison of histograms."""
    return np.asarray(np.sqrt(descriptors / (descriptors.sum(-1, keepdims=True) + 1e-6)), np.float32)
