"""The data folder, and its fixed division into training, tuning and test parts.

Weights are fitted on "train". Thresholds and calibrations are fitted on "tune". "test" is only ever scored.
"""

import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from yawline.arrays import Array
from yawline.boxes import Box
from yawline.detection.base import scaled
from yawline.errors import InputError
from yawline.frame import Frame
from yawline.geometry import rotation_matrices

Split = Literal["train", "tune", "test", "all"]


@dataclass(frozen=True)
class Photos:
    """Photos of one face each. `labels` holds the rows of ``labels.npz`` for them."""

    encoded: list[bytes]
    labels: dict[str, Array]

    def __len__(self) -> int:
        return len(self.encoded)

    def image(self, index: int) -> Array:
        return decode(self.encoded[index])

    def take(self, indices: Array) -> Photos:
        return Photos([self.encoded[i] for i in indices], {key: rows[indices] for key, rows in self.labels.items()})

    @property
    def rotations(self) -> Array:
        return rotation_matrices(self.labels["angles_deg"])


@dataclass(frozen=True)
class Scene:
    """A photo that may hold faces. `faces` is (n, 5): the teacher's boxes and scores."""

    image: Array
    faces: Array


def decode(encoded: bytes) -> Array:
    image = cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_COLOR)
    if image is None:
        raise InputError("the data folder holds a broken image")
    return image


def require(path: Path) -> Path:
    if not path.exists():
        raise InputError(f"{path} is missing; docs/models.md describes the data folder")
    return path


def load_labels(data: Path, name: str, split: Split) -> dict[str, Array]:
    """The model-made labels of "fairface", "london" or "pointing04"."""
    with np.load(require(data / name / "labels.npz")) as stored:
        labels = dict(stored)
    chosen = np.array([split in ("all", _split_of(name, str(path))) for path in labels["name"]])
    return {key: rows[chosen] for key, rows in labels.items()}


def load_photos(data: Path, name: str, split: Split) -> Photos:
    labels = load_labels(data, name, split)
    files = _read_archives(data / name)
    return Photos([files[path] for path in labels["name"]], labels)


def load_scenes(data: Path, split: Split) -> list[Scene]:
    faces = json.loads(require(data / "scenes" / "faces.json").read_text(encoding="utf-8"))
    files = _read_archives(data / "scenes")
    return [
        Scene(decode(files[path]), np.array(found, float).reshape(-1, 5))
        for path, found in faces.items()
        if split in ("all", _split_of("scenes", path))
    ]


def nominal_angles_deg(names: Array) -> Array:
    """(n, 2) tilt and pan that Pointing'04's makers asked for, read from its file names."""
    endings = [Path(name).stem[len("person01100") :].replace("-", " -").replace("+", " +") for name in names]
    return np.array([ending.split() for ending in endings], int)


def _read_archives(folder: Path) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for path in sorted(folder.glob("*.zip")):
        with zipfile.ZipFile(path) as archive:
            files |= {name: archive.read(name) for name in archive.namelist()}
    return files


def _split_of(name: str, path: str) -> Split:
    """People, not photos, are divided wherever a set shows one person many times."""
    if name == "fairface":
        return "test" if path.startswith("val/") else "tune" if zlib.crc32(path.encode()) % 20 == 0 else "train"
    if name == "pointing04":
        person = int(path[len("Person") :][:2])
        return "test" if person >= 10 else "tune" if person == 9 else "train"
    share = zlib.crc32((Path(path).name[:3] if name == "london" else path).encode()) % 10
    return "test" if share < 2 else "tune" if share == 2 else "train"


def shrunk(image: Array, box: Array, side_px: float | None) -> tuple[Frame, Box]:
    """A photo and its face's box, reduced until that face has `side_px`."""
    scale = min(1.0, (side_px or np.inf) / box[2:].max())
    small = cv2.resize(image, scaled(image.shape[1::-1], scale), interpolation=cv2.INTER_AREA)
    return Frame.from_array(small), tuple(
        (box * np.tile(np.divide(small.shape[1::-1], image.shape[1::-1]), 2)).tolist()
    )
