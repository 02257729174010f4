"""Draws results on their frames, and writes them as a video or an image."""

from fractions import Fraction
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from yawline import boxes, geometry
from yawline.arrays import Array
from yawline.errors import InputError
from yawline.frame import resize
from yawline.records import Face
from yawline_services.ingest.sources import IMAGE_SUFFIXES

_TRACK_BGR = [(240, 190, 60), (90, 210, 120), (70, 170, 250), (220, 130, 230), (110, 230, 230), (130, 130, 250)]
_AXES_BGR = [(60, 60, 240), (70, 210, 70), (255, 140, 40)]
_VIDEO_CODECS = {".mp4": "libx264", ".mkv": "libx264", ".mov": "libx264", ".webm": "libvpx-vp9"}


def draw(image: Array, faces: list[Face]) -> Array:
    """A copy with each face's box, class and track. Its axes point to the image's right, down, and out of the face."""
    image = image.copy()
    line_px = max(1, round(max(image.shape) / 640))
    for face in faces:
        if not (face.box and face.pose):
            continue
        colour = _TRACK_BGR[hash(face.track_id) % len(_TRACK_BGR)]
        x, y, width, height = np.rint(face.box).astype(int).tolist()
        cv2.rectangle(image, (x, y), (x + width, y + height), colour, line_px)
        centre = np.array(boxes.centre(face.box))
        axes = (
            geometry.matrix_from_quaternion(face.pose.quaternion)[:2].T
            * [[0.35], [0.35], [-0.9]]
            * boxes.side(face.box)
        )
        for axis, shade in zip(axes, _AXES_BGR, strict=True):
            cv2.line(
                image,
                centre.astype(int).tolist(),
                (centre + axis).astype(int).tolist(),
                shade,
                line_px + 1,
                cv2.LINE_AA,
            )
        label, scale = f"#{face.track_id} {face.pose_class:+d}", 0.42 * line_px
        (text_width, text_height), _ = cv2.getTextSize(label, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
        top = max(0, y - text_height - 4)
        cv2.rectangle(image, (x, top), (x + text_width + 2, top + text_height + 4), colour, -1)
        cv2.putText(
            image, label, (x + 1, top + text_height), cv2.FONT_HERSHEY_SIMPLEX, scale, (20, 20, 20), 1, cv2.LINE_AA
        )
    return image


class PictureWriter:
    """Pictures keep their times and take the first one's size. Where time goes back, the next part is appended."""

    def __init__(self, path: Path, options: dict[str, str] | None = None) -> None:
        self._path, self._suffix, self._options = (
            path,
            path.suffix.lower(),
            options or {"preset": "veryfast", "crf": "21"},
        )
        if self._suffix not in _VIDEO_CODECS.keys() | IMAGE_SUFFIXES - {".jfif", ".pgm"}:
            raise InputError(f"{path}: name a video ({', '.join(_VIDEO_CODECS)}) or an image (.jpg, .png)")
        path.touch()
        self._container: Any = None
        self._last_ms, self._offset_ms = -1, 0

    def write(self, image: Array, time_s: float) -> None:
        if self._suffix in IMAGE_SUFFIXES:
            if self._last_ms >= 0:
                raise InputError(f"{self._path} can hold one picture only; name a video instead")
            self._last_ms = 0
            self._path.write_bytes(cv2.imencode(self._suffix, image)[1].tobytes())
            return
        import av

        if self._container is None:
            self._container = av.open(f"file:{self._path}", "w")
            stream = self._container.add_stream(_VIDEO_CODECS[self._suffix], 25, self._options)
            stream.cctx.width, stream.cctx.height = (length + length % 2 for length in image.shape[1::-1])
            stream.cctx.time_base, self._offset_ms = Fraction(1, 1000), -round(time_s * 1000)
        stream = self._container.streams.video[0]
        picture = av.VideoFrame.from_ndarray(resize(image, (stream.cctx.width, stream.cctx.height)), "bgr24")
        if round(time_s * 1000) + self._offset_ms <= self._last_ms:
            self._offset_ms = self._last_ms + 500 - round(time_s * 1000)
        picture.pts = self._last_ms = round(time_s * 1000) + self._offset_ms
        self._container.mux(stream.encode(picture))

    def close(self) -> None:
        if self._container is not None:
            self._container.mux(self._container.streams.video[0].encode())
            self._container.close()
