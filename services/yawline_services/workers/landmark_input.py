"""A camera's landmark stream. Many messages go through the normalizer at once."""

from typing import Any

from yawline.records import LandmarkSet, Result
from yawline_services.ingest.messages import Refused, parse_landmarks
from yawline_services.streams.counts import Drop
from yawline_services.workers.inputs import Entry, Input

type Numbered = tuple[int, LandmarkSet]

_BATCH_FACES = 256


class LandmarkInput(Input[Numbered]):
    kind = "landmarks"

    def step(self, alone: bool) -> None:
        if isinstance(problem := self.inbox[0].message, Refused):
            return self.set_aside(problem)
        batch, faces, before = [], 0, self._pipeline.state()
        while (
            self.inbox
            and faces < (1 if alone else _BATCH_FACES)
            and not isinstance(message := self.inbox[0].message, Refused)
        ):
            batch.append((self.inbox.popleft(), *message, self._pipeline.admits(self.kind, message[1].time_s)))
            faces += len(message[1].faces) or 1
        try:
            results = iter(self._pipeline.process_landmarks([found for _, _, found, admitted in batch if admitted]))
        except Exception as error:
            return self._isolate([entry for entry, *_ in batch], before, error)
        for entry, seq, _, admitted in batch:
            self._outcome(entry, seq, next(results) if admitted else None)

    def skip_to_latest(self) -> None:
        while len(self.inbox) > 1:
            self._drop(self.inbox.popleft(), "overload")

    def _parse(self, message: Any) -> Numbered:
        return parse_landmarks(message)

    def _outcome(self, entry: Entry[Numbered], seq: int, result: Result | None) -> None:
        if result is None:
            return self._drop(entry, "rate_limit")
        self._settle(entry.id, seq)
        self._ledger.result(entry.id, seq, result)

    def _drop(self, entry: Entry[Numbered], reason: Drop) -> None:
        if isinstance(entry.message, Refused):
            return self._dead(entry, entry.message)
        self._settle(entry.id, entry.message[0])
        self._ledger.drop(reason)

    def _isolate(self, entries: list[Entry[Numbered]], before: list[Any], error: Exception) -> None:
        """Find the message that failed its batch, so that the others are unharmed."""
        self._pipeline.restore(before)
        if len(entries) == 1:
            return self._dead(entries[0], self._failure(error))
        self.inbox.extendleft(reversed(entries))
        for _ in entries:
            self.step(alone=True)
