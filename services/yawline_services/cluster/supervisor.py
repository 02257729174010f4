"""Notices cameras, assigns them, and clears away removed ones. All it needs is in Redis, so it may die at any time."""

import time

from yawline_services.cluster.assignment import assign
from yawline_services.streams import keys
from yawline_services.streams.connection import Client
from yawline_services.streams.directory import ALIVE_S, CameraRecord, Directory, WorkerReport

_DISCOVER_EVERY_S = _BALANCE_EVERY_S = 1.5
_STAY_S = 20.0
"""A camera that was moved to even out the load stays for at least this long."""

_PURGE_AFTER_S = 1.5
"""Time for a removed camera's reader to hear of it."""

_FORGET_SERVICE_AFTER_S = 10.0
_AWAIT_WORKERS_S = 10.0
"""At the start, new cameras wait this long for every worker. Else the first would take them all, only to lose most."""


class Supervisor:
    def __init__(self, client: Client, service: str) -> None:
        self._client, self._directory, self._service = client, Directory(client), service
        self._discovered_s = self._balanced_s = 0.0
        self._awaiting_until_s = time.monotonic() + _AWAIT_WORKERS_S
        self._connected_s: float | None = None
        self._connected_before = False
        self._loads: dict[str, float] = {}
        self._moved_s: dict[str, float] = {}
        self._removed_s: dict[str, float] = {}

    def step(self) -> None:
        """Of several services on one Redis, only the one with the lowest name acts."""
        now_s, connected_s, self._connected_s = time.monotonic(), self._connected_s, None
        connected_for_s = now_s - (connected_s or now_s)
        if self._service == min([self._service, *self._directory.services()]):
            if now_s - self._discovered_s > _DISCOVER_EVERY_S:
                self._discovered_s = now_s
                self._directory.discover()
                if connected_for_s > _FORGET_SERVICE_AFTER_S:
                    self._directory.forget(
                        set(self._directory.silent_services(_FORGET_SERVICE_AFTER_S)) - {self._service}
                    )
            cameras = self._directory.cameras()
            self._assign([name for name, record in cameras.items() if not record.removed], now_s, connected_for_s)
            self._purge(cameras, now_s)
        self._connected_s = connected_s or now_s

    def _assign(self, cameras: list[str], now_s: float, connected_for_s: float) -> None:
        workers, current = self._directory.workers(), self._directory.assignments()
        self._measure(cameras, workers)
        if now_s < self._awaiting_until_s:
            if len(workers) < max(1, self._directory.workers_wanted()):
                cameras = [name for name in cameras if name in current]
            else:
                self._awaiting_until_s = now_s
        self._moved_s = {name: moved_s for name, moved_s in self._moved_s.items() if now_s - moved_s < _STAY_S}
        movable = []
        if now_s - self._balanced_s > _BALANCE_EVERY_S and connected_for_s > ALIVE_S:
            self._balanced_s, movable = now_s, [name for name in cameras if name not in self._moved_s]
        wanted = assign(cameras, workers, current, self._loads, movable)
        if connected_for_s < ALIVE_S and self._connected_before:
            # After an outage, workers need a moment to be heard again.
            wanted |= {name: current[name] for name in cameras if name in current}
        self._connected_before |= connected_for_s > ALIVE_S
        changes = {
            name: wanted.get(name) for name in wanted.keys() | current.keys() if wanted.get(name) != current.get(name)
        }
        self._moved_s |= {name: now_s for name in changes if current.get(name) in workers}
        self._directory.assign(changes)

    def _measure(self, cameras: list[str], workers: dict[str, WorkerReport]) -> None:
        """A camera keeps its last load while it is between workers."""
        reported = {name: load for worker in workers.values() for name, (load, _, _) in worker.cameras.items() if load}
        for name, load in reported.items():
            self._loads[name] = 0.8 * self._loads.get(name, load) + 0.2 * load
        self._loads = {name: self._loads[name] for name in cameras if name in self._loads}

    def _purge(self, cameras: dict[str, CameraRecord], now_s: float) -> None:
        self._removed_s = {name: self._removed_s.get(name, now_s) for name, record in cameras.items() if record.removed}
        for name, removed_s in self._removed_s.items():
            if now_s - removed_s > _PURGE_AFTER_S and not self._client.exists(keys.camera(name).lease):
                self._directory.purge(name)
