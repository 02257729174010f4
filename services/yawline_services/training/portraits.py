"""Faces ready to paste into training pictures: photos cut from their background, and rendered heads."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from yawline import boxes, crops
from yawline.arrays import Array
from yawline.geometry import matrix_from_quaternion
from yawline_services.training.datasets import Photos, Split, load_photos

_HEAD_PX = 176


@dataclass(frozen=True, slots=True)
class Portrait:
    """A BGR picture with its mask and labels, in that picture's pixels."""

    image: Array
    mask: Array | None
    """None for a tight crop, which has no outline of its own."""
    box: Array
    rotation: Array
    landmarks: Array
    landmark_weight: float
    rotation_weight: float


def photo_portraits(data: Path, name: str, split: Split, mean_shape: Array) -> list[Portrait]:
    """`mean_shape` is (68, 3). It stands in for landmarks that the labels do not trust."""
    photos = load_photos(data, name, split)
    portraits = [_portrait(photos, index, mean_shape) for index in range(len(photos))]
    return portraits if name == "fairface" else [_cut_out(portrait) for portrait in portraits]


def projected_landmarks(mean_shape: Array, rotation: Array, keypoints: Array) -> Array:
    """The mean face turned by `rotation` and laid over five keypoints: eyes, nose tip and mouth corners."""
    seen = mean_shape @ rotation[:2].T
    anchors = np.array([seen[36:42].mean(0), seen[42:48].mean(0), seen[30], seen[48], seen[54]])
    spread = keypoints - keypoints.mean(0)
    scale = (spread * (anchors - anchors.mean(0))).sum() / ((anchors - anchors.mean(0)) ** 2).sum()
    return np.asarray((seen - anchors.mean(0)) * scale + keypoints.mean(0))


def _portrait(photos: Photos, index: int, mean_shape: Array) -> Portrait:
    row = {key: rows[index] for key, rows in photos.labels.items()}
    rotation = matrix_from_quaternion(row["quaternion"].tolist())
    trusted = bool(row["landmarks_ok"])
    landmarks = (
        row["landmarks"] if trusted else projected_landmarks(mean_shape, rotation, row["keypoints"].astype(float))
    )
    agreement = min(1.0, 5 / max(float(row["disagreement_deg"]), 1e-3))
    return Portrait(
        photos.image(index),
        None,
        row["box"].astype(float),
        rotation,
        landmarks.astype(float),
        1.0 if trusted else 0.25,
        agreement,
    )


def _cut_out(portrait: Portrait) -> Portrait:
    """Keep the head and shoulders of a studio photo, and mask its plain background."""
    side_px = boxes.side(portrait.box.tolist()) * 2
    x, y = boxes.centre(portrait.box.tolist())
    image = crops.cut(portrait.image, crops.square(x, y, side_px), _HEAD_PX)
    scale, corner = _HEAD_PX / side_px, np.array([x, y]) - side_px / 2
    box = np.r_[portrait.box[:2] - corner, portrait.box[2:]] * scale
    background = np.median(np.concatenate([image[:90, :6], image[:90, -6:]]), (0, 1))
    difference = image - background
    mask = ((difference.min(2) < -45) | (np.ptp(difference, axis=2) > 22)).astype(np.uint8) * 255
    cv2.ellipse(mask, (_HEAD_PX // 2,) * 2, (int(box[2] * 0.3), int(box[3] * 0.4)), 0, 0, 360, 255, -1)
    closed = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((7, 7)))
    soft = cv2.GaussianBlur(cv2.erode(closed, np.ones((3, 3))), (5, 5), 0)
    landmarks = (portrait.landmarks - corner) * scale
    return Portrait(image, soft, box, portrait.rotation, landmarks, portrait.landmark_weight, portrait.rotation_weight)
