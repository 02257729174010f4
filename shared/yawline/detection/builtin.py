"""Yawline's own detector: a centre-and-size network on luma and chroma planes."""

import math
from pathlib import Path

import cv2
import numpy as np

from yawline.arrays import Array
from yawline.detection.base import Detection, padded, scaled, suppress
from yawline.frame import Frame, resize
from yawline.modelfiles import open_network

STRIDE = 8
UNIT_PX = 48.0
"""The size of a face whose log-size outputs are zero."""

LARGEST_PX = 176.0
"""The largest face that one pass is trained to find. Each further pass sees the picture at a quarter of the size."""

CANDIDATE_SCORE = 0.2


def network_inputs(luma: Array, chroma: tuple[Array, Array]) -> tuple[Array, Array]:
    """(1, h, w) luma with its local contrast evened out, and (2, h/4, w/4) chroma, both padded with zeros."""
    height, width = luma.shape
    coarse = resize(luma, (width // 4, height // 4))
    mean = cv2.blur(coarse, (7, 7))
    gain = 1 / (cv2.boxFilter(cv2.absdiff(coarse, mean), cv2.CV_32F, (9, 9)) + 4)
    detail = cv2.subtract(luma, cv2.resize(mean, (width, height)), dtype=cv2.CV_32F)
    evened = np.zeros((1, padded(height), padded(width)), np.float32)
    np.multiply(detail, cv2.resize(gain, (width, height)), out=evened[0, :height, :width])
    colour = np.zeros((2, padded(height) // 4, padded(width) // 4), np.float32)
    colour[:, : height // 4, : width // 4] = (np.array(chroma, np.float32) - 128) / 16
    return evened, colour


class BuiltinDetector:
    verified = True

    def __init__(self, path: Path, threshold: float = CANDIDATE_SCORE) -> None:
        self._session, _ = open_network(path, "detector")
        self._least_logit = math.log(threshold / (1 - threshold))

    def detect(self, frame: Frame, scale: float) -> list[Detection]:
        size = scaled(frame.size, scale, 4)
        luma, chroma = resize(frame.luma, size), frame.chroma(scaled(size, 0.25))
        passes = [self._scan(luma, chroma, frame, 0.0)]
        while min(size) > LARGEST_PX * 0.7:
            size = scaled(size, 0.25, 4)
            luma, chroma_size = resize(luma, size), scaled(size, 0.25)
            chroma = resize(chroma[0], chroma_size), resize(chroma[1], chroma_size)
            passes.append(self._scan(luma, chroma, frame, LARGEST_PX * 0.14))
        boxes, scores = zip(*passes, strict=True)
        return suppress(np.concatenate(boxes), np.concatenate(scores))

    def _scan(self, luma: Array, chroma: tuple[Array, Array], frame: Frame, least_px: float) -> tuple[Array, Array]:
        """One pass. Boxes are in the frame's pixels."""
        evened, colour = network_inputs(luma, chroma)
        maps = self._session.run(None, {"luma": evened[None], "chroma": colour[None]})[0][0]
        logits = maps[0]
        rows, columns = np.nonzero((logits > self._least_logit) & (logits >= cv2.dilate(logits, np.ones((3, 3)))))
        peaks = maps[:, rows, columns].T
        sizes = np.exp(peaks[:, 3:]) * UNIT_PX
        centres = (np.stack([columns, rows], 1) + 0.5) * STRIDE + peaks[:, 1:3] * sizes
        boxes = np.hstack([centres - sizes / 2, sizes]) * np.tile(np.divide(frame.size, luma.shape[::-1]), 2)
        large_enough = sizes.max(1, initial=0) >= least_px
        return boxes[large_enough], 1 / (1 + np.exp(-peaks[large_enough, 0]))
