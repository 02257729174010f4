"""Model folders. Each file is ONNX or plain arrays, and says what it is and which format version it has."""

import hashlib
import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from yawline.arrays import Array
from yawline.errors import ModelError
from yawline.runtime import open_session

FORMAT_VERSION = 1
BUILTIN = Path(__file__).parent / "models"
FILES = {
    "detector": "detector.onnx",
    "face": "face.onnx",
    "codebook": "codebook.npz",
    "codebook-sift": "codebook-sift.npz",
    "oci": "oci.npz",
    "normalizer": "normalizer.npz",
    "normalizer-paper": "normalizer-paper.npz",
}


def locate(name: str, folder: Path | None = None) -> Path:
    """A model's file: the one in a user's `folder` if it is there, else the built-in one."""
    if folder is not None:
        if not any((folder / file).is_file() for file in FILES.values()):
            raise ModelError(f"{folder} holds no model: expected a folder written by `yawline train`")
        if (folder / FILES[name]).is_file():
            return folder / FILES[name]
    return BUILTIN / FILES[name]


def fingerprint(path: Path) -> str:
    """A short hash that tells one trained model from another."""
    return hashlib.sha256(path.read_bytes()).hexdigest()[:12]


def save_arrays(path: Path, kind: str, arrays: Mapping[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(path, allow_pickle=False, kind=kind, format_version=FORMAT_VERSION, **arrays)


def load_arrays(path: Path, kind: str) -> dict[str, Array]:
    try:
        with np.load(path, allow_pickle=False) as stored:
            arrays = dict(stored)
    except (OSError, ValueError, EOFError, TypeError, zipfile.BadZipFile) as error:
        raise ModelError(f"{path} is not a readable model file") from error
    _check(path, kind, str(arrays.pop("kind", None)), str(arrays.pop("format_version", None)))
    return arrays


def set_constants(path: Path, kind: str, constants: Mapping[str, Any]) -> None:
    """Mark an ONNX file as one of ours, and store the constants that were fitted with it."""
    import onnx

    model = onnx.load(path)
    metadata = {"kind": kind, "format_version": str(FORMAT_VERSION), "constants": json.dumps(constants)}
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, path)


def open_network(path: Path, kind: str) -> tuple[Any, dict[str, Any]]:
    """An inference session, and the constants that were fitted with it."""
    session = open_session(path)
    metadata = session.get_modelmeta().custom_metadata_map
    _check(path, kind, metadata.get("kind"), metadata.get("format_version"))
    return session, json.loads(metadata["constants"])


def _check(path: Path, kind: str, found_kind: str | None, version: str | None) -> None:
    if found_kind != kind:
        raise ModelError(f"{path} is not a Yawline {kind} model")
    if version != str(FORMAT_VERSION):
        raise ModelError(f"{path} has format version {version}; this release reads version {FORMAT_VERSION}")
