"""Copies every result and event to a service's files. Workers wait when it falls behind, so none is missed."""

import io
import threading
from typing import Any

import msgpack

from yawline_services.outputs import Writer
from yawline_services.streams import keys
from yawline_services.streams.connection import REDIS_ERRORS, Backoff, Client

MAX_DEPTH = 256
"""The most batches that may wait in an outbox."""


class Outbox:
    def __init__(self, client: Client, service: str, results: Writer | None, events: Writer | None) -> None:
        self._client, self._key = client, keys.outbox(service)
        self._writers = {b"results": results, b"events": events}
        self._last, self._closing = b"0", threading.Event()
        self.failure: OSError | None = None
        self._thread = threading.Thread(target=self._run, name="outbox", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Write what is left."""
        self._closing.set()
        self._thread.join()

    def _run(self) -> None:
        backoff = Backoff()
        while True:
            closing = self._closing.is_set()
            try:
                entries = self._read()
                backoff.reset()
            except REDIS_ERRORS:
                entries = []
                self._closing.wait(backoff.next_s())
            try:
                self._write(entries)
            except OSError as error:
                self.failure = error
                return
            if closing and not entries:
                return

    def _read(self) -> list[Any]:
        both = self._client.pipeline(transaction=False)
        both.xtrim(self._key, minid=self._last, approximate=False).xread({self._key: self._last}, MAX_DEPTH // 4, 100)
        return [entry for _, entries in both.execute()[1] for entry in entries]

    def _write(self, entries: list[Any]) -> None:
        for name, writer in self._writers.items():
            if writer and entries:
                writer.write(msgpack.Unpacker(io.BytesIO(b"".join(fields[name] for _, fields in entries))))
                writer.flush()
        self._last = entries[-1][0] if entries else self._last
