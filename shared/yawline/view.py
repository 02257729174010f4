"""Applies a camera's settings to its frames and points: rotation, mirroring and excluded areas."""

from collections.abc import Callable

import cv2
import numpy as np

from yawline.arrays import Array
from yawline.frame import Frame, Size
from yawline.settings import ViewSettings

_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


def upright(frame: Frame, rotate_deg: int, mirror: bool) -> Frame:
    """Turn a frame clockwise, then swap its left and right."""
    if rotate_deg:
        frame = _each_plane(frame, lambda plane: cv2.rotate(plane, _TURNS[rotate_deg]))
    return _each_plane(frame, lambda plane: cv2.flip(plane, 1)) if mirror else frame


def prepare(frame: Frame, settings: ViewSettings) -> Frame:
    """The frame that the models see. The caller's planes are never changed."""
    frame = upright(frame, settings.rotate_deg, settings.mirror)

    def blanked(plane: Array) -> Array:
        plane = plane.copy()
        for area in settings.exclude:
            cv2.fillPoly(plane, [np.rint(np.multiply(area, plane.shape[1::-1])).astype(np.int32)], (128, 128, 128))
        return plane

    return _each_plane(frame, blanked) if settings.exclude else frame


def contains(area: list[tuple[float, float]], point_px: tuple[float, float], size: Size) -> bool:
    share = point_px[0] / size[0], point_px[1] / size[1]
    return cv2.pointPolygonTest(np.array(area, np.float32), share, False) >= 0


def _each_plane(frame: Frame, change: Callable[[Array], Array]) -> Frame:
    colour = frame.colour
    if isinstance(colour, tuple):
        colour = change(colour[0]), change(colour[1])
    elif colour is not None:
        colour = change(colour)
    return Frame(change(frame.luma), colour, frame.video_range)
