"""The codebook paper's baseline, after Aghajanian and Prince: each patch of a face is explained by a library site."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.optimize import minimize
from scipy.special import log_softmax

from yawline.arrays import Array
from yawline.geometry import POSE_CLASSES

FACE_PX, GRID = 60, 10
SIGMAS_DEG = (11.25, 45.0, 90.0)

_PATCH_PX = FACE_PX // GRID
_CENTRES_DEG = np.linspace(-90, 90, 9)


class PatchLibrary:
    """`reach_px` is how far from its own place a patch may match; `blur_px` smooths faces first."""

    def __init__(self, faces: Array, reach_px: int, blur_px: float) -> None:
        self.size, self._reach_px, self._blur_px = len(faces), reach_px, blur_px
        padded = np.pad(self._prepared(faces), [(0, 0), (reach_px, reach_px), (reach_px, reach_px)], "edge")
        self._windows = sliding_window_view(padded, (_PATCH_PX, _PATCH_PX), (1, 2))

    def sites(self, faces: Array) -> Array:
        """(n, 100): which library face best explains each patch of (n, 60, 60) faces."""
        prepared, sites, span = self._prepared(faces), [], 2 * self._reach_px + 1
        for top in range(0, FACE_PX, _PATCH_PX):
            for left in range(0, FACE_PX, _PATCH_PX):
                nearby = self._windows[:, top : top + span : 2, left : left + span : 2]
                patches = prepared[:, top : top + _PATCH_PX, left : left + _PATCH_PX]
                sites.append((_unit(patches) @ _unit(nearby).T).argmax(1) // nearby.shape[1] ** 2)
        return np.array(sites).T

    def _prepared(self, faces: Array) -> Array:
        return np.array([cv2.GaussianBlur(face.astype(np.float32), (0, 0), self._blur_px) for face in faces])


def fit_pose_likelihoods(sites: Array, classes: Array, library_size: int, sigma_deg: float, prior: float) -> Array:
    """(100, library, 5): log P(site | pose), a softmax of radial basis functions of the pose, with a Gaussian prior."""
    basis = np.exp(-0.5 * ((_CENTRES_DEG[:, None] - POSE_CLASSES) / sigma_deg) ** 2)
    counts = np.zeros((GRID * GRID, library_size, len(POSE_CLASSES)))
    np.add.at(counts, (np.arange(GRID * GRID), sites, classes[:, None]), 1)
    # Only the five classes' poses occur, so the weights can be solved for in the span of their basis vectors.
    _, strengths, directions = np.linalg.svd(basis, full_matrices=False)
    reduced = strengths[:, None] * directions
    scales = 1 / np.sqrt(strengths**2 * counts.mean() + prior)

    def log_likelihoods(flat: Array) -> Array:
        return np.asarray(log_softmax((flat.reshape(counts.shape) * scales) @ reduced, 1))

    def objective(flat: Array) -> tuple[float, Array]:
        logs, weights = log_likelihoods(flat), flat.reshape(counts.shape) * scales
        gradient = (np.exp(logs) * counts.sum(1, keepdims=True) - counts) @ reduced.T + prior * weights
        return float(prior / 2 * (weights**2).sum() - (counts * logs).sum()), (gradient * scales).ravel()

    return log_likelihoods(
        minimize(objective, np.zeros(counts.size), jac=True, method="L-BFGS-B", options={"maxiter": 25}).x
    )


def pose_scores(log_likelihoods: Array, sites: Array) -> Array:
    """(n, 5) log likelihoods of whole faces."""
    return np.asarray(log_likelihoods[np.arange(GRID * GRID), sites].sum(1))


def _unit(patches: Array) -> Array:
    flat = patches.reshape(-1, _PATCH_PX**2)
    centred = flat - flat.mean(1, keepdims=True)
    return np.asarray(centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1))
