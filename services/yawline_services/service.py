"""`yawline run`: starts Redis, Ray and the actors, keeps them in step, and ends them all."""

import logging
import os
import secrets
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import msgpack

from yawline.errors import YawlineError
from yawline.modelset import Models
from yawline_services.cluster.embedded_redis import embedded_server
from yawline_services.cluster.guard import guarded_scratch
from yawline_services.cluster.local_cameras import LocalCameras
from yawline_services.cluster.ray_session import ray_session
from yawline_services.config import DEFAULT_LISTEN, ServiceSettings, host_and_port
from yawline_services.ingest.sources import Source
from yawline_services.monitoring.status import CameraStatus, read_status
from yawline_services.outputs import check_apart, open_writer
from yawline_services.progress import Bars
from yawline_services.state_folder import NamedCamera, StateFolder
from yawline_services.streams import keys
from yawline_services.streams.connection import REDIS_ERRORS, Client, connect_now, seconds, write
from yawline_services.streams.directory import CameraRecord, Directory
from yawline_services.streams.outbox import Outbox

if TYPE_CHECKING:
    from yawline_services.cluster.fleet import Fleet

log = logging.getLogger(__name__)

_TICK_S, _NODES_EVERY_S = 0.25, 2.0


@dataclass(frozen=True)
class RunOptions:
    settings: ServiceSettings
    sources: Mapping[str, Source | None]
    """Every camera that was named. An outside producer's has no source."""
    redis_url: str | None = None
    ray_address: str | None = None
    output: Path | None = None
    events: Path | None = None
    until_done: bool = False
    temporary: bool = False
    """Keep no state."""
    on_tick: Callable[[Client], None] | None = None


def run(options: RunOptions) -> bool:
    """Run until a signal, or until the sources are done. False if one of them could not be read whole."""
    if options.ray_address and not options.redis_url:
        raise YawlineError("--ray needs --redis, since other nodes cannot reach the embedded server")
    listen = _free_address(options.settings.listen or ("127.0.0.1:0" if options.until_done else DEFAULT_LISTEN))
    check_apart(
        [options.output, options.events], (Path(source.address) for source in options.sources.values() if source)
    )
    model_files = Models(options.settings.models).load().files
    stop, service = _stop_on_signals(threading.Event()), secrets.token_hex(4)
    with ExitStack() as stack:
        scratch = stack.enter_context(guarded_scratch())
        state = StateFolder(scratch / "state" if options.temporary or options.until_done else None)
        url = options.redis_url or stack.enter_context(embedded_server(state, scratch))
        client = connect_now(url)
        results = (
            stack.enter_context(open_writer(options.output, "results"))
            if options.output or options.until_done
            else None
        )
        events = stack.enter_context(open_writer(options.events, "events")) if options.events else None
        stack.enter_context(redirect_stdout(sys.stderr))  # Ray prints, and standard output holds results only.
        stack.enter_context(ray_session(options.ray_address, scratch))
        _stop_on_signals(stop)  # Ray has set a handler of its own.

        from yawline_services.cluster.actors import Launch, own_model_files
        from yawline_services.cluster.fleet import Fleet

        shared = options.settings.model_copy(update={"cameras": {}})
        own_models, token = own_model_files(model_files, shared.models), os.environ.get("YAWLINE_TOKEN") or None
        fleet = Fleet(Launch(service, shared, listen, bool(results or events), own_models, url, token))
        outbox = Outbox(client, service, results, events) if results or events else None
        return _Service(options, service, client, state, fleet, outbox).run(stop, listen)


class _Service:
    def __init__(
        self, options: RunOptions, name: str, client: Client, state: StateFolder, fleet: Fleet, outbox: Outbox | None
    ) -> None:
        self._options, self._name, self._client, self._fleet, self._outbox = options, name, client, fleet, outbox
        self._directory, self._started_s, self._ready = Directory(client), seconds(client.time()), False
        self._announce()
        given = [
            NamedCamera(
                name=camera,
                record=CameraRecord.of(options.settings.camera(camera), source, not options.until_done, service=name),
                source=source,
            )
            for camera, source in options.sources.items()
        ]
        self._cameras = LocalCameras(client, state, options.redis_url, given)

    def run(self, stop: threading.Event, listen: tuple[str, int]) -> bool:
        try:
            self._loop(stop, listen)
        finally:
            self._close()
        if self._outbox and self._outbox.failure:
            raise self._outbox.failure
        if not self._options.until_done:
            return True
        return not self._report_dead_letters() and not any(feeder.problems for feeder in self._cameras.feeders.values())

    def _loop(self, stop: threading.Event, listen: tuple[str, int]) -> None:
        followed_s = 0.0
        with Bars(beside_output=self._options.output is None) as bars:
            while not (self._outbox and self._outbox.failure):
                if time.monotonic() - followed_s > _NODES_EVERY_S:
                    followed_s = time.monotonic()
                    self._fleet.follow_nodes()
                started = self._fleet.have_started()
                with suppress(*REDIS_ERRORS):  # The workers report an outage.
                    self._announce()
                    if not self._ready and started and self._workers_are_heard():
                        self._ready = True
                        host = f"[{listen[0]}]" if ":" in listen[0] else listen[0]
                        log.info("ready with %d workers, at http://%s:%d/", self._fleet.wanted, host, listen[1])
                    self._cameras.follow_directory(read=self._ready)
                    if self._ready and self._options.on_tick:
                        self._options.on_tick(self._client)
                    if self._ready and self._options.until_done and self._is_done(bars):
                        return
                if stop.wait(_TICK_S):
                    return

    def _announce(self) -> None:
        self._directory.announce(self._name, self._fleet.wanted)
        if self._outbox:
            write(self._client, [("SADD", keys.OUTBOXES, keys.outbox(self._name))])

    def _workers_are_heard(self) -> bool:
        return sum(worker.service == self._name for worker in self._directory.workers().values()) >= max(
            1, self._fleet.wanted
        )

    def _is_done(self, bars: Bars) -> bool:
        """Whether the finite sources are drained; with no source at all, whether every stream is."""
        feeders = list(self._cameras.feeders.values())
        feeders = [feeder for feeder in feeders if not feeder.reader.live] or feeders
        have_ended = all(feeder.wait(0) for feeder in feeders)
        if not feeders:
            self._directory.discover()
        cameras: dict[str, CameraStatus] = {camera.name: camera for camera in read_status(self._client).cameras}
        for feeder in feeders:
            if feeder.name in cameras:
                bars.show(feeder.name, max(0, feeder.reader.seq - cameras[feeder.name].backlog), feeder.reader.total)
        awaited = {feeder.name for feeder in feeders} or cameras.keys()
        return have_ended and not any(camera.backlog for name, camera in cameras.items() if name in awaited)

    def _report_dead_letters(self) -> int:
        since, count = f"{int(self._started_s * 1000)}-0", 0
        for name in self._cameras.feeders:
            for _, fields in self._client.xrange(keys.camera(name).dead, since, "+", 20):
                log.error("camera %s: %s", name, msgpack.unpackb(fields[b"m"])["reason"])
                count += 1
        return count

    def _close(self) -> None:
        self._cameras.stop()
        is_last = True
        with suppress(*REDIS_ERRORS):
            is_last = not self._directory.services().keys() - {self._name}
        self._fleet.close(end_tracks=is_last, drop_frames=self._options.redis_url is None)
        if self._outbox:
            with suppress(*REDIS_ERRORS):
                write(
                    self._client,
                    [("SREM", keys.OUTBOXES, keys.outbox(self._name)), ("HDEL", keys.SERVICES, self._name)],
                )
            self._outbox.close()
        with suppress(*REDIS_ERRORS):
            self._directory.forget([self._name])


def _stop_on_signals(stop: threading.Event) -> threading.Event:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            # A thread, because the handler may interrupt a wait that holds the event's lock.
            signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop


def _free_address(address: str) -> tuple[str, int]:
    """Check that the supervisor will be able to listen there. Port 0 chooses one."""
    host, port = host_and_port(address)
    try:
        with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            return host, probe.getsockname()[1]
    except OSError as error:
        cause = os.strerror(error.errno) if (error.errno or 0) > 0 else "unknown host"  # type: ignore[arg-type]
        raise YawlineError(f"cannot listen on {address}: {cause}; choose another with --listen") from None
