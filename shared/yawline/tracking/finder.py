"""Finds each frame's faces: known ones by following them, new ones by searching on a schedule."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2

from yawline import boxes, geometry
from yawline.detection.base import MAX_FACES, Detection, Detector, detection_scale
from yawline.face_network import FaceNetwork, Reading
from yawline.frame import Frame, Region
from yawline.lens import Lens
from yawline.settings import ViewSettings
from yawline.tracking.schedule import Schedule

DETECTOR_WEIGHT, NETWORK_WEIGHT, SCORE_BIAS = 2.0, 0.25, 0.65
"""A candidate's log-odds of being a face, from the detector's and the face network's."""

_NEW_IN_VIDEO = -1.2
"""Added where no face was a moment ago. Video gives a face many chances to be found, and a look-alike as many."""

_FOLLOW_LOGIT = -0.5
_SURE_LOGIT = 4.0
_MAX_DOUBTS = 2
_SMALLEST_PX = 12.0
"""At detection size. Anything smaller holds no pose."""


class Found(NamedTuple):
    """`doubts` counts the searches in a row that passed over this face without finding it."""

    reading: Reading
    score: float
    doubts: int = 0


class Expected(NamedTuple):
    """Where a face of the last frame should be now."""

    box: boxes.Box
    lean_deg: float
    score: float
    doubts: int


class FaceFinder:
    def __init__(self, detector: Detector, network: FaceNetwork, settings: ViewSettings) -> None:
        self._detector, self._network, self._settings = detector, network, settings
        self._is_video = False
        self._schedule = Schedule(settings.detect_every_s)

    def find(self, frame: Frame, time_s: float, expected: Sequence[Expected], lens: Lens | None) -> list[Found]:
        scale = detection_scale(frame.size, self._settings.detection_px)
        faces, lost = self._follow(frame, expected if self._settings.detect_every_s else [], lens)
        if region := self._schedule.region(frame, scale, time_s, [face.reading.box for face in faces], lost):
            left, top, part = frame.part(region)
            candidates = [
                Detection((x + left, y + top, width, height), score)
                for (x, y, width, height), score in self._detector.detect(part, scale)
            ]
            faces = _still_believed(faces, candidates, region)
            known = [face.reading.box for face in faces]
            fresh = [found for found in candidates if not any(_same_face(found.box, box) for box in known)]
            recent = lost if self._settings.detect_every_s else [face.box for face in expected]
            new = self._confirm(frame, fresh, known, recent, lens)
            seen = faces + new
            faces = _distinct(faces + [face for face in new if not _is_an_ear(face, seen)])
        self._is_video = True
        least_px = max(self._settings.min_face_px, _SMALLEST_PX / scale)
        return [
            face for face in faces if boxes.side(face.reading.box) >= least_px and _in_view(face.reading.box, frame)
        ]

    def state(self) -> list[Any]:
        return self._schedule.state()

    def restore(self, state: list[Any]) -> None:
        self._is_video = True
        self._schedule.restore(state)

    def _follow(
        self, frame: Frame, expected: Sequence[Expected], lens: Lens | None
    ) -> tuple[list[Found], list[boxes.Box]]:
        """The faces that are still there, and the boxes of those that are not."""
        first = self._network.read(frame.luma, [(face.box, face.lean_deg) for face in expected], lens)
        faces, lost = [], []
        for before, reading in zip(expected, self._network.settle(frame.luma, first, lens), strict=True):
            if reading.face_logit > _FOLLOW_LOGIT and boxes.iou(reading.box, before.box) > 0.25:
                faces.append(Found(reading, before.score, before.doubts))
            else:
                lost.append(before.box)
        return _distinct(faces), lost

    def _confirm(
        self,
        frame: Frame,
        candidates: list[Detection],
        known: list[boxes.Box],
        recent: list[boxes.Box],
        lens: Lens | None,
    ) -> list[Found]:
        readings = self._network.read(frame.luma, [(box, 0.0) for box, _ in candidates], lens)
        accepted = []
        for (box, score), reading in zip(candidates, readings, strict=True):
            if self._detector.verified:
                is_new = self._is_video and not any(boxes.iou(box, before) > 0.3 for before in recent)
                log_odds = (
                    DETECTOR_WEIGHT * _logit(score)
                    + NETWORK_WEIGHT * reading.face_logit
                    + SCORE_BIAS
                    + _NEW_IN_VIDEO * is_new
                )
                score = 1 / (1 + math.exp(-max(log_odds, -50.0)))
            if score >= 0.5:
                accepted.append((box, score, reading))
        read_again = self._network.settle if self._is_video else self._network.study
        settled = read_again(frame.luma, [reading for _, _, reading in accepted], lens)
        agreed, strayed = [], []
        for (box, score, first), second in zip(accepted, settled, strict=True):
            if boxes.iou(second.box, box) > 0.4:
                agreed.append(Found(second, score))
            else:
                strayed.append((second.box, Found(first.within(box), score)))
        # A candidate on an ear or a cheek leads the network to the face that it is part of.
        taken = known + [face.reading.box for face in agreed]
        return agreed + [face for led_to, face in strayed if all(boxes.iou(led_to, box) <= 0.4 for box in taken)]


def _still_believed(faces: list[Found], candidates: list[Detection], region: Region) -> list[Found]:
    """Let go of a face that the network is unsure of and that searches keep missing."""
    left, top, right, bottom = region
    kept = []
    for face in faces:
        box = face.reading.box
        if face.reading.face_logit > _SURE_LOGIT or any(boxes.iou(box, found.box) > 0.3 for found in candidates):
            kept.append(face._replace(doubts=0))
        elif boxes.containment(box, (left, top, right - left, bottom - top)) < 0.9:
            kept.append(face)
        elif face.doubts < _MAX_DOUBTS:
            kept.append(face._replace(doubts=face.doubts + 1))
    return kept


def _distinct(faces: list[Found]) -> list[Found]:
    """One of each face, in the order given."""
    if len(faces) < 2:
        return faces
    certainty = [face.reading.face_logit + 1000 for face in faces]
    kept = cv2.dnn.NMSBoxes([face.reading.box for face in faces], certainty, 0.0, 0.4)
    return [faces[index] for index in sorted(kept[:MAX_FACES])]


def _is_an_ear(candidate: Found, faces: list[Found]) -> bool:
    """Whether it lies on the skull behind a larger face, where no other face can be seen."""
    if candidate.reading.face_logit > _SURE_LOGIT:
        return False
    place, own_px = boxes.centre(candidate.reading.box), boxes.side(candidate.reading.box)
    for face in faces:
        (x, y), side_px = boxes.centre(face.reading.box), boxes.side(face.reading.box)
        if own_px < 0.85 * side_px and abs(place[0] - x) < side_px:
            across, down, _ = geometry.facing(face.reading.rotation)
            if math.dist(place, (x - 0.5 * side_px * across, y - 0.5 * side_px * down)) < 0.4 * side_px:
                return True
    return False


def _same_face(candidate: boxes.Box, known: boxes.Box) -> bool:
    return boxes.containment(candidate, known) > 0.6 and boxes.side(candidate) < 1.6 * boxes.side(known)


def _in_view(box: boxes.Box, frame: Frame) -> bool:
    return boxes.containment(box, (0, 0, *frame.size)) > 0.4


def _logit(probability: float) -> float:
    return math.log(probability / max(1 - probability, 1e-6))
