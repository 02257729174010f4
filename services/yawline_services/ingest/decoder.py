"""Turns one camera's frame messages into pictures, with exactly one outcome for each message, in order.

Video codecs reorder pictures. So the n-th picture to come out settles the n-th message that went in, and takes
its `seq`. Decoding again from `replay_from` gives the same pairs, which lets another process carry on.
"""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

import cv2
import numpy as np

from yawline.errors import InputError
from yawline.frame import MAX_PIXELS, Frame, check_size
from yawline.view import upright
from yawline_services.ingest.images import decode_image
from yawline_services.ingest.messages import FrameMessage

_MAX_IN_DECODER = 48
_PLANAR = {f"yuv{full}{sampling}p" for full in ("", "j") for sampling in (420, 422, 444)}


class Outcome[Tag](NamedTuple):
    """`silent` stands for a packet that is not meant to be shown. Only a `picture` has `frame`, which may raise."""

    tag: Tag
    kind: Literal["picture", "end", "silent", "undecodable", "broken"]
    seq: int = 0
    time_s: float = 0.0
    frame: Callable[[], Frame] | None = None


class _Expected[Tag](NamedTuple):
    time_us: int
    hidden: bool
    key_tag: Tag | None


class Decoder[Tag]:
    def __init__(self) -> None:
        self.replay_from: Tag | None = None
        """The keyframe that the pictures still to come depend on."""
        self._context: Any = None
        self._display: Any = None
        self._next: tuple[str | None, int] | None = None
        self._tags: deque[Tag] = deque()
        self._seqs: deque[int] = deque()
        self._expected: list[_Expected[Tag]] = []

    def feed(self, message: FrameMessage, tag: Tag) -> list[Outcome[Tag]]:
        codec, seq = message["codec"], message["seq"]
        if codec == "end":
            return [*self.flush(), Outcome(tag, "end")]
        if codec in ("jpeg", "yuv420p"):
            frame = partial(decode_image, message["data"]) if codec == "jpeg" else partial(_from_raw, message)
            return [*self.flush(), Outcome(tag, "picture", seq, message["time_s"], frame)]
        # After a missing packet, pictures would be corrupt without any error.
        outcomes = [] if self._next == (message.get("run"), seq) else self.flush()
        if self._context is None and not message.get("key"):
            return [*outcomes, Outcome(tag, "silent" if message.get("hidden") else "undecodable", seq)]
        return outcomes + self._decode(message, tag)

    def flush(self) -> list[Outcome[Tag]]:
        """Give the pictures that the codec still holds. Video then resumes at a keyframe."""
        if self._context is None:
            return []
        try:
            outcomes = self._settle(self._context.decode(None))
        except _codec_errors():
            outcomes = []
        return outcomes + self.abandon()

    def abandon(self) -> list[Outcome[Tag]]:
        """`flush`, without decoding anything more."""
        outcomes = [self._outcome(0, "undecodable") for _ in range(len(self._expected))]
        self._context = self._next = self.replay_from = None
        return outcomes

    def _decode(self, message: FrameMessage, tag: Tag) -> list[Outcome[Tag]]:
        import av

        hidden, time_us = message.get("hidden", False), round(message["time_s"] * 1e6)
        try:
            if self._context is None:
                self._context, self._display, self.replay_from = _open(message), message, tag
            if not message["data"]:
                raise InputError("an empty packet")
            packet = av.Packet(message["data"])
            packet.pts = None if message.get("untimed") else time_us
            pictures = self._context.decode(packet)
        except _codec_errors():
            return [*self.flush(), Outcome(tag, "broken", message["seq"], message["time_s"])]
        self._next = message.get("run"), message["seq"] + (not hidden)
        self._tags.append(tag)
        if not hidden:
            self._seqs.append(message["seq"])
        self._expected.append(_Expected(time_us, hidden, tag if message.get("key") else None))
        outcomes = self._settle(pictures)
        return outcomes + self.abandon() if len(self._expected) > _MAX_IN_DECODER else outcomes

    def _settle(self, pictures: list[Any]) -> list[Outcome[Tag]]:
        outcomes = []
        for picture in pictures:
            times = [expected.time_us for expected in self._expected]
            time_us = min(times, default=None) if picture.pts is None else picture.pts
            if time_us not in times:
                continue
            # Pictures come out in order of time, so an earlier one that is still expected will never come.
            own = times.index(time_us)
            for index in reversed([i for i, other in enumerate(times) if 0 < time_us - other < 1e6]):
                outcomes.append(self._outcome(index, "undecodable"))
                own -= index < own
            if picture.is_corrupt:
                return [*outcomes, self._outcome(own, "broken"), *self.abandon()]
            outcomes.append(self._outcome(own, "picture", partial(_from_picture, picture, self._display)))
        return outcomes

    def _outcome(self, index: int, kind: Any, frame: Callable[[], Frame] | None = None) -> Outcome[Tag]:
        time_us, hidden, key_tag = self._expected.pop(index)
        if key_tag is not None:
            self.replay_from = key_tag
        if hidden:
            return Outcome(self._tags.popleft(), "silent")
        return Outcome(self._tags.popleft(), kind, self._seqs.popleft(), time_us / 1e6, frame)


def _codec_errors() -> tuple[type[Exception], ...]:
    import av  # It takes a while to import, and still images do without it.

    return av.FFmpegError, ValueError


def _open(message: FrameMessage) -> Any:
    import av

    context = av.CodecContext.create("libdav1d" if message["codec"] == "av1" else message["codec"], "r")
    context.extradata = message.get("extradata") or None
    context.thread_count = 1
    context.options = {"max_pixels": str(MAX_PIXELS)}
    return context


def _from_picture(picture: Any, display: FrameMessage) -> Frame:
    from yawline_services.ingest.video import plane_array

    if picture.format.name not in _PLANAR:
        picture = picture.reformat(format="yuv420p", dst_color_range="MPEG", threads=1)
    luma, blue, red = map(plane_array, picture.planes)
    return _shown(Frame(luma, (blue, red), video_range=picture.color_range != 2), display)


def _from_raw(message: FrameMessage) -> Frame:
    width, height = message.get("width", 0), message.get("height", 0)
    check_size(width, height)
    data, chroma = np.frombuffer(message["data"], np.uint8), (-(-height // 2), -(-width // 2))
    if len(data) != width * height + 2 * chroma[0] * chroma[1]:
        raise InputError(f"{len(data)} bytes are not the planes of a {width}x{height} picture")
    blue, red = data[width * height :].reshape(2, *chroma)
    return _shown(Frame(data[: width * height].reshape(height, width), (blue, red), video_range=True), message)


def _shown(frame: Frame, display: FrameMessage) -> Frame:
    size = round(frame.size[0] * display.get("pixel_aspect", 1)), frame.size[1]
    if size != frame.size:
        check_size(*size)
        frame = Frame(cv2.resize(frame.luma, size), frame.colour, frame.video_range)
    return upright(frame, display.get("rotate_deg", 0), display.get("mirror", False))
