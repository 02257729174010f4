"""The trained models, each loaded on first use and shared by every camera in a process."""

from functools import cached_property
from pathlib import Path

from yawline.codebook.classifier import Codebook
from yawline.detection.base import Detector
from yawline.detection.builtin import BuiltinDetector
from yawline.detection.oci import OciLocalizer
from yawline.detection.yunet import YuNet
from yawline.face_network import FaceNetwork
from yawline.modelfiles import fingerprint, locate
from yawline.normalization.normalizer import Normalizer
from yawline.settings import ModelSettings


class Models:
    def __init__(self, settings: ModelSettings | None = None) -> None:
        self.settings = settings = settings or ModelSettings()
        folder, detector = settings.folder, settings.detector
        self.files = {
            "detector": detector
            if isinstance(detector, Path)
            else locate("oci" if detector == "oci" else "detector", folder),
            "face": locate("face", folder),
            "codebook": locate("codebook-sift" if settings.codebook == "sift" else "codebook", folder),
            "normalizer": locate("normalizer", folder),
        }
        if settings.normalizer == "paper":
            self.files["normalizer-paper"] = locate("normalizer-paper", folder)

    @cached_property
    def detector(self) -> Detector:
        if isinstance(self.settings.detector, Path):
            return YuNet(self.files["detector"])
        return (OciLocalizer.load if self.settings.detector == "oci" else BuiltinDetector)(self.files["detector"])

    @cached_property
    def face_network(self) -> FaceNetwork:
        return FaceNetwork(self.files["face"])

    @cached_property
    def codebook(self) -> Codebook:
        return Codebook.load(self.files["codebook"], fingerprint(self.files["face"]))

    @cached_property
    def normalizer(self) -> Normalizer:
        return Normalizer.load(self.files["normalizer"], self.files.get("normalizer-paper"))

    def load(self) -> Models:
        """Load every model now, so that a bad file shows at start-up."""
        _ = self.detector, self.face_network, self.codebook, self.normalizer
        return self

    def versions(self) -> dict[str, str]:
        return {name: fingerprint(path) for name, path in self.files.items()}
