"""A worker's loop: own the assigned cameras, read their streams, and give each a turn. It needs no Ray."""

import logging
import os
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import redis

from yawline.modelset import Models
from yawline_services.config import CameraSettings, Retention
from yawline_services.ingest.sources import Source
from yawline_services.streams import keys
from yawline_services.streams.connection import REDIS_ERRORS, Backoff, Client, cause, write
from yawline_services.streams.directory import CameraRecord, Directory, WorkerReport
from yawline_services.streams.feeder import Feeder
from yawline_services.streams.lease import Checkpoint, LeaseLost, Leases
from yawline_services.streams.outbox import MAX_DEPTH
from yawline_services.workers.camera import OwnedCamera
from yawline_services.workers.heartbeat import Heartbeat
from yawline_services.workers.pictures import Pictures

log = logging.getLogger(__name__)

_BLOCK_MS = 100
_ACQUIRE_EVERY_S, _AFTER_REFUSAL_S = 0.1, 5.0
_MOST_PER_READ, _MOST_PER_STREAM = 512, 32


@dataclass(frozen=True)
class WorkerSettings:
    service: str
    defaults: CameraSettings
    retention: Retention
    has_outbox: bool = False


class Worker:
    def __init__(
        self, name: str, node: str, client: Client, models: Models, versions: dict[str, str], settings: WorkerSettings
    ) -> None:
        self._name, self._client, self._models, self._settings = name, client, models, settings
        self._directory, self._pictures = Directory(client), Pictures(client)
        self._leases = Leases(client, secrets.token_hex(8), settings.retention)
        self.cameras: dict[str, OwnedCamera] = {}
        self._assigned: dict[str, CameraRecord] = {}
        self._feeders: dict[str, Feeder] = {}
        self._retry_at_s: dict[str, float] = {}
        self._remembered: dict[str, Checkpoint | None] = {}
        self._revision: bytes | None = b""
        report = WorkerReport(
            service=settings.service, pid=os.getpid(), node=node, seen_s=0, models=versions, cameras={}
        )
        outbox = keys.outbox(settings.service) if settings.has_outbox else ""
        self._heartbeat = Heartbeat(client, name, report, outbox, self._leases, self.cameras.copy)
        self._stop, self._farewell = threading.Event(), (False, False)

    def run(self) -> None:
        """Work until `stop`. An outage of Redis is retried for ever."""
        beating = threading.Thread(target=self._heartbeat.run, name="heartbeat", daemon=True)
        beating.start()
        backoff, connected = Backoff(), False
        while not self._stop.is_set():
            self._heartbeat.ticked_s = time.monotonic()
            try:
                if not connected:
                    self._heartbeat.beat()
                self._step()
                connected = True
                backoff.reset()
            except REDIS_ERRORS as error:
                if not backoff.failures and "NOGROUP" not in str(error):
                    log.warning("worker %s waits for Redis: %s", self._name, cause(error))
                # It is unknown what Redis took, so everything starts again from what Redis holds.
                self._heartbeat.errors += 1
                connected, self._revision = False, b""
                for name in list(self.cameras):
                    self._forget(name)
                self._stop.wait(backoff.next_s())
        self._leave(beating)

    def stop(self, end_tracks: bool = False, drop_frames: bool = False) -> None:
        """Ask `run` to publish the work in hand and let go of every camera."""
        self._farewell = end_tracks, drop_frames
        self._stop.set()

    def _step(self) -> None:
        if self._heartbeat.revision != self._revision:
            self._follow_directory()
        if len(self.cameras) < len(self._assigned):
            self._acquire()
        for camera in list(self.cameras.values()):
            if self._heartbeat.has_lost(camera.name):
                self._forget(camera.name)
            else:
                self._as_owner(camera, camera.tidy)
        self._read()
        for camera in list(self.cameras.values()):
            if self._stop.is_set():
                break
            self._heartbeat.ticked_s = time.monotonic()
            self._as_owner(camera, camera.take_turn)
            if camera.outbox_depth > MAX_DEPTH:
                camera.outbox_depth = 0
                self._wait_for_outboxes()
        self._pictures.update(self.cameras, self._heartbeat.watched)

    def _follow_directory(self) -> None:
        revision, records, assignments = (
            self._heartbeat.revision,
            self._directory.cameras(),
            self._directory.assignments(),
        )
        assigned = {name: r for name, r in records.items() if assignments.get(name) == self._name and not r.removed}
        for name, record in self._assigned.items():
            if assigned.get(name) != record:
                if feeder := self._feeders.pop(name, None):
                    feeder.stop()
                if camera := self.cameras.get(name):
                    with suppress(LeaseLost):
                        camera.let_go(end_tracks=name not in records or records[name].removed)
                    self._forget(name)
                    del self._remembered[name]
        # An empty directory is a Redis that lost its data, and the cameras are about to return.
        if assigned:
            self._remembered = {name: checkpoint for name, checkpoint in self._remembered.items() if name in assigned}
        self._assigned, self._revision, self._retry_at_s = assigned, revision, {}

    def _acquire(self) -> None:
        now_s = time.monotonic()
        for name, record in self._assigned.items():
            if name in self.cameras or now_s < self._retry_at_s.get(name, 0):
                continue
            self._retry_at_s[name] = now_s + _ACQUIRE_EVERY_S
            try:
                self._own(name, record)
            except LeaseLost:
                self._leases.held.pop(name)
            except redis.ResponseError as error:
                log.warning("camera %s cannot be read: %s", name, cause(error))
                self._retry_at_s[name] = now_s + _AFTER_REFUSAL_S

    def _own(self, name: str, record: CameraRecord) -> None:
        if (handover := self._leases.acquire(name)) is None:
            return
        # If Redis has lost its data, track ids, dwells and counts carry on from this worker's memory.
        remembered = self._remembered.pop(name, None)
        handover = replace(handover, checkpoint=handover.checkpoint or remembered)
        settings = record.settings or self._settings.defaults
        self.cameras[name] = OwnedCamera(
            name, settings, self._models, self._client, self._leases, self._heartbeat.clock, handover
        )
        if record.url and name not in self._feeders:
            self._feeders[name] = Feeder(self._client, name, Source("url", record.url), settings)

    def _read(self) -> None:
        """One call for every stream that has nothing in hand. It blocks only if none has."""
        hungry = {
            key: camera for camera in self.cameras.values() for key, stream in camera.inputs.items() if not stream.inbox
        }
        if not hungry:
            self._stop.wait(0 if self.cameras else _BLOCK_MS / 1000)
            return
        count = min(_MOST_PER_STREAM, max(4, _MOST_PER_READ // len(self.cameras)))
        block = _BLOCK_MS if len(hungry) == 2 * len(self.cameras) else None
        for key, entries in self._client.xreadgroup(
            self._leases.group, "owner", dict.fromkeys(hungry, ">"), count, block
        ):
            hungry[key.decode()].receive(key.decode(), entries, len(entries) == count)

    def _as_owner(self, camera: OwnedCamera, action: Callable[[], None]) -> None:
        try:
            action()
        except LeaseLost:
            self._forget(camera.name)

    def _forget(self, name: str) -> None:
        self._remembered[name] = self.cameras.pop(name).checkpoint
        self._leases.held.pop(name, None)

    def _wait_for_outboxes(self) -> None:
        while not self._stop.wait(0.01) and any(
            self._client.xlen(key) > MAX_DEPTH // 2 for key in self._client.smembers(keys.OUTBOXES)
        ):
            self._heartbeat.ticked_s = time.monotonic()

    def _leave(self, beating: threading.Thread) -> None:
        for feeder in self._feeders.values():
            feeder.stop()
        with suppress(*REDIS_ERRORS):
            for camera in self.cameras.values():
                with suppress(LeaseLost):
                    camera.let_go(*self._farewell)
        self._heartbeat.stopping.set()
        beating.join()
        with suppress(*REDIS_ERRORS):
            write(self._client, [("HDEL", keys.WORKERS, self._name)])
