"""What all services on one Redis share: the cameras, who is assigned to each, and who is alive."""

import logging
import secrets
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal

import msgpack
from pydantic import ValidationError

from yawline.errors import InputError
from yawline.settings import Strict
from yawline_services.config import CameraSettings, camera_name
from yawline_services.ingest.sources import Source
from yawline_services.streams import keys
from yawline_services.streams.connection import Client, seconds, write
from yawline_services.streams.counts import is_service_wide

log = logging.getLogger(__name__)

ALIVE_S = 2.5
"""A worker or a service that has been silent for longer counts as gone."""

_KEEP_OUTPUTS_S = 3600
"""How long a removed camera's results, events and dead letters can still be read."""


class CameraRecord(Strict):
    """A camera as Redis knows it. It never holds a password."""

    v: Literal[1] = 1
    settings: CameraSettings | None = None
    """None for a camera that was only noticed. It gets the defaults."""
    label: str | None = None
    url: str | None = None
    """Set if the camera's owner, on any node, is to read it."""
    local_id: str | None = None
    """Set if it is read on the node that named it. Only that node knows the source."""
    service: str | None = None
    """The service that was started with this camera, and takes it along when it ends."""
    added: bool = False
    removed: bool = False

    @classmethod
    def of(cls, settings: CameraSettings, source: Source | None, anywhere: bool = True, **rest: Any) -> CameraRecord:
        if source is None:
            return cls(settings=settings, **rest)
        if anywhere and source.shareable:
            return cls(settings=settings, label=source.label, url=source.address, **rest)
        return cls(settings=settings, label=source.label, local_id=secrets.token_hex(8), **rest)


class WorkerReport(Strict):
    """A worker's heartbeat."""

    v: Literal[1] = 1
    service: str
    pid: int
    node: str
    seen_s: float
    models: dict[str, str]
    cameras: dict[str, tuple[float, float, float]]
    """Each one's share of a core, results a second, and drops a second."""

    @property
    def load(self) -> float:
        return sum(load for load, _, _ in self.cameras.values())


class ServiceReport(Strict):
    """The heartbeat of a `yawline run`."""

    v: Literal[1] = 1
    seen_s: float
    workers: int
    """How many it wants."""


class Directory:
    def __init__(self, client: Client) -> None:
        self._client = client

    def cameras(self) -> dict[str, CameraRecord]:
        return {name.decode(): _record(stored) for name, stored in self._client.hgetall(keys.CAMERAS).items()}

    def assignments(self) -> dict[str, str]:
        return {name.decode(): worker.decode() for name, worker in self._client.hgetall(keys.ASSIGNMENTS).items()}

    def workers(self) -> dict[str, WorkerReport]:
        """Those alive, by name."""
        return self._alive(keys.WORKERS, WorkerReport)

    def services(self) -> dict[str, ServiceReport]:
        return self._alive(keys.SERVICES, ServiceReport)

    def workers_wanted(self) -> int:
        return sum(service.workers for service in self.services().values())

    def announce(self, service: str, workers: int) -> None:
        report = ServiceReport(seen_s=seconds(self._client.time()), workers=workers)
        write(self._client, [("HSET", keys.SERVICES, service, report.model_dump_json())])

    def put(self, records: Mapping[str, CameraRecord], replace: bool = True) -> None:
        command = "HSET" if replace else "HSETNX"
        self._change([(command, keys.CAMERAS, name, r.model_dump_json()) for name, r in records.items()])

    def assign(self, changes: Mapping[str, str | None]) -> None:
        self._change(
            [
                ("HSET", keys.ASSIGNMENTS, name, to) if to else ("HDEL", keys.ASSIGNMENTS, name)
                for name, to in changes.items()
            ]
        )

    def discover(self) -> None:
        """Register the cameras whose streams an outside producer has made."""
        names = set()
        for key in self._client.scan_iter(keys.INPUT_PATTERN, 2000, "stream"):
            if name := _valid_name(key):
                names.add(name)
        unknown = names - {name.decode() for name in self._client.hkeys(keys.CAMERAS)}
        self.put(
            {name: CameraRecord() for name in unknown if self._client.exists(*keys.camera(name)[:2])}, replace=False
        )

    def retire(self, name: str) -> None:
        """Forget a camera's settings. If messages are waiting, it is noticed again."""
        camera = keys.camera(name)
        self._change([("HDEL", keys.CAMERAS, name), ("DEL", camera.source, camera.picture)])
        self._client.eval(
            "for _, k in ipairs(KEYS) do if redis.call('XLEN', k) == 0 then redis.call('DEL', k) end end",
            2,
            *camera[:2],
        )

    def purge(self, name: str) -> None:
        """Delete a removed camera. Those of its counts that are service-wide move to the totals, so that none falls."""
        camera = keys.camera(name)
        counts = msgpack.unpackb(self._client.hget(camera.state, "counts") or b"\x80")
        self._change(
            [
                *(("HINCRBYFLOAT", keys.TOTALS, key, value) for key, value in counts.items() if is_service_wide(key)),
                *(("EXPIRE", key, _KEEP_OUTPUTS_S) for key in (camera.results, camera.events, camera.dead)),
                ("DEL", camera.frames, camera.landmarks, camera.lease, camera.state, camera.source, camera.picture),
                ("HDEL", keys.CAMERAS, name),
                ("HDEL", keys.ASSIGNMENTS, name),
                ("ZREM", keys.WATCHED, name),
            ]
        )

    def forget(self, services: Iterable[str]) -> None:
        """Clear away what these ended services left."""
        for service in services:
            for name, record in self.cameras().items():
                if record.service == service:
                    self.retire(name)
            outbox = keys.outbox(service)
            workers = [name for name in self._client.hkeys(keys.WORKERS) if name.startswith(f"{service}-".encode())]
            gone = [
                ("SREM", keys.OUTBOXES, outbox),
                ("DEL", outbox),
                ("HDEL", keys.SERVICES, service),
                ("HDEL", keys.WORKERS, "", *workers),
            ]
            write(self._client, gone)

    def silent_services(self, for_s: float) -> list[str]:
        alive = self._alive(keys.SERVICES, ServiceReport, for_s)
        return [name.decode() for name in self._client.hkeys(keys.SERVICES) if name.decode() not in alive]

    def _alive(self, key: str, model: Any, within_s: float = ALIVE_S) -> dict[str, Any]:
        now, stored = self._client.pipeline(transaction=False).time().hgetall(key).execute()
        reports = {name.decode(): model.model_validate_json(report) for name, report in sorted(stored.items())}
        return {name: report for name, report in reports.items() if seconds(now) - report.seen_s < within_s}

    def _change(self, commands: list[tuple[Any, ...]]) -> None:
        if commands:
            write(self._client, [*commands, ("SET", keys.REVISION, secrets.token_hex(8))])


@lru_cache(20_000)
def _record(stored: bytes) -> CameraRecord:
    with suppress(ValidationError):
        return CameraRecord.model_validate_json(stored)
    log.warning("a camera's settings in Redis are of an unknown version, so it gets the defaults")
    return CameraRecord()


@lru_cache(20_000)
def _valid_name(key: bytes) -> str | None:
    """Cached, so that a bad name is reported once."""
    try:
        name = keys.camera_of_input(key.decode())
        return None if name is None else camera_name(name)
    except (InputError, UnicodeDecodeError) as error:
        log.warning("a stream is not read: %s", error)
        return None
