"""The default model: LDA chooses among cells of view direction, and their Gaussian processes are blended.

A rotation is split into a swing, which turns the face away from the viewer, and a twist in the image plane.
The twist is removed from the points first, so a cell needs to know only its swing: a rotation vector's x and y.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from yawline.arrays import Array
from yawline.layouts import MIRRORED_INNER
from yawline.normalization.gaussian_process import PosteriorMean
from yawline.normalization.lda import PoseClassifier
from yawline.normalization.registration import as_complex, as_points, centred_and_scaled

SHAPE_SIZE = 50.0
"""A registered shape's mean distance from its centroid. A frontal face's eyes are then about 100 apart."""

QUIET_COMPONENTS = 40
"""A face barely varies along this many of a cell's last components, so what is found there is noise."""

LEAST_NOISE = 0.1
_SOFTNESS = 0.6
_BLEND_FROM = 0.3
"""A cell takes part once its posterior is this share of the best cell's, with a weight that starts at zero."""

_MIRRORED_COORDINATES = (2 * MIRRORED_INNER[:, None] + [0, 1]).ravel()
_MIRRORED_SIGNS = np.tile(np.array([-1, 1], np.float32), 51)


class Blend(NamedTuple):
    """For n faces. `outputs` is (n, 105): the frontal points, then swing and leftover twist in degrees."""

    outputs: Array
    noise: Array
    """The variance of the noise on each coordinate of the registered shape."""
    strangeness: Array
    """The mean squared distance from the cells' faces, in standard deviations. About 1 for their own kind."""
    weights: Array
    """(n, cells)."""


def registered(shapes: Array, twist_probe: Array) -> tuple[Array, Array]:
    """(n, 102) coordinates of (n, 51) complex shapes without position, size or twist; and each one's twist."""
    scaled, _ = centred_and_scaled(shapes)
    twists = scaled.dot(twist_probe)[:, None]
    twists /= np.abs(twists)
    return as_points(scaled * (SHAPE_SIZE * twists.conj())).reshape(-1, 102), twists[:, 0]


def denoised(components: Array, variances: Array) -> tuple[Array, Array, Array]:
    """Shrink each of (n, r) principal components by its share of noise. Also gives `Blend`'s noise and strangeness."""
    energy = components * components
    excess = (energy - variances)[:, -QUIET_COMPONENTS:].sum(1, keepdims=True)
    noise = np.maximum(excess * (1 / QUIET_COMPONENTS), LEAST_NOISE)
    precision = 1 / (variances + noise)
    return components * variances * precision, noise[:, 0], np.vecdot(energy, precision) * (1 / components.shape[1])


class Cells:
    def __init__(self, arrays: Mapping[str, Array]) -> None:
        """`arrays` holds the cells that turn to one side; their mirror images are made here."""
        self.twist_probe = as_complex(arrays["twist_probe"].astype(np.float32))
        self._classifier = PoseClassifier(arrays["lda_projection"], arrays["lda_means"], arrays["lda_precisions"])
        twins = np.flatnonzero(arrays["swings_deg"][:, 1] != 0)
        means, bases, variances, relevance, centres = (
            arrays[name].astype(np.float32) for name in ("means", "bases", "variances", "relevance", "centres")
        )
        weights = np.concatenate(
            [arrays["radial_weights"], arrays["linear_weights"], arrays["bias_weights"]], 1, dtype=np.float32
        )
        mirrored_weights = (
            weights[twins][..., np.r_[_MIRRORED_COORDINATES, 102:105]]
            * np.r_[_MIRRORED_SIGNS, np.array([1, -1, -1], np.float32)]
        )
        self._means = np.concatenate([means, means[twins][:, _MIRRORED_COORDINATES] * _MIRRORED_SIGNS])
        self._bases = list(np.concatenate([bases, bases[twins][:, _MIRRORED_COORDINATES] * _MIRRORED_SIGNS[:, None]]))
        originals = np.r_[: len(means), twins]
        self._variances = variances[originals]
        all_weights = np.ascontiguousarray(np.concatenate([weights, mirrored_weights]))
        self._processes = list(map(PosteriorMean, relevance[originals], centres[originals], all_weights, strict=True))

    def blend(self, shapes: Array) -> Blend:
        """Run (n, 102) registered shapes through the cells near their poses."""
        weights = self._weights(shapes)
        cells, faces = weights.T.nonzero()
        counts = np.bincount(cells)
        used = counts.nonzero()[0]
        ends = counts[used].cumsum().tolist()
        groups = list(zip(used.tolist(), map(slice, [0, *ends], ends, strict=False), strict=False))
        offsets = shapes.take(faces, 0) - self._means.take(cells, 0)
        components = np.concatenate([offsets[rows].dot(self._bases[cell]) for cell, rows in groups])
        inputs, noise, strangeness = denoised(components, self._variances.take(cells, 0))
        answers = np.empty((len(faces), 107), np.float32)
        answers[:, 105], answers[:, 106] = noise, strangeness
        shares = weights[faces, cells][:, None]
        for cell, rows in groups:
            answers[rows, :105] = self._processes[cell](inputs[rows])
        order = faces.argsort(kind="stable")
        total = np.add.reduceat((answers * shares).take(order, 0), faces[order].searchsorted(np.arange(len(shapes))))
        return Blend(total[:, :105], total[:, 105], total[:, 106], weights)

    def completed(self, shape: Array) -> Array:
        """One (51,) complex shape, with each NaN replaced by its most likely place given the other points."""
        seen = np.isfinite(shape)
        origin, references = shape[seen].mean(), as_complex(self._means)
        references = references - references[:, seen].mean(1, keepdims=True)
        overlaps, energies = (
            references[:, seen].conj() @ (shape[seen] - origin),
            (np.abs(references[:, seen]) ** 2).sum(1),
        )
        cell = int((np.abs(overlaps) ** 2 / energies).argmax())
        shape = np.where(seen, shape, references[cell] * overlaps[cell] / energies[cell] + origin)
        hidden = np.repeat(~seen, 2)
        for _ in range(2):
            coordinates, twist = registered(shape[None], self.twist_probe)
            if not np.isfinite(coordinates).all():
                break
            cell = int(self._weights(coordinates).argmax())
            whitening = self._bases[cell] / np.sqrt(self._variances[cell] + 1)
            step = np.linalg.lstsq(whitening[hidden].T, (self._means[cell] - coordinates[0]) @ whitening)[0]
            shape[~seen] += (
                as_complex(step.reshape(-1, 2)) * twist[0] * centred_and_scaled(shape[None])[1].item() / SHAPE_SIZE
            )
        return shape

    def _weights(self, shapes: Array) -> Array:
        densities = self._classifier.log_densities(shapes)
        relative = np.exp(np.maximum(densities - densities.max(1, keepdims=True), -9) * _SOFTNESS, dtype=np.float32)
        weights = np.maximum(relative - _BLEND_FROM, 0)
        return np.asarray(weights / weights.sum(1, keepdims=True))
