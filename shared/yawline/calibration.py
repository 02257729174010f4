"""Estimates how a camera is mounted from passers-by, whose heads are level on average."""

import math
from dataclasses import dataclass

import numpy as np

from yawline import geometry
from yawline.arrays import Array
from yawline.errors import InputError
from yawline.records import Result, TrackId

LEAST_PEOPLE = 8
_LEAST_FRAMES = 5
_MAX_TRACKS = 10_000
_OUTLIER_DEG = 25.0


@dataclass(frozen=True)
class MountEstimate:
    """Each margin is half of a 95% interval, from how much the people differed."""

    pitch_deg: float
    roll_deg: float
    pitch_margin_deg: float
    roll_margin_deg: float
    people: int


class MountCalibrator:
    """Feed it results from a pipeline that has a lens and no mount angles. Each track counts once."""

    def __init__(self) -> None:
        self._sums: dict[TrackId, Array] = {}

    def add(self, result: Result) -> None:
        for face in result.faces:
            if face.world_pose and face.track_id is not None and len(self._sums) < _MAX_TRACKS:
                down = geometry.matrix_from_quaternion(face.world_pose.quaternion)[:, 1]
                self._sums.setdefault(face.track_id, np.zeros(4))[:] += [*down, 1]

    def estimate(self) -> MountEstimate:
        from scipy.stats import t

        downs = [total[:3] / total[3] for total in self._sums.values() if total[3] >= _LEAST_FRAMES]
        across, down, ahead = np.array(downs).reshape(-1, 3).T
        pitch, roll = np.arctan2(-ahead, np.hypot(across, down)), np.arctan2(across, down)
        angles = np.degrees([pitch, roll]).T
        if len(angles):
            angles = angles[np.linalg.norm(angles - np.median(angles, 0), axis=1) < _OUTLIER_DEG]
        if (people := len(angles)) < LEAST_PEOPLE:
            raise InputError(f"too few people to calibrate: {people} seen well, and at least {LEAST_PEOPLE} are needed")
        margins = t.ppf(0.975, people - 1) * angles.std(0, ddof=1) / math.sqrt(people)
        (pitch_deg, roll_deg), (pitch_margin_deg, roll_margin_deg) = angles.mean(0).tolist(), margins.tolist()
        return MountEstimate(pitch_deg, roll_deg, pitch_margin_deg, roll_margin_deg, people)
