"""Plots each track's angles over time, and the dwell on each target."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from yawline.errors import InputError
from yawline.records import Event, Result, TrackId

_MAX_POINTS = 40_000
_NAMED_TRACKS = 12


@dataclass
class _Trace:
    points: list[tuple[float, float, float, float]] = field(default_factory=list)
    seen: int = 0


class TrackPlot:
    """Holds a bounded number of points: whenever it fills, every other one goes."""

    def __init__(self, path: Path) -> None:
        if path.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise InputError(f"{path}: a plot's name must end in .png, .svg or .pdf")
        path.touch()
        self._path = path
        self._traces: dict[tuple[str, TrackId | None], _Trace] = {}
        self._dwell_s: Counter[str] = Counter()
        self._count, self._stride, self._frame_of_reference = 0, 1, "the line of sight"

    def add(self, camera: str, result: Result) -> None:
        for face in result.faces:
            if face.world_pose:
                self._frame_of_reference = "level axes"
            if pose := face.world_pose or face.pose:
                trace = self._traces.setdefault((camera, face.track_id), _Trace())
                trace.seen += 1
                if (trace.seen - 1) % self._stride == 0:
                    trace.points.append((result.time_s, pose.yaw_deg, pose.pitch_deg, pose.roll_deg))
                    self._count += 1
        if self._count > _MAX_POINTS:
            self._traces = {key: _Trace(t.points[::2], t.seen) for key, t in self._traces.items() if len(t.points) > 1}
            self._count, self._stride = sum(len(trace.points) for trace in self._traces.values()), 2 * self._stride

    def add_event(self, event: Event) -> None:
        self._dwell_s[event.target] += event.dwell_s or 0  # type: ignore[assignment]

    def close(self) -> None:
        with rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}):
            figure = Figure((11, 9 if self._dwell_s else 7), layout="constrained")
            axes = figure.subplots(3 + bool(self._dwell_s))
            several = len({camera for camera, _ in self._traces}) > 1
            for (camera, track_id), trace in self._traces.items():
                times_s, *angles = np.array(trace.points).reshape(-1, 4).T
                for panel, values in zip(axes, angles, strict=False):
                    label = f"track {track_id}" + (f" of {Path(camera).name}" if several else "")
                    panel.plot(times_s, values, marker="." if len(values) < 3 else "", linewidth=1.2, label=label)
            for panel, name in zip(axes, ("Yaw", "Pitch", "Roll"), strict=False):
                panel.set(ylabel=f"{name} (°)")
                panel.grid(alpha=0.25)
            axes[0].set_title(f"Head direction, relative to {self._frame_of_reference}", loc="left")
            axes[2].set_xlabel("Time (s)")
            if 0 < len(self._traces) <= _NAMED_TRACKS:
                figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right upper", frameon=False)
            if self._dwell_s:
                axes[3].bar_label(axes[3].barh(list(self._dwell_s), list(self._dwell_s.values())), fmt=" %.1f s")
                axes[3].set_xlabel("Dwell (s)")
            figure.savefig(self._path, dpi=110)
