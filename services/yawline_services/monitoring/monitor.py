"""The supervisor's loop. It keeps a fresh status for the page, the metrics and the probes."""

import time
from collections.abc import Callable

from yawline_services.monitoring.metrics import render
from yawline_services.monitoring.status import Status, read_status
from yawline_services.streams import keys
from yawline_services.streams.connection import REDIS_ERRORS, Client, cause, write

_TICK_S, _STATUS_EVERY_S = 0.25, 0.9
_SILENT_S, _STUCK_S = 3.0, 60.0


class Monitor:
    def __init__(self, client: Client, supervise: Callable[[], None]) -> None:
        self._client, self._supervise = client, supervise
        self.status = Status({}, 0, [], {})
        self._read_s, self._ticked_s, self._started_s = -_SILENT_S, time.monotonic(), time.monotonic()
        self._outage: str | None = "starting"
        self._unreported_errors, self._has_been_ready = 0, False
        self._rendered: tuple[object, bytes] = (None, b"")

    def run(self) -> None:
        while True:
            self.step()
            time.sleep(_TICK_S)

    def step(self) -> None:
        self._ticked_s = time.monotonic()
        try:
            self._supervise()
            if self._unreported_errors:
                write(self._client, [("HINCRBYFLOAT", keys.TOTALS, "redis_errors", self._unreported_errors)])
            if self._outage or not self._has_been_ready or time.monotonic() - self._read_s > _STATUS_EVERY_S:
                self.status, self._read_s, self._unreported_errors = read_status(self._client), time.monotonic(), 0
            self._outage = None
            self._has_been_ready |= 0 < self.status.workers_wanted <= len(self.status.workers)
        except REDIS_ERRORS as error:
            self._outage = f"Redis: {cause(error)}"
            self._unreported_errors += 1

    @property
    def outage(self) -> str | None:
        return self._outage or ("Redis does not answer" if time.monotonic() - self._read_s > _SILENT_S else None)

    def is_healthy(self) -> bool:
        return time.monotonic() - self._ticked_s < _STUCK_S

    def why_not_ready(self) -> str | None:
        """At the start every worker is awaited. Later one is enough, since it takes over the others' cameras."""
        is_starting = not self._has_been_ready and time.monotonic() - self._started_s < _STUCK_S
        return self.outage or (
            "workers are starting" if is_starting else None if self.status.workers else "no worker is alive"
        )

    def metrics(self) -> bytes:
        """Rendered at most once for each status, however many scrape."""
        version = self._read_s, self.outage, self._unreported_errors
        if self._rendered[0] != version:
            self._rendered = version, render(self.status, self.outage is None, self._unreported_errors)
        return self._rendered[1]
