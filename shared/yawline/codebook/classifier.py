"""Equation 6: each codeword seen adds its occurrence, location and anatomical-region evidence for each template."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from yawline.arrays import Array
from yawline.codebook.descriptors import GRID, dense_sift, has_detail
from yawline.codebook.vocabulary import NO_WORD, Vocabulary
from yawline.errors import ModelError
from yawline.geometry import POSE_CLASSES, class_indices
from yawline.modelfiles import load_arrays
from yawline.records import CodebookEstimate

TERMS = ("occurrence", "location", "region")
REGIONS = ("eyes", "brows", "nose", "mouth", "ears", "rest")
LOG_STEP = -1 / 16
"""Log probabilities are stored as bytes, in steps of this size."""

LEAST_CODEWORDS = 6


class Codebook:
    def __init__(self, arrays: Mapping[str, Array], terms: Sequence[str] = TERMS) -> None:
        """Each term is (words, cells, templates), or broadcasts to that. `terms` chooses those that count."""
        self.arrays, self.vocabulary = arrays, Vocabulary(arrays)
        self.trust = float(arrays["trust"])
        """This classifier's share in the yaw that decides `pose_class`."""
        self._source, self._matches = str(arrays["source"]), int(arrays["matches"])
        self._yaws_deg, self._log_prior = arrays["template_yaws_deg"], arrays["log_prior"]
        self._sharpness = float(arrays["sharpness"])
        self._class_of_template = np.eye(len(POSE_CLASSES))[class_indices(self._yaws_deg)]
        # A last word with no evidence stands for NO_WORD, so a codeword that is not seen costs nothing.
        evidence = np.zeros((self.vocabulary.size + 1, GRID * GRID, len(self._yaws_deg)), np.float32)
        for term in terms:
            evidence[:-1] += arrays[term] * np.float32(LOG_STEP)
        self._evidence = evidence.reshape(-1, len(self._yaws_deg))
        self._cells = np.repeat(np.arange(GRID * GRID), self._matches)

    @classmethod
    def load(cls, path: Path, network_fingerprint: str) -> Codebook:
        arrays = load_arrays(path, "codebook")
        if str(arrays["source"]) == "network" and str(arrays["network"]) != network_fingerprint:
            raise ModelError(f"{path} was trained on another face network; run `yawline train --only codebook` again")
        return cls(arrays)

    def classify(
        self, cut: Array, network_descriptors: Array, leans_deg: Sequence[float] = ()
    ) -> list[CodebookEstimate | None]:
        """An estimate for each of (n, 64, 64) crops, or None where it shows too few codewords."""
        return self.estimates(*self.observe(cut, network_descriptors), leans_deg)

    def observe(self, cut: Array, network_descriptors: Array) -> tuple[Array, Array]:
        """(n, m) codewords, and the (m,) cells in which they were seen."""
        descriptors = dense_sift(cut) if self._source == "sift" else network_descriptors
        words = self.vocabulary.match(descriptors.reshape(-1, descriptors.shape[-1]), self._matches)
        words[~has_detail(cut).ravel()] = NO_WORD
        return words.reshape(len(cut), -1), self._cells

    def log_likelihoods(self, words: Array, cells: Array) -> tuple[Array, Array]:
        """(n, templates) and the (n,) counts of codewords.

        Neighbouring codewords are far from independent, so the sum is divided by the root of their count.
        """
        counts = (words != NO_WORD).sum(1) / self._matches
        total = np.ones(words.shape[1], np.float32) @ self._evidence.take(words * GRID * GRID + cells, 0)
        return total / np.sqrt(np.maximum(counts, 1))[:, None], counts

    def estimates(self, words: Array, cells: Array, leans_deg: Sequence[float] = ()) -> list[CodebookEstimate | None]:
        likelihoods, counts = self.log_likelihoods(words, cells)
        templates = template_posteriors(likelihoods, self._sharpness, self._log_prior)
        posteriors, yaws_deg = templates.dot(self._class_of_template), templates.dot(self._yaws_deg)
        for index, lean_deg in enumerate(leans_deg):
            if lean_deg:  # A turn within a leaning crop is only in part a turn to the frame's left or right.
                turns = np.radians(self._yaws_deg)
                in_frame_deg = np.degrees(np.arctan2(np.sin(turns) * np.cos(np.radians(lean_deg)), np.cos(turns)))
                posteriors[index] = np.bincount(class_indices(in_frame_deg), templates[index], len(POSE_CLASSES))
                yaws_deg[index] = templates[index] @ in_frame_deg
        return [
            CodebookEstimate(POSE_CLASSES[posterior.index(max(posterior))], tuple(posterior), yaw_deg)
            if count >= LEAST_CODEWORDS
            else None
            for posterior, yaw_deg, count in zip(posteriors.tolist(), yaws_deg.tolist(), counts.tolist(), strict=True)
        ]


def with_mirror_image(
    estimate: CodebookEstimate | None, mirrored: CodebookEstimate | None = None
) -> CodebookEstimate | None:
    """The mean of a crop's estimate and its mirror image's, turned back."""
    if not (estimate and mirrored):
        return estimate
    posterior = tuple(
        (own + other) / 2 for own, other in zip(estimate.posterior, mirrored.posterior[::-1], strict=True)
    )
    best = POSE_CLASSES[posterior.index(max(posterior))]
    return CodebookEstimate(best, posterior, (estimate.yaw_deg - mirrored.yaw_deg) / 2)


def template_posteriors(log_likelihoods: Array, sharpness: float, log_prior: Array) -> Array:
    logits = log_likelihoods * sharpness + log_prior
    odds = np.exp(logits - logits.max(1, keepdims=True))
    return np.asarray(odds / odds.sum(1, keepdims=True))
