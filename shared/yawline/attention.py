"""Turns head directions into events: who faced what, and for how long. This is head direction, not gaze."""

import math
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from typing import Any, NamedTuple

from yawline import boxes, geometry, view
from yawline.frame import Size
from yawline.lens import Sightline
from yawline.records import Event, Face, TrackId
from yawline.settings import Target, ViewSettings

_HYSTERESIS_DEG = 4.0
_AWAY_S = 0.3
"""A head may turn away for this long without ending its dwell."""

_UNSEEN_S = 1.0
"""A face may go unseen for this long."""


class Observed(NamedTuple):
    face: Face
    sightline: Sightline | None


@dataclass(slots=True)
class _Dwell:
    since_s: float
    until_s: float
    announced: bool = False
    away_s: float | None = None


class Attention:
    """One input stream's open dwells. Every start that it gives is followed by exactly one end."""

    def __init__(self, settings: ViewSettings) -> None:
        self._settings = settings
        self._dwells: dict[tuple[TrackId, str], _Dwell] = {}
        self._previous_s = -math.inf

    def update(self, observed: Iterable[Observed], time_s: float, size: Size | None) -> list[Event]:
        if not (self._settings.targets or self._dwells):
            return []
        # On a slow camera, a dwell must outlast the wait for the next frame.
        patience_s = _UNSEEN_S + min(time_s - self._previous_s, 1.5)
        events = self._end([key for key, dwell in self._dwells.items() if time_s - dwell.until_s > patience_s])
        self._previous_s = time_s
        for face, sightline in observed:
            if face.track_id is not None and face.pose is not None:
                for target in self._settings.targets:
                    events += self._observe(
                        face.track_id, target, self._miss_deg(face, sightline, target, size), time_s
                    )
        return events

    def close(self) -> list[Event]:
        """End every dwell, as when the camera goes offline."""
        return self._end(list(self._dwells))

    def state(self) -> list[Any]:
        return [[*key, *astuple(dwell)] for key, dwell in self._dwells.items()]

    def restore(self, state: list[Any]) -> None:
        self._dwells = {(track_id, target): _Dwell(*dwell) for track_id, target, *dwell in state}

    def _observe(self, track_id: TrackId, target: Target, miss_deg: float, time_s: float) -> list[Event]:
        key = track_id, target.name
        dwell = self._dwells.get(key)
        if miss_deg <= target.tolerance_deg + (_HYSTERESIS_DEG if dwell else 0):
            dwell = self._dwells.setdefault(key, _Dwell(time_s, time_s))
            dwell.until_s, dwell.away_s = time_s, None
            if not dwell.announced and time_s - dwell.since_s >= target.min_duration_s - 1e-6:
                dwell.announced = True
                return [Event("attention_start", dwell.since_s, *key)]
        elif dwell:
            dwell.away_s = time_s if dwell.away_s is None else dwell.away_s
            if not dwell.announced or time_s - dwell.away_s >= _AWAY_S:
                return self._end([key])
        return []

    def _end(self, keys: list[tuple[TrackId, str]]) -> list[Event]:
        ended = [(key, self._dwells.pop(key)) for key in keys]
        return [Event("attention_end", d.until_s, *key, d.until_s - d.since_s) for key, d in ended if d.announced]

    def _miss_deg(self, face: Face, sightline: Sightline | None, target: Target, size: Size | None) -> float:
        """The angle between where the head faces and where the target is."""
        if target.zone and not (size and face.box and view.contains(target.zone, boxes.centre(face.box), size)):
            return math.inf
        pose, wanted = face.pose, [0.0, 0.0, -1.0]
        if target.direction:
            turned = geometry.rotation_matrices([target.direction.yaw_deg, target.direction.pitch_deg, 0])
            pose, wanted = face.world_pose, (turned @ wanted).tolist()
        elif target.place_m:
            pose = face.world_pose
            if pose and sightline:
                wanted = (-sightline.offset_m() - self._settings.mount.position_m + target.place_m).tolist()
        if pose is None:
            return math.inf
        along = sum(a * b for a, b in zip(geometry.facing(pose.quaternion), wanted, strict=True))
        return math.degrees(math.acos(max(-1.0, min(1.0, along / (math.hypot(*wanted) or 1)))))
