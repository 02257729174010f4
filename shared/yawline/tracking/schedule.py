"""Decides when and where to search for new faces, from the frames' times and content alone."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from yawline import boxes
from yawline.arrays import Array
from yawline.boxes import Box
from yawline.detection.base import scaled
from yawline.frame import Frame, Region

_CELL_PX = 8
"""The spacing of the samples that are compared, at detection size."""

_MARGIN_CELLS = 4
_FULL_SEARCH_EVERY_S = 6.0
_LEAST_CHANGE, _CHANGE_OF_CONTRAST = 4.0, 0.25
_CUT_SHARE = 0.3
"""This share of the picture changing from one frame to the next is a cut, and is searched at once."""


class Schedule:
    def __init__(self, every_s: float) -> None:
        self._every_s = every_s
        self._searched: Array = np.empty((0, 0), np.uint8)
        self._previous = self._searched
        self._threshold = _LEAST_CHANGE
        self._searched_s = self._full_s = -math.inf

    def region(
        self, frame: Frame, scale: float, time_s: float, followed: Sequence[Box], lost: Sequence[Box]
    ) -> Region | None:
        """The part of this frame to search, if any. A face that was just `lost` is looked for at once."""
        samples, previous = cv2.resize(frame.luma, scaled(frame.size, scale / _CELL_PX)), self._previous
        self._previous = samples
        if (
            self._searched.shape != samples.shape
            or not self._every_s
            or time_s - self._full_s >= _FULL_SEARCH_EVERY_S
            or cv2.countNonZero(self._changed(samples, previous, 2)) > _CUT_SHARE * samples.size
        ):
            self._searched, self._searched_s, self._full_s = samples.copy(), time_s, time_s
            # In dim light a face changes the picture less.
            self._threshold = min(14.0, max(_LEAST_CHANGE, _CHANGE_OF_CONTRAST * float(samples.std())))
            return 0, 0, *frame.size
        due = time_s - self._searched_s >= self._every_s - 1e-4
        if not (due or lost):
            return None
        cell_px = frame.size[0] / samples.shape[1], frame.size[1] / samples.shape[0]
        wanted = np.zeros_like(samples)
        if due:
            changed = self._changed(samples, self._searched, 1)
            # A face covers several samples; lone ones are noise.
            wanted = cv2.bitwise_and(changed, _above(cv2.blur(changed, (3, 3)), 70))
            for box in followed:
                _fill(wanted, box, 1.2, cell_px, 0)
            if cv2.countNonZero(wanted):
                self._searched_s = time_s
        for box in lost:
            _fill(wanted, box, 1.6, cell_px, 255)
        left, top, width, height = cv2.boundingRect(wanted)
        if not width:
            return None
        inside = np.s_[top : top + height, left : left + width]
        self._searched[inside] = samples[inside]
        corners = np.array([[left, top], [left + width, top + height]]) + np.array([[-_MARGIN_CELLS], [_MARGIN_CELLS]])
        left, top, right, bottom = np.clip(corners * cell_px, 0, frame.size).astype(int).ravel().tolist()
        return left, top, right, bottom

    def state(self) -> list[Any]:
        samples = self._searched.tobytes() + self._previous.tobytes()
        return [self._threshold, self._searched_s, self._full_s, self._searched.shape, samples]

    def restore(self, state: list[Any]) -> None:
        self._threshold, self._searched_s, self._full_s, shape, samples = state
        self._searched, self._previous = np.frombuffer(samples, np.uint8).reshape(2, *shape).copy()

    def _changed(self, samples: Array, before: Array, strictness: float) -> Array:
        return _above(cv2.absdiff(samples, before), self._threshold * strictness)


def _above(values: Array, threshold: float) -> Array:
    return cv2.threshold(values, threshold, 255, cv2.THRESH_BINARY)[1]


def _fill(cells: Array, box: Box, growth: float, cell_px: tuple[float, float], value: int) -> None:
    x, y, width, height = boxes.around(*boxes.centre(box), box[2] * growth, box[3] * growth)
    corner, opposite = (
        (int(x / cell_px[0]), int(y / cell_px[1])),
        (int((x + width) / cell_px[0]), int((y + height) / cell_px[1])),
    )
    cv2.rectangle(cells, corner, opposite, value, -1)
