"""Connections to Redis. They never retry by themselves, since a repeated write would be a duplicate."""

import time
from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import urlsplit

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from yawline.errors import YawlineError
from yawline_services.redaction import redact

Client = Any
"""A `redis.Redis`. Its own annotations allow for other protocols and for decoded replies, and so describe none."""

REDIS_ERRORS = (redis.RedisError, OSError)

EVEN_IF_FULL = "redis.call('HDEL', 'yawline:totals', '')\n"
"""A full Redis refuses a script's first write only. This one frees memory, so it is allowed, and the rest follow."""

_RUN_ALL = (
    EVEN_IF_FULL
    + """
local at = 1
while at <= #ARGV do
    redis.call(unpack(ARGV, at + 1, at + ARGV[at]))
    at = at + ARGV[at] + 1
end
"""
)


def connect(url: str) -> Client:
    """A client that has not spoken to the server yet."""
    try:
        parts = urlsplit(url)
        if "@" in parts.path + parts.query + parts.fragment and parts.scheme != "unix":
            raise ValueError
        return redis.Redis.from_url(
            url, protocol=2, retry=Retry(NoBackoff(), 0), socket_timeout=5, socket_connect_timeout=3
        )
    except ValueError, TypeError:
        raise YawlineError(
            "the Redis URL must look like redis://USER:PASSWORD@HOST:PORT/DB, rediss://... or unix:///PATH, "
            "with any / ? # in the password percent-encoded"
        ) from None


def connect_now(url: str) -> Client:
    """A client whose server answers, or an error that says why it does not."""
    client = connect(url)
    try:
        client.eval("return 1", 0)
    except (*REDIS_ERRORS, TypeError) as error:
        raise YawlineError(f"cannot use Redis at {shown_address(url)}: {cause(error)}") from None
    return client


def shown_address(url: str) -> str:
    return urlsplit(url).path if url.startswith("unix:") else redact(url)


def cause(error: Exception) -> str:
    """Servers quote the arguments of a command that they do not know, and one of those may be a password."""
    return str(error).partition(", with args")[0].splitlines()[0][:200] if str(error) else type(error).__name__


def write(client: Client, commands: Iterable[Sequence[Any]]) -> None:
    """Run commands as one step, also when Redis is full. For bookkeeping that lets it drain."""
    client.eval(_RUN_ALL, 0, *(part for command in commands for part in (len(command), *command)))


def seconds(reply: Sequence[Any]) -> float:
    """Redis's answer to TIME. Leases, heartbeats and delays all go by that one clock."""
    return int(reply[0]) + int(reply[1]) / 1e6


def arrival_s(entry_id: bytes) -> float:
    return int(entry_id[: entry_id.index(b"-")]) / 1000


class Clock:
    """Redis's time, carried forward on this machine since it was last read."""

    def __init__(self) -> None:
        self._offset_s = time.time() - time.monotonic()

    def set(self, reply: Sequence[Any]) -> None:
        self._offset_s = seconds(reply) - time.monotonic()

    def now_s(self) -> float:
        return time.monotonic() + self._offset_s


class Backoff:
    """Waits that double, up to a cap."""

    def __init__(self, first_s: float = 0.05, most_s: float = 1.0) -> None:
        self._first_s, self._most_s = first_s, most_s
        self.failures = 0

    def next_s(self) -> float:
        self.failures += 1
        return min(self._most_s, self._first_s * (1 << min(self.failures - 1, 16)))

    def reset(self) -> None:
        self.failures = 0
