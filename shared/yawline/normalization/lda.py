"""Pose estimation: multi-class LDA, then a Gaussian for each pose (equations 1 and 2)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from yawline.arrays import Array


@dataclass(frozen=True)
class PoseClassifier:
    """`projection` is (d, m); each pose has a row of (m,) `means` and an (m, m) precision."""

    projection: Array
    means: Array
    precisions: Array

    @classmethod
    def fit(cls, shapes: Array, poses: Array, dimensions: int) -> PoseClassifier:
        """`shapes` is (n, d), centred and scaled. `poses` numbers each one's pose from 0."""
        from scipy.linalg import eigh

        groups = [shapes[poses == pose] for pose in range(poses.max() + 1)]
        means, scatters = np.array([group.mean(0) for group in groups]), np.array([np.cov(group.T) for group in groups])
        # Centring and scaling leave the scatter singular. scikit-learn's shrinkage would also add to the
        # scatter between poses, and so rank those empty directions among the best.
        scatters += 1e-4 * scatters.diagonal(0, 1, 2).mean() * np.eye(shapes.shape[1])
        projection = eigh(np.cov(means.T), scatters.mean(0))[1][:, ::-1][:, :dimensions].copy()
        return cls(projection, means @ projection, np.linalg.inv(projection.T @ scatters @ projection))

    @cached_property
    def _polynomial(self) -> tuple[Array, Array, Array]:
        """Each pose's log density as a quadratic in the projected shape, so that all are found in two products."""
        pulled = np.einsum("kij,kj->ki", self.precisions, self.means)
        constant = (np.linalg.slogdet(self.precisions)[1] - (pulled * self.means).sum(1)) / 2
        return -self.precisions.reshape(len(pulled), -1).T / 2, pulled.T.copy(), constant

    def log_densities(self, shapes: Array) -> Array:
        """(n, poses). With the uniform prior, these are the log posteriors up to a constant."""
        quadratic, linear, constant = self._polynomial
        projected = shapes.dot(self.projection)
        products = (projected[:, :, None] * projected[:, None]).reshape(len(shapes), len(quadratic))
        densities: Array = products.dot(quadratic) + projected.dot(linear) + constant
        return densities
