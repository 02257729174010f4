"""A camera's frame stream. Packets stay in it until their group of pictures is done, for a new owner's sake."""

import time
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any

from yawline.errors import InputError
from yawline.frame import Frame
from yawline.pipeline import Pipeline
from yawline.records import Result
from yawline_services.ingest.decoder import Decoder, Outcome
from yawline_services.ingest.messages import FrameMessage, Refused, parse_frame
from yawline_services.streams.counts import Drop
from yawline_services.workers.inputs import Entry, Input, id_order
from yawline_services.workers.ledger import Ledger

type Tag = Entry[FrameMessage]

_MAX_KEPT = 10_000
"""Past this many packets without a keyframe, a new owner waits for the next one."""


class FrameInput(Input[FrameMessage]):
    kind = "frame"

    def __init__(self, pipeline: Pipeline, ledger: Ledger, saved: Sequence[Any] = (0, 0, 0, b"")) -> None:
        super().__init__(pipeline, ledger, saved)
        self._decoder: Decoder[Tag] = Decoder()
        self._replay_until: bytes = saved[3]
        self.kept: deque[bytes] = deque()
        self.wants_latest = False
        self.latest: tuple[Frame, int, Result] | None = None
        """The last frame, with its `seq` and result. Held only while `wants_latest`."""

    def step(self, alone: bool) -> None:
        self._decode(self.inbox.popleft(), None)

    def skip_to_latest(self) -> None:
        """Jump to the last keyframe, then decode the rest without analysing any but the newest."""
        starts = [index for index, entry in enumerate(self.inbox) if _is_start(entry.message)]
        if starts and starts[-1]:
            self._settle_all(self._decoder.abandon(), "overload")
            for _ in range(starts[-1]):
                self._drop(self.inbox.popleft(), "overload")
        while len(self.inbox) > 1:
            self._decode(self.inbox.popleft(), "overload")

    def drop_all(self, reason: Drop) -> None:
        self._settle_all(self._decoder.abandon(), reason)
        super().drop_all(reason)

    def set_aside(self, problem: Refused) -> None:
        # The pictures that the decoder holds may be what kills it.
        self._settle_all(self._decoder.abandon(), None)
        super().set_aside(problem)

    def flush(self) -> None:
        self._settle_all(self._decoder.flush(), None)

    @property
    def is_live(self) -> bool:
        return any(
            isinstance(entry.message, dict) and entry.message.get("live") for entry in (self.inbox[0], self.inbox[-1])
        )

    @property
    def is_replaying(self) -> bool:
        return bool(self.inbox and self._was_settled(self.inbox[0].id))

    @property
    def is_clear(self) -> bool:
        return not (self.inbox or self._decoder.replay_from or self._replay_until)

    @property
    def done(self) -> bytes:
        """The last settled entry, if the stream still holds settled ones."""
        return self._replay_until or (self._last_id if self.kept else b"")

    def keep_from(self) -> bytes:
        key = self._decoder.replay_from
        first = key.id if key and len(self.kept) <= _MAX_KEPT else super().keep_from()
        while self.kept and id_order(self.kept[0]) < id_order(first):
            self.kept.popleft()
        return first

    def state(self) -> list[Any]:
        return [*super().state(), self.done]

    def _parse(self, message: Any) -> FrameMessage:
        return parse_frame(message)

    def _decode(self, entry: Tag, drop_as: Drop | None) -> None:
        if isinstance(entry.message, Refused):
            self.flush()
            return self._dead(entry, entry.message)
        started = time.perf_counter()
        outcomes = self._decoder.feed(entry.message, entry)
        self._pipeline.spent_s["decode"] += time.perf_counter() - started
        self._settle_all(outcomes, drop_as)

    def _settle_all(self, outcomes: Iterable[Outcome[Tag]], drop_as: Drop | None) -> None:
        for outcome in outcomes:
            entry = outcome.tag
            if not self._settle(entry.id, _counted_seq(entry.message)):
                continue
            if outcome.kind == "end":
                self.end()
            elif outcome.kind == "broken":
                problem = Refused("broken_image", f"video frame {outcome.seq} is damaged")
                self._ledger.dead(self.kind, entry.id, entry.excerpt, problem)
            elif outcome.kind == "undecodable" or (outcome.frame and drop_as):
                self._ledger.drop(drop_as or "undecodable")
            elif outcome.frame:
                self._analyse(outcome)

    def _analyse(self, outcome: Outcome[Tag]) -> None:
        assert outcome.frame is not None
        if not self._pipeline.admits(self.kind, outcome.time_s):
            return self._ledger.drop("rate_limit")
        entry, started = outcome.tag, time.perf_counter()
        try:
            frame = outcome.frame()
            self._pipeline.spent_s["decode"] += time.perf_counter() - started
            result = self._pipeline.process(frame, outcome.time_s)
        except InputError as error:
            cause = "too_large" if "pixels are accepted" in str(error) else "broken_image"
            self._ledger.dead(self.kind, entry.id, entry.excerpt, Refused(cause, str(error)))
        except Exception as error:
            self._ledger.dead(self.kind, entry.id, entry.excerpt, self._failure(error))
            self.end()  # The tracks may be half updated.
        else:
            self._ledger.result(entry.id, outcome.seq, result)
            self.latest = (frame, outcome.seq, result) if self.wants_latest else None

    def _drop(self, entry: Tag, reason: Drop) -> None:
        if isinstance(entry.message, Refused):
            return self._dead(entry, entry.message)
        kind: Any = (
            "end" if entry.message["codec"] == "end" else "silent" if entry.message.get("hidden") else "undecodable"
        )
        self._settle_all([Outcome(entry, kind)], reason)

    def _was_settled(self, entry_id: bytes) -> bool:
        return bool(self._replay_until) and id_order(entry_id) <= id_order(self._replay_until)

    def _settle(self, entry_id: bytes, seq: int | None) -> bool:
        self.kept.append(entry_id)
        if self._was_settled(entry_id):
            self._ledger.batch.settled.append(entry_id)
            self._last_id = entry_id
            return False
        self._replay_until = b""
        return super()._settle(entry_id, seq)


def _is_start(message: FrameMessage | Refused) -> bool:
    """Whether decoding can begin here."""
    return isinstance(message, dict) and message.get("key", message["codec"] in ("jpeg", "yuv420p"))


def _counted_seq(message: FrameMessage | Refused) -> int | None:
    """Yawline's own live readers count their drops themselves, so their gaps in `seq` are not trimming."""
    return None if isinstance(message, Refused) or message.get("live") else message["seq"]
