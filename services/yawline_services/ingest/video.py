"""Turns a video container into frame messages. Common codecs stay compressed; others become raw planes."""

import errno
import math
import os
import secrets
import ssl
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from yawline.errors import InputError
from yawline.frame import MAX_PIXELS, check_size
from yawline_services.ingest.messages import VIDEO_CODECS, FrameMessage

_SHORTFALL_S = 0.25
"""A file is cut short if it ends this much before the duration that it declares."""

_WITHOUT_DISPLAY_TIMES = ("avi", "h264", "hevc", "asf", "dhav")


class Video:
    """An open container. Its errors never hold the address, since PyAV's own would show a password."""

    def __init__(self, address: str, timeout_s: float, container_format: str | None = None) -> None:
        options = {"max_pixels": str(MAX_PIXELS)}
        if "://" in address or container_format:
            options |= {"rtsp_transport": "tcp", "analyzeduration": "1000000", "fpsprobesize": "0"}
        if secure := address.startswith(("https:", "rtsps:")):
            # PyAV's build of FFmpeg looks for the trusted certificates at Red Hat's path only.
            options |= {"tls_verify": "1", "ca_file": ssl.get_default_verify_paths().cafile or ""}
        if container_format == "avfoundation":
            options["framerate"] = "30"
        try:
            self._container: InputContainer = av.open(
                address, "r", container_format, options, timeout=(2 * timeout_s, timeout_s)
            )
        except (av.FFmpegError, ValueError) as error:
            untrusted = secure and getattr(error, "errno", None) == errno.EIO
            hint = "; if its certificate is self-signed, add it to the file that SSL_CERT_FILE names" * untrusted
            raise InputError(f"cannot be opened: {_cause(error)}{hint}") from None
        streams = [
            s for s in self._container.streams.video if s.cctx and not s.disposition & s.disposition.attached_pic
        ]
        if not streams or self._container.format.name == "tty":
            self.close()
            raise InputError("holds no video that can be decoded")
        self._stream, self._file = streams[0], Path(address[5:]) if address.startswith("file:") else None
        self._stream.cctx.thread_count = 1
        self._step_s = 1 / float(self._stream.guessed_rate or self._stream.average_rate or 25)
        self.format = self._container.format.name
        self.endless = not self._container.duration and bool("://" in address or container_format)
        self.frame_count = self._stream.frames or round((self._container.duration or 0) / 1e6 / self._step_s) or None

    def close(self) -> None:
        self._container.close()

    def messages(self, first_seq: int = 0) -> Iterator[FrameMessage]:
        """Times count from the start. If the video breaks off, what could be read comes before the error."""
        context = self._stream.cctx
        if context.width:
            check_size(context.width, context.height)
        # In AVI, MPEG-4 may pack two pictures into one packet.
        compressed = context.codec.canonical_name in VIDEO_CODECS and (self.format, context.name) != ("avi", "mpeg4")
        seq, time_s = first_seq, 0.0
        try:
            for message in self._packets() if compressed else self._planes():
                message["seq"], time_s = seq, message["time_s"]
                seq += not message.get("hidden")
                yield message
        except (av.FFmpegError, EOFError) as error:
            raise InputError(f"broke off after frame {seq - first_seq}, at {time_s:.2f} s: {_cause(error)}") from None
        if seq == first_seq:
            raise InputError("holds no readable frame")

    def _packets(self) -> Iterator[FrameMessage]:
        context, run = self._stream.cctx, secrets.token_hex(4)
        codec: Any = context.codec.canonical_name
        untimed, time_s, display = self.format in _WITHOUT_DISPLAY_TIMES, -self._step_s, None
        for packet in self._demux():
            stamp = packet.dts if untimed else packet.pts
            time_s = self._time_s(stamp, time_s)
            message = FrameMessage(v=1, seq=0, time_s=time_s, codec=codec, data=bytes(packet), run=run)
            if untimed or stamp is None:
                message["untimed"] = True
            if packet.is_discard:
                message["hidden"] = True
            if packet.is_keyframe:
                display = display or self._display(self._first_picture(packet))
                message.update({"key": True, "extradata": context.extradata or b"", **display})  # type: ignore[typeddict-item]
            yield message

    def _planes(self) -> Iterator[FrameMessage]:
        converter, time_s, display = VideoReformatter(), -self._step_s, None
        first_s: float | None = None
        for picture in self._pictures():
            display = display or self._display(picture)
            stamp_s = self._time_s(picture.pts, time_s)
            first_s = stamp_s if first_s is None else first_s  # In AVI, reordering delays every picture.
            time_s = round(max(stamp_s - first_s, time_s + self._step_s * (self.format == "avi")), 6)
            planes = converter.reformat(picture, format="yuv420p", dst_color_range="MPEG", threads=1).planes
            data = b"".join(plane_array(plane).tobytes() for plane in planes)
            size: Any = {"width": picture.width, "height": picture.height}
            yield FrameMessage(v=1, seq=0, time_s=time_s, codec="yuv420p", data=data, **size, **display)  # type: ignore[typeddict-item]

    def _pictures(self) -> Iterator[av.VideoFrame]:
        try:
            for packet in self._demux():
                yield from self._stream.decode(packet)
        except EOFError:
            yield from self._stream.decode(None)
            raise
        yield from self._stream.decode(None)

    def _demux(self) -> Iterator[Any]:
        """The video's packets. Raises EOFError if the file ends before it says it does."""
        reached_s, damaged = -math.inf, False
        for packet in self._container.demux():
            if not packet.size:
                continue
            if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                reached_s = max(reached_s, (stamp + (packet.duration or 0)) * float(packet.time_base))
            # A damaged packet is left out. The gap in a transport stream's count is no damage to its data.
            damaged = packet.is_corrupt and self.format not in ("mpegts", "hls")
            if damaged and not self.endless:
                break
            if packet.stream_index == self._stream.index:
                yield packet
        if (
            damaged
            or self._ends_abruptly()
            or (self._declared_s() - reached_s > _SHORTFALL_S + self._step_s and reached_s > -math.inf)
        ):
            raise EOFError("the file is cut short")

    def _ends_abruptly(self) -> bool:
        """These two formats declare no duration, but a whole file ends in a known way."""
        if not (self._file and self.format in ("gif", "mpegts")):
            return False
        with self._file.open("rb") as file:
            size = file.seek(-1, os.SEEK_END) + 1
            return (
                file.read() not in (b";", b"\0")
                if self.format == "gif"
                else all(size % unit for unit in (188, 192, 204))
            )

    def _declared_s(self) -> float:
        if self.format == "avi":
            return float(self._stream.frames * self._stream.time_base)
        exact = self.format.startswith(("mov", "matroska")) and not self.endless
        return (self._container.duration or 0) / 1e6 if exact else -math.inf

    def _time_s(self, stamp: int | None, previous_s: float) -> float:
        if stamp is None:
            return round(previous_s + self._step_s, 6)
        return round((stamp - (self._stream.start_time or 0)) * float(self._stream.time_base), 6)

    def _first_picture(self, packet: Any) -> av.VideoFrame | None:
        """PyAV shows a file's rotation only on decoded pictures."""
        if not self.format.startswith(("mov", "matroska")):
            return None
        try:
            return next(iter(self._stream.decode(av.Packet(bytes(packet))) + self._stream.decode(None)), None)
        except av.FFmpegError:
            return None

    def _display(self, picture: av.VideoFrame | None) -> dict[str, Any]:
        """How pictures are to be shown: stretched, then turned clockwise, then mirrored."""
        display: dict[str, Any] = {"pixel_aspect": min(10.0, max(0.1, float(self._stream.sample_aspect_ratio or 1)))}
        if picture and (matrix := picture.side_data.get("DISPLAYMATRIX")):
            a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
            mirror = a * d < b * c
            display |= {
                "mirror": mirror,
                "rotate_deg": round(math.atan2(b, -a if mirror else a) / (math.pi / 2)) % 4 * 90,
            }
        return display


def plane_array(plane: Any) -> Any:
    """A view of a decoder's 8-bit plane, without its padding."""
    return np.ndarray((plane.height, plane.width), np.uint8, plane, strides=(plane.line_size, 1))


def _cause(error: Exception) -> str:
    if isinstance(error, av.error.ExitError):
        return "no answer in time"
    return str(error) if type(error) is EOFError else getattr(error, "strerror", None) or "not a known kind of video"
