"""One owned camera: takes turns at its entries, and publishes each turn's outcomes with a checkpoint."""

import time
from typing import Any

import msgpack

from yawline.modelset import Models
from yawline.pipeline import Pipeline
from yawline_services.config import CameraSettings
from yawline_services.ingest.messages import Refused
from yawline_services.streams import keys
from yawline_services.streams.connection import Client, Clock, arrival_s
from yawline_services.streams.counts import IDLE_S
from yawline_services.streams.lease import Checkpoint, Handover, Leases
from yawline_services.workers.frame_input import FrameInput
from yawline_services.workers.inputs import Input, id_order
from yawline_services.workers.landmark_input import LandmarkInput
from yawline_services.workers.ledger import Ledger

MAX_TRIES = 3

_TURN_S = 0.025
"""A camera with work left gives way after this long, so a busy one cannot starve a quiet one."""

_STALE_S = 0.25
"""A camera that keeps the latest starts dropping once its oldest entry has waited this long."""

_CATCH_UP_READS, _CATCH_UP_COUNT = 16, 64
_LANDMARK_COUNT = 224
_AUDIT_EVERY_S = 1.0
_FLUSH_AFTER_S = 60.0
_SNAPSHOT_VERSION = 1


class OwnedCamera:
    def __init__(
        self,
        name: str,
        settings: CameraSettings,
        models: Models,
        client: Client,
        leases: Leases,
        clock: Clock,
        handover: Handover,
    ) -> None:
        self.name, self.settings, self._client, self._leases, self._clock = name, settings, client, leases, clock
        self.checkpoint = saved = handover.checkpoint
        self.pipeline = Pipeline(settings, models)
        self.ledger = Ledger(name, msgpack.unpackb(saved.counts) if saved else {})
        self.ledger.counts["takeovers"] += handover.is_takeover
        self.frames, self.landmarks = FrameInput(self.pipeline, self.ledger), LandmarkInput(self.pipeline, self.ledger)
        if saved:
            _, pipeline, frames, landmarks = msgpack.unpackb(saved.snapshot)
            self.pipeline.restore(pipeline)
            self.frames = FrameInput(self.pipeline, self.ledger, frames)
            self.landmarks = LandmarkInput(self.pipeline, self.ledger, landmarks)
        self.inputs: dict[str, Input[Any]] = {
            keys.camera(name).input(each.kind): each for each in (self.frames, self.landmarks)
        }
        self._in_flight = {kind: id_order(entry_id) for kind, entry_id in handover.in_flight.items()}
        self._active_s = dict.fromkeys(self.inputs, time.monotonic())
        self._unaudited, self._unended, self._audited_s = set(self.inputs), set(self.inputs), time.monotonic()
        self.busy_s, self.outbox_depth = 0.0, 0
        self._publish(self.frames)

    def receive(self, key: str, entries: list[Any], there_may_be_more: bool) -> None:
        started = time.perf_counter()
        self.inputs[key].receive(entries)
        if there_may_be_more and self.inputs[key] is self.landmarks:  # They are small, and cheaper in bulk.
            self._read_more(key, _LANDMARK_COUNT)
        self.busy_s += time.perf_counter() - started

    def take_turn(self) -> None:
        for key, stream in self.inputs.items():
            if stream.inbox:
                started = time.perf_counter()
                self._work(key, stream, started + _TURN_S)
                if not stream.is_replaying:
                    self._publish(stream)
                self._active_s[key] = time.monotonic()
                self._unaudited.add(key)
                self._unended.add(key)
                self.busy_s += time.perf_counter() - started

    def tidy(self) -> None:
        """Between turns: count what producers trimmed, and close streams that have gone silent."""
        now_s = time.monotonic()
        if now_s - self._audited_s < _AUDIT_EVERY_S:
            return
        for key, stream in self.inputs.items():
            if key in self._unaudited and stream.is_clear:
                self._audit(key, stream)
            if key in self._unended and not stream.inbox and now_s - self._active_s[key] > IDLE_S:
                self._unended.remove(key)
                stream.end()
                self._publish(stream)
        if (
            not (self.frames.is_clear or self.frames.inbox)
            and now_s - self._active_s[keys.camera(self.name).frames] > _FLUSH_AFTER_S
        ):
            self._active_s[keys.camera(self.name).frames] = now_s
            self.frames.flush()
            self.frames.end()
            self._publish(self.frames)
        # A stream under a backlog is clear only for a moment, and must not miss it.
        if not any(stream.inbox for stream in self.inputs.values()):
            self._audited_s = now_s

    def let_go(self, end_tracks: bool = False, drop_frames: bool = False) -> None:
        """Without options, the next owner carries on as if nothing had happened."""
        if drop_frames:
            more = True
            while more:
                more = bool(self._read_more(keys.camera(self.name).frames, _CATCH_UP_COUNT))
                self.frames.drop_all("shutdown")
                self._publish(self.frames)
        if end_tracks:
            for stream in self.inputs.values():
                stream.end()
            self._publish(self.frames)
        self._leases.release(self.name)

    def _work(self, key: str, stream: Input[Any], deadline: float) -> None:
        keeps_latest = self.settings.keep == "latest" or (self.settings.keep is None and stream.is_live)
        if (
            keeps_latest
            and not self._is_suspect(stream)
            and self._clock.now_s() - arrival_s(stream.inbox[0].id) > _STALE_S
        ):
            for _ in range(_CATCH_UP_READS):
                if self._read_more(key, _CATCH_UP_COUNT) < _CATCH_UP_COUNT:
                    break
                if len(stream.inbox) > 4 * _CATCH_UP_COUNT:  # Bounds the memory that a long backlog takes.
                    stream.skip_to_latest()
            stream.skip_to_latest()
        while stream.inbox:
            if self._is_suspect(stream):
                self._try_alone(stream)
            else:
                stream.step(alone=False)
            if time.perf_counter() > deadline:
                break

    def _is_suspect(self, stream: Input[Any]) -> bool:
        """Whether the last owner had read the next entry when it died."""
        if stream.kind in self._in_flight and id_order(stream.inbox[0].id) > self._in_flight[stream.kind]:
            del self._in_flight[stream.kind]
        return stream.kind in self._in_flight and not stream.is_replaying

    def _try_alone(self, stream: Input[Any]) -> None:
        """The first try left no mark, since marking every entry would double the calls to Redis."""
        if 1 + self._leases.attempt(self.name, stream.kind, stream.inbox[0].id) > MAX_TRIES:
            stream.set_aside(Refused("poison", f"the message killed its worker {MAX_TRIES} times"))
        else:
            stream.step(alone=True)
        self._publish(stream)

    def _read_more(self, key: str, count: int) -> int:
        reply = self._client.xreadgroup(self._leases.group, "owner", {key: ">"}, count)
        entries = reply[0][1] if reply else []
        self.inputs[key].receive(entries)
        return len(entries)

    def _audit(self, key: str, stream: Input[Any]) -> None:
        self._unaudited.remove(key)
        info = self._client.xinfo_stream(key)
        if stream.count_trimmed(info["entries-added"] - info["length"] if "entries-added" in info else None):
            self._publish(stream)

    def _publish(self, stream: Input[Any]) -> None:
        started, counts = time.perf_counter(), self.ledger.counts
        for stage, spent_s in self.pipeline.spent_s.items():
            counts[f"stage:{stage}"] += spent_s
        self.pipeline.spent_s.clear()
        counts["tracks"] = self.pipeline.track_count()
        batch, keep_from = self.ledger.take(self._clock.now_s()), stream.keep_from()
        snapshot = [_SNAPSHOT_VERSION, self.pipeline.state(), self.frames.state(), self.landmarks.state()]
        checkpoint = Checkpoint(
            msgpack.packb(snapshot), msgpack.packb(dict(counts)), len(self.frames.kept), self.frames.done
        )
        self.outbox_depth = self._leases.publish(self.name, stream.kind, batch, keep_from, checkpoint)
        self.checkpoint = checkpoint
        self.pipeline.spent_s["publish"] += time.perf_counter() - started
