"""A worker's thread that renews its leases, reports its load, and hears of changes."""

import logging
import os
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from yawline_services.streams import keys
from yawline_services.streams.connection import EVEN_IF_FULL, REDIS_ERRORS, Client, Clock
from yawline_services.streams.counts import total
from yawline_services.streams.directory import WorkerReport
from yawline_services.streams.lease import LEASE_MS, Leases
from yawline_services.workers.camera import OwnedCamera

log = logging.getLogger(__name__)

STUCK_S = 60.0
"""A worker whose loop stands still for this long ends itself, and Ray starts another."""

_EVERY_S, _RATES_EVERY_S = 0.25, 1.0

_BEAT = (
    EVEN_IF_FULL
    + """
local workers, revision, watched, outboxes, totals = unpack(KEYS, 1, 5)
local worker, report, lease_ms, outbox, errors = unpack(ARGV, 1, 5)
local now, lost = redis.call('TIME'), {}
if report ~= '' then redis.call('HSET', workers, worker, report) end
if outbox ~= '' then redis.call('SADD', outboxes, outbox) end
if errors ~= '0' then redis.call('HINCRBYFLOAT', totals, 'redis_errors', errors) end
for index = 6, #KEYS do
    if redis.call('GET', KEYS[index]) == ARGV[index] then
        redis.call('PEXPIRE', KEYS[index], lease_ms)
    else
        lost[#lost + 1] = ARGV[index] .. KEYS[index]
    end
end
return {now, redis.call('GET', revision), redis.call('ZRANGEBYSCORE', watched, now[1], '+inf'), lost}
"""
)


class Heartbeat:
    def __init__(
        self,
        client: Client,
        name: str,
        report: WorkerReport,
        outbox: str,
        leases: Leases,
        cameras: Callable[[], Mapping[str, OwnedCamera]],
    ) -> None:
        self._script, self._name, self._report, self._outbox = client.register_script(_BEAT), name, report, outbox
        self._leases, self._cameras = leases, cameras
        self.clock, self.stopping = Clock(), threading.Event()
        self.ticked_s = time.monotonic()
        """The worker's loop sets this each time round."""
        self.errors = 0
        self.revision: bytes | None = None
        self.watched: set[str] = set()
        self.lost: set[bytes] = set()
        self._reported_errors, self._clock_is_set = 0, False
        self._totals: dict[str, tuple[float, float, float]] = {}
        self._rates: dict[str, tuple[float, float, float]] = {}
        self._rated_s = time.monotonic()
        self._beating = threading.Lock()

    def run(self) -> None:
        stalled_s = 0.0
        while not self.stopping.is_set():
            with suppress(*REDIS_ERRORS):
                self.beat()
            ticked_s = self.ticked_s
            self.stopping.wait(_EVERY_S)
            # Counted in beats, so that time for which the whole process was frozen is left out.
            stalled_s = stalled_s + _EVERY_S if self.ticked_s == ticked_s else 0.0
            if stalled_s > STUCK_S:
                log.error("worker %s is stuck, and ends", self._name)
                os._exit(1)

    def beat(self) -> None:
        with self._beating:
            held, errors, cameras = dict(self._leases.held), self.errors, self._cameras()
            self._update_rates(cameras)
            rates = {name: self._rates.get(name, (0.0, 0.0, 0.0)) for name in cameras}
            report = self._report.model_copy(update={"seen_s": self.clock.now_s(), "cameras": rates})
            shared = [keys.WORKERS, keys.REVISION, keys.WATCHED, keys.OUTBOXES, keys.TOTALS]
            arguments = [
                self._name,
                report.model_dump_json() if self._clock_is_set else "",
                LEASE_MS,
                self._outbox,
                errors - self._reported_errors,
            ]
            now, self.revision, watched, lost = self._script(
                shared + [keys.camera(name).lease for name in held], [*arguments, *held.values()]
            )
            self.clock.set(now)
            self.watched, self.lost, self._reported_errors, self._clock_is_set = (
                {name.decode() for name in watched},
                set(lost),
                errors,
                True,
            )

    def has_lost(self, camera: str) -> bool:
        return bool(self.lost) and self._leases.held[camera] + keys.camera(camera).lease.encode() in self.lost

    def _update_rates(self, cameras: Mapping[str, OwnedCamera]) -> None:
        if (elapsed_s := time.monotonic() - self._rated_s) < _RATES_EVERY_S:
            return
        totals, rates = {}, {}
        for name, camera in cameras.items():
            counts = dict(camera.ledger.counts)
            totals[name] = camera.busy_s, counts.get("processed", 0), float(total(counts, "dropped"))
            if name in self._totals:
                fresh = [
                    max(0.0, now - before) / elapsed_s
                    for now, before in zip(totals[name], self._totals[name], strict=True)
                ]
                load, results, drops = (
                    round((new + old) / 2, 4) for new, old in zip(fresh, self._rates.get(name, fresh), strict=True)
                )
                rates[name] = load, results, drops
        self._totals, self._rates, self._rated_s = totals, rates, time.monotonic()
