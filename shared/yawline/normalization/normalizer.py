"""The normalize stage: pose, frontal points and their uncertainty from 51 inner landmarks."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from yawline import geometry
from yawline.arrays import Array
from yawline.modelfiles import load_arrays
from yawline.normalization import paper
from yawline.normalization.cells import Blend, Cells, registered
from yawline.normalization.gaussian_process import Kernel
from yawline.normalization.registration import as_complex, as_points, in_frontal_frame
from yawline.records import Frontal, Pose, Reason

MAX_MISSING_POINTS = 12

_MAX_NOISE, _MAX_STRANGENESS, _MAX_FLATNESS = 11.0**2, 14.0, 0.99
_MISSING_SIGMA = 1.5
_CHUNK = 1000


@dataclass(frozen=True, eq=False)
class Normalized:
    """Aligned arrays for n faces. Rows that could not be measured are NaN, and `reasons` says why."""

    points: Array
    """(n, 51, 2), as in `Frontal`."""
    sigma: Array
    """(n, 51)."""
    quaternions: Array
    """(n, 4)."""
    error_deg: Array
    reasons: list[Reason | None]

    def __len__(self) -> int:
        return len(self.reasons)

    @property
    def angles_deg(self) -> Array:
        """(n, 3) yaw, pitch and roll."""
        return np.array([geometry.euler_deg(quaternion) for quaternion in self.quaternions.tolist()]).reshape(-1, 3)

    def pose(self, index: int) -> Pose | None:
        if self.reasons[index] not in (None, Reason.OUTSIDE_POSE_RANGE):
            return None
        return Pose.of(tuple(self.quaternions[index].tolist()), self.error_deg.item(index))

    def frontal(self, index: int) -> Frontal | Reason:
        return self.reasons[index] or Frontal(self.points[index], self.sigma[index])


def uncertainty_terms(blend: Blend) -> Array:
    """(n, 2): the logs that a face's uncertainty is linear in."""
    return np.asarray(np.log([blend.noise + 0.5, blend.strangeness + 0.2]).T)


def rotations(blend: Blend, twists: Array) -> Array:
    """(n, 4) quaternions: each face's swing, then its twist."""
    halves = blend.outputs[:, 102:].astype(float) * (np.pi / 360)
    swing = halves[:, 0] + 1j * halves[:, 1]
    angle = np.abs(swing) + 1e-12
    twist = np.sqrt(twists) * np.exp(1j * halves[:, 2])
    tilt, turn = swing * twist * (np.sin(angle) / angle), twist * np.cos(angle)
    quaternions = np.array([tilt.real, tilt.imag, turn.imag, turn.real]).T
    return np.asarray(quaternions / np.copysign(np.abs(twist), turn.real)[:, None])


class Normalizer:
    def __init__(self, arrays: Mapping[str, Array], published: paper.PaperNormalizer | None = None) -> None:
        self._cells, self._published = Cells(arrays), published
        self._log_spread, self._spread_slopes = arrays["log_spread"], arrays["spread_slopes"]

    @classmethod
    def load(cls, path: Path, paper_path: Path | None = None) -> Normalizer:
        """With `paper_path`, frontal points come from the paper's own method."""
        published = None
        if paper_path:
            stored = load_arrays(paper_path, "normalizer-paper")
            learner = paper.GaussianProcessLearner(dict(enumerate(map(Kernel.from_logs, stored["kernels"]), 1)))
            published = paper.PaperNormalizer(stored["shapes"].astype(float), np.arange(17, 68), learner)
        return cls(load_arrays(path, "normalizer"), published)

    def normalize(self, inner: Array) -> Normalized:
        """`inner` is (n, 51, 2) float32, in any unit, with y down."""
        if len(inner) > _CHUNK:
            parts = [self.normalize(inner[start : start + _CHUNK]) for start in range(0, len(inner), _CHUNK)]
            arrays = map(
                np.concatenate, zip(*((p.points, p.sigma, p.quaternions, p.error_deg) for p in parts), strict=True)
            )
            return Normalized(
                next(arrays), next(arrays), next(arrays), next(arrays), [r for p in parts for r in p.reasons]
            )
        if not len(inner):
            return Normalized(inner, np.empty((0, 51)), np.empty((0, 4)), np.empty(0), [])
        with np.errstate(all="ignore"):  # Points that are no face give NaN on the way, and are then refused.
            return self._normalize(as_complex(inner))

    def _normalize(self, shapes: Array) -> Normalized:
        missing, cells = ~np.isfinite(shapes), self._cells
        missing_counts = missing.sum(1)
        if incomplete := missing_counts.nonzero()[0].tolist():
            shapes = shapes.copy()
            for index in incomplete:
                if missing_counts[index] <= MAX_MISSING_POINTS:
                    shapes[index] = cells.completed(shapes[index])
        coordinates, twists = registered(shapes, cells.twist_probe)
        upright = as_complex(coordinates)
        usable = np.abs(np.vecdot(upright.conj(), upright)) < _MAX_FLATNESS * np.vecdot(coordinates, coordinates)
        coordinates[~usable] = 0
        blend = cells.blend(coordinates)
        usable &= (blend.noise < _MAX_NOISE) & (blend.strangeness < _MAX_STRANGENESS)

        spread = np.exp(
            blend.weights.dot(self._log_spread) + uncertainty_terms(blend).dot(self._spread_slopes), dtype=float
        )
        if incomplete:
            spread[:, :51][missing] *= _MISSING_SIGMA
        spread = np.rint(spread * 1000) / 1000
        points = in_frontal_frame(blend.outputs[:, :102].reshape(-1, 51, 2))
        result = Normalized(points, spread[:, :51], rotations(blend, twists), spread[:, 51], [None] * len(shapes))
        for index in (~usable).nonzero()[0].tolist():
            result.reasons[index] = (
                Reason.TOO_MANY_MISSING_POINTS if missing_counts[index] > MAX_MISSING_POINTS else Reason.NOT_A_FACE
            )
            points[index] = spread[index] = result.quaternions[index] = np.nan
        if self._published:
            _use_published(self._published, as_points(shapes).astype(float), usable, result)
        return result


def _use_published(method: paper.PaperNormalizer, points: Array, usable: Array, result: Normalized) -> None:
    """Replace the frontal points by those of the paper's method, where it applies."""
    (yaw, pitch, _), (least_yaw, most_yaw), (least_pitch, most_pitch) = (
        result.angles_deg.T,
        paper.YAW_RANGE_DEG,
        paper.PITCH_RANGE_DEG,
    )
    covered = usable & (least_yaw < yaw) & (yaw < most_yaw) & (least_pitch < pitch) & (pitch < most_pitch)
    if covered.any():
        frontal, variances = method.frontalize(points[covered], with_variance=True)
        result.points[covered], result.sigma[covered] = in_frontal_frame(frontal), np.sqrt(variances)[:, None]
    for index in (usable & ~covered).nonzero()[0].tolist():
        result.reasons[index] = Reason.OUTSIDE_POSE_RANGE
        result.points[index] = result.sigma[index] = np.nan
