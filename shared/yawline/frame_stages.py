"""A frame's path to its result: detect, classify, normalize."""

import time
from itertools import islice
from typing import Any

import numpy as np

from yawline import geometry, view
from yawline.attention import Observed
from yawline.codebook.classifier import with_mirror_image
from yawline.face_network import Reading
from yawline.frame import Frame
from yawline.layouts import INNER
from yawline.modelset import Models
from yawline.records import CodebookEstimate, Event, Face, Frontal, Pose, Reason, Result
from yawline.settings import ViewSettings
from yawline.timeline import Timeline
from yawline.tracking.finder import Expected, FaceFinder, Found
from yawline.tracking.smoothing import Steady, steadied
from yawline.tracking.tracker import TrackIds

_FOLLOW_WITHIN_S = 0.5


class FrameStages:
    def __init__(self, models: Models, settings: ViewSettings, ids: TrackIds, spent_s: dict[str, float]) -> None:
        self._models, self._settings, self._spent_s = models, settings, spent_s
        self.timeline = Timeline(settings, ids)
        self._finder: FaceFinder | None = None
        self._followed: dict[int, tuple[float, float, int]] = {}
        self._steady: dict[int, Steady] = {}

    def process(self, frame: Frame, time_s: float) -> Result:
        started = time.perf_counter()
        frame = view.prepare(frame, self._settings)
        events = [] if self.timeline.continues(time_s, frame.size) else self.end()
        found = self._detect(frame, time_s)
        track_ids = self.timeline.tracker.update([face.reading.box for face in found], time_s)
        readings = [face.reading for face in found]
        detected = time.perf_counter()
        estimates = self._classify(readings)
        classified = time.perf_counter()
        frontals = self._normalize(readings)
        self._spent_s["detect"] += detected - started
        self._spent_s["classify"] += classified - detected
        self._spent_s["normalize"] += time.perf_counter() - classified

        faces = [self._face(*parts, time_s) for parts in zip(track_ids, found, estimates, frontals, strict=True)]
        self._followed = {
            key: (f.reading.next_lean_deg, f.score, f.doubts) for key, f in zip(track_ids, found, strict=True)
        }
        self._steady = {key: steady for key, steady in self._steady.items() if key in self.timeline.tracker.tracks}
        self.timeline.time_s, self.timeline.size = time_s, frame.size
        observed = map(Observed, faces, (reading.sightline for reading in readings), strict=True)
        return Result(
            "frame", time_s, faces, events + self.timeline.attention.update(observed, time_s, frame.size), *frame.size
        )

    def end(self) -> list[Event]:
        self._finder, self._followed, self._steady = None, {}, {}
        return self.timeline.end()

    def state(self) -> list[Any]:
        finder = self._finder and self._finder.state()
        return [self.timeline.state(), finder, list(self._followed.items()), list(self._steady.items())]

    def restore(self, state: list[Any]) -> None:
        timeline, finder, followed, steady = state
        self.timeline.restore(timeline)
        self._finder = None
        if finder:
            self._finder = self._new_finder()
            self._finder.restore(finder)
        self._followed = {key: tuple(values) for key, values in followed}
        self._steady = {key: Steady(*values) for key, values in steady}

    def _new_finder(self) -> FaceFinder:
        return FaceFinder(self._models.detector, self._models.face_network, self._settings)

    def _detect(self, frame: Frame, time_s: float) -> list[Found]:
        if not 0 < time_s - self.timeline.time_s <= _FOLLOW_WITHIN_S:
            self._finder, self._followed = None, {}
        self._finder = self._finder or self._new_finder()
        tracks = self.timeline.tracker.tracks
        expected = [Expected(tracks[key].predict(time_s), *followed) for key, followed in self._followed.items()]
        return self._finder.find(frame, time_s, expected, self.timeline.lens(frame.size))

    def _classify(self, readings: list[Reading]) -> list[CodebookEstimate | Reason]:
        if not readings:
            return []
        cut = np.array([crop for r in readings for crop in (r.crop, r.crop[:, ::-1])[: len(r.descriptors)]])
        leans_deg = [r.crop_lean_deg for r in readings for _ in range(len(r.descriptors))]
        each = iter(self._models.codebook.classify(cut, np.concatenate([r.descriptors for r in readings]), leans_deg))
        return [with_mirror_image(*islice(each, len(r.descriptors))) or Reason.TOO_FEW_CODEWORDS for r in readings]

    def _normalize(self, readings: list[Reading]) -> list[Frontal | Reason]:
        if not readings:
            return []
        normalized = self._models.normalizer.normalize(
            np.array([reading.crop_landmarks[INNER] for reading in readings])
        )
        return [normalized.frontal(index) for index in range(len(readings))]

    def _face(
        self, track_id: int, found: Found, estimate: CodebookEstimate | Reason, frontal: Frontal | Reason, time_s: float
    ) -> Face:
        reading, reasons = found.reading, {}
        yaw_deg = geometry.euler_deg(reading.rotation)[0]
        if isinstance(estimate, Reason):
            reasons["codebook"] = estimate.value
        elif not reading.crop_lean_deg:
            yaw_deg += self._models.codebook.trust * (estimate.yaw_deg - yaw_deg)
        if isinstance(frontal, Reason):
            reasons["frontal"] = frontal.value
        before = self._steady.get(track_id) if self._settings.smooth else None
        self._steady[track_id] = steady = steadied(before, time_s, reading.rotation, yaw_deg)
        world_pose = None
        if world_from_view := reading.sightline.world_from_view:
            world_pose = Pose.of(geometry.compose(world_from_view, steady.rotation), reading.error_deg)
        else:
            reasons["world_pose"] = Reason.NO_FIELD_OF_VIEW.value
        return Face(
            track_id=track_id,
            box=reading.box,
            score=found.score,
            pose=Pose.of(steady.rotation, reading.error_deg),
            world_pose=world_pose,
            pose_class=steady.pose_class,
            codebook=None if isinstance(estimate, Reason) else estimate,
            landmarks=reading.landmarks,
            frontal=None if isinstance(frontal, Reason) else frontal,
            reasons=reasons,
        )
