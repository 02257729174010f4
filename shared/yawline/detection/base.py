"""What every detector gives, and the steps they share."""

from typing import NamedTuple, Protocol

import cv2
import numpy as np

from yawline.arrays import Array
from yawline.boxes import Box
from yawline.frame import Frame, Size

DETECTION_PX = 640
MAX_FACES = 500
"""The most faces reported in one frame."""

_MAX_ENLARGEMENT = 2.0


class Detection(NamedTuple):
    box: Box
    score: float


class Detector(Protocol):
    verified: bool
    """Whether detections are candidates, to be confirmed by the face network."""

    def detect(self, frame: Frame, scale: float) -> list[Detection]:
        """Faces in the frame's pixels, best first, found with the frame resized by `scale`."""
        ...


def detection_scale(size: Size, long_side_px: int = DETECTION_PX) -> float:
    """The factor that brings a frame to detection size. Small pictures are at most doubled."""
    return min(long_side_px / max(size), _MAX_ENLARGEMENT)


def scaled(size: Size, scale: float, multiple: int = 1) -> Size:
    width, height = (max(1, round(length * scale / multiple)) * multiple for length in size)
    return width, height


def padded(length: int) -> int:
    """The next length that the networks' coarsest stride divides."""
    return -(-length // 32) * 32


def suppress(boxes: Array, scores: Array, overlap: float = 0.3) -> list[Detection]:
    """Keep the best of each cluster of (n, 4) boxes."""
    if not len(boxes):
        return []
    kept = np.asarray(cv2.dnn.NMSBoxes(boxes.tolist(), scores.tolist(), 0.0, overlap), int)[:MAX_FACES]
    return [
        Detection(tuple(box), score) for box, score in zip(boxes[kept].tolist(), scores[kept].tolist(), strict=True)
    ]
