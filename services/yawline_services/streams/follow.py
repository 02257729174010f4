"""Follows cameras' output streams, through outages and as cameras come."""

import logging
import time
from collections.abc import Iterator
from typing import Any

import msgpack

from yawline_services.streams import keys
from yawline_services.streams.connection import REDIS_ERRORS, Backoff, Client, cause, seconds
from yawline_services.streams.directory import Directory

log = logging.getLogger(__name__)


def follow(client: Client, cameras: list[str], stream: str, from_start: bool) -> Iterator[Any]:
    """The messages of `stream` ("results", "events" or "dead"), for these cameras or else for all."""
    first = "0" if from_start else f"{int(seconds(client.time()) * 1000)}-0"
    last: dict[str, Any] = {}
    backoff, listed_s = Backoff(), 0.0
    while True:
        try:
            if time.monotonic() - listed_s > 1:
                listed_s = time.monotonic()
                last = {
                    getattr(keys.camera(name), stream): first for name in cameras or Directory(client).cameras()
                } | last
            time.sleep(0 if last else 0.25)
            replies = client.xread(last, 200, 500) if last else []
            backoff.reset()
        except REDIS_ERRORS as error:
            if not backoff.failures:
                log.warning("waiting for Redis: %s", cause(error))
            time.sleep(backoff.next_s())
            continue
        for key, entries in replies:
            last[key.decode()] = entries[-1][0]
            yield from (msgpack.unpackb(fields[b"m"]) for _, fields in entries)
