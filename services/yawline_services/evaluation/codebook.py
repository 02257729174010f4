"""The shipped codebooks on held-out faces."""

from collections.abc import Iterator, Sequence

import numpy as np

from yawline import geometry
from yawline.arrays import Array
from yawline.codebook.classifier import TERMS, Codebook
from yawline.modelset import Models
from yawline.records import CodebookEstimate
from yawline_services.evaluation import figures
from yawline_services.evaluation.scoring import calibration_error, class_accuracy, confusion, guessed_classes
from yawline_services.evaluation.study import Study, Table, mean, percent
from yawline_services.simulation.scripts import lobby
from yawline_services.training.codebook import describer
from yawline_services.training.datasets import nominal_angles_deg
from yawline_services.training.labelled_crops import Crops, from_photos, plain_crops


def tables(study: Study) -> Iterator[Table]:
    pointing, london = study.photos("pointing04", "test"), study.photos("london", "test")
    fairface = plain_crops(from_photos(study.photos("fairface", "test")))
    by_makers = {
        "Pointing'04 (makers' nominal pan)": plain_crops(
            from_photos(pointing, nominal_angles_deg(pointing.labels["name"])[:, 1])
        ),
        "London (makers' nominal view)": plain_crops(from_photos(london, london.labels["view_deg"])),
    }
    sift = Models(study.models.settings.model_copy(update={"codebook": "sift"}))
    truth, rows = geometry.class_indices(fairface.yaws_deg), []
    for name, models in {"network descriptors": study.models, "dense SIFT": sift}.items():
        estimates = _classify(models, fairface.pixels)
        yield confusion(
            f"Shipped codebook on {name}, FairFace validation (model-labelled)", truth, guessed_classes(estimates)
        )
        mirrored = _classify(models, fairface.pixels[:, :, ::-1].copy())
        gaps = [
            np.abs(np.subtract(a.posterior, b.posterior[::-1])).sum() / 2
            for a, b in zip(estimates, mirrored, strict=True)
            if a and b
        ]
        yaw_error_deg = mean([abs(e.yaw_deg - yaw) for e, yaw in zip(estimates, fairface.yaws_deg, strict=True) if e])
        covered = class_accuracy(truth, guessed_classes(_classify(models, _quarter_covered(fairface.pixels))))
        rows.append(
            [name, yaw_error_deg, percent(covered), percent(calibration_error(truth, estimates)), percent(mean(gaps))]
        )
    columns = ["Descriptors", "Yaw error (°)", "A quarter covered", "Calibration error", "Posterior moved by mirroring"]
    yield Table("Shipped codebooks, FairFace validation (model-labelled)", columns, rows)
    for name, crops in by_makers.items():
        guesses = guessed_classes(_classify(study.models, crops.pixels))
        yield confusion(
            f"Shipped codebook, people kept out of training, {name}", geometry.class_indices(crops.yaws_deg), guesses
        )
    observed = _observe(study.models, fairface.pixels)
    yield term_gains("Shipped codebook, FairFace validation", study.models.codebook, [observed], fairface)
    if study.figures:
        study.save("codebook-templates", figures.templates(study.models.codebook))
        study.save("codebook-face", figures.codewords(study.models, lobby().render(0.8)[0]))


def term_gains(title: str, codebook: Codebook, observed: Sequence[tuple[Array, Array]], crops: Crops) -> Table:
    """Accuracy with each of equation 6's terms alone, and as they are added."""
    truth, rows = geometry.class_indices(crops.yaws_deg), []
    for terms in (TERMS[:1], TERMS[1:2], TERMS[2:], TERMS[:2], TERMS):
        partial = Codebook(codebook.arrays, terms)
        guesses = guessed_classes(
            [estimate for words, cells in observed for estimate in partial.estimates(words, cells)]
        )
        rows.append([" + ".join(terms), percent(class_accuracy(truth, guesses))])
    return Table(f"{title}: the gain from each term", ["Terms", "Accuracy"], rows)


def _observe(models: Models, pixels: Array) -> tuple[Array, Array]:
    return models.codebook.observe(pixels, describer("network", models.face_network)(pixels))


def _classify(models: Models, pixels: Array) -> list[CodebookEstimate | None]:
    return models.codebook.estimates(*_observe(models, pixels))


def _quarter_covered(pixels: Array) -> Array:
    """A plain square of half the crop's side, anywhere in it."""
    rng, covered, half = np.random.default_rng(0), pixels.copy(), pixels.shape[1] // 2
    for crop in covered:
        top, left = rng.integers(half + 1, size=2)
        crop[top : top + half, left : left + half] = rng.integers(256)
    return covered
