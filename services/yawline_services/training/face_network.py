"""Trains the face network: rotation, its error, landmarks, a better box, face-or-not, and local descriptors."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from yawline.detection.base import Detector
from yawline.detection.builtin import BuiltinDetector
from yawline.detection.yunet import YuNet
from yawline.face_network import ERROR_GAIN, LOGIT_GAIN, TYPICAL_LOG_ERROR_RAD
from yawline_services.training.export import export
from yawline_services.training.face_samples import FaceSamples, FalseAlarms
from yawline_services.training.loop import Conv, fit, low_precision, tensor
from yawline_services.training.material import Material

_BATCH = 160
_ERROR_QUANTILE = 0.9
_OWN_FALSE_ALARMS_FROM = 0.78
"""The share of training after which the look-alikes are the built-in detector's, not the teacher's."""


class FaceNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.early = nn.Sequential(Conv(1, 16, 2, 4), Conv(16, 32, 2), Conv(32, 32), Conv(32, 64, 2), Conv(64, 64))
        self.late = nn.Sequential(Conv(64, 96, 2), Conv(96, 96), Conv(96, 96), Conv(96, 64, kernel=1))
        self.dense = nn.Sequential(nn.Flatten(), nn.Linear(64 * 16, 192, bias=False), nn.BatchNorm1d(192), nn.ReLU())
        self.head = nn.Linear(192, 9 + 136 + 4 + 2)
        self.yaw_head = nn.Conv2d(64, 3, 1)
        nn.init.zeros_(self.head.weight)

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """(n, 1, 64, 64) grey values to (n, 151) readings and (n, 8, 8, 64) descriptors."""
        standardized = functional.group_norm(crops, 1, eps=4.0)
        with low_precision(self.training):
            descriptors = self.early(standardized)
            summary = self.dense(self.late(descriptors))
        return 0.25 * self.head(summary.float()), descriptors.float().permute(0, 2, 3, 1)


def train_face_network(
    material: Material, teacher: Path, detector: Path, work: Path, output: Path, steps: int, seed: int
) -> None:
    torch.manual_seed(seed)
    network, samples = FaceNetwork(), FaceSamples(material)
    finders: list[Callable[[], Detector]] = [lambda: YuNet(teacher, 0.12), lambda: BuiltinDetector(detector, 0.17)]

    @cache
    def false_alarms(finder: int) -> FalseAlarms:
        return material.false_alarms(finders[finder]())

    def losses(step: int, rng: np.random.Generator, blocked_share: float = 0.0) -> dict[str, Tensor]:
        look_alikes = false_alarms(int(step >= _OWN_FALSE_ALARMS_FROM * steps))
        strength = 0.7 if step < 0.85 * steps else 0.5
        batch = [samples.draw(rng, look_alikes, strength, blocked_share) for _ in range(_BATCH)]
        crop, rotation, landmarks, box, weights = (tensor(np.array(column)) for column in zip(*batch, strict=True))
        readings, descriptors = network(crop[:, None])
        # Each cell is also asked where the head faces, which makes its descriptor a better codeword.
        local_error = (
            (network.yaw_head(descriptors.permute(0, 3, 1, 2)) - rotation[:, :, 2, None, None]).abs().mean((1, 2, 3))
        )
        return _losses(readings, rotation, landmarks, box, weights) | {
            "local": 0.3 * (local_error * weights[:, 0]).mean()
        }

    fit(network, losses, steps, seed, work / "face.pt")
    # Photos of profiles often end in a plain border, so until now a plain thing before a face reads as a profile.
    network.train()
    fit(network, lambda _, rng: losses(steps, rng, 0.22), -(-steps // 12), seed + 1, work / "face-blocked.pt", 0.1)
    export_face_network(network, samples, output)


def export_face_network(network: FaceNetwork, samples: FaceSamples, output: Path) -> None:
    rng = np.random.default_rng(0)
    cut = np.array([samples.draw(rng, [], 0.5).crop for _ in range(1000)], np.float32)[:, None]
    export(
        network,
        [{"crops": part} for part in np.split(cut, 20)],
        ["readings", "descriptors"],
        {0: "faces"},
        output,
        "face",
    )


def _losses(readings: Tensor, rotation: Tensor, landmarks: Tensor, box: Tensor, weights: Tensor) -> dict[str, Tensor]:
    matrix, points, found_box, log_error, logit = torch.split(readings, [9, 136, 4, 1, 1], 1)
    first = functional.normalize(matrix[:, 6:9], dim=1, eps=0.1)
    second = functional.normalize(
        matrix[:, 3:6] - first * (first * matrix[:, 3:6]).sum(1, keepdim=True), dim=1, eps=0.1
    )
    # Columns are stored in rows. The facing direction comes first in the Gram-Schmidt order, as the best known.
    found = torch.stack([torch.cross(second, first, dim=1), second, first], 2)
    error_rad = (found - rotation).flatten(1).norm(dim=1) / 2**0.5
    raw_error = (matrix - rotation.mT.flatten(1)).norm(dim=1) / 2**0.5
    shortfall = (error_rad.detach() + 1e-3).log() - TYPICAL_LOG_ERROR_RAD - ERROR_GAIN * log_error[:, 0]
    pinball = torch.maximum(_ERROR_QUANTILE * shortfall, (_ERROR_QUANTILE - 1) * shortfall)
    point_error = (points.view(-1, 68, 2) - landmarks).norm(dim=2)
    inner = points.view(-1, 68, 2)[:, 17:] - landmarks[:, 17:]
    shape_error = (inner - inner.mean(1, keepdim=True)).norm(dim=2).mean(1)
    return {
        "rotation": (error_rad * weights[:, 0]).mean() * 2,
        "matrix": (raw_error * weights[:, 0]).mean() * 0.5,
        "landmarks": ((point_error.mean(1) + shape_error) * weights[:, 1]).mean() * 2,
        "box": ((found_box - box).abs().mean(1) * weights[:, 2]).mean() * 0.6,
        "error": (pinball * (weights[:, 0] > 0)).mean() * 0.1,
        "face": functional.binary_cross_entropy_with_logits(LOGIT_GAIN * logit[:, 0], weights[:, 2]) * 0.5,
    }
