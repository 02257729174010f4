"""Reads any source as frame messages: one connection of a live source, or all of a finite one."""

import itertools
import math
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import cv2

from yawline.errors import InputError
from yawline_services.config import CameraSettings
from yawline_services.ingest.messages import MAX_BYTES, FrameMessage
from yawline_services.ingest.sources import IMAGE_SUFFIXES, Source, printable

SIMULATED_FPS = 12

_FILE_TIMEOUT_S = 600.0
_MAX_DRIFT_S = 30.0
"""A live camera's own clock may stray this far from ours before its times are set right."""


class Reader:
    """`report` is told of each file that breaks, and reading goes on. A live source's failure is raised."""

    def __init__(
        self,
        source: Source,
        settings: CameraSettings,
        report: Callable[[str], None],
        stop: threading.Event | None = None,
    ) -> None:
        self._source, self._settings, self._report, self._stop = source, settings, report, stop or threading.Event()
        self.live = not source.finite
        self.seq = 0
        self.total: int | None = None
        """About how many frames there are, once that is known."""

    def messages(self) -> Iterator[FrameMessage]:
        if self._source.kind in ("file", "folder"):
            files = self._source.files()
            for path in files:
                try:
                    yield from self._counted(self._file(path, len(files)))
                except (InputError, OSError) as error:
                    self._report(f"{printable(str(path))}: {getattr(error, 'strerror', error)}")
                yield self.end()
        else:
            yield from self._counted(self._simulated() if self._source.kind == "simulated" else self._stream())
            yield self.end()

    def end(self) -> FrameMessage:
        """Says that what follows is unrelated to what came before."""
        return FrameMessage(v=1, seq=self.seq, time_s=0.0, codec="end", data=b"")

    def _counted(self, messages: Iterator[FrameMessage]) -> Iterator[FrameMessage]:
        for message in messages:
            self.seq = message["seq"] + (not message.get("hidden"))
            if self.live:
                message["live"] = True
            yield message

    def _file(self, path: Path, file_count: int) -> Iterator[FrameMessage]:
        self.total = file_count
        if path.suffix.lower() not in IMAGE_SUFFIXES:
            from yawline_services.ingest.video import Video

            with closing(Video(f"file:{path}", _FILE_TIMEOUT_S)) as video:
                self.total = video.frame_count if file_count == 1 else None
                yield from video.messages(self.seq)
        elif path.stat().st_size >= MAX_BYTES["frame"] - 1000:
            raise InputError(f"an image file may have up to {MAX_BYTES['frame']:,} bytes")
        else:
            yield FrameMessage(v=1, seq=self.seq, time_s=0.0, codec="jpeg", data=path.read_bytes())

    def _stream(self) -> Iterator[FrameMessage]:
        from yawline_services.ingest.video import Video

        address, container_format = self._source.with_credentials(self._settings), None
        if self._source.kind == "webcam":
            container_format = "avfoundation" if sys.platform == "darwin" else "v4l2"
            address = f"/dev/video{address}" if address.isdecimal() and container_format == "v4l2" else address
        with closing(Video(address, self._settings.timeout_s, container_format)) as video:
            self.live = self.live and video.endless
            self.total = None if self.live else video.frame_count
            yield from (
                self._in_unix_time(video.messages(self.seq), video.format) if self.live else video.messages(self.seq)
            )

    def _in_unix_time(self, messages: Iterator[FrameMessage], container_format: str) -> Iterator[FrameMessage]:
        offset_s = math.inf
        for message in messages:
            now_s = time.time()
            # HTTP MJPEG carries no times: FFmpeg makes them up, at 25 frames a second.
            made_up = container_format in ("mpjpeg", "mjpeg", "jpeg_pipe")
            if made_up or abs(message["time_s"] + offset_s - now_s) > _MAX_DRIFT_S:
                offset_s = now_s - message["time_s"]
            message["time_s"] = round(message["time_s"] + offset_s, 6)
            if container_format == "hls":  # Whole segments arrive at once, and would pass for a backlog.
                self._stop.wait(message["time_s"] - now_s - 0.1)
            yield message

    def _simulated(self) -> Iterator[FrameMessage]:
        from yawline_services.simulation.scripts import DEMO

        scene, started_s = DEMO[self._source.address.removeprefix("sim:")](), time.time()
        for seq in itertools.count(self.seq):
            self._stop.wait(-time.time() % (1 / SIMULATED_FPS))
            now_s = time.time()
            data = cv2.imencode(".jpg", scene.render(now_s - started_s)[0])[1].tobytes()
            yield FrameMessage(v=1, seq=seq, time_s=now_s, codec="jpeg", data=data)
