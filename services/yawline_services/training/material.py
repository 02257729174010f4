"""Everything that the two networks' training pictures are made from."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from yawline import boxes, crops
from yawline.arrays import Array
from yawline.detection.base import Detector
from yawline.frame import Frame
from yawline.geometry import angles_from_matrices
from yawline_services.progress import progress
from yawline_services.training.datasets import Scene, load_scenes
from yawline_services.training.portraits import Portrait, photo_portraits
from yawline_services.training.renders import rendered_portraits
from yawline_services.training.shapes import ShapeModel, labelled_mean_shape

SURE_SCORE = 0.75
"""The teacher's boxes count as faces from this score. Weaker ones are neither faces nor background."""

_SHARES = {"fairface": 0.78, "london": 0.035, "pointing04": 0.065, "rendered": 0.12}


@dataclass(frozen=True)
class Material:
    portraits: list[Portrait]
    cumulative_share: Array
    scenes: list[Scene]

    @classmethod
    def load(cls, data: Path, teacher: Path, work: Path, renders: int, seed: int) -> Material:
        mean_shape = labelled_mean_shape(data, ShapeModel.load(data))
        portraits, shares = [], []
        for name, share in _SHARES.items():
            if name == "rendered":
                group = rendered_portraits(data, teacher, work, renders, seed)
            else:
                group = photo_portraits(data, name, "train", mean_shape)
            # Profiles and steep views are rare in photos, so they are drawn more often.
            yaw, pitch, _ = np.abs(angles_from_matrices(np.array([portrait.rotation for portrait in group]))).T
            weights = 1 + 0.7 * (yaw > 55) + 0.7 * (pitch > 25)
            portraits += group
            shares.append(share * weights / weights.sum())
        return cls(portraits, np.cumsum(np.concatenate(shares)), load_scenes(data, "train"))

    def portrait(self, rng: np.random.Generator) -> Portrait:
        return self.portraits[int(np.searchsorted(self.cumulative_share, rng.random() * self.cumulative_share[-1]))]

    def faceless_patch(self, rng: np.random.Generator, size_px: int) -> Array:
        while len((scene := self.scenes[rng.integers(len(self.scenes))]).faces):
            pass
        height, width = scene.image.shape[:2]
        side_px = rng.uniform(0.15, 0.9) * min(width, height)
        x, y = (rng.uniform(side_px / 2, length - side_px / 2) for length in (width, height))
        return crops.cut(scene.image, crops.square(x, y, side_px, 90.0 * rng.integers(4)), size_px)

    def false_alarms(self, detector: Detector) -> list[tuple[Array, boxes.Box]]:
        """Where a detector fires away from any face: in scenes, also turned over, and on parts of people."""
        views = [(scene.image, scene.faces, scale) for scene in self.scenes for scale in (1.0, 1.7)]
        for scene in self.scenes:
            if not len(scene.faces):
                views += [(np.rot90(scene.image, turns).copy(), scene.faces, 1.3) for turns in (1, 2, 3)]
        views += [(portrait.image, portrait.box[None], 2.0) for portrait in self.portraits[::12]]
        return [
            (image, found.box)
            for image, faces, scale in progress(views, "Collecting false alarms")
            for found in detector.detect(Frame.from_array(image), scale)[:8]
            if boxes.side(found.box) > 10 and all(boxes.iou(found.box, face) < 0.15 for face in faces.tolist())
        ]


def random_lean_deg(rng: np.random.Generator, spread_deg: float) -> float:
    """Mostly upright, sometimes far over, now and then any way up."""
    kind = rng.random()
    return float(rng.uniform(-180, 180) if kind < 0.035 else rng.normal(0, spread_deg * (3 if kind < 0.17 else 1)))
