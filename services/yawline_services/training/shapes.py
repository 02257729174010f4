"""The 3D face model at the 68 landmarks, and how photo labels relate to it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from yawline.arrays import Array
from yawline.geometry import mirror_rotations, rotation_matrices
from yawline.layouts import INNER, MIRRORED_68, MIRRORED_INNER, eye_centres
from yawline.normalization.registration import EYE_DISTANCE, similarity_aligned
from yawline_services.training.datasets import load_labels, require

FROM_FACEKIT_AXES = np.array([1, -1, -1], np.float32)

EXPRESSIONS: dict[str, dict[str, float]] = {
    "angry": {"browDown": 1.0, "eyeSquint": 0.6, "mouthPress": 0.8, "noseSneer": 0.4, "mouthShrugLower": 0.4},
    "disgust": {"noseSneer": 1.0, "mouthUpperUp": 0.8, "browDown": 0.6, "mouthFrown": 0.5, "cheekSquint": 0.5},
    "fear": {"browInnerUp": 1.0, "eyeWide": 0.9, "mouthStretch": 0.8, "jawOpen": 0.25, "browDown": 0.3},
    "happy": {"mouthSmile": 1.0, "cheekRaiser": 0.6, "mouthUpperUp": 0.3, "mouthLowerDown": 0.3, "jawOpen": 0.1},
    "sad": {"browInnerUp": 0.9, "mouthFrown": 1.0, "mouthShrugLower": 0.6, "browDown": 0.3},
    "surprise": {"browInnerUp": 0.9, "browOuterUp": 1.0, "eyeWide": 0.9, "jawOpen": 0.6},
}
"""Blend weights at full strength. A name covers its left and right modes."""


JITTER_CM = 0.05
"""How exactly a landmark is defined on a face."""


@dataclass(frozen=True)
class Study:
    """(n, 51, 3) inner shapes with eye centres 100 apart; each one's person, expression and strength from 0 to 4."""

    shapes: Array
    person: Array
    expression: Array
    strength: Array


def in_eye_units(inner: Array) -> Array:
    """(n, 51, 3) shapes centred, and scaled so that their eye centres are 100 apart."""
    eyes = eye_centres(inner[..., :2])
    scales = EYE_DISTANCE / np.linalg.norm(eyes[:, 1] - eyes[:, 0], axis=1)
    return np.asarray((inner - inner.mean(1, keepdims=True)) * scales[:, None, None])


@dataclass(frozen=True)
class ShapeModel:
    """Points in centimetres, in Yawline's axes: neutral + Σ identity + Σ expression."""

    neutral: Array
    identity: Array
    expression: Array
    expression_names: list[str]

    @classmethod
    def load(cls, data: Path, file: str = "landmarks68.npz", neutral: str = "neutral") -> ShapeModel:
        with np.load(require(data / "ict-facekit" / file)) as stored:
            modes = [stored[key].astype(np.float32) * FROM_FACEKIT_AXES for key in (neutral, "identity", "expression")]
            return cls(modes[0], modes[1], modes[2], stored["expression_names"].tolist())

    def shapes(self, identities: Array, expressions: Array) -> Array:
        """(n, points, 3) from (n, modes) weights of each kind."""
        people = np.tensordot(identities.astype(np.float32), self.identity, 1)
        return np.asarray(self.neutral + people + np.tensordot(expressions.astype(np.float32), self.expression, 1))

    def blend(self, name: str) -> Array:
        """The weights of one of `EXPRESSIONS`."""
        return np.array([EXPRESSIONS[name].get(mode.split("_")[0], 0.0) for mode in self.expression_names])

    def posed_study(self, rng: np.random.Generator, people: int = 50) -> Study:
        """The GPR paper's design: everybody shows six expressions at four strengths, and a neutral face."""
        names = np.array([name for name in EXPRESSIONS for _ in range(4)] + ["neutral"])
        strengths = np.array([1, 2, 3, 4] * len(EXPRESSIONS) + [0])
        weights = np.array(
            [
                self.blend(name) * level / 4 if level else 0 * self.blend("sad")
                for name, level in zip(names, strengths, strict=True)
            ]
        )
        person = np.repeat(np.arange(people), len(names))
        shapes = self.shapes(rng.normal(size=(people, len(self.identity)))[person], np.tile(weights, (people, 1)))[
            :, INNER
        ]
        jittered = in_eye_units(shapes + rng.normal(0, JITTER_CM, shapes.shape))
        return Study(jittered, person, np.tile(names, people), np.tile(strengths, people))

    def random_expressions(self, rng: np.random.Generator, count: int) -> Array:
        """A named expression at any strength, plus a few single movements, mostly on both sides at once."""
        blends = np.array([self.blend(name) for name in EXPRESSIONS])
        weights = blends[rng.integers(len(blends), size=count)] * rng.uniform(-0.3, 1.05, (count, 1)).clip(0)
        _, movement = np.unique([mode.split("_")[0] for mode in self.expression_names], return_inverse=True)
        shape = count, len(movement)
        paired = (rng.random(shape) * (rng.random(shape) < 0.05))[:, movement]
        single = rng.random(shape) * (rng.random(shape) < 0.015)
        return np.asarray((weights + paired + single).clip(0, 1))


def labelled_mean_shape(data: Path, model: ShapeModel) -> Array:
    """(68, 3): the mean face of the photo labels, which place points a little differently from the 3D model."""
    labels = load_labels(data, "fairface", "train")
    points = labels["landmarks"][labels["landmarks_ok"]].astype(float)
    rotations = rotation_matrices(labels["angles_deg"][labels["landmarks_ok"]])
    points = np.concatenate([points, points[:, MIRRORED_68] * [-1, 1]])
    cameras = np.concatenate([rotations, mirror_rotations(rotations)])[:, :2]
    points -= points[:, INNER].mean(1, keepdims=True)
    origin = model.neutral[INNER].mean(0)
    target = shape = model.neutral - origin
    for _ in range(3):
        seen = shape @ cameras.mT
        scales = (seen * points).sum((1, 2)) / (seen**2).sum((1, 2))
        shape = np.linalg.solve((cameras.mT @ cameras).sum(0), (points / scales[:, None, None] @ cameras).sum(0).T).T
    return np.asarray(shape * np.linalg.norm(target[INNER]) / np.linalg.norm(shape[INNER]) + origin)


def drift_terms(rotations: Array) -> Array:
    """(n, 5) terms of the view direction, which stop growing at 60°, where trusted labels end."""
    x, y = rotations[:, 2, :2].clip(-0.87, 0.87).T
    return np.column_stack([x, y, x * x, y * y, x * y])


def labelled_drift(data: Path, inner: Array) -> Array:
    """(5, 51, 2), on `drift_terms`: how the labels stray from their rigid (51, 3) mean face as a head turns."""
    labels = load_labels(data, "fairface", "train")
    points = labels["landmarks"][labels["landmarks_ok"]][:, INNER].astype(float)
    rotations = rotation_matrices(labels["angles_deg"][labels["landmarks_ok"]])
    points = np.concatenate([points, points[:, MIRRORED_INNER] * [-1, 1]])
    rotations = np.concatenate([rotations, mirror_rotations(rotations)])
    # The same views without their twist: the shortest turns that give the same line of sight.
    x, y, z = rotations[:, 2].T
    rigid = inner @ Rotation.from_quat(np.column_stack([y, -x, 0 * z, 1 + z])).as_matrix()[:, :2].mT
    strays = (similarity_aligned(points, rigid) - rigid).reshape(len(points), -1)
    return np.asarray(np.linalg.lstsq(drift_terms(rotations), strays)[0].reshape(5, 51, 2))
