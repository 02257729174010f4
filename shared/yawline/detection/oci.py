"""The Object Class Invariant localizer (Toews and Arbel), the codebook paper's face finder.

The invariant is a line from the base of the nose to the forehead. Positions and directions are complex numbers,
so a keypoint predicts the line by multiplying what its codeword learned with its own axis.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from yawline.arrays import Array
from yawline.codebook.descriptors import Keypoints, sift_keypoints
from yawline.codebook.vocabulary import NO_WORD, Vocabulary
from yawline.detection.base import Detection, scaled, suppress
from yawline.frame import Frame, resize
from yawline.modelfiles import load_arrays

MATCHES = 3
_MAX_KEYPOINTS, _MAX_CLUSTERS = 3000, 50
_POSITION_TOLERANCE, _SCALE_TOLERANCE, _ANGLE_TOLERANCE_RAD = 0.4, 0.35, 0.4
_LOG_RATIO_PER_LOGIT = 4.0


class Votes(NamedTuple):
    """One row for each match: which keypoint and word, and the base and vector of the line that they predict."""

    keypoint: Array
    word: Array
    base: Array
    line: Array


class Cluster(NamedTuple):
    base: complex
    line: complex
    log_ratio: float


def agree(base: Array, line: Array, true_base: Array | complex, true_line: Array | complex) -> Array:
    """Whether lines match in position, length and direction."""
    ratio = np.log(line / true_line)
    near = np.abs(base - true_base) < _POSITION_TOLERANCE * np.abs(true_line)
    return np.asarray(near & (np.abs(ratio.real) < _SCALE_TOLERANCE) & (np.abs(ratio.imag) < _ANGLE_TOLERANCE_RAD))


class OciLocalizer:
    verified = False

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self.arrays, self.vocabulary = arrays, Vocabulary(arrays)

    @classmethod
    def load(cls, path: Path) -> OciLocalizer:
        return cls(load_arrays(path, "oci"))

    def detect(self, frame: Frame, scale: float) -> list[Detection]:
        luma = resize(frame.luma, scaled(frame.size, scale))
        threshold, (centre, size) = float(self.arrays["threshold"]), self.arrays["box"]
        found = [
            cluster for cluster in self.clusters(sift_keypoints(luma, _MAX_KEYPOINTS)) if cluster.log_ratio > threshold
        ]
        base, line, log_ratio = np.array(found, complex).reshape(-1, 3).T
        sizes = np.abs(line) * size
        corners = base + line * centre - sizes / 2
        boxes = np.column_stack([corners.real, corners.imag, sizes.real, sizes.imag]) * frame.size[0] / luma.shape[1]
        return suppress(boxes, 1 / (1 + np.exp((threshold - log_ratio.real) / _LOG_RATIO_PER_LOGIT)))

    def votes(self, keypoints: Keypoints) -> Votes:
        matches = self.vocabulary.match(keypoints.descriptors, MATCHES)
        keypoint, rank = np.nonzero(matches != NO_WORD)
        word, axes = matches[keypoint, rank], keypoints.axes[keypoint]
        return Votes(
            keypoint,
            word,
            keypoints.positions[keypoint] + axes * self.arrays["offsets"][word],
            axes * self.arrays["lines"][word],
        )

    def clusters(self, keypoints: Keypoints) -> list[Cluster]:
        """Groups of votes that agree, best first. A group's score is the sum of its words' log likelihood ratios."""
        from scipy.spatial import KDTree

        votes = self.votes(keypoints)
        if not len(votes.word):
            return []
        places = np.column_stack([votes.base.real, votes.base.imag])
        near = KDTree(places).query_ball_point(places, _POSITION_TOLERANCE * np.abs(votes.line), return_sorted=True)
        seeds, members = np.repeat(np.arange(len(near)), [len(group) for group in near]), np.concatenate(near)
        agreeing = agree(votes.base[members], votes.line[members], votes.base[seeds], votes.line[seeds])
        seeds, members = seeds[agreeing], members[agreeing]
        # A keypoint supports a group once, through its nearest word.
        first = np.diff(seeds * len(keypoints.axes) + votes.keypoint[members], prepend=-1) != 0
        seeds, members = seeds[first], members[first]
        weights = self.arrays["log_ratios"][votes.word]
        scores, found = np.bincount(seeds, weights[members], len(weights)), list[Cluster]()
        while len(found) < _MAX_CLUSTERS and scores[best := scores.argmax()] > 0:
            group = members[seeds == best]
            base, line = (
                complex(np.average(values[group], weights=weights[group])) for values in (votes.base, votes.line)
            )
            found.append(Cluster(base, line, float(scores[best])))
            scores[np.abs(votes.base - base) < max(abs(line), np.abs(votes.base[best] - base) + 1)] = 0
        return found
