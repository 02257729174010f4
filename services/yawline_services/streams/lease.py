"""Ownership of one camera. Only the holder of the current epoch can read its input or publish its outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from yawline.records import Kind
from yawline_services.config import Retention
from yawline_services.streams import keys
from yawline_services.streams.connection import EVEN_IF_FULL, Client

LEASE_MS = 3000

_KEYS = "local frames, landmarks, results, events, dead, lease, state = unpack(KEYS)\n"
_IF_HELD = _KEYS + EVEN_IF_FULL + "if redis.call('GET', lease) ~= ARGV[1] then return nil end\n"

# Each worker has a consumer group of its own, and a new owner destroys the old one's. So a frozen worker that wakes
# cannot take entries from its successor, and the successor starts at the first entry that has no outcome.
_ACQUIRE = (
    _KEYS
    + EVEN_IF_FULL
    + """
local group, prefix, lease_ms = unpack(ARGV)
local holder = redis.call('GET', lease)
if holder and holder:sub(1, #group) ~= group then return nil end
for _, key in ipairs({frames, landmarks, results, events, dead}) do
    redis.call('XLEN', key)  -- Fails now, and not half-way through publishing, if the key is no stream.
    redis.call('PERSIST', key)
end
local delivered = {'0-0', '0-0'}
for index, stream in ipairs({frames, landmarks}) do
    if redis.call('EXISTS', stream) == 1 then
        for _, info in ipairs(redis.call('XINFO', 'GROUPS', stream)) do
            if info[2]:sub(1, #prefix) == prefix then
                delivered[index] = info[8]
                redis.call('XGROUP', 'DESTROY', stream, info[2])
            end
        end
    end
    redis.call('XGROUP', 'CREATE', stream, group, '0', 'MKSTREAM')
end
local token = group .. ':' .. redis.call('HINCRBY', state, 'epoch', 1)
local before = redis.call('HMGET', state, 'owner', 'snapshot', 'counts')
redis.call('SET', lease, token, 'PX', lease_ms)
redis.call('HSET', state, 'owner', group)
return {token, before[1], before[2], before[3], delivered}
"""
)

_PUBLISH = (
    _IF_HELD
    + """
local group, input, keep_from = ARGV[2], ARGV[3], ARGV[4]
local at, written = 12, {}
for index, stream in ipairs({results, events, dead}) do
    local last = at + ARGV[at]
    for item = at + 1, last do
        redis.call('XADD', stream, 'MAXLEN', '~', ARGV[8 + index], '*', 'm', ARGV[item])
    end
    written[index], at = {at + 1, last}, last + 1
end
local depth = 0
if written[1][2] >= written[1][1] or written[2][2] >= written[2][1] then
    for _, outbox in ipairs(redis.call('SMEMBERS', 'yawline:outboxes')) do
        local packed = {table.concat(ARGV, '', unpack(written[1])), table.concat(ARGV, '', unpack(written[2]))}
        redis.call('XADD', outbox, '*', 'results', packed[1], 'events', packed[2])
        depth = math.max(depth, redis.call('XLEN', outbox))
    end
end
for first = at, #ARGV, 1000 do
    redis.call('XACK', input, group, unpack(ARGV, first, math.min(first + 999, #ARGV)))
end
if at <= #ARGV then redis.call('XTRIM', input, 'MINID', keep_from) end
redis.call('HSET', state, 'snapshot', ARGV[5], 'counts', ARGV[6], 'kept', ARGV[7], 'done', ARGV[8])
return depth
"""
)

_ATTEMPT = (
    _IF_HELD
    + """
local suspect, by, attempts = unpack(redis.call('HMGET', state, 'suspect', 'attempted_by', 'attempts'))
if suspect ~= ARGV[3] then attempts = 1 elseif by ~= ARGV[2] then attempts = attempts + 1 end
redis.call('HSET', state, 'suspect', ARGV[3], 'attempted_by', ARGV[2], 'attempts', attempts)
return tonumber(attempts)
"""
)

_RELEASE = _IF_HELD + "redis.call('HDEL', state, 'owner') return redis.call('DEL', lease)"


class LeaseLost(Exception):
    """Another worker may own the camera now. Nothing was written."""


@dataclass
class Batch:
    """Packed messages, and the ids of the entries that they settle."""

    results: list[bytes] = field(default_factory=list)
    events: list[bytes] = field(default_factory=list)
    dead: list[bytes] = field(default_factory=list)
    settled: list[bytes] = field(default_factory=list)


@dataclass(frozen=True)
class Checkpoint:
    """Saved in the same step as the outcomes that led to it."""

    snapshot: bytes
    counts: bytes
    kept: int = 0
    """How many settled packets stay in the frame stream, for a new owner to decode again."""
    done: bytes = b""
    """The last of those."""


@dataclass(frozen=True)
class Handover:
    """What the last owner left."""

    checkpoint: Checkpoint | None
    is_takeover: bool
    in_flight: dict[Kind, bytes]
    """The last entry of each stream that it had read, if it did not let go by itself."""


class Leases:
    """One worker's side of the protocol."""

    def __init__(self, client: Client, worker_token: str, retention: Retention) -> None:
        self.group = keys.GROUP_PREFIX + worker_token
        self.held: dict[str, bytes] = {}
        self._retention = retention.results, retention.events, retention.dead
        self._acquire, self._publish, self._attempt, self._release = map(
            client.register_script, (_ACQUIRE, _PUBLISH, _ATTEMPT, _RELEASE)
        )

    def acquire(self, camera: str) -> Handover | None:
        """None while another worker's lease runs."""
        reply = self._acquire(keys.camera(camera)[:7], [self.group, keys.GROUP_PREFIX, LEASE_MS])
        if reply is None:
            return None
        self.held[camera], owner, snapshot, counts, (frames, landmarks) = reply
        in_flight: dict[Kind, bytes] = {"frame": frames, "landmarks": landmarks} if owner else {}
        return Handover(
            Checkpoint(snapshot, counts) if snapshot else None, bool(owner) and owner.decode() != self.group, in_flight
        )

    def publish(self, camera: str, kind: Kind, batch: Batch, keep_from: bytes, checkpoint: Checkpoint) -> int:
        """Write outcomes, acknowledge their input and delete it up to `keep_from`, as one step.

        Gives the fullest outbox's length.
        """
        arguments: list[Any] = [keys.camera(camera).input(kind), keep_from]
        arguments += checkpoint.snapshot, checkpoint.counts, checkpoint.kept, checkpoint.done, *self._retention
        for messages in (batch.results, batch.events, batch.dead):
            arguments += len(messages), *messages
        return self._as_holder(self._publish, camera, arguments + batch.settled)

    def attempt(self, camera: str, kind: Kind, entry_id: bytes) -> int:
        """Note that this entry is about to be processed. Gives how many workers in a row have noted that."""
        return self._as_holder(self._attempt, camera, [kind.encode() + entry_id])

    def release(self, camera: str) -> None:
        self._as_holder(self._release, camera, [])
        del self.held[camera]

    def _as_holder(self, script: Any, camera: str, arguments: Sequence[Any]) -> int:
        reply: int | None = script(keys.camera(camera)[:7], [self.held[camera], self.group, *arguments])
        if reply is None:
            raise LeaseLost
        return reply
