"""A small renderer for heads: coloured surface points, a depth buffer and diffuse light.

Positions are centimetres in Yawline's axes, so a face looks along −z and its forehead has negative y.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from yawline.arrays import Array

SPRITE_PX = 160
PX_PER_CM = 4.6
PIVOT_CM = np.array([0.0, -1.5, -6.0], np.float32)
"""The point that stays at the sprite's centre as the head turns."""

_POINT_COUNT = 80_000
_INDEX_RANGE = 2.0**17
_EMPTY = 2.0**40


@dataclass(frozen=True)
class Surface:
    """Sample points on the mesh, each a weighted mean of one triangle's corners."""

    triangles: Array
    corners: Array
    weights: Array
    on_eyeball: Array

    @classmethod
    def sample(cls, vertices: Array, triangles: Array, is_eyeball: Array) -> Surface:
        rng = np.random.default_rng(0)
        area = np.linalg.norm(_triangle_normals(vertices, triangles), axis=1)
        share = np.cumsum(area * np.where(vertices[triangles[:, 0], 2] < -6, 1.7, 1.0))
        chosen = np.searchsorted(share, (np.arange(_POINT_COUNT) + 0.5) * share[-1] / _POINT_COUNT)
        weights = rng.dirichlet(np.ones(3), _POINT_COUNT).astype(np.float32)
        return cls(triangles, triangles[chosen], weights, is_eyeball[chosen])

    def points(self, per_vertex: Array) -> Array:
        return np.asarray((self.weights[:, None] @ per_vertex[self.corners])[:, 0])

    def normals(self, vertices: Array) -> Array:
        per_triangle = np.repeat(_triangle_normals(vertices, self.triangles), 3, axis=0)
        summed = [np.bincount(self.triangles.ravel(), axis, len(vertices)) for axis in per_triangle.T]
        normals = self.points(np.stack(summed, 1).astype(np.float32))
        return np.asarray(normals / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-9))


@dataclass(frozen=True)
class Head:
    """(n, 3) points, unit normals and BGR colours, and (68, 3) landmarks."""

    points: Array
    normals: Array
    colours: Array
    landmarks: Array

    def render(
        self, rotation: Array, light: Array | tuple[float, ...] = (0.2, -0.45, -0.85), ambient: float = 0.45
    ) -> Array:
        """A BGRA sprite, seen from far away. `light` points toward the lamp, in the viewer's axes."""
        rotation = rotation.astype(np.float32)
        front = np.flatnonzero(self.normals @ rotation[2] < 0.1)
        x, y, depth = rotation @ self.points.take(front, 0).T - (rotation @ PIVOT_CM)[:, None]
        columns, rows = ((axis * PX_PER_CM + SPRITE_PX / 2).astype(np.int32).clip(0, SPRITE_PX - 1) for axis in (x, y))
        # Depth in the high bits and the point's index in the low ones: one minimum finds the nearest point.
        keys = np.full((SPRITE_PX, SPRITE_PX), _EMPTY)
        np.minimum.at(keys.ravel(), rows * SPRITE_PX + columns, np.floor((depth + 32) * 64.0) * _INDEX_RANGE + front)
        closed = cv2.morphologyEx(keys, cv2.MORPH_OPEN, np.ones((3, 3)))
        keys = np.where(keys > closed + 40 * _INDEX_RANGE, closed, keys)
        covered = keys < _EMPTY
        nearest = keys[covered].astype(np.int64) & (int(_INDEX_RANGE) - 1)
        lit = (self.normals.take(nearest, 0) @ (np.asarray(light, np.float32) @ rotation)).clip(0)
        sprite = np.zeros((SPRITE_PX, SPRITE_PX, 4), np.uint8)
        sprite[covered, :3] = (self.colours.take(nearest, 0) * (ambient + (1.05 - ambient) * lit)[:, None]).clip(0, 255)
        sprite[covered, 3] = 255
        return np.asarray(cv2.cvtColor(cv2.GaussianBlur(sprite, (3, 3), 0.55), cv2.COLOR_mRGBA2RGBA))


def to_sprite(points: Array, rotation: Array) -> Array:
    """Where (n, 3) points of a head land in its sprite, in pixels."""
    return np.asarray((points - PIVOT_CM) @ rotation[:2].T * PX_PER_CM + SPRITE_PX / 2)


def _triangle_normals(vertices: Array, triangles: Array) -> Array:
    first, second, third = vertices[triangles.T]
    return np.cross(second - first, third - first)
