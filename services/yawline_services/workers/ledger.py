"""Collects one camera's outcomes until they are published, and counts them."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable

import msgpack

from yawline.records import MESSAGE_VERSION, Event, Kind, Result
from yawline_services.ingest.messages import Refused
from yawline_services.streams.connection import arrival_s
from yawline_services.streams.counts import DELAY_BOUNDS_S, REFUSALS, Counts, Drop
from yawline_services.streams.lease import Batch

EXCERPT_BYTES = 256

_DELAY_KEYS = [f"delay:{index}" for index in range(len(DELAY_BOUNDS_S) + 1)]
_REFUSED_KEYS = {reason.value: f"refused:{reason}" for reason in REFUSALS}


class Ledger:
    def __init__(self, camera: str, counts: Counts) -> None:
        self.camera = camera
        self.counts: Counts = defaultdict(int, counts)
        self.batch = Batch()
        self._arrivals_s: list[float] = []
        self._pack = msgpack.Packer().pack

    def result(self, entry_id: bytes, seq: int, result: Result) -> None:
        counts = self.counts
        self.batch.results.append(self._pack(result.to_message(self.camera, seq)))
        self._arrivals_s.append(arrival_s(entry_id))
        counts["processed"] += 1
        counts["faces"] += len(result.faces)
        for face in result.faces:
            counts[f"class:{face.pose_class}"] += 1
            if face.frontal is None or result.kind == "frame":
                for reason in _REFUSED_KEYS.keys() & face.reasons.values():
                    counts[_REFUSED_KEYS[reason]] += 1
        if result.events:
            self.events(result.events)

    def events(self, events: Iterable[Event]) -> None:
        for event in events:
            self.batch.events.append(self._pack(event.to_message(self.camera)))
            self.counts[f"{event.type}:{event.target}"] += 1
            self.counts[f"dwell_s:{event.target}"] += event.dwell_s or 0

    def drop(self, reason: Drop, count: int = 1) -> None:
        self.counts[f"dropped:{reason}"] += count

    def dead(self, kind: Kind, entry_id: bytes, excerpt: bytes, problem: Refused) -> None:
        letter = {"v": MESSAGE_VERSION, "camera": self.camera, "kind": kind, "entry_id": entry_id.decode()}
        self.batch.dead.append(
            self._pack(letter | {"reason": str(problem)[:300], "cause": problem.cause, "excerpt": excerpt})
        )
        self.counts[f"dead:{problem.cause}"] += 1

    def take(self, now_s: float) -> Batch:
        """Hand over the batch, which is published at `now_s`."""
        counts, batch, self.batch = self.counts, self.batch, Batch()
        for arrived_s in self._arrivals_s:
            counts[_DELAY_KEYS[bisect_left(DELAY_BOUNDS_S, now_s - arrived_s)]] += 1
        counts["delay_s"] += max(0.0, now_s * len(self._arrivals_s) - sum(self._arrivals_s))
        self._arrivals_s.clear()
        if batch.results:
            counts["last_result_s"] = now_s
        if batch.settled:
            counts["last_settled_s"] = now_s
        return batch
