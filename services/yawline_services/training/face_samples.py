"""The face network's training crops."""

from typing import NamedTuple

import cv2
import numpy as np

from yawline import boxes, crops
from yawline.arrays import Array
from yawline.geometry import mirror_rotations, rotation_matrices
from yawline.layouts import MIRRORED_68
from yawline_services.training.degrade import block, cover, degrade, overlay, random_outline
from yawline_services.training.material import SURE_SCORE, Material, random_lean_deg
from yawline_services.training.portraits import Portrait

type FalseAlarms = list[tuple[Array, boxes.Box]]

_NO_ROTATION, _NO_LANDMARKS = np.eye(3), np.zeros((68, 2))


class Sample(NamedTuple):
    """A grey crop and its labels in crop coordinates. `box` is the centre, then the log width and height."""

    crop: Array
    rotation: Array
    landmarks: Array
    box: Array
    weights: Array
    """For rotation, landmarks and box. The last is also the face-or-not label."""


class FaceSamples:
    def __init__(self, material: Material) -> None:
        self._material = material
        rng = np.random.default_rng(0)
        self._backgrounds = [_grey(material.faceless_patch(rng, crops.CROP_PX)) for _ in range(6000)]
        self._scene_faces = [
            (scene.image, face[:4])
            for scene in material.scenes
            for face in scene.faces
            if face[4] >= SURE_SCORE and face[3] >= 14
        ]

    def draw(
        self, rng: np.random.Generator, false_alarms: FalseAlarms, strength: float, blocked_share: float = 0.0
    ) -> Sample:
        """`strength` scales how often crops are degraded."""
        kind = rng.random()
        if kind < 0.82:
            sample = self._face(self._material.portrait(rng), rng, strength)
        elif kind < 0.84 and self._scene_faces:
            image, box = self._scene_faces[rng.integers(len(self._scene_faces))]
            sample = self._face(Portrait(image, None, box, _NO_ROTATION, _NO_LANDMARKS, 0, 0), rng, 0)
        else:
            sample = Sample(self._not_a_face(rng, false_alarms), _NO_ROTATION, _NO_LANDMARKS, np.zeros(4), np.zeros(3))
        sample = sample._replace(crop=degrade(sample.crop, rng, 0.33, strength))
        if blocked_share and rng.random() < blocked_share:
            block(sample.crop, rng)
        return _mirrored(sample) if rng.random() < 0.5 else sample

    def _face(self, portrait: Portrait, rng: np.random.Generator, strength: float) -> Sample:
        lean_deg = random_lean_deg(rng, 10)
        image_from_crop = _loose_square(portrait.box.tolist(), lean_deg, rng)
        crop = _grey(crops.cut(portrait.image, image_from_crop))
        if portrait.mask is not None:
            crop = self._on_background(crop, crops.cut(portrait.mask, image_from_crop), rng)
        elif portrait.rotation_weight and rng.random() < 0.6:
            crop = self._on_background(crop, crops.cut(random_outline(rng, portrait.image.shape), image_from_crop), rng)
        points = crops.transform(
            np.vstack([portrait.landmarks, boxes.centre(portrait.box.tolist())]), np.linalg.inv(image_from_crop)
        )
        if rng.random() < 0.25 * strength:
            cover(crop, (points[:68] + 0.5) * crops.CROP_PX, rng)
        size = np.array(boxes.leaned(portrait.box[2], portrait.box[3], lean_deg)) / np.hypot(*image_from_crop[:2, 0])
        rotation = crops.square(0, 0, 1, -lean_deg) @ portrait.rotation
        weights = np.array([portrait.rotation_weight, portrait.landmark_weight, 1.0])
        return Sample(crop, rotation, points[:68], np.concatenate([points[68], np.log(size)]), weights)

    def _not_a_face(self, rng: np.random.Generator, false_alarms: FalseAlarms) -> Array:
        kind = rng.random()
        if kind < 0.75 and false_alarms:
            image, box = false_alarms[rng.integers(len(false_alarms))]
            crop = _grey(crops.cut(image, _loose_square(box, rng.normal(0, 8), rng)))
        elif kind < 0.88:  # Where a face has just been.
            portrait = self._material.portrait(rng)
            away = rotation_matrices([0, 0, rng.uniform(0, 360)])[:2, 0] * portrait.box[3] * rng.uniform(0.6, 0.9)
            crop = _grey(crops.cut(portrait.image, _loose_square((portrait.box + np.r_[away, 0, 0]).tolist(), 0, rng)))
        else:
            crop = self._backgrounds[rng.integers(len(self._backgrounds))]
        if rng.random() < 0.45:  # Faces have seams and repeated edges, so these must too.
            framing = _loose_square([11, -8, 90, 118], rng.normal(0, 10), rng)
            crop = crops.cut(cv2.resize(crop, (112, 112)), framing)
            if rng.random() < 0.6:
                crop = self._on_background(crop, crops.cut(random_outline(rng, (112, 112)), framing), rng)
        return crop

    def _on_background(self, crop: Array, mask: Array, rng: np.random.Generator) -> Array:
        background = self._backgrounds[rng.integers(len(self._backgrounds))]
        if rng.random() < 0.5:
            background = cv2.convertScaleAbs(background, alpha=rng.uniform(0, 0.5), beta=rng.uniform(0, 170))
        return overlay(background, crop, mask)


def _loose_square(box: boxes.Box | list[float], lean_deg: float, rng: np.random.Generator) -> Array:
    looseness = 2.3 if rng.random() < 0.2 else 1.0
    dx, dy, growth = rng.normal(0, looseness, 3).clip(-4.5, 4.5).tolist()
    (x, y), side_px = boxes.centre(box), boxes.side(box)
    return crops.square(
        x + 0.045 * dx * side_px,
        y + 0.045 * dy * side_px,
        side_px * crops.CROP_MARGIN * np.exp(0.07 * growth),
        lean_deg,
    )


def _grey(image: Array) -> Array:
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def _mirrored(sample: Sample) -> Sample:
    landmarks = sample.landmarks[MIRRORED_68] * [-1, 1]
    return Sample(
        sample.crop[:, ::-1], mirror_rotations(sample.rotation), landmarks, sample.box * [-1, 1, 1, 1], sample.weights
    )
