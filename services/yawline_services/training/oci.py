"""Learns the Object Class Invariant localizer: codewords, their geometry, and their likelihood ratios."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.cluster import MiniBatchKMeans

from yawline import boxes, crops
from yawline.arrays import Array
from yawline.codebook.descriptors import Keypoints, sift_keypoints
from yawline.detection.oci import OciLocalizer, agree
from yawline.frame import Frame
from yawline_services.progress import progress
from yawline_services.training.datasets import Scene
from yawline_services.training.labelled_crops import LabelledFace

_KEYPOINTS_PER_WORD, _MAX_CLUSTERS, _MAX_WORDS = 35, 4000, 2000
_GEOMETRY_WEIGHT = 0.45
_FALSE_ALARM_SHARE = 0.1
"""The threshold lets through a false face in this share of faceless photos."""


def standard_view(face: LabelledFace, face_px: float = 90) -> LabelledFace:
    """The face and a little around it, at a size where SIFT finds its parts."""
    size_px, side_px = round(face_px * 1.3), boxes.side(face.box.tolist()) * 1.3
    x, y = boxes.centre(face.box.tolist())
    corner, scale = np.array([x, y]) - side_px / 2, size_px / side_px
    luma = crops.cut(face.luma, crops.square(x, y, side_px), size_px)
    return LabelledFace(
        luma, np.r_[face.box[:2] - corner, face.box[2:]] * scale, face.yaw_deg, (face.points - corner) * scale
    )


def train_oci(faces: Sequence[LabelledFace], scenes: Sequence[Scene], seed: int) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    views = [standard_view(view, rng.uniform(60, 100)) for face in faces for view in (face, face.mirrored())]
    keypoints = [sift_keypoints(view.luma) for view in progress(views, "Finding keypoints")]
    faceless = [sift_keypoints(Frame.from_array(scene.image).luma, 800) for scene in scenes if not len(scene.faces)]
    arrays = _words(views, keypoints, seed)

    localizer, count = OciLocalizer(arrays), len(arrays["centres"])
    right, wrong = np.zeros(count), np.zeros(count)
    for view, found in zip(views, keypoints, strict=True):
        votes = localizer.votes(found)
        is_right = agree(votes.base, votes.line, *view.invariant)
        right += np.bincount(votes.word[is_right], minlength=count)
        wrong += np.bincount(votes.word[~is_right], minlength=count)
    for found in faceless[1::2]:
        wrong += np.bincount(localizer.votes(found).word, minlength=count)
    log_ratios = np.log((right + 1) / (wrong + 5) * wrong.sum() / right.sum()) + 1
    kept = np.argsort(-log_ratios)[: min(_MAX_WORDS, int((log_ratios > 0).sum()))]
    arrays |= {name: arrays[name][kept] for name in ("centres", "offsets", "lines")} | {"log_ratios": log_ratios[kept]}

    localizer = OciLocalizer(arrays)
    false_scores = [
        max((cluster.log_ratio for cluster in localizer.clusters(found)), default=0.0) for found in faceless[::2]
    ]
    base, line = np.array([view.invariant for view in views]).T
    x, y, width, height = np.array([view.box for view in views]).T
    box = np.mean((x + width / 2 + 1j * (y + height / 2) - base) / line), np.mean((width + 1j * height) / np.abs(line))
    return arrays | {"threshold": np.quantile(false_scores, 1 - _FALSE_ALARM_SHARE), "box": np.array(box)}


def _words(views: Sequence[LabelledFace], keypoints: Sequence[Keypoints], seed: int) -> dict[str, Any]:
    """Cluster on looks and on place in the face together, so that each word predicts one line."""
    positions, axes, descriptors = map(np.concatenate, zip(*keypoints, strict=True))
    base, line = np.repeat([view.invariant for view in views], [len(found.axes) for found in keypoints], 0).T
    place, relative = (positions - base) / line, axes / line
    on_face = (np.abs(place - 0.2) < 1.25) & (np.abs(relative) > 0.06)
    place, relative, descriptors = place[on_face], relative[on_face], descriptors[on_face]
    direction = relative / np.abs(relative)
    geometry = np.column_stack(
        [1.5 * place.real, 1.5 * place.imag, np.log(np.abs(relative)), direction.real, direction.imag]
    )
    projection = np.linalg.eigh(np.cov(descriptors.T))[1][:, ::-1][:, :48].astype(np.float32)
    projected = descriptors @ projection
    count = min(_MAX_CLUSTERS, len(place) // _KEYPOINTS_PER_WORD)
    features = np.hstack([projected, _GEOMETRY_WEIGHT * geometry], dtype=np.float32)
    clusters = MiniBatchKMeans(count, init="random", batch_size=8192, n_init=1, max_iter=8, random_state=seed).fit(
        features
    )
    centres: Array = clusters.cluster_centers_[:, :48]
    x, y, log_size, cos, sin = clusters.cluster_centers_[:, 48:].T / _GEOMETRY_WEIGHT
    lines = np.exp(-log_size - 1j * np.arctan2(sin, cos))
    reach = np.quantile(((projected - centres[clusters.labels_]) ** 2).sum(1), 0.75)
    return {
        "projection": projection,
        "centres": centres.astype(np.float16),
        "reach": reach,
        "offsets": -(x + 1j * y) / 1.5 * lines,
        "lines": lines,
    }
