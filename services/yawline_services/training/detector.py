"""Trains the detector from random weights. YuNet teaches it through labels and through its feature maps."""

from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from yawline import boxes
from yawline.arrays import Array
from yawline.detection.builtin import STRIDE, UNIT_PX, network_inputs
from yawline.errors import ModelError
from yawline.frame import Frame
from yawline.runtime import open_session
from yawline_services.training.collages import COLLAGE_PX, Collage, make_collage
from yawline_services.training.degrade import degrade
from yawline_services.training.export import export
from yawline_services.training.loop import Conv, fit, low_precision, tensor
from yawline_services.training.material import Material

_BATCH = 12
_TEACHER_MAPS = ["283", "273", "263"]
"""YuNet-n's neck at strides 8, 16 and 32."""


class DetectorNetwork(nn.Module):
    """Out, at stride 8: a face logit, the centre's offset in face sizes, and the log width and height."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = Conv(1, 16, 4, 6)
        self.tint = nn.Conv2d(2, 16, 2, 2, bias=False)
        self.down = Conv(16, 32, 2)
        self.tint_head = nn.Conv2d(16, 32, 1, bias=False)
        self.fine = Conv(32, 32)
        self.middle = nn.Sequential(Conv(32, 64, 2), Conv(64, 64))
        self.coarse = nn.Sequential(Conv(64, 64, 2), Conv(64, 64), Conv(64, 64))
        self.middle_merged = Conv(64, 64)
        self.narrow = Conv(64, 32, kernel=1)
        self.fine_merged = Conv(32, 32)
        self.head = nn.Conv2d(32, 5, 1)
        self.teacher_heads = nn.ModuleList(nn.Conv2d(channels, 64, 1) for channels in (32, 64, 64))
        with torch.no_grad():
            self.head.weight *= 0.1
            self.head.get_parameter("bias").copy_(torch.tensor([-4.0, 0, 0, 0, 0]))

    def features(self, luma: Tensor, chroma: Tensor) -> list[Tensor]:
        with low_precision(self.training):
            fine = self.fine(self.down(self.stem(luma)) + self.tint_head(torch.relu(self.tint(chroma))))
            middle = self.middle(fine)
            coarse = self.coarse(middle)
            middle = self.middle_merged(middle + functional.interpolate(coarse, scale_factor=2.0))
            fine = self.fine_merged(fine + functional.interpolate(self.narrow(middle), scale_factor=2.0))
        return [fine.float(), middle.float(), coarse.float()]

    def forward(self, luma: Tensor, chroma: Tensor) -> Tensor:
        maps: Tensor = self.head(self.features(luma, chroma)[0])
        return maps


def train_detector(material: Material, teacher: Path, work: Path, output: Path, steps: int, seed: int) -> None:
    torch.manual_seed(seed)
    network, teacher_session = DetectorNetwork(), open_session(_teacher_neck(teacher))

    def losses(step: int, rng: np.random.Generator) -> dict[str, Tensor]:
        collages = [make_collage(material, rng) for _ in range(_BATCH)]
        luma, chroma = (tensor(np.array(planes)) for planes in zip(*(_inputs(c, rng) for c in collages), strict=True))
        targets = tensor(np.array([_targets(collage) for collage in collages]))
        # The teacher sees the clean colour picture, and the student a degraded one.
        clean = [collage.image.transpose(2, 0, 1)[None].astype(np.float32) for collage in collages]
        taught = zip(*(teacher_session.run(_TEACHER_MAPS, {"input": image}) for image in clean), strict=True)
        features = network.features(luma, chroma)
        near_faces = 1 + 4 * functional.max_pool2d(targets[:, :1], 3, 1, 1)
        imitation = []
        for level, (head, found, wanted) in enumerate(zip(network.teacher_heads, features, taught, strict=True)):
            maps = tensor(np.concatenate(wanted))
            squared = (
                (head(found) - (maps - maps.mean((0, 2, 3), keepdim=True)) / maps.std()).square().mean(1, keepdim=True)
            )
            imitation.append((squared * functional.max_pool2d(near_faces, 2**level)).mean())
        fade = 1 - 0.7 * step / steps
        return _detection_losses(network.head(features[0]), targets) | {"teacher": fade * torch.stack(imitation).sum()}

    fit(network, losses, steps, seed, work / "detector.pt")
    export_detector(network, material, output)


def export_detector(network: DetectorNetwork, material: Material, output: Path) -> None:
    rng = np.random.default_rng(0)
    planes = (_inputs(make_collage(material, rng), rng) for _ in range(200))
    samples = [{"luma": luma[None], "chroma": chroma[None]} for luma, chroma in planes]
    export(network, samples, ["maps"], {2: "height", 3: "width"}, output, "detector")


def _teacher_neck(path: Path) -> bytes:
    model = onnx.shape_inference.infer_shapes(onnx.load(path))
    if not set(_TEACHER_MAPS) <= {value.name for value in model.graph.value_info}:
        raise ModelError(f"{path} is not YuNet-n with a free input size, which training needs as its teacher")
    return bytes(onnx.utils.Extractor(model).extract_model(["input"], _TEACHER_MAPS).SerializeToString())


def _inputs(collage: Collage, rng: np.random.Generator) -> tuple[Array, Array]:
    frame = Frame.from_array(collage.image)
    luma = degrade(frame.luma, rng, 0.55, 0.6)
    evened, colour = network_inputs(luma, frame.chroma((COLLAGE_PX // 4, COLLAGE_PX // 4)))
    return evened, colour * (0 if rng.random() < 0.2 else rng.uniform(0.4, 1.3))


def _targets(collage: Collage) -> Array:
    """(7, cells, cells): heat, the four box values, the heat's weight and the box's weight."""
    cells = COLLAGE_PX // STRIDE
    ys, xs = (np.mgrid[:cells, :cells] + 0.5) * STRIDE
    targets = np.zeros((7, cells, cells), np.float32)
    targets[5] = 1
    for box in collage.unsure:
        x, y = boxes.centre(box)
        targets[5, np.hypot(xs - x, ys - y) < max(STRIDE * 1.2, 0.4 * boxes.side(box))] = 0
    for box in collage.faces:
        (x, y), (width, height) = boxes.centre(box), box[2:]
        heat = np.exp(-((xs - x) ** 2 + (ys - y) ** 2) / (2 * max(5.0, 0.11 * boxes.side(box)) ** 2))
        heat = np.minimum(1.0, 1.15 * heat / heat.max())
        own = (heat > targets[0]) & (heat > 0.02)
        targets[0, own] = heat[own]
        targets[1:3, own] = (x - xs[own]) / width, (y - ys[own]) / height
        targets[3:5, own] = np.log([[width / UNIT_PX], [height / UNIT_PX]])
        targets[5, own] = min(1.0, (4 / heat.sum()) ** 0.5)
        targets[6, own] = heat[own] / heat.sum()
    return targets


def _detection_losses(maps: Tensor, targets: Tensor) -> dict[str, Tensor]:
    heat, heat_weight, box_weight = targets[:, 0], targets[:, 5], targets[:, 6]
    faces = box_weight.sum().clamp(min=8)
    entropy = functional.binary_cross_entropy_with_logits(maps[:, 0], heat, reduction="none")
    focus = (maps[:, 0].sigmoid() - heat).square()
    box_error = (maps[:, 1:] - targets[:, 1:5]).abs().sum(1)
    return {"heat": 2 * (entropy * focus * heat_weight).sum() / faces, "box": (box_error * box_weight).sum() / faces}
