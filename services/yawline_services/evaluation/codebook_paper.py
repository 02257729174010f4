"""The codebook paper's protocol: train on controlled photos (London), and test on others.

Every choice, ours and the baseline's alike, is tuned on FairFace's tuning part, which shares no photo with a test set.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np

from yawline import boxes, crops, geometry
from yawline.arrays import Array
from yawline.codebook.classifier import Codebook, template_posteriors
from yawline.codebook.descriptors import cells_of, sift_keypoints
from yawline.codebook.vocabulary import NO_WORD, Vocabulary
from yawline.detection.oci import MATCHES, OciLocalizer
from yawline.frame import Frame
from yawline.records import CodebookEstimate
from yawline_services.evaluation import patch_baseline
from yawline_services.evaluation.codebook import term_gains
from yawline_services.evaluation.scoring import class_accuracy, confusion, guessed_classes
from yawline_services.evaluation.study import Study, Table, percent
from yawline_services.progress import progress
from yawline_services.training.codebook import CLASS_YAWS_DEG, Sightings, calibration, templates, train_codebook
from yawline_services.training.datasets import load_labels, load_scenes, nominal_angles_deg
from yawline_services.training.degrade import overlay
from yawline_services.training.labelled_crops import (
    LabelledFace,
    from_photos,
    labelled_face,
    plain_crops,
    region_map,
    varied_crops,
)
from yawline_services.training.oci import standard_view, train_oci
from yawline_services.training.portraits import photo_portraits
from yawline_services.training.shapes import ShapeModel, labelled_mean_shape

Faces = Sequence[LabelledFace]

_LIBRARY_FACES = 160
_FAIRFACE, _POINTING = "FairFace validation (model-labelled)", "Pointing'04 (makers' nominal pan)"


def tables(study: Study) -> Iterator[Table]:
    pointing = study.photos("pointing04", "all")
    training, tuning = _london_on_scenes(study), from_photos(study.photos("fairface", "tune"))
    tests = {
        _FAIRFACE: from_photos(study.photos("fairface", "test")),
        _POINTING: from_photos(pointing, nominal_angles_deg(pointing.labels["name"])[:, 1]),
    }
    truths = {name: _classes(faces) for name, faces in tests.items()}

    count = study.scaled(20_000, 1000)
    dense = Codebook(
        train_codebook(training, plain_crops(tuning), "sift", study.models.face_network, CLASS_YAWS_DEG, count, 0)
    )
    observed = {name: dense.observe(plain_crops(faces).pixels, np.empty(0)) for name, faces in tests.items()}
    guesses = {
        "Codebook on dense SIFT": {name: guessed_classes(dense.estimates(*seen)) for name, seen in observed.items()}
    }
    system = _KeypointSystem(training, tuning, study)
    for title, located in (
        ("Codebook on SIFT keypoints", False),
        ("The paper's system: localizer, keypoints, equation 6", True),
    ):
        guesses[title] = {name: system.classify(faces, located) for name, faces in tests.items()}
    guesses |= _patch_guesses(training, tuning, tests, study)

    for method, by_set in guesses.items():
        yield confusion(f"{method}, trained on London, on {_FAIRFACE}", truths[_FAIRFACE], by_set[_FAIRFACE])
    yield term_gains(
        "Dense SIFT, trained on London, on FairFace validation",
        dense,
        [observed[_FAIRFACE]],
        plain_crops(tests[_FAIRFACE]),
    )
    rows = [
        [method, *(percent(class_accuracy(truths[name], by_set[name])) for name in tests)]
        for method, by_set in guesses.items()
    ]
    yield Table(
        "Trained on London: accuracy, averaged over five classes. A missed face counts as wrong",
        ["Method", *tests],
        rows,
    )


def _london_on_scenes(study: Study) -> list[LabelledFace]:
    """Each head before a scene. Against London's white wall, every method learns the outline's contrast."""
    rng, mean_shape = np.random.default_rng(0), labelled_mean_shape(study.data, ShapeModel.load(study.data))
    scenes = [scene.image for scene in load_scenes(study.data, "train") if not len(scene.faces)]
    views_deg, faces = load_labels(study.data, "london", "all")["view_deg"].tolist(), []
    for head, view_deg in zip(photo_portraits(study.data, "london", "all", mean_shape), views_deg, strict=True):
        assert head.mask is not None
        for _ in range(study.scaled(3, 1)):
            image = overlay(cv2.resize(scenes[rng.integers(len(scenes))], head.mask.shape), head.image, head.mask)
            faces.append(labelled_face(Frame.from_array(image).luma, head.box, head.rotation, view_deg, head.landmarks))
    return [faces[index] for index in rng.permutation(len(faces))[: study.scaled(len(faces), 200)]]


class _KeypointSystem:
    """The localizer's own codewords, with templates over the face's box."""

    def __init__(self, training: Faces, tuning: Faces, study: Study) -> None:
        scenes = load_scenes(study.data, "train")[: study.scaled(400, 40)]
        self._localizer = OciLocalizer(train_oci(training, scenes, 0))
        # Few keypoints of other photos come within reach of London's words, so here each takes its nearest.
        self._vocabulary = Vocabulary({**self._localizer.arrays, "reach": np.array(np.inf)})
        parts = []
        for face, face_px in zip(training, itertools.cycle((70, 90)), strict=False):
            for view in (standard_view(face, face_px), standard_view(face.mirrored(), face_px)):
                words, cells = self._observe(view.luma, view.box.tolist())
                regions = region_map(
                    (view.points - boxes.centre(view.box.tolist())) / _crop_side(view.box.tolist())
                ).ravel()
                parts.append((words[0], cells, regions[cells], np.full(len(cells), view.yaw_deg)))
        seen = Sightings(*map(np.concatenate, zip(*parts, strict=True)))
        learned = templates(seen, self._localizer.vocabulary.size, CLASS_YAWS_DEG)
        arrays = {**self._localizer.arrays, **learned, "source": np.array("sift"), "matches": np.array(MATCHES)}
        untuned = Codebook(arrays)
        likelihoods = [
            untuned.log_likelihoods(*self._observe(view.luma, view.box.tolist()))[0]
            for view in map(standard_view, tuning)
        ]
        self._codebook = Codebook(arrays | calibration(np.concatenate(likelihoods), CLASS_YAWS_DEG, _yaws_deg(tuning)))

    def classify(self, faces: Faces, located: bool) -> Array:
        estimates: list[CodebookEstimate | None] = []
        for view in progress([standard_view(face) for face in faces], "Keypoints"):
            box: Sequence[float] | None = view.box.tolist()
            if located:
                found = self._localizer.detect(Frame(view.luma), 1.0)
                box = found[0].box if found else None
            estimates += self._codebook.estimates(*self._observe(view.luma, box)) if box else [None]
        return guessed_classes(estimates)

    def _observe(self, luma: Array, box: Sequence[float]) -> tuple[Array, Array]:
        keypoints = sift_keypoints(luma)
        words = self._vocabulary.match(keypoints.descriptors, MATCHES).ravel()
        cells = np.repeat(cells_of((keypoints.positions - complex(*boxes.centre(box))) / _crop_side(box)), MATCHES)
        seen = (words != NO_WORD) & (cells >= 0)
        return words[seen][None], cells[seen]


def _patch_guesses(
    training: Faces, tuning: Faces, tests: dict[str, list[LabelledFace]], study: Study
) -> dict[str, dict[str, Array]]:
    """For each σ, the best of a grid of libraries and priors. Its crops and its calibration are like ours."""
    rng, size_px = np.random.default_rng(0), patch_baseline.FACE_PX
    in_library = rng.permutation(len(training))[: min(len(training) // 5, _LIBRARY_FACES)].tolist()
    pixels = plain_crops([training[index] for index in in_library], size_px).pixels
    library_faces = np.concatenate([pixels, [cv2.flip(face, 1) for face in pixels]])
    others = [face for index, face in enumerate(training) if index not in in_library]
    varied, tuning_pixels = (
        varied_crops(others, study.scaled(10_000, 500), rng, size_px),
        plain_crops(tuning, size_px).pixels,
    )
    best: dict[float, tuple[float, patch_baseline.PatchLibrary, Array, dict[str, Any]]] = {}
    for reach_px, blur_px in progress(
        list(itertools.product((0, 2), (0.7, 1.4)))[: study.scaled(4, 1)], "Patch libraries"
    ):
        library = patch_baseline.PatchLibrary(library_faces, reach_px, blur_px)
        sites, tuning_sites = library.sites(varied.pixels), library.sites(tuning_pixels)
        for sigma_deg, prior in itertools.product(patch_baseline.SIGMAS_DEG, (0.1, 1.0, 10.0)):
            fitted = patch_baseline.fit_pose_likelihoods(
                sites, geometry.class_indices(varied.yaws_deg), library.size, sigma_deg, prior
            )
            scores = patch_baseline.pose_scores(fitted, tuning_sites)
            tuned = calibration(scores, CLASS_YAWS_DEG, _yaws_deg(tuning))
            accuracy = class_accuracy(_classes(tuning), template_posteriors(scores, **tuned).argmax(1))
            if sigma_deg not in best or accuracy > best[sigma_deg][0]:
                best[sigma_deg] = accuracy, library, fitted, tuned
    return {
        f"Patch baseline, σ = {sigma_deg:g}°": {
            name: template_posteriors(
                patch_baseline.pose_scores(fitted, library.sites(plain_crops(faces, size_px).pixels)), **tuned
            ).argmax(1)
            for name, faces in tests.items()
        }
        for sigma_deg, (_, library, fitted, tuned) in best.items()
    }


def _classes(faces: Faces) -> Array:
    return geometry.class_indices(_yaws_deg(faces))


def _yaws_deg(faces: Faces) -> Array:
    return np.array([face.yaw_deg for face in faces])


def _crop_side(box: Sequence[float]) -> float:
    return boxes.side(box) * crops.CROP_MARGIN
