"""Algorithm 1 of the paper, as published: 12 poses in one quadrant, and 11 Gaussian processes."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from yawline.arrays import Array
from yawline.geometry import rotation_matrices
from yawline.normalization.gaussian_process import GaussianProcess, Kernel, fit_kernel
from yawline.normalization.lda import PoseClassifier
from yawline.normalization.registration import affine_registered, as_complex, as_points, centred_and_scaled

POSES_DEG = np.array([(yaw, pitch, 0) for pitch in (0, 15, 30) for yaw in (0, 15, 30, 45)])
"""The frontal pose comes first."""

YAW_RANGE_DEG, PITCH_RANGE_DEG = (-7.5, 52.5), (-7.5, 37.5)

ANCHORS = (39, 42, 33)
"""The eyes' inner corners and the nasal spine, by iBUG number."""

POSE_POINTS = (17, 19, 21, 22, 24, 26, 27, 30, 31, 33, 35, 36, 39, 42, 45, 48, 51, 54, 57, 62)
"""The 20 points that LDA reads."""

_KERNEL_SAMPLES = 400


class Regression(Protocol):
    @property
    def mean(self) -> Callable[[Array], Array]: ...

    def variance(self, inputs: Array) -> Array: ...


type Learner = Callable[[int, Array, Array], Regression]
"""Fits the map from one pose, given its number and its centred inputs and targets."""


def project(shapes: Array, angles_deg: Array) -> Array:
    """(n, k, 3) shapes seen from far away at one pose."""
    return np.asarray(shapes @ rotation_matrices(angles_deg)[:2].T)


class GaussianProcessLearner:
    """Fits each pose's kernel by marginal likelihood, on an even subset, unless it is among those given."""

    def __init__(self, kernels: dict[int, Kernel] | None = None) -> None:
        self.kernels = kernels or {}

    def __call__(self, pose: int, inputs: Array, targets: Array) -> GaussianProcess:
        if pose not in self.kernels:
            subset = np.random.default_rng(0).permutation(len(inputs))[:_KERNEL_SAMPLES]
            self.kernels[pose] = fit_kernel(inputs[subset], targets[subset])
        return GaussianProcess(self.kernels[pose], inputs, targets)


class PaperNormalizer:
    def __init__(self, shapes: Array, numbers: Array, learner: Learner) -> None:
        """The off-line phase, on (n, k, 3) frontal shapes whose points have these iBUG `numbers`."""
        self._anchors, self._pose_points = (np.searchsorted(numbers, chosen) for chosen in (ANCHORS, POSE_POINTS))
        views = [project(shapes, pose) for pose in POSES_DEG]
        self._references = [view.mean(0) for view in views]
        poses = np.repeat(np.arange(len(views)), len(shapes))
        self._classifier = PoseClassifier.fit(self._pose_features(np.concatenate(views)), poses, len(views) - 1)
        frontal = self._registered(views[0], 0)
        self._maps = {
            pose: learner(pose, self._registered(views[pose], pose), frontal) for pose in range(1, len(views))
        }

    def poses(self, points: Array) -> Array:
        """The most likely row of `POSES_DEG` for each of (n, k, 2) faces."""
        return np.asarray(self._classifier.log_densities(self._pose_features(points)).argmax(1))

    def frontalize(self, points: Array, with_variance: bool = False) -> tuple[Array, Array]:
        """The on-line phase: (n, k, 2) points in the frontal reference's frame, and (n,) predictive variances."""
        poses = self.poses(points)
        frontal, variances = np.empty(points.shape), np.zeros(len(points))
        for pose in np.unique(poses).tolist():
            chosen = poses == pose
            registered = self._registered(points[chosen], pose)
            mapped = self._maps[pose].mean(registered) if pose else registered
            frontal[chosen] = mapped.reshape(-1, *points.shape[1:]) + self._references[0]
            if with_variance:  # The frontal pose has no process of its own, so it borrows its neighbour's.
                variances[chosen] = self._maps[pose or 1].variance(registered)
        return frontal, variances

    def in_reference_frame(self, frontal: Array) -> Array:
        """True frontal points, registered as `frontalize` gives them."""
        return affine_registered(frontal, self._references[0], self._anchors)

    def _registered(self, points: Array, pose: int) -> Array:
        reference = self._references[pose]
        return np.asarray(affine_registered(points, reference, self._anchors) - reference).reshape(len(points), -1)

    def _pose_features(self, points: Array) -> Array:
        return as_points(centred_and_scaled(as_complex(points[:, self._pose_points]))[0]).reshape(len(points), -1)
