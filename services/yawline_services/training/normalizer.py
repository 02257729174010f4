"""Trains both normalizers on shapes simulated from the 3D face model."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation
from sklearn.cluster import KMeans

from yawline.arrays import Array
from yawline.layouts import INNER, MIRRORED_INNER
from yawline.modelfiles import save_arrays
from yawline.normalization.cells import Cells, denoised, registered
from yawline.normalization.gaussian_process import fit_kernel, sparse_mean
from yawline.normalization.lda import PoseClassifier
from yawline.normalization.normalizer import rotations, uncertainty_terms
from yawline.normalization.paper import GaussianProcessLearner, PaperNormalizer
from yawline.normalization.registration import as_complex, as_points, in_frontal_frame
from yawline_services.progress import progress
from yawline_services.training.shapes import (
    JITTER_CM,
    ShapeModel,
    drift_terms,
    in_eye_units,
    labelled_drift,
    labelled_mean_shape,
)

_STEP_DEG, _REACH_DEG = 20, 101
_COMPONENTS, _CENTRES, _LDA_DIMENSIONS = 98, 24, 6
_KERNEL_SAMPLES = 250
_COVER = 0.93
"""Training faces stray further than most: intervals that cover this share of them cover 95% of the 3D model's own."""


@dataclass(frozen=True)
class _Views:
    """(n, 51) complex shapes as seen, with and without noise, and the truth about them."""

    clean: Array
    noisy: Array
    frontal: Array
    rotations: Rotation


class _Population:
    """Faces as landmark tools report them. Real faces and other tools' conventions stray from the 3D model."""

    def __init__(self, data: Path, rng: np.random.Generator) -> None:
        self._model, self._rng = ShapeModel.load(data), rng
        self.neutral = self._model.neutral[INNER] - self._model.neutral[INNER].mean(0)
        self._to_labels = (labelled_mean_shape(data, self._model) - self._model.neutral)[INNER]
        nearness = np.exp(-((self.neutral[:, None] - self.neutral) ** 2).sum(2) / (2 * 1.2**2))
        self._smoothing = nearness / np.linalg.norm(nearness, axis=1, keepdims=True)
        self._drift = labelled_drift(data, in_eye_units((self.neutral + self._to_labels)[None])[0])
        self._pool, self._is_like_labels = self._shapes(20_000)

    def views(self, swings_deg: Array, guesswork: bool = True) -> _Views:
        rng, count = self._rng, len(swings_deg)
        chosen = rng.integers(len(self._pool), size=count)
        shapes = self._pool[chosen]
        turns = Rotation.from_rotvec(np.column_stack([swings_deg, np.zeros(count)]), degrees=True)
        matrices = turns.as_matrix()
        turned = shapes @ matrices.mT
        nearness = rng.uniform(-3, 1, (count, 1, 1)).clip(0) / 800  # One in four is seen from as near as 50 cm.
        seen = turned[..., :2] / (1 + turned[..., 2:] * nearness)
        seen += np.tensordot(drift_terms(matrices), self._drift, 1) * self._is_like_labels[chosen]
        # Tools can only guess at points on the far side of the nose.
        hidden = (self.neutral[:, 0] / 3 * matrices[:, 2, :1] * (1 - matrices[:, 2, 2:]) * 2).clip(0, 1)
        seen += rng.normal(size=seen.shape) * hidden[..., None] * rng.uniform(-1, 3, (count, 1, 1)).clip(0) * guesswork
        noise = np.where(rng.random(count) < 0.75, rng.uniform(0, 2, count), rng.uniform(2, 5, count))
        noisy = seen + rng.normal(size=seen.shape) * noise[:, None, None]
        return _Views(as_complex(seen), as_complex(noisy), in_frontal_frame(shapes[..., :2].copy()), turns)

    def _shapes(self, count: int) -> tuple[Array, Array]:
        """Shapes and their mirror images, and which of them follow the photo labels' convention."""
        rng, model = self._rng, self._model
        shapes = model.shapes(rng.normal(size=(count, len(model.identity))), model.random_expressions(rng, count))[
            :, INNER
        ]
        kind = rng.random((count, 1, 1))
        is_like_labels = (kind > 0.25) & (kind < 0.45)
        convention = 0.17 * self._smoothing @ rng.normal(size=shapes.shape) + 0.16 * rng.normal(size=shapes.shape)
        convention = (convention + convention[:, MIRRORED_INNER] * [-1, 1, 1]) / 2**0.5
        shapes = (
            shapes + convention * np.select([kind < 0.25, kind < 0.45], [1.0, 0.4]) + self._to_labels * is_like_labels
        )
        shapes = in_eye_units(shapes + rng.normal(0, JITTER_CM, shapes.shape))
        return np.concatenate([shapes, shapes[:, MIRRORED_INNER] * [-1, 1, 1]]), np.tile(is_like_labels, (2, 1, 1))


def train_normalizer(data: Path, output: Path, seed: int, faces_per_cell: int = 6000) -> None:
    rng = np.random.default_rng(seed)
    population = _Population(data, rng)
    grid = np.mgrid[-100:101:_STEP_DEG, 0:101:_STEP_DEG].reshape(2, -1).T
    swings = grid[np.hypot(*grid.T) < _REACH_DEG]
    # Against this probe, a shape's phase is its twist whatever its swing: depth is regressed out.
    probe = as_complex(np.linalg.pinv(population.neutral.astype(float))[:2].T).conj()
    cells = [
        _fit_cell(population, swing, probe, faces_per_cell, rng)
        for swing in progress(swings, "Fitting pose cells", len(swings))
    ]
    arrays = {name: np.array([cell[name] for cell in cells]) for name in cells[0]}

    every_swing = np.concatenate([swings, swings[swings[:, 1] != 0] * [1, -1]])
    poses = np.repeat(np.arange(len(every_swing)), faces_per_cell // 6)
    views = population.views(every_swing[poses] + rng.uniform(-0.5, 0.5, (len(poses), 2)) * _STEP_DEG)
    lda = PoseClassifier.fit(registered(views.noisy, probe)[0], poses, _LDA_DIMENSIONS)
    arrays |= {"swings_deg": swings, "twist_probe": as_points(probe)}
    arrays |= {"lda_projection": lda.projection, "lda_means": lda.means, "lda_precisions": lda.precisions}
    fresh = _Population(data, rng).views(
        every_swing[poses] + rng.uniform(-0.5, 0.5, (len(poses), 2)) * _STEP_DEG, guesswork=False
    )
    save_arrays(output, "normalizer", arrays | _calibrate(Cells(arrays), fresh))


def train_paper_normalizer(data: Path, output: Path, seed: int, people: int = 50) -> None:
    """An exact Gaussian process is its training set and its kernel, so those are what is stored."""
    shapes = ShapeModel.load(data).posed_study(np.random.default_rng(seed), people).shapes.astype(np.float16)
    learner = GaussianProcessLearner()
    PaperNormalizer(shapes.astype(float), np.arange(17, 68), learner)
    save_arrays(
        output, "normalizer-paper", {"shapes": shapes, "kernels": [kernel.logs for kernel in learner.kernels.values()]}
    )


def _fit_cell(
    population: _Population, swing_deg: Array, probe: Array, count: int, rng: np.random.Generator
) -> dict[str, Array]:
    swings = swing_deg + rng.normal(0, 0.42 * _STEP_DEG, (count, 2))
    views = population.views(swings)
    clean, (noisy, twists) = registered(views.clean, probe)[0], registered(views.noisy, probe)
    mean = clean.mean(0).astype(np.float32)
    variances, basis = np.linalg.eigh(np.cov(clean.T))
    variances, basis = variances[::-1][:_COMPONENTS], basis[:, ::-1][:, :_COMPONENTS].astype(np.float16)
    inputs = denoised((noisy - mean) @ basis, variances)[0]
    targets = np.column_stack([views.frontal.reshape(count, -1), swings, -np.angle(twists, deg=True)])
    offset = targets.mean(0)
    kernel = fit_kernel(inputs[:_KERNEL_SAMPLES], targets[:_KERNEL_SAMPLES] - offset, 25)
    scales = np.sqrt(kernel.relevance)
    clusters = KMeans(_CENTRES, n_init=1, max_iter=15, random_state=0).fit(inputs[:2000] * scales)
    centres = (clusters.cluster_centers_ / scales).astype(np.float16)
    weights = sparse_mean(kernel, inputs, targets - offset, centres.astype(float)).weights
    return {
        "means": mean,
        "bases": basis,
        "variances": variances.astype(np.float32),
        "relevance": kernel.relevance.astype(np.float32),
        "centres": centres,
        "radial_weights": weights[:_CENTRES].astype(np.float32),
        "linear_weights": weights[_CENTRES:-1].astype(np.float16),
        "bias_weights": (weights[-1:] + offset).astype(np.float32),
    }


def _calibrate(cells: Cells, views: _Views) -> dict[str, Array]:
    """Fit the log of each point's error, and of the pose's, on new faces; then scale both to their stated cover."""
    coordinates, twists = registered(views.noisy.astype(np.complex64), cells.twist_probe)
    blend = cells.blend(coordinates)
    misses = in_frontal_frame(blend.outputs[:, :102].reshape(-1, 51, 2)) - views.frontal
    turn_misses = np.degrees((Rotation.from_quat(rotations(blend, twists)) * views.rotations.inv()).magnitude())
    terms = np.hstack([blend.weights, uncertainty_terms(blend)])
    sizes = np.column_stack([np.linalg.norm(misses, axis=2), turn_misses])
    fitted = np.linalg.solve(terms.T @ terms + 1e-6 * np.eye(terms.shape[1]), terms.T @ np.log(sizes + 0.05))
    spread = np.exp(terms @ fitted)
    fitted[:-2, :51] += np.log(np.quantile(np.abs(misses) / spread[:, :51, None], _COVER) / 1.96)
    fitted[:-2, 51] += np.log(np.quantile(turn_misses / spread[:, 51], 0.9))
    return {"log_spread": fitted[:-2].astype(np.float32), "spread_slopes": fitted[-2:].astype(np.float32)}
