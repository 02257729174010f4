"""Gives boxes an identity over time. It knows boxes and times, not images."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from yawline import boxes
from yawline.boxes import Box

MAX_GAP_S = 2.0
"""How long a track outlives its last box."""

_MAX_UNSEEN_TRACKS = 500
_VELOCITY_TIME_S = 0.3
_REACH, _REACH_PER_S = 0.8, 2.0
"""How far from its predicted place a track may be found, in face sizes."""


@dataclass(slots=True)
class TrackIds:
    """A camera's source of ids. Its trackers share one, so that no id is used twice."""

    last: int = 0

    def take(self) -> int:
        self.last += 1
        return self.last


@dataclass(slots=True)
class Track:
    id: int
    box: Box
    seen_s: float
    born_s: float
    vx: float = 0.0
    vy: float = 0.0

    def predict(self, time_s: float) -> Box:
        x, y, width, height = self.box
        gap_s = time_s - self.seen_s
        return x + self.vx * gap_s, y + self.vy * gap_s, width, height

    def move(self, box: Box, time_s: float) -> None:
        if (gap_s := time_s - self.seen_s) > 1e-6:
            (x, y), (old_x, old_y) = boxes.centre(box), boxes.centre(self.box)
            share = min(1.0, gap_s / min(_VELOCITY_TIME_S, time_s - self.born_s))
            self.vx += share * ((x - old_x) / gap_s - self.vx)
            self.vy += share * ((y - old_y) / gap_s - self.vy)
        self.box, self.seen_s = box, time_s


class Tracker:
    """Times must not go backward between calls; call `clear` when they do."""

    def __init__(self, ids: TrackIds | None = None) -> None:
        self._ids = ids or TrackIds()
        self.tracks: dict[int, Track] = {}

    def update(self, found: Sequence[Box], time_s: float) -> list[int]:
        """The track id of each box."""
        unclaimed = {key: track for key, track in self.tracks.items() if time_s - track.seen_s <= MAX_GAP_S}
        matched: dict[int, Track] = {}
        for _, index, key in sorted(_pairings(unclaimed.values(), found, time_s)):
            if index not in matched and key in unclaimed:
                matched[index] = unclaimed.pop(key)
                matched[index].move(found[index], time_s)
        seen = [matched.get(index) or Track(self._ids.take(), box, time_s, time_s) for index, box in enumerate(found)]
        # Messages that share one time are no sequence, so nothing is waited for between them.
        unseen = [track for track in unclaimed.values() if track.seen_s < time_s]
        self.tracks = {track.id: track for track in seen + unseen[:_MAX_UNSEEN_TRACKS]}
        return [track.id for track in seen]

    def clear(self) -> None:
        self.tracks = {}

    def state(self) -> list[Any]:
        return [[t.id, t.box, t.seen_s, t.born_s, t.vx, t.vy] for t in self.tracks.values()]

    def restore(self, state: list[Any]) -> None:
        self.tracks = {key: Track(key, tuple(box), *rest) for key, box, *rest in state}


def _pairings(tracks: Iterable[Track], found: Sequence[Box], time_s: float) -> list[tuple[float, int, int]]:
    """(cost, box index, track id) for each box within reach of a track."""
    places = sorted((*boxes.centre(box), boxes.side(box), index) for index, box in enumerate(found))
    pairings = []
    for track in tracks:
        (x, y), side_px = boxes.centre(track.predict(time_s)), boxes.side(track.box)
        gap_s = time_s - track.seen_s
        reach_px = side_px * (_REACH + _REACH_PER_S * min(gap_s, 1.0))
        nearby = places[bisect_left(places, (x - reach_px,)) : bisect_right(places, (x + reach_px,))]
        for other_x, other_y, other_side_px, index in nearby:
            distance_px, growth = math.hypot(other_x - x, other_y - y), abs(math.log(other_side_px / side_px))
            if distance_px < reach_px and growth < 0.6:
                pairings.append((distance_px / side_px + growth + 0.2 * gap_s, index, track.id))
    return pairings
