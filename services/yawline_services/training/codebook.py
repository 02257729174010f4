"""Learns a codebook: the vocabulary, each template's three terms, and the posterior's calibration."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.ndimage import gaussian_filter
from scipy.optimize import minimize
from sklearn.cluster import MiniBatchKMeans

from yawline import geometry
from yawline.arrays import Array
from yawline.codebook.classifier import LOG_STEP, REGIONS, Codebook, template_posteriors
from yawline.codebook.descriptors import GRID, dense_sift, has_detail
from yawline.codebook.vocabulary import NO_WORD, Vocabulary
from yawline.face_network import FaceNetwork
from yawline_services.training.labelled_crops import Crops, LabelledFace, varied_crops

FINE_YAWS_DEG = np.arange(-90.0, 91, 15)
CLASS_YAWS_DEG = np.array(geometry.POSE_CLASSES, float)

_WORDS = {"network": 512, "sift": 1024}
_DIMENSIONS = {"network": 24, "sift": 48}
_CELLS = GRID * GRID
_SMOOTHING_CELLS = 0.6
_PRIOR_COUNT = 4.0


class Sightings(NamedTuple):
    """One row for each codeword seen in training."""

    word: Array
    cell: Array
    region: Array
    yaw_deg: Array


def describer(source: str, network: FaceNetwork) -> Callable[[Array], Array]:
    """A function from (n, 64, 64) crops to (n, 64, d) descriptors."""

    def describe(cut: Array) -> Array:
        parts = (cut[start : start + 32] for start in range(0, len(cut), 32))
        described = [dense_sift(part) if source == "sift" else network.run(part)[1] for part in parts]
        return np.concatenate(described).reshape(len(cut), _CELLS, -1)

    return describe


def train_codebook(
    faces: Sequence[LabelledFace],
    tuning: Crops,
    source: str,
    network: FaceNetwork,
    yaws_deg: Array,
    count: int,
    seed: int,
) -> dict[str, Any]:
    """The arrays of a codebook with a template at each of `yaws_deg`, from `count` varied crops of `faces`."""
    rng, describe = np.random.default_rng(seed), describer(source, network)
    matches = 3 if source == "sift" else 1
    sample = varied_crops(faces, min(count, 5000), rng)
    arrays = _vocabulary(describe(sample.pixels), _nearest(sample.yaws_deg, yaws_deg), source, seed)
    vocabulary, parts = Vocabulary(arrays), []
    for _ in range(-(-count // 1000)):
        batch = varied_crops(faces, 1000, rng)
        descriptors = describe(batch.pixels)
        words = vocabulary.match(descriptors.reshape(-1, descriptors.shape[-1]), matches).reshape(-1, _CELLS, matches)
        face, cell, rank = np.nonzero((words != NO_WORD) & has_detail(batch.pixels)[..., None])
        parts.append((words[face, cell, rank], cell, batch.regions[face, cell], batch.yaws_deg[face]))
    arrays |= templates(Sightings(*map(np.concatenate, zip(*parts, strict=True))), vocabulary.size, yaws_deg)
    arrays |= {"source": source, "matches": matches}
    outputs = [network.run(tuning.pixels[start : start + 32]) for start in range(0, len(tuning.pixels), 32)]
    readings, descriptors = map(np.concatenate, zip(*outputs, strict=True))
    observed = Codebook(arrays).observe(tuning.pixels, descriptors)
    arrays |= calibration(Codebook(arrays).log_likelihoods(*observed)[0], yaws_deg, tuning.yaws_deg)
    return arrays | {"trust": _trust(Codebook(arrays), observed, readings, tuning.yaws_deg)}


def templates(seen: Sightings, words: int, yaws_deg: Array) -> dict[str, Any]:
    """Equation 6's three terms, each a histogram smoothed over neighbouring cells."""
    shape = words, GRID, GRID, len(yaws_deg), len(REGIONS)
    rows, columns = np.divmod(seen.cell, GRID)
    bins = np.ravel_multi_index((seen.word, rows, columns, _nearest(seen.yaw_deg, yaws_deg), seen.region), shape)
    histogram = np.bincount(bins, minlength=int(np.prod(shape))).reshape(shape).astype(np.float32)
    histogram = gaussian_filter(histogram, (0, _SMOOTHING_CELLS, _SMOOTHING_CELLS, 0, 0), mode="reflect")
    by_region = histogram.reshape(words, _CELLS, len(yaws_deg), len(REGIONS))
    by_cell = by_region.sum(3)
    by_template = by_cell.sum(1, keepdims=True)

    # Each estimate leans on the next coarser one where it has few counts.
    occurrence = _shares(
        by_template, by_template.sum(2, keepdims=True) / by_template.sum(), _PRIOR_COUNT * words / 8, 0
    )
    anywhere = _shares(by_cell.sum(2, keepdims=True), 1 / _CELLS, _PRIOR_COUNT, 1)
    location = _shares(by_cell, anywhere, _PRIOR_COUNT * 4, 1)
    anatomy = _shares(by_region.sum(0), 1 / len(REGIONS), _PRIOR_COUNT, 2)
    word_regions = by_region.sum((1, 2)).argmax(1)
    region = _shares(by_region, 0.9 * anatomy + 0.1 / len(REGIONS), _PRIOR_COUNT, 3)[
        np.arange(words), :, :, word_regions
    ]
    terms = {"occurrence": occurrence, "location": location, "region": region}
    return {
        name: np.rint(np.log(term + 1e-9) / LOG_STEP).clip(0, 255).astype(np.uint8) for name, term in terms.items()
    } | {
        "template_yaws_deg": yaws_deg,
        "log_prior": np.zeros(len(yaws_deg)),
        "anatomy": anatomy.astype(np.float16),
        "word_regions": word_regions.astype(np.uint8),
        "sharpness": 1.0,
        "trust": 0.0,
    }


def calibration(log_likelihoods: Array, template_yaws_deg: Array, yaws_deg: Array) -> dict[str, Any]:
    """The `sharpness` and `log_prior` that make the true classes most probable, each class counting the same."""
    truth, classes = geometry.class_indices(yaws_deg), geometry.class_indices(template_yaws_deg)
    weights = 1 / np.bincount(truth)[truth]

    def fitted(values: Array) -> dict[str, Any]:
        profile, oblique, log_sharpness = values
        offsets = np.array([profile, oblique, 0, oblique, profile])
        return {"sharpness": np.exp(log_sharpness), "log_prior": (offsets - np.log(np.bincount(classes)))[classes]}

    def surprise(values: Array) -> float:
        posteriors = template_posteriors(log_likelihoods, **fitted(values))
        return float(-np.log((posteriors * (truth[:, None] == classes)).sum(1) + 1e-3) @ weights)

    start = [0, 0, -np.log(log_likelihoods.std(1).mean())]
    return fitted(minimize(surprise, start, method="Powell", bounds=[(-4, 4), (-4, 4), (-8, 2)]).x)


def _vocabulary(descriptors: Array, template: Array, source: str, seed: int) -> dict[str, Any]:
    """k-means, along the directions that best tell apart each cell under each template."""
    flat = descriptors.reshape(-1, descriptors.shape[-1])
    group = (template[:, None] * _CELLS + np.arange(_CELLS)).ravel()
    means = np.stack([np.bincount(group, column) for column in flat.T], 1) / np.maximum(np.bincount(group), 1)[:, None]
    within = np.cov((flat - means[group]).T)
    within += 0.05 * within.diagonal().mean() * np.eye(len(within))
    strengths, directions = eigh(np.cov(means[np.unique(group)].T), within)
    projection = (directions * np.abs(strengths) ** 0.25)[:, ::-1][:, : _DIMENSIONS[source]].astype(np.float32)
    projected = flat @ projection
    clusters = MiniBatchKMeans(_WORDS[source], batch_size=4096, n_init=1, random_state=seed).fit(projected)
    reach = np.quantile(((projected - clusters.cluster_centers_[clusters.labels_]) ** 2).sum(1), 0.995)
    return {"projection": projection, "centres": clusters.cluster_centers_.astype(np.float32), "reach": reach}


def _trust(codebook: Codebook, observed: tuple[Array, Array], readings: Array, yaws_deg: Array) -> float:
    """The share of the codebook's yaw, beside the network's, that gives the least error."""
    own = np.array(
        [geometry.euler_deg(geometry.quaternion_from_axes(row[3:6], row[6:9]))[0] for row in readings.tolist()]
    )
    other = np.array(
        [
            estimate.yaw_deg if estimate else yaw
            for estimate, yaw in zip(codebook.estimates(*observed), own, strict=True)
        ]
    )
    shares = np.linspace(0, 1, 101)
    return float(shares[np.abs(own + shares[:, None] * (other - own) - yaws_deg).mean(1).argmin()])


def _nearest(yaws_deg: Array, template_yaws_deg: Array) -> Array:
    return np.asarray(np.digitize(yaws_deg, (template_yaws_deg[1:] + template_yaws_deg[:-1]) / 2))


def _shares(counts: Array, prior: Array | float, prior_count: float, axis: int) -> Array:
    return np.asarray((counts + prior_count * prior) / (counts.sum(axis, keepdims=True) + prior_count))
