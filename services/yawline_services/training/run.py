"""`yawline train`: each model in the order that they depend on one another."""

import logging
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from yawline.errors import InputError, YawlineError
from yawline.face_network import FaceNetwork
from yawline.modelfiles import FILES, fingerprint, locate, save_arrays
from yawline.modelset import Models
from yawline_services.training import codebook, labelled_crops, normalizer
from yawline_services.training.datasets import load_photos, load_scenes, require
from yawline_services.training.error_calibration import calibrate_errors
from yawline_services.training.labelled_crops import LabelledFace
from yawline_services.training.material import Material
from yawline_services.training.oci import train_oci
from yawline_services.training.renders import save_demo_heads

log = logging.getLogger(__name__)

_DETECTOR_STEPS, _FACE_STEPS, _RENDERS = 38_000, 35_000, 6000
_CODEBOOK_CROPS = {"network": 80_000, "sift": 30_000}
_CODEBOOKS = {"codebook": "network", "codebook-sift": "sift"}


@dataclass(frozen=True)
class Training:
    """`effort` scales the steps and samples; 1 gives the built-in models."""

    data: Path
    output: Path
    teacher: Path | None = None
    seed: int = 0
    effort: float = 1.0

    def run(self, only: Collection[str] = ()) -> None:
        is_data_folder = any((require(self.data) / name).is_dir() for name in ("fairface", "ict-facekit"))
        known = [*FILES, "demo-heads"] if is_data_folder else list(_CODEBOOKS)
        if unknown := set(only) - set(known):
            raise InputError(
                f"{', '.join(sorted(unknown))} cannot be trained from {self.data}; choose from {', '.join(known)}"
            )
        names = [name for name in known if name in only or not (only or name == "demo-heads")]
        if {"detector", "face"} & set(names):
            self._check_networks_can_train()
        self.output.mkdir(parents=True, exist_ok=True)
        for name in names:
            log.info("training %s", name)
            if name == "demo-heads":
                save_demo_heads(self.data, self.output / "heads.npz")
            elif name in _CODEBOOKS:
                self._codebook(name, is_data_folder)
            else:
                self._train(name, self.output / FILES[name])

    def _train(self, name: str, path: Path) -> None:
        if name == "normalizer":
            normalizer.train_normalizer(self.data, path, self.seed, self._scaled(6000, 600))
        elif name == "normalizer-paper":
            normalizer.train_paper_normalizer(self.data, path, self.seed, self._scaled(50, 6))
        elif name == "oci":
            rng = np.random.default_rng(self.seed)
            faces = [self._faces[index] for index in rng.permutation(len(self._faces))[: self._scaled(5000, 200)]]
            save_arrays(
                path, "oci", train_oci(faces, load_scenes(self.data, "train")[: self._scaled(1300, 60)], self.seed)
            )
        else:
            from yawline_services.training.detector import train_detector
            from yawline_services.training.face_network import train_face_network

            assert self.teacher is not None
            if name == "detector":
                train_detector(
                    self._material, self.teacher, self._work, path, self._scaled(_DETECTOR_STEPS, 2), self.seed
                )
            else:
                steps = self._scaled(_FACE_STEPS, 2)
                train_face_network(
                    self._material, self.teacher, self._locate("detector"), self._work, path, steps, self.seed
                )
                calibrate_errors(self.data, path)

    def _codebook(self, name: str, is_data_folder: bool) -> None:
        source, network_path = _CODEBOOKS[name], self._locate("face")
        count = self._scaled(_CODEBOOK_CROPS[source], 1000)
        if is_data_folder:
            faces, yaws_deg = self._faces, codebook.FINE_YAWS_DEG
            tuning = labelled_crops.from_photos(load_photos(self.data, "fairface", "tune"))
        else:
            faces, yaws_deg = [face for index, face in enumerate(self._own_faces) if index % 5], codebook.CLASS_YAWS_DEG
            tuning, count = self._own_faces[::5], min(count, 20 * len(faces))
        crops = labelled_crops.plain_crops(tuning)
        arrays = codebook.train_codebook(faces, crops, source, FaceNetwork(network_path), yaws_deg, count, self.seed)
        save_arrays(self.output / FILES[name], "codebook", arrays | {"network": fingerprint(network_path)})

    @cached_property
    def _faces(self) -> list[LabelledFace]:
        photos = [load_photos(self.data, name, "train") for name in ("fairface", "london", "pointing04")]
        step = max(1, int(0.25 / self.effort))
        return [
            face for part in photos for face in labelled_crops.from_photos(part.take(np.arange(0, len(part), step)))
        ]

    @cached_property
    def _own_faces(self) -> list[LabelledFace]:
        return labelled_crops.from_class_folders(self.data, Models())

    @cached_property
    def _material(self) -> Material:
        assert self.teacher is not None
        return Material.load(self.data, self.teacher, self._work, self._scaled(_RENDERS, 12), self.seed)

    @cached_property
    def _work(self) -> Path:
        (self.output / "work").mkdir(exist_ok=True)
        return self.output / "work"

    def _locate(self, name: str) -> Path:
        return self.output / FILES[name] if (self.output / FILES[name]).exists() else locate(name)

    def _scaled(self, full: int, least: int) -> int:
        return max(least, round(full * self.effort))

    def _check_networks_can_train(self) -> None:
        others = "or name the other models with --only"
        if find_spec("torch") is None:
            raise YawlineError(f"the two networks need PyTorch: install the `train` extra, {others}")
        if self.teacher is None:
            raise InputError(f"the two networks need --teacher, the path of YuNet-n's ONNX file, {others}")
        require(self.teacher)
