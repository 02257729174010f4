"""What every part of the evaluation is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from yawline.modelset import Models
from yawline_services.training.datasets import Photos, Split, load_photos


class Table(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True)
class Study:
    """An `effort` below 1 uses that share of the data, for a quick look."""

    data: Path
    models: Models
    teacher: Path | None = None
    figures: Path | None = None
    effort: float = 1.0

    def scaled(self, full: int, least: int) -> int:
        return min(full, max(least, round(full * self.effort)))

    def photos(self, name: str, split: Split) -> Photos:
        photos = load_photos(self.data, name, split)
        return photos.take(np.random.default_rng(0).permutation(len(photos))[: self.scaled(len(photos), 100)])

    def save(self, name: str, figure: Figure) -> None:
        if self.figures:
            self.figures.mkdir(parents=True, exist_ok=True)
            figure.savefig(self.figures / f"{name}.png", dpi=90)


def percent(share: float | np.floating) -> str:
    return "-" if np.isnan(share) else f"{100 * share:.1f}%"


def mean(values: Sequence[float] | np.ndarray) -> float:
    """NaN, without a warning, if there are none."""
    return float(np.mean(values)) if len(values) else np.nan
