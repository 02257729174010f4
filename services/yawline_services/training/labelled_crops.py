"""Face crops with a yaw and a map of anatomical regions, from the data folder or from a user's own photos."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from yawline import boxes, crops, geometry
from yawline.arrays import Array
from yawline.codebook.classifier import REGIONS
from yawline.codebook.descriptors import GRID
from yawline.errors import InputError
from yawline.layouts import MIRRORED_68
from yawline.modelset import Models
from yawline.pipeline import Pipeline
from yawline_services.ingest.images import decode_image
from yawline_services.ingest.sources import IMAGE_SUFFIXES
from yawline_services.progress import progress
from yawline_services.simulation.scene import neutral_landmarks
from yawline_services.training.datasets import Photos
from yawline_services.training.degrade import block, cover, degrade

LEAST_PER_CLASS = 10

_BLOCKED_SHARE = 0.4
_EARS_CM = np.array([[-8.6, -2.5, -1.2], [8.6, -2.5, -1.2]])
_BOX_CENTRE_CM, _BOX_HEIGHT_CM = np.array([0, -1.6, -7.5]), 19.0
_OUTLINES = {
    "brows": (slice(17, 22), slice(22, 27)),
    "nose": (slice(27, 36),),
    "mouth": (slice(48, 60),),
    "eyes": (slice(36, 42), slice(42, 48)),
}


@dataclass(frozen=True)
class LabelledFace:
    """A grey photo. (70, 2) `points` are the landmarks, then the two ears, NaN where an ear is hidden."""

    luma: Array
    box: Array
    yaw_deg: float
    points: Array

    def mirrored(self) -> LabelledFace:
        width = self.luma.shape[1]
        box = np.r_[width - self.box[0] - self.box[2], self.box[1:]]
        return LabelledFace(
            self.luma[:, ::-1].copy(),
            box,
            -self.yaw_deg,
            self.points[np.r_[MIRRORED_68, 69, 68]] * [-1, 1] + [width, 0],
        )

    @property
    def invariant(self) -> tuple[complex, complex]:
        """The base of the nose, and the vector from there to the forehead."""
        base, brow = complex(*self.points[33]), complex(*self.points[[21, 22]].mean(0))
        return base, (brow - base) * 1.25


@dataclass(frozen=True)
class Crops:
    """(n, side, side) grey crops, (n,) yaws, and the index in `REGIONS` of each of their (n, 64) cells."""

    pixels: Array
    yaws_deg: Array
    regions: Array


def labelled_face(luma: Array, box: Array, rotation: Array, yaw_deg: float, landmarks: Array | None) -> LabelledFace:
    """Without trusted landmarks, the 3D head is projected by the face's pose and box."""
    turned = (np.vstack([neutral_landmarks(), _EARS_CM]) - _BOX_CENTRE_CM) @ rotation.T
    points = turned[:, :2] * boxes.side(box.tolist()) / _BOX_HEIGHT_CM + boxes.centre(box.tolist())
    if landmarks is not None:
        points[68:] += (landmarks - points[:68]).mean(0)
        points[:68] = landmarks
    points[68:][turned[68:, 2] > turned[68:, 2].min() + 4] = np.nan
    return LabelledFace(luma, box, yaw_deg, points)


def from_photos(photos: Photos, yaws_deg: Array | None = None) -> list[LabelledFace]:
    """The yaws are the model-made ones unless others are given."""
    labels = photos.labels
    yaws_deg = labels["angles_deg"][:, 0] if yaws_deg is None else yaws_deg
    return [
        labelled_face(
            cv2.cvtColor(photos.image(index), cv2.COLOR_BGR2GRAY),
            labels["box"][index].astype(float),
            rotation,
            float(yaws_deg[index]),
            labels["landmarks"][index] if labels["landmarks_ok"][index] else None,
        )
        for index, rotation in enumerate(photos.rotations)
    ]


def from_class_folders(folder: Path, models: Models) -> list[LabelledFace]:
    """The largest face of each photo under ``-90``, ``-45``, ``0``, ``45`` and ``90``."""
    named = {path.name.removeprefix("+"): path for path in folder.iterdir() if path.is_dir()}
    files = {
        yaw: sorted(path for path in named[str(yaw)].rglob("[!.]*") if path.suffix.lower() in IMAGE_SUFFIXES)
        if str(yaw) in named
        else None
        for yaw in geometry.POSE_CLASSES
    }
    _require_enough(folder, {yaw: None if paths is None else len(paths) for yaw, paths in files.items()}, "images")
    faces, pipeline = [], Pipeline(models=models)
    for yaw_deg, path in progress(
        [(yaw, path) for yaw, paths in files.items() for path in paths or []], "Finding faces"
    ):
        try:
            frame = decode_image(path.read_bytes())
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        found = [(face.box, face.pose) for face in pipeline.process(frame).faces if face.box and face.pose]
        if found:
            box, pose = max(found, key=lambda pair: boxes.side(pair[0]))
            # Only the face's surroundings are kept, so that memory does not depend on the photos' size.
            side_px = boxes.side(box) * 2
            luma = crops.cut(frame.luma, crops.square(*boxes.centre(box), side_px), 160)
            kept = np.array(boxes.around(80, 80, box[2] * 160 / side_px, box[3] * 160 / side_px))
            faces.append(
                labelled_face(
                    luma, kept, geometry.rotation_matrices([yaw_deg, pose.pitch_deg, pose.roll_deg]), yaw_deg, None
                )
            )
    _require_enough(folder, {yaw: sum(face.yaw_deg == yaw for face in faces) for yaw in files}, "images with a face")
    return faces


def plain_crops(faces: Iterable[LabelledFace], size_px: int = crops.CROP_PX) -> Crops:
    return _stacked([_crop(face, np.zeros(4), size_px) for face in faces])


def varied_crops(
    faces: Sequence[LabelledFace], count: int, rng: np.random.Generator, size_px: int = crops.CROP_PX
) -> Crops:
    """Mirrored pairs of loosely framed crops, some covered or degraded. Rare classes are drawn more often."""
    classes = geometry.class_indices(np.abs([face.yaw_deg for face in faces]))
    chances = np.bincount(classes)[classes] ** -0.6
    rows = []
    for index in rng.choice(len(faces), count // 2, p=chances / chances.sum()).tolist():
        face, nudge = faces[index], rng.normal(0, [0.03, 0.03, 0.06, 7])
        if rng.random() < 0.15:
            face = replace(face, luma=face.luma.copy())
            cover(face.luma, face.points[:68], rng)
        pixels, yaw_deg, regions = _crop(face, nudge, size_px)
        pixels = degrade(pixels, rng, 0.4, 0.6)
        if rng.random() < _BLOCKED_SHARE:
            block(pixels, rng)
        rows += [(pixels, yaw_deg, regions), (pixels[:, ::-1], -yaw_deg, regions[:, ::-1])]
    return _stacked(rows)


def region_map(points: Array) -> Array:
    """(8, 8) indices in `REGIONS`, from a face's points in crop coordinates."""
    canvas = np.full((crops.CROP_PX,) * 2, REGIONS.index("rest"), np.uint8)
    pixels = (points + 0.5) * crops.CROP_PX
    for ear in pixels[68:][np.isfinite(pixels[68:, 0])]:
        cv2.ellipse(canvas, (ear.tolist(), (12, 22), 0), REGIONS.index("ears"), -1)
    for name, parts in _OUTLINES.items():
        for part in parts:
            hull = cv2.convexHull(pixels[part].astype(np.int32))
            cv2.fillConvexPoly(canvas, hull, REGIONS.index(name))
            cv2.polylines(canvas, [hull], True, REGIONS.index(name), 4)
    step = crops.CROP_PX // GRID
    return canvas[step // 2 :: step, step // 2 :: step]


def _crop(face: LabelledFace, nudge: Array, size_px: int) -> tuple[Array, float, Array]:
    """`nudge` shifts the crop in face sizes, grows it by a log factor, and leans it in degrees."""
    side_px = boxes.side(face.box.tolist())
    x, y = boxes.centre(face.box.tolist()) + nudge[:2] * side_px
    transform = crops.square(x, y, side_px * crops.CROP_MARGIN * np.exp(nudge[2]), nudge[3])
    points = (face.points - (x, y)) @ np.linalg.inv(transform[:2, :2]).T
    return crops.cut(face.luma, transform, size_px), face.yaw_deg, region_map(points)


def _stacked(rows: list[tuple[Array, float, Array]]) -> Crops:
    pixels, yaws_deg, regions = map(np.array, zip(*rows, strict=True))
    return Crops(pixels, yaws_deg, regions.reshape(len(rows), -1))


def _require_enough(folder: Path, counts: dict[int, int | None], what: str) -> None:
    problems = [
        f"class {yaw} is missing" if count is None else f"class {yaw} has {count} {what}"
        for yaw, count in counts.items()
        if count is None or count < LEAST_PER_CLASS
    ]
    if problems:
        raise InputError(f"{folder}: {'; '.join(problems)}; each class needs a folder of at least {LEAST_PER_CLASS}")
