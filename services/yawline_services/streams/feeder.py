"""Pushes a source into a camera's frame stream: each message once, whatever happens to the connection."""

import logging
import secrets
import threading
from contextlib import suppress
from typing import Literal

import msgpack

from yawline.errors import InputError
from yawline_services.config import CameraSettings
from yawline_services.ingest.messages import FrameMessage
from yawline_services.ingest.reader import Reader
from yawline_services.ingest.sources import Source
from yawline_services.streams import keys
from yawline_services.streams.connection import REDIS_ERRORS, Backoff, Client, cause

log = logging.getLogger(__name__)

State = Literal["online", "offline", "finished", "failed"]

_BATCH_MESSAGES, _BATCH_BYTES = 64, 1_000_000
_AHEAD_MESSAGES, _AHEAD_BYTES = 4000, 32_000_000
"""How far a reader may get ahead of the workers. Then a file waits, and a live source drops."""

# The newest reader of a camera wins. A batch that was written, but whose reply was lost, is not written again.
_SEND = """
local frames, source, state = unpack(KEYS)
local reader, batch, hold_s, status, detail, dropped = unpack(ARGV, 1, 6)
local now_s = tonumber(redis.call('TIME')[1])
local holder, until_s, last_batch = unpack(redis.call('HMGET', source, 'reader', 'until_s', 'batch'))
if holder and holder ~= reader and batch ~= '0' and tonumber(until_s) > now_s then return -1 end
if holder ~= reader or last_batch ~= batch then
    for item = 7, #ARGV do redis.call('XADD', frames, '*', 'm', ARGV[item]) end
    redis.call('HSET', source, 'reader', reader, 'until_s', now_s + hold_s, 'batch', batch)
    redis.call('HSET', source, 'state', status, 'detail', detail)
    redis.call('HINCRBY', source, 'dropped', dropped)
end
return math.max(0, redis.call('XLEN', frames) - (redis.call('HGET', state, 'kept') or 0))
"""


class _Stopped(Exception):
    """The feeder was told to stop, or another one has taken its camera."""


class Feeder:
    """Runs in a thread of its own. With `standby`, it waits while another reader has the camera, and then resumes."""

    def __init__(
        self, client: Client, name: str, source: Source, settings: CameraSettings, standby: bool = True
    ) -> None:
        self.name, self.source, self._settings, self._standby = name, source, settings, standby
        self.problems: list[str] = []
        self._script, self._token, self._batches = client.register_script(_SEND), secrets.token_hex(8), 0
        self._stop, self._sending = threading.Event(), threading.Lock()
        self.reader = Reader(source, settings, self._report, self._stop)
        self._pending: list[bytes] = []
        self._pending_bytes = self._dropped = self._backlog = 0
        self._typical_bytes = 10_000.0
        self._dropping = False
        self._thread = threading.Thread(target=self._run, name="feeder", daemon=True)
        self._thread.start()

    def wait(self, timeout_s: float) -> bool:
        """Whether it has ended."""
        self._thread.join(timeout_s)
        return not self._thread.is_alive()

    def stop(self, sign_off: bool = False) -> None:
        """Nothing is sent after this, except that `sign_off` tells the workers that the source has gone."""
        self._stop.set()
        if sign_off and self._thread.is_alive():
            with self._sending, suppress(*REDIS_ERRORS):
                self._batches += 1
                self._call([msgpack.packb(self.reader.end())], "offline", "its reader was stopped", hold=False)

    def _run(self) -> None:
        backoff = Backoff(0.25, 2.0)
        with suppress(_Stopped):
            while problem := self._read(backoff):
                if not backoff.failures:
                    self._add(self.reader.end())
                if not self.reader.live:
                    self._report(f"{self.source.label}: {problem}")
                    break
                if not backoff.failures:
                    log.warning("camera %s is offline: %s", self.name, problem)
                self._send("offline", problem)
                self._stop.wait(backoff.next_s())
            self._send("failed" if self.problems else "finished", "; ".join(self.problems)[:300], hold=False)

    def _read(self, backoff: Backoff) -> str | None:
        """Read one connection to its end. Gives what went wrong, if anything."""
        try:
            for message in self.reader.messages():
                if self.reader.live and message["codec"] == "end":
                    return "the stream ended"
                backoff.reset()
                self._add(message)
                if self.reader.live or len(self._pending) >= _BATCH_MESSAGES or self._pending_bytes >= _BATCH_BYTES:
                    self._send("online")
                    while not self.reader.live and self._is_far_ahead():
                        self._stop.wait(0.05)
                        self._send("online")
        except InputError as error:
            return str(error)
        except _Stopped:
            raise
        except Exception as error:  # Its text could hold the address.
            return f"reading failed with {type(error).__name__}"
        return None

    def _add(self, message: FrameMessage) -> None:
        if message.get("live") and self._settings.keep != "all":
            # Packets are dropped up to a keyframe, since none in between can be decoded.
            can_resume = message.get("key", "run" not in message)
            self._dropping = self._is_far_ahead() or (self._dropping and not can_resume)
            if self._dropping:
                self._dropped += 1
                return
        self._pending.append(packed := msgpack.packb(message))
        self._pending_bytes += len(packed)
        self._typical_bytes += 0.1 * (len(packed) - self._typical_bytes)

    def _is_far_ahead(self) -> bool:
        return self._backlog > min(
            _AHEAD_MESSAGES, max(64 if self._typical_bytes < 4e6 else 20, _AHEAD_BYTES / self._typical_bytes)
        )

    def _send(self, state: State, detail: str = "", hold: bool = True) -> None:
        backoff = Backoff()
        while True:
            try:
                with self._sending:
                    if self._stop.is_set():
                        raise _Stopped
                    self._backlog = self._call(self._pending, state, detail, hold)
                break
            except REDIS_ERRORS as error:
                if not backoff.failures:
                    log.warning("camera %s waits for Redis: %s", self.name, cause(error))
                self._stop.wait(backoff.next_s())
        self._pending, self._pending_bytes, self._dropped, self._batches = [], 0, 0, self._batches + 1
        if self._backlog < 0 and not (self._standby and self.reader.live):
            self._report(f"camera {self.name} was taken over by another reader")
            raise _Stopped

    def _call(self, packed: list[bytes], state: State, detail: str, hold: bool) -> int:
        camera, hold_s = keys.camera(self.name), int(2 * self._settings.timeout_s + 5) if hold else 0
        arguments = [self._token, self._batches, hold_s, state, detail, self._dropped, *packed]
        return int(self._script([camera.frames, camera.source, camera.state], arguments))

    def _report(self, problem: str) -> None:
        log.error("%s", problem)
        self.problems = [*self.problems[:99], problem]
