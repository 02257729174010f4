"""What the live page polls. It only reads Redis, so a slow browser never slows a worker."""

import base64
import itertools
from typing import Any

import msgpack

from yawline_services.streams import keys
from yawline_services.streams.connection import Client, seconds, write

_WATCH_S = 2
_RECENT_EVENTS = 20


def views(client: Client, cameras: list[str], seen: list[str], pictures: bool) -> dict[str, Any]:
    """Each camera's newest result, and the picture of it if there is one. Those whose stamp was `seen` are left out."""
    reads = client.pipeline(transaction=False).time()
    for name in cameras:
        reads.get(keys.camera(name).picture).xrevrange(keys.camera(name).results, count=1)
    now, *replies = reads.execute()
    if pictures and cameras:
        watched = itertools.chain.from_iterable((seconds(now) + _WATCH_S, name) for name in cameras)
        write(client, [("ZADD", keys.WATCHED, *watched), ("ZREMRANGEBYSCORE", keys.WATCHED, 0, seconds(now))])
    found = {}
    for name, picture, newest in zip(cameras, replies[::2], replies[1::2], strict=True):
        jpeg, result = (
            msgpack.unpackb(picture) if picture and pictures else (None, newest and msgpack.unpackb(newest[0][1][b"m"]))
        )
        if result and (stamp := f"{name}|{result['seq']}|{result['time_s']}|{bool(jpeg)}") not in seen:
            found[name] = {"stamp": stamp, "result": result, "picture": jpeg and base64.b64encode(jpeg).decode()}
    return found


def events(client: Client, cameras: list[str]) -> list[Any]:
    """The newest first."""
    return [
        msgpack.unpackb(fields[b"m"])
        for name in cameras
        for _, fields in client.xrevrange(keys.camera(name).events, count=_RECENT_EVENTS)
    ]
