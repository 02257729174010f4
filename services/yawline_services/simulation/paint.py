"""Skin, eyes, brows, lips and hair for the untextured head mesh."""

import cv2
import numpy as np

from yawline.arrays import Array
from yawline_services.simulation.heads import Head, Surface

_SKIN_BGR = np.array([[178, 198, 238], [135, 168, 215], [92, 128, 180], [58, 82, 125]], np.float32)
_HAIR_BGR = np.array([[22, 22, 26], [30, 42, 62], [45, 70, 105], [95, 150, 185], [150, 150, 155]], np.float32)
_MAP_PX_PER_CM, _MAP_PX = 12, 384


class Painter:
    """Paints on the neutral shape, so that colours follow the surface into any identity and expression."""

    def __init__(self, vertices: Array, triangles: Array, is_eyeball: Array, landmark_indices: Array) -> None:
        self.surface = Surface.sample(vertices, triangles, is_eyeball)
        self.neutral_points = self.surface.points(vertices)
        self.neutral_landmarks = vertices[landmark_indices]
        self._landmark_indices = landmark_indices
        self._map_cells = tuple(_to_map(self.neutral_points).clip(0, _MAP_PX - 1).T[::-1])

    def drawn_face(self, rng: np.random.Generator) -> Array:
        """(n, 3) colours of a made-up face."""
        tone = rng.uniform(0, len(_SKIN_BGR) - 1)
        skin = np.array([np.interp(tone, range(len(_SKIN_BGR)), channel) for channel in _SKIN_BGR.T])
        marks = _to_map(self.neutral_landmarks)
        front = np.full((_MAP_PX, _MAP_PX, 3), skin, np.float32)
        for eye in (marks[36:42], marks[42:48]):
            cv2.ellipse(front, eye.mean(0).astype(int).tolist(), (22, 13), 0, 0, 360, (skin * 0.72).tolist(), -1)
        front = cv2.GaussianBlur(front, (0, 0), 5).astype(np.float32)
        cv2.fillPoly(front, [marks[48:60]], (skin * [0.66, 0.6, 0.85]).tolist())
        cv2.polylines(front, [marks[60:68]], True, (skin * 0.25).tolist(), 2)
        cv2.polylines(front, [marks[36:40], marks[42:46]], False, (skin * 0.15).tolist(), 3)
        brows = list(marks[17:27].reshape(2, 5, 2) + np.array([0, 5], np.int32))
        cv2.polylines(front, brows, False, (skin * rng.uniform(0.15, 0.4)).tolist(), int(rng.integers(5, 10)))
        for nostril in marks[[32, 34]]:
            cv2.circle(front, nostril.tolist(), 4, (skin * 0.3).tolist(), -1)
        colours = cv2.GaussianBlur(front, (0, 0), 1.2)[self._map_cells]
        colours[self.neutral_points[:, 2] > -5] = skin
        eyes = self.neutral_landmarks[36:48, :2].reshape(2, 6, 2).mean(1)
        to_pupil = np.linalg.norm(self.neutral_points[self.surface.on_eyeball, None, :2] - eyes, axis=2).min(1)
        colours[self.surface.on_eyeball] = np.where(to_pupil[:, None] < 0.62, rng.uniform(15, 60, 3), 205)
        return np.asarray(colours)

    def head(self, vertices: Array, face_colours: Array, rng: np.random.Generator) -> Head:
        """Give a shaped mesh its face and a random head of hair."""
        across, down, back = self.neutral_points.T
        fringe, nape = rng.uniform(-11.5, -9), rng.uniform(2, 7)
        behind_ear = rng.uniform(-1, 2.5)
        hair_line = np.interp(
            back, [-9, -6.5, -4.5, -3.5, behind_ear, behind_ear + 2], [fringe, fringe + 2, -4, -6, -6, nape]
        )
        hair = ((hair_line - down) / 0.8).clip(0, 1)[:, None]
        streaks = 1 + 0.2 * np.sin(across * 7 + back * 2) * np.sin(down * 1.3 + across * 3)
        shade = _HAIR_BGR[rng.choice(len(_HAIR_BGR), p=[0.35, 0.3, 0.15, 0.1, 0.1])] * streaks[:, None]
        normals = self.surface.normals(vertices)
        points = self.surface.points(vertices) + normals * hair * rng.uniform(0.1, 1.1)
        colours = face_colours + hair * (shade - face_colours)
        arrays = (array.astype(np.float32) for array in (points, normals, colours, vertices[self._landmark_indices]))
        return Head(*arrays)


def _to_map(points: Array) -> Array:
    return np.asarray(points[:, :2] * _MAP_PX_PER_CM + _MAP_PX / 2).astype(np.int32)
