"""Measures for five-class results. A class index of −1 is a refusal, and counts as wrong."""

import numpy as np

from yawline.arrays import Array
from yawline.geometry import POSE_CLASSES
from yawline.records import CodebookEstimate
from yawline_services.evaluation.study import Table, percent


def guessed_classes(estimates: list[CodebookEstimate | None]) -> Array:
    return np.array([POSE_CLASSES.index(estimate.pose_class) if estimate else -1 for estimate in estimates])


def class_accuracy(truth: Array, guesses: Array) -> float:
    """Averaged over the classes that occur."""
    return float(np.mean([np.mean(guesses[truth == index] == index) for index in np.unique(truth)]))


def confusion(title: str, truth: Array, guesses: Array) -> Table:
    rows = [
        [
            POSE_CLASSES[index],
            int((truth == index).sum()),
            *(percent(np.mean(guesses[truth == index] == guess)) for guess in (*range(5), -1)),
        ]
        for index in np.unique(truth)
    ]
    return Table(
        f"{title}: {percent(class_accuracy(truth, guesses))}",
        ["True", "Faces", *map(str, POSE_CLASSES), "No answer"],
        rows,
    )


def calibration_error(truth: Array, estimates: list[CodebookEstimate | None]) -> float:
    """The expected gap between confidence and accuracy, over ten bins."""
    answered = [
        (max(e.posterior), e.pose_class == POSE_CLASSES[index]) for e, index in zip(estimates, truth, strict=True) if e
    ]
    confidence, right = np.array(answered).T
    return float(np.abs(np.bincount(np.minimum(confidence * 10, 9).astype(int), confidence - right)).sum() / len(right))
