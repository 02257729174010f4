"""YuNet (Wu, Peng and Yu) from a user's ONNX file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from yawline.arrays import Array
from yawline.detection.base import Detection, padded, scaled, suppress
from yawline.errors import ModelError
from yawline.frame import Frame
from yawline.runtime import open_session

STRIDES = (8, 16, 32)
_OUTPUTS = [f"{name}_{stride}" for stride in STRIDES for name in ("cls", "obj", "bbox")]


class YuNet:
    verified = False

    def __init__(self, path: Path, threshold: float = 0.6) -> None:
        self._session = open_session(path)
        if not set(_OUTPUTS) <= {output.name for output in self._session.get_outputs()}:
            raise ModelError(f"{path} is not a YuNet file: it lacks the outputs {', '.join(_OUTPUTS)}")
        if all(isinstance(length, int) for length in self._session.get_inputs()[0].shape[2:]):
            self._session = open_session(_with_free_size(path))
        self._input = self._session.get_inputs()[0].name
        self._threshold = threshold

    def detect(self, frame: Frame, scale: float) -> list[Detection]:
        width, height = scaled(frame.size, scale)
        batch = np.zeros((1, 3, padded(height), padded(width)), np.float32)
        batch[0, :, :height, :width] = frame.bgr((width, height)).transpose(2, 0, 1)
        boxes, scores = _decode(self._session.run(_OUTPUTS, {self._input: batch}), padded(width), self._threshold)
        return suppress(boxes * np.tile(np.divide(frame.size, (width, height)), 2), scores)


def _decode(outputs: Sequence[Array], width: int, threshold: float) -> tuple[Array, Array]:
    boxes, scores = [], []
    for level, stride in enumerate(STRIDES):
        face, anything, offsets = outputs[3 * level : 3 * level + 3]
        score = np.sqrt(np.clip(face * anything, 0, 1)).ravel()
        cells = np.flatnonzero(score >= threshold)
        offset = offsets.reshape(-1, 4)[cells]
        centres = (np.stack(np.divmod(cells, width // stride)[::-1], 1) + offset[:, :2]) * stride
        sizes = np.exp(offset[:, 2:]) * stride
        boxes.append(np.hstack([centres - sizes / 2, sizes]))
        scores.append(score[cells])
    return np.concatenate(boxes), np.concatenate(scores)


def _with_free_size(path: Path) -> bytes:
    """The network is convolutional, so a fixed input size is only a declaration, and can be lifted."""
    import onnx

    model = onnx.load(path)
    for dimension, name in zip(model.graph.input[0].type.tensor_type.shape.dim[2:], ("height", "width"), strict=True):
        dimension.dim_param = name
    del model.graph.value_info[:]
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    return bytes(model.SerializeToString())
