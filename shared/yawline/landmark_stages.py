"""A landmark message's path to its result. Many messages share one call to the normalizer."""

import time
from collections.abc import Sequence

import numpy as np

from yawline import boxes, geometry, view
from yawline.arrays import Array
from yawline.attention import Observed
from yawline.frame import Size
from yawline.modelset import Models
from yawline.normalization.normalizer import Normalized
from yawline.records import Face, LandmarkSet, Pose, Reason, Result, TrackId
from yawline.settings import ViewSettings
from yawline.timeline import Timeline
from yawline.tracking.tracker import TrackIds

_WITHOUT_IMAGE = {"score": Reason.NO_IMAGE.value, "codebook": Reason.NO_IMAGE.value}


class LandmarkStages:
    def __init__(self, models: Models, settings: ViewSettings, ids: TrackIds, spent_s: dict[str, float]) -> None:
        self._models, self._settings, self._spent_s = models, settings, spent_s
        self.timeline = Timeline(settings, ids)
        known = settings.intrinsics
        self._default_size = settings.image_size or ((known.width, known.height) if known else None)

    def process(self, messages: Sequence[LandmarkSet]) -> list[Result]:
        started = time.perf_counter()
        sizes = [message.image_size or self._default_size for message in messages]
        inner = np.array([face[-51:] for message in messages for face in message.faces], np.float32).reshape(-1, 51, 2)
        face_boxes = _face_boxes(inner)
        if self._settings.has_lens:
            face_sizes = (size for message, size in zip(messages, sizes, strict=True) for _ in message.faces)
            for index, (size, box) in enumerate(zip(face_sizes, face_boxes, strict=True)):
                if box and (lens := self.timeline.lens(size)):
                    inner[index] = lens.straighten(inner[index], box)
        normalized = self._models.normalizer.normalize(inner)
        results, first = [], 0
        for message, size in zip(messages, sizes, strict=True):
            results.append(
                self._result(message, size, normalized, face_boxes[first : first + len(message.faces)], first)
            )
            first += len(message.faces)
        self._spent_s["normalize"] += time.perf_counter() - started
        return results

    def _result(
        self,
        message: LandmarkSet,
        size: Size | None,
        normalized: Normalized,
        face_boxes: list[boxes.Box | None],
        first: int,
    ) -> Result:
        timeline = self.timeline
        events = [] if timeline.continues(message.time_s, size) else timeline.end()
        timeline.time_s, timeline.size = message.time_s, size
        wanted = [index for index, box in enumerate(face_boxes) if self._wanted(box, size)]
        unnamed = {index: box for index in wanted if (box := face_boxes[index]) and message.ids[index] is None}
        tracked = dict(zip(unnamed, timeline.tracker.update(list(unnamed.values()), message.time_s), strict=True))
        observed = [
            self._observed(tracked.get(i, message.ids[i]), face_boxes[i], message.faces[i], normalized, first + i)
            for i in wanted
        ]
        events += timeline.attention.update(observed, message.time_s, size)
        return Result("landmarks", message.time_s, [face for face, _ in observed], events)

    def _wanted(self, box: boxes.Box | None, size: Size | None) -> bool:
        if box is None:
            return True
        excluded = size and any(view.contains(area, boxes.centre(box), size) for area in self._settings.exclude)
        return not excluded and boxes.side(box) >= self._settings.min_face_px

    def _observed(
        self, track_id: TrackId | None, box: boxes.Box | None, points: Array, normalized: Normalized, index: int
    ) -> Observed:
        reasons = _WITHOUT_IMAGE.copy()
        pose, frontal = normalized.pose(index), normalized.frontal(index)
        if isinstance(frontal, Reason):
            reasons["frontal"] = frontal.value
        if len(points) < 68:
            reasons["landmarks"] = Reason.NO_JAW_POINTS.value
        world_pose = sightline = None
        if pose is None or box is None:
            unknown = {"pose": None, "world_pose": None, "pose_class": None, "box": box, "track_id": track_id}
            reasons |= {
                name: reasons.get("frontal", Reason.NOT_A_FACE.value)
                for name, value in unknown.items()
                if value is None
            }
            pose = None
        elif lens := self.timeline.lens(self.timeline.size):
            sightline = lens.sightline(box)
            assert sightline.world_from_view is not None
            world_pose = Pose.of(geometry.compose(sightline.world_from_view, pose.quaternion), pose.error_deg)
        else:
            reasons["world_pose"] = (Reason.NO_IMAGE_SIZE if self._settings.has_lens else Reason.NO_FIELD_OF_VIEW).value
        pose_class = geometry.pose_class(pose.yaw_deg) if pose else None
        landmarks = points if len(points) == 68 else None
        face = Face(
            track_id,
            box,
            None,
            pose,
            world_pose,
            pose_class,
            None,
            landmarks,
            None if isinstance(frontal, Reason) else frontal,
            reasons,
        )
        return Observed(face, sightline)


def _face_boxes(inner: Array) -> list[boxes.Box | None]:
    """Boxes from hair line to chin, guessed from the extent of (n, 51, 2) inner points. None where there is none."""
    axes = np.ascontiguousarray(inner.mT, float)
    with np.errstate(all="ignore"):
        low, high = np.fmin.reduce(axes, 2), np.fmax.reduce(axes, 2)
        extent = high - low
        size = np.maximum(extent * [1.25, 1.65], 1.1 * extent.max(1, keepdims=True))
        guessed = np.hstack([(low + high - size) / 2 - size * [0, 0.04], size])
    return [(x, y, w, h) if 0 < w < 1e9 else None for x, y, w, h in guessed.tolist()]
