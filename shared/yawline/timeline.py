"""What one input stream remembers over time, whether it carries frames or landmarks."""

import math
from typing import Any

from yawline.attention import Attention
from yawline.frame import Size
from yawline.lens import Lens
from yawline.records import Event
from yawline.settings import ViewSettings
from yawline.tracking.tracker import Tracker, TrackIds


class Timeline:
    def __init__(self, settings: ViewSettings, ids: TrackIds) -> None:
        self._settings = settings
        self.tracker = Tracker(ids)
        self.attention = Attention(settings)
        self.time_s = -math.inf
        self.size: Size | None = None
        self._lens: Lens | None = None
        self._slot: int | None = None

    def admits(self, time_s: float) -> bool:
        """Apply the rate limit: only the first message in each slot of 1 / `max_fps` passes."""
        if self._settings.max_fps is None:
            return True
        slot, self._slot = self._slot, math.floor(time_s * self._settings.max_fps + 0.01)
        return slot != self._slot

    def continues(self, time_s: float, size: Size | None) -> bool:
        """Whether a message follows on from the last: time has not gone back, and the picture has its size."""
        return time_s >= self.time_s and size == self.size

    def lens(self, size: Size | None) -> Lens | None:
        if size is None or not self._settings.has_lens:
            return None
        if self._lens is None or self._lens.size != size:
            self._lens = Lens(self._settings, size)
        return self._lens

    def end(self) -> list[Event]:
        """Close every track and dwell."""
        self.tracker.clear()
        self.time_s = -math.inf
        return self.attention.close()

    def state(self) -> list[Any]:
        return [self.time_s, self.size, self._slot, self.tracker.state(), self.attention.state()]

    def restore(self, state: list[Any]) -> None:
        self.time_s, size, self._slot, tracks, dwells = state
        self.size = size and (size[0], size[1])
        self.tracker.restore(tracks)
        self.attention.restore(dwells)
