"""One camera's stages and state. The Python API, `yawline analyze` and the workers all run this."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from yawline.arrays import Array
from yawline.errors import InputError
from yawline.frame import Frame
from yawline.frame_stages import FrameStages
from yawline.landmark_stages import LandmarkStages
from yawline.layouts import to_ibug
from yawline.modelset import Models
from yawline.normalization.normalizer import Normalized
from yawline.records import Event, Kind, LandmarkSet, Result
from yawline.settings import ViewSettings
from yawline.timeline import Timeline
from yawline.tracking.tracker import TrackIds

_STATE_VERSION = 1


@cache
def _builtin_models() -> Models:
    return Models()


class Pipeline:
    """Use one for each camera, from one thread at a time. Several may share their `Models`."""

    def __init__(self, settings: ViewSettings | None = None, models: Models | None = None) -> None:
        self.settings = settings = settings or ViewSettings()
        self.spent_s: dict[str, float] = defaultdict(float)
        """Seconds spent in each stage."""
        self._ids = TrackIds()
        self._frames = FrameStages(models or _builtin_models(), settings, self._ids, self.spent_s)
        self._landmarks = LandmarkStages(models or _builtin_models(), settings, self._ids, self.spent_s)

    def process(self, image: Array | Frame, time_s: float | None = None) -> Result:
        """Find the faces in a BGR or grey image. Without `time_s`, the image is unrelated to those before."""
        frame = image if isinstance(image, Frame) else Frame.from_array(image)
        if time_s is not None and not math.isfinite(time_s):
            raise InputError(f"time_s must be a finite number of seconds, not {time_s}")
        ended = self.end("frame") if time_s is None else []
        result = self._frames.process(frame, float(time_s or 0))
        result.events[:0] = ended
        return result

    def process_landmarks(self, messages: Sequence[LandmarkSet]) -> list[Result]:
        """A result for each message, in order."""
        return self._landmarks.process(messages)

    def admits(self, kind: Kind, time_s: float) -> bool:
        """Whether the rate limit lets this message through. Ask once for each, before processing it."""
        return self._timeline(kind).admits(time_s)

    def end(self, kind: Kind = "frame") -> list[Event]:
        """Say that a stream has ended or gone offline. Its tracks close, and its open dwells end."""
        return self._frames.end() if kind == "frame" else self._landmarks.timeline.end()

    def track_count(self) -> int:
        """How many tracks were seen in the latest message of each stream."""
        timelines = self._frames.timeline, self._landmarks.timeline
        return sum(track.seen_s == line.time_s for line in timelines for track in line.tracker.tracks.values())

    def state(self) -> list[Any]:
        """Plain data from which another process can carry on, with the same results."""
        return [_STATE_VERSION, self._ids.last, self._frames.state(), self._landmarks.timeline.state()]

    def restore(self, state: list[Any]) -> None:
        if state[0] != _STATE_VERSION:
            raise InputError(f"the saved state has version {state[0]}; this release reads version {_STATE_VERSION}")
        _, self._ids.last, frames, landmarks = state
        self._frames.restore(frames)
        self._landmarks.timeline.restore(landmarks)

    def _timeline(self, kind: Kind) -> Timeline:
        return self._frames.timeline if kind == "frame" else self._landmarks.timeline


def normalize(points: ArrayLike, layout: str | None = None, models: Models | None = None) -> Normalized:
    """Pose and frontal points for (n, count, 2) faces, or for one (count, 2) face. NaN marks a missing point."""
    try:
        array = np.asarray(points, np.float32)
    except ValueError, TypeError:
        raise InputError(
            "points must be an array of numbers, with the same count of x and y pairs for each face"
        ) from None
    return (models or _builtin_models()).normalizer.normalize(to_ibug(array, layout)[..., -51:, :].reshape(-1, 51, 2))
