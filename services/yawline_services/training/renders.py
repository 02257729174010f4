"""Rendered heads with exact labels, at the poses where photos are scarce."""

from pathlib import Path

import cv2
import numpy as np
from scipy.interpolate import RBFInterpolator

from yawline import boxes
from yawline.arrays import Array
from yawline.detection.yunet import YuNet
from yawline.frame import Frame
from yawline.geometry import rotation_matrices
from yawline.modelfiles import save_arrays
from yawline_services.progress import progress
from yawline_services.simulation.heads import Head, to_sprite
from yawline_services.simulation.paint import Painter
from yawline_services.training.datasets import load_photos
from yawline_services.training.portraits import Portrait
from yawline_services.training.shapes import ShapeModel, labelled_mean_shape

_VIEWS_PER_HEAD = 6
_SKIN_MATERIALS, _EYEBALL_MATERIALS = (0, 1), (4, 6)
_NECK_END_CM = 12.5


def load_mesh(data: Path) -> tuple[ShapeModel, dict[str, Array]]:
    """The head's shape model, and `Painter`'s arguments for its skin and eyeballs down to the neck."""
    model = ShapeModel.load(data, "head_mesh.npz", "vertices")
    with np.load(data / "ict-facekit" / "head_mesh.npz") as stored:
        triangles, material, marks = stored["triangles"], stored["triangle_material"], stored["landmark_indices"]
    kept = np.isin(material, _SKIN_MATERIALS + _EYEBALL_MATERIALS) & (model.neutral[triangles, 1].max(1) < _NECK_END_CM)
    return model, {
        "vertices": model.neutral,
        "triangles": triangles[kept],
        "is_eyeball": np.isin(material[kept], _EYEBALL_MATERIALS),
        "landmark_indices": marks,
    }


class _PhotoSkins:
    """Wraps frontal training photos onto the mesh by their landmarks."""

    def __init__(self, data: Path, painter: Painter, mean_shape: Array) -> None:
        photos = load_photos(data, "fairface", "train")
        frontal = (np.abs(photos.labels["angles_deg"] - [0, -3, 0]) < 9).all(1) & photos.labels["landmarks_ok"]
        self._photos = photos.take(np.flatnonzero(frontal))
        across, down, back = painter.neutral_points.T
        # Beyond the cheeks a frontal photo shows background, so those points take the cheek's colour.
        self._share = (
            np.minimum((6.6 - np.abs(across)) / 1.4, (-back - 5) / 1.5) * ((9.5 + down) / 1.5).clip(0, 1)
        ).clip(0, 1)
        self._share *= ((7.4 - 0.06 * across**2 - down) / 1.0).clip(0, 1)
        self._face = np.flatnonzero(self._share > 0)
        warp = RBFInterpolator(mean_shape[:, :2], np.eye(68), smoothing=1.0)
        self._weights = warp(painter.neutral_points[self._face, :2]).astype(np.float32)

    def colours(self, rng: np.random.Generator) -> Array:
        index = int(rng.integers(len(self._photos)))
        image = cv2.resize(self._photos.image(index), None, fx=2, fy=2)
        pixels = (self._weights @ self._photos.labels["landmarks"][index].astype(np.float32) * 2).astype(int)
        sampled = image[pixels[:, 1].clip(0, image.shape[0] - 1), pixels[:, 0].clip(0, image.shape[1] - 1)]
        colours = np.tile(np.median(sampled[::20], axis=0), (len(self._share), 1))
        colours[self._face] += self._share[self._face, None] * (sampled - colours[self._face])
        return np.asarray(colours)


def rendered_portraits(data: Path, teacher: Path, work: Path, count: int, seed: int) -> list[Portrait]:
    """`count` rendered heads, kept in the work folder since both networks train on them."""
    cache = work / f"renders-{seed}-{count}.npz"
    if not cache.exists():
        columns = zip(*_render(data, YuNet(teacher), count, np.random.default_rng(seed)), strict=True)
        np.savez(cache.with_suffix(".part.npz"), *map(np.array, columns))
        cache.with_suffix(".part.npz").rename(cache)
    with np.load(cache) as stored:
        return [
            Portrait(sprite[..., :3].copy(), sprite[..., 3].copy(), box, rotation, landmarks, 0.7, 0.7)
            for sprite, box, rotation, landmarks in zip(*stored.values(), strict=True)
        ]


def _render(data: Path, teacher: YuNet, count: int, rng: np.random.Generator) -> list[tuple[Array, ...]]:
    model, mesh = load_mesh(data)
    painter = Painter(**mesh)
    mean_shape = labelled_mean_shape(data, ShapeModel.load(data))
    skins = _PhotoSkins(data, painter, mean_shape)
    rows: list[tuple[Array, ...]] = []
    for _ in progress(range(-(-count // _VIEWS_PER_HEAD)), "Rendering heads"):
        drawn = rng.random() < 0.25
        expression = model.random_expressions(rng, 1) * (0.7 if drawn else 0.3)
        vertices = model.shapes(rng.normal(size=(1, len(model.identity))), expression)[0]
        head = painter.head(vertices, painter.drawn_face(rng) if drawn else skins.colours(rng), rng)
        for _ in range(_VIEWS_PER_HEAD):
            yaw, pitch = rng.uniform(-100, 100), rng.uniform(-55, 45)
            # Half of the steep views come from a tilted camera, which leans a profile in the picture.
            from_camera = pitch * rng.random() * (rng.random() < 0.5)
            rotation = rotation_matrices([0, from_camera, 0]) @ rotation_matrices([yaw, pitch - from_camera, 0])
            light = rng.normal([0, -0.5, -0.9], 0.5)
            sprite = head.render(rotation, light / np.linalg.norm(light), rng.uniform(0.3 if drawn else 0.5, 0.85))
            landmarks = to_sprite(head.landmarks + mean_shape - painter.neutral_landmarks, rotation)
            rows.append((sprite, _box(head, rotation, sprite, teacher), rotation, landmarks))
    return rows


def _box(head: Head, rotation: Array, sprite: Array, teacher: YuNet) -> Array:
    """The teacher's box where it finds the face; else the extent of the face's own points."""
    points = head.points[::40]
    outline = to_sprite(points[(points[:, 2] < -4) & (points[:, 1] > -11) & (points[:, 1] < 7.6)], rotation)
    box = np.r_[outline.min(0), np.ptp(outline, axis=0)]
    found = teacher.detect(Frame.from_array(np.where(sprite[..., 3:] > 127, sprite[..., :3], np.uint8(140))), 0.6)
    return np.array(found[0].box) if found and boxes.iou(found[0].box, box.tolist()) > 0.55 else box


def save_demo_heads(data: Path, output: Path, identity_modes: int = 4) -> None:
    """The part of the mesh that the simulated cameras need."""
    model, mesh = load_mesh(data)
    used = np.union1d(mesh["triangles"], mesh["landmark_indices"])
    renumbered = {
        name: np.searchsorted(used, mesh[name]).astype(np.uint16) for name in ("triangles", "landmark_indices")
    }
    shapes = {
        "vertices": model.neutral[used].astype(np.float16),
        "identity": model.identity[:identity_modes, used].astype(np.float16),
    }
    save_arrays(output, "heads", mesh | renumbered | shapes)
