"""The state of the whole cluster, read from Redis alone."""

from dataclasses import dataclass
from typing import Any, Literal

import msgpack

from yawline_services.streams import keys
from yawline_services.streams.connection import Client, arrival_s, seconds
from yawline_services.streams.counts import IDLE_S, Counts, total
from yawline_services.streams.directory import CameraRecord, Directory, WorkerReport

State = Literal["online", "offline", "finished", "failed"]

_READ = """
local cameras = {}
for first = 1, #KEYS, 4 do
    local frames, landmarks, state, source = unpack(KEYS, first, first + 3)
    local counts, kept, done = unpack(redis.call('HMGET', state, 'counts', 'kept', 'done'))
    local backlog, oldest = 0, {}
    for _, stream in ipairs({frames, landmarks}) do
        local length, start = redis.pcall('XLEN', stream), '-'
        if type(length) ~= 'number' then length = 0 end
        if stream == frames and done and done ~= '' then length, start = length - kept, '(' .. done end
        if length > 0 then
            local entry = redis.call('XRANGE', stream, start, '+', 'COUNT', 1)[1]
            if entry then backlog, oldest[#oldest + 1] = backlog + length, entry[1] end
        end
    end
    local reader = redis.call('HMGET', source, 'state', 'detail', 'until_s', 'dropped')
    cameras[#cameras + 1] = {counts, backlog, oldest, reader}
end
return {redis.call('TIME'), redis.call('HGETALL', ARGV[1]), cameras}
"""


@dataclass(frozen=True)
class CameraStatus:
    name: str
    record: CameraRecord
    state: State
    detail: str
    worker: str | None
    rates: tuple[float, float, float]
    """As in `WorkerReport.cameras`."""
    backlog: int
    lag_s: float
    """How long the oldest entry without an outcome has waited."""
    last_result_age_s: float | None
    counts: Counts

    @property
    def received(self) -> int:
        return int(self.counts.get("processed", 0)) + total(self.counts, "dropped") + total(self.counts, "dead")

    def to_message(self) -> dict[str, Any]:
        load, results_per_s, drops_per_s = self.rates
        return {
            "name": self.name,
            "source": self.record.label,
            "state": self.state,
            "detail": self.detail,
            "worker": self.worker,
            "results_per_s": results_per_s,
            "drops_per_s": drops_per_s,
            "load": load,
            "backlog": self.backlog,
            "lag_s": round(self.lag_s, 3),
            "last_result_age_s": self.last_result_age_s,
            "received": self.received,
            "processed": int(self.counts.get("processed", 0)),
            "dropped": total(self.counts, "dropped"),
            "dead": total(self.counts, "dead"),
            "tracks": int(self.counts.get("tracks", 0)),
        }


@dataclass(frozen=True)
class Status:
    workers: dict[str, WorkerReport]
    workers_wanted: int
    cameras: list[CameraStatus]
    totals: Counts
    """Service-wide counts beside those of the present cameras."""

    def to_message(self) -> dict[str, Any]:
        workers = [
            {
                "name": name,
                "pid": worker.pid,
                "node": worker.node,
                "load": round(worker.load, 3),
                "cameras": sorted(worker.cameras),
            }
            for name, worker in self.workers.items()
        ]
        return {
            "v": 1,
            "workers": workers,
            "workers_wanted": self.workers_wanted,
            "cameras": [c.to_message() for c in self.cameras],
        }


def read_status(client: Client) -> Status:
    directory = Directory(client)
    records, workers = dict(sorted(directory.cameras().items())), directory.workers()
    wanted = [
        key
        for camera in map(keys.camera, records)
        for key in (camera.frames, camera.landmarks, camera.state, camera.source)
    ]
    now, totals, stored = client.eval(_READ, len(wanted), *wanted, keys.TOTALS)
    owners = {camera: (name, rates) for name, worker in workers.items() for camera, rates in worker.cameras.items()}
    service_wide = {key.decode(): float(value) for key, value in zip(totals[::2], totals[1::2], strict=True)}
    cameras = []
    for (name, record), reply in zip(records.items(), stored, strict=True):
        camera = _camera(name, record, owners.get(name), reply, seconds(now))
        if record.removed:
            service_wide |= {key: service_wide.get(key, 0) + value for key, value in camera.counts.items()}
        else:
            cameras.append(camera)
    return Status(workers, directory.workers_wanted(), cameras, service_wide)


def _camera(name: str, record: CameraRecord, owner: Any, reply: Any, now_s: float) -> CameraStatus:
    packed, backlog, oldest, (reported, detail, until_s, dropped) = reply
    counts = msgpack.unpackb(packed) if packed else {}
    counts["dropped:backlog_full"] = int(dropped or 0)
    settled_s, result_s = counts.get("last_settled_s", 0), counts.get("last_result_s")
    state: Any = reported.decode() if reported else "offline"
    detail = (detail or b"").decode()
    if int(until_s or 0) <= now_s:  # No reader of ours speaks for it, so its messages must.
        has_outlived_reader = settled_s > int(until_s or 0) + IDLE_S or not reported
        if (backlog and state != "offline") or (has_outlived_reader and (backlog or now_s - settled_s < IDLE_S)):
            state, detail = "online", ""
        elif state == "online" or not reported:
            state, detail = "offline", "nothing reads its source" if record.label else "no messages arrive"
    lag_s = max(0.0, now_s - min(map(arrival_s, oldest), default=now_s))
    worker, rates = owner or (None, (0.0, 0.0, 0.0))
    return CameraStatus(
        name,
        record,
        state,
        detail,
        worker,
        rates,
        backlog,
        lag_s,
        result_s and round(max(0.0, now_s - result_s), 3),
        counts,
    )
