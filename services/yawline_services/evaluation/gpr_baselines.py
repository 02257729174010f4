"""The GPR paper's baselines, and the error measures that all methods share."""

import numpy as np

from yawline.arrays import Array
from yawline.normalization.registration import similarity_aligned

_MODES, _ROUNDS = 15, 10


def rmse(points: Array, truth: Array) -> Array:
    """Each of (n, k, 2) faces' root mean squared error over its coordinates."""
    return np.asarray(np.sqrt(((points - truth) ** 2).mean((1, 2))))


def shape_error(points: Array, truth: Array) -> Array:
    """P: the error left once position, size and in-plane rotation are matched to the truth's."""
    return rmse(similarity_aligned(points.astype(float), truth.astype(float)), truth)


class LinearRegression:
    """One pose's map to the front, by least squares. It stands in for the Gaussian process in the paper's method."""

    def __init__(self, pose: int, inputs: Array, targets: Array) -> None:
        self._weights = np.linalg.lstsq(np.column_stack([inputs, np.ones(len(inputs))]), targets, rcond=1e-6)[0]

    def mean(self, inputs: Array) -> Array:
        return np.asarray(inputs @ self._weights[:-1] + self._weights[-1])

    def variance(self, inputs: Array) -> Array:
        return np.zeros(len(inputs))


class PointDistributionModel:
    """A 3D mean shape and 15 modes, fitted to each face together with a scaled orthographic camera."""

    def __init__(self, shapes: Array) -> None:
        centred = shapes - shapes.mean(1, keepdims=True)
        self._mean = centred.mean(0)
        _, strengths, modes = np.linalg.svd((centred - self._mean).reshape(len(shapes), -1), full_matrices=False)
        spreads = strengths / len(shapes) ** 0.5
        self._modes = (modes[:_MODES] * spreads[:_MODES, None]).reshape(_MODES, -1, 3)
        self._unexplained = float((spreads[_MODES:] ** 2).sum() / self._mean.size)

    def frontalize(self, points: Array, noise_px: float) -> Array:
        """It is told the noise, which the other methods are not."""
        seen = points - points.mean(1, keepdims=True)
        shapes = np.broadcast_to(self._mean, (len(points), *self._mean.shape))
        products = np.einsum("aki,bkj->ijab", self._modes, self._modes)
        for _ in range(_ROUNDS):
            left, scales, right = np.linalg.svd(
                np.linalg.solve(shapes.mT @ shapes, shapes.mT @ seen), full_matrices=False
            )
            cameras = left @ right * scales.mean(1)[:, None, None]
            normal = np.tensordot(cameras @ cameras.mT, products, 2) + (noise_px**2 + self._unexplained) * np.eye(
                _MODES
            )
            pull = np.tensordot((seen - self._mean @ cameras) @ cameras.mT, self._modes, ((1, 2), (1, 2)))
            shapes = self._mean + np.tensordot(np.linalg.solve(normal, pull[..., None])[..., 0], self._modes, 1)
        return shapes[..., :2]
