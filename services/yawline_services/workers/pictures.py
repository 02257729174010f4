"""Pictures for the live page. They are made only for watched cameras, and within a share of the worker's time."""

import time
from collections.abc import Collection
from contextlib import suppress

import cv2
import msgpack
import redis

from yawline import view
from yawline.detection.base import scaled
from yawline_services.streams import keys
from yawline_services.streams.connection import Client
from yawline_services.workers.camera import OwnedCamera

_TIME_SHARE = 0.03
_MIN_INTERVAL_S = 0.1
_LONG_SIDE_PX = 640
_KEEP_MS = 5000


class Pictures:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._made_s: dict[str, float] = {}
        self._rest_until_s = 0.0

    def update(self, cameras: dict[str, OwnedCamera], watched: Collection[str]) -> None:
        """Make a picture of the camera that has waited longest, if there is time."""
        if not (watched or self._made_s):
            return
        for name, camera in cameras.items():
            camera.frames.wants_latest = name in watched
        self._made_s = {name: self._made_s.get(name, 0.0) for name in watched if name in cameras}
        started_s = time.monotonic()
        due = [
            name
            for name, made_s in self._made_s.items()
            if cameras[name].frames.latest and started_s - made_s > _MIN_INTERVAL_S
        ]
        if due and started_s >= self._rest_until_s:
            name = min(due, key=self._made_s.__getitem__)
            self._make(cameras[name])
            self._made_s[name], self._rest_until_s = started_s, started_s + (time.monotonic() - started_s) / _TIME_SHARE

    def _make(self, camera: OwnedCamera) -> None:
        assert camera.frames.latest is not None
        (frame, seq, result), camera.frames.latest = camera.frames.latest, None
        shown = view.prepare(frame, camera.settings)
        image = shown.bgr(scaled(shown.size, min(1, _LONG_SIDE_PX / max(shown.size))))
        jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 72])[1].tobytes()
        with suppress(redis.OutOfMemoryError):
            self._client.set(
                keys.camera(camera.name).picture,
                msgpack.packb([jpeg, result.to_message(camera.name, seq)]),
                px=_KEEP_MS,
            )
