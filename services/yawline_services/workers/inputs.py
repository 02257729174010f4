"""What a camera's two input streams have in common: entries in hand, settled strictly in order."""

import logging
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from yawline.pipeline import Pipeline
from yawline.records import Kind
from yawline_services.ingest.messages import Refused, unpack
from yawline_services.streams.counts import Drop
from yawline_services.workers.ledger import EXCERPT_BYTES, Ledger

log = logging.getLogger(__name__)


class Entry[Message](NamedTuple):
    id: bytes
    excerpt: bytes
    message: Message | Refused


def id_order(entry_id: bytes) -> tuple[int, int]:
    milliseconds, _, count = entry_id.partition(b"-")
    return int(milliseconds), int(count)


class Input[Message](ABC):
    kind: ClassVar[Kind]

    def __init__(self, pipeline: Pipeline, ledger: Ledger, saved: Sequence[Any] = (0, 0, 0)) -> None:
        self._pipeline, self._ledger = pipeline, ledger
        self.inbox: deque[Entry[Message]] = deque()
        self._accounted: int = saved[0]
        """How many entries have left the stream with an outcome."""
        self._next_seq: int = saved[1]
        self._skipped_seqs: int = saved[2]
        self._last_id = b"0-0"

    def receive(self, entries: Sequence[tuple[bytes, dict[bytes, bytes]]]) -> None:
        for entry_id, fields in entries:
            packed = fields.get(b"m")
            message: Message | Refused
            try:
                message = self._parse(unpack(packed, self.kind))
            except Refused as problem:
                message = Refused(problem.cause, str(problem))  # Without a traceback that holds the bytes.
            self.inbox.append(Entry(entry_id, (packed or b"")[:EXCERPT_BYTES], message))

    @abstractmethod
    def step(self, alone: bool) -> None:
        """Settle the next entries; just one if `alone`."""

    @abstractmethod
    def skip_to_latest(self) -> None:
        """Drop what a newer entry in hand has outdated."""

    def drop_all(self, reason: Drop) -> None:
        while self.inbox:
            self._drop(self.inbox.popleft(), reason)

    def set_aside(self, problem: Refused) -> None:
        """Make the next entry a dead letter, without looking at it."""
        self._dead(self.inbox.popleft(), problem)

    def end(self) -> None:
        self._ledger.events(self._pipeline.end(self.kind))

    @property
    def is_live(self) -> bool:
        return False

    @property
    def is_replaying(self) -> bool:
        """Whether the next entry already has its outcome, and is only decoded again."""
        return False

    @property
    def is_clear(self) -> bool:
        """Whether every entry that was read has left the stream."""
        return not self.inbox

    def keep_from(self) -> bytes:
        """The first id that the stream must still hold."""
        milliseconds, count = id_order(self._last_id)
        return b"%d-%d" % ((milliseconds, count + 1) if count < 2**64 - 1 else (milliseconds + 1, 0))

    def count_trimmed(self, gone: int | None) -> bool:
        """Count entries that a producer trimmed unread, given how many have left the stream in any way.

        Redis 6.2 does not tell that, and there gaps in `seq` stand in.
        """
        trimmed = self._skipped_seqs if gone is None else gone - self._accounted
        self._accounted, self._skipped_seqs = self._accounted + trimmed, 0
        self._ledger.drop("trimmed", max(0, trimmed))
        return trimmed != 0

    def state(self) -> list[Any]:
        return [self._accounted, self._next_seq, self._skipped_seqs]

    @abstractmethod
    def _parse(self, message: Any) -> Message: ...

    @abstractmethod
    def _drop(self, entry: Entry[Message], reason: Drop) -> None: ...

    def _settle(self, entry_id: bytes, seq: int | None) -> bool:
        """Acknowledge an entry. False if it already had its outcome from an earlier owner."""
        self._ledger.batch.settled.append(entry_id)
        self._last_id = entry_id
        self._accounted += 1
        if seq is not None and seq > self._next_seq:
            self._skipped_seqs = min(self._skipped_seqs + seq - self._next_seq, 2**32)
        self._next_seq = self._next_seq + 1 if seq is None else seq + 1
        return True

    def _dead(self, entry: Entry[Message], problem: Refused) -> None:
        if self._settle(entry.id, None):
            self._ledger.dead(self.kind, entry.id, entry.excerpt, problem)

    def _failure(self, error: Exception) -> Refused:
        log.error("camera %s: a message could not be processed", self._ledger.camera, exc_info=error)
        return Refused("internal_error", f"processing failed with {type(error).__name__}")
