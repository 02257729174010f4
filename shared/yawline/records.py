"""Typed results. `to_message` gives the maps that streams carry, with point arrays as float32 bytes."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Literal

from yawline.arrays import Array
from yawline.boxes import Box
from yawline.geometry import Quaternion, euler_deg

MESSAGE_VERSION = 1

Kind = Literal["frame", "landmarks"]
TrackId = int | str


class Reason(StrEnum):
    """Why a face's field is null."""

    NO_FIELD_OF_VIEW = "no_field_of_view"
    NO_IMAGE_SIZE = "no_image_size"
    NO_IMAGE = "no_image"
    NO_JAW_POINTS = "no_jaw_points"
    TOO_FEW_CODEWORDS = "too_few_codewords"
    TOO_MANY_MISSING_POINTS = "too_many_missing_points"
    NOT_A_FACE = "not_a_face"
    OUTSIDE_POSE_RANGE = "outside_pose_range"


@dataclass(frozen=True, slots=True)
class Pose:
    """A head rotation. The true one is within `error_deg` nine times in ten."""

    yaw_deg: float
    pitch_deg: float
    roll_deg: float
    quaternion: Quaternion
    error_deg: float

    @classmethod
    def of(cls, quaternion: Quaternion, error_deg: float) -> Pose:
        return cls(*euler_deg(quaternion), quaternion, error_deg)

    def to_message(self) -> dict[str, Any]:
        return {
            "yaw_deg": self.yaw_deg,
            "pitch_deg": self.pitch_deg,
            "roll_deg": self.roll_deg,
            "quaternion": self.quaternion,
            "error_deg": self.error_deg,
        }


@dataclass(frozen=True, slots=True)
class CodebookEstimate:
    """The codebook classifier's own answer. `posterior` has five values, −90 first."""

    pose_class: int
    posterior: tuple[float, ...]
    yaw_deg: float

    def to_message(self) -> dict[str, Any]:
        return {"pose_class": self.pose_class, "posterior": self.posterior, "yaw_deg": self.yaw_deg}


@dataclass(frozen=True, slots=True, eq=False)
class Frontal:
    """(51, 2) inner points seen from the front, with eye centres 100 apart, and (51,) standard deviations."""

    points: Array
    sigma: Array

    def to_message(self) -> dict[str, Any]:
        return {"points": _packed(self.points), "sigma": self.sigma.tolist()}


@dataclass(frozen=True, slots=True, eq=False)
class Face:
    """One face, in pixels of the upright frame. `reasons` gives the cause of each field that is None."""

    track_id: TrackId | None
    box: Box | None
    score: float | None
    pose: Pose | None
    world_pose: Pose | None
    pose_class: int | None
    codebook: CodebookEstimate | None
    landmarks: Array | None
    frontal: Frontal | None
    reasons: dict[str, str]

    def to_message(self) -> dict[str, Any]:
        return {
            "track_id": self.track_id,
            "box": self.box,
            "score": self.score,
            "pose": self.pose and self.pose.to_message(),
            "world_pose": self.world_pose and self.world_pose.to_message(),
            "pose_class": self.pose_class,
            "codebook": self.codebook and self.codebook.to_message(),
            "landmarks": None if self.landmarks is None else _packed(self.landmarks),
            "frontal": self.frontal and self.frontal.to_message(),
            "reasons": self.reasons,
        }


@dataclass(frozen=True, slots=True)
class Event:
    """A head began or ceased to face a target. `time_s` is when it did, which is a little before it is known."""

    type: Literal["attention_start", "attention_end"]
    time_s: float
    track_id: TrackId
    target: str
    dwell_s: float | None = None

    def to_message(self, camera: str) -> dict[str, Any]:
        message = {"v": MESSAGE_VERSION, "camera": camera, "time_s": self.time_s, "type": self.type}
        message |= {"track_id": self.track_id, "target": self.target}
        return message if self.dwell_s is None else message | {"dwell_s": self.dwell_s}


@dataclass(frozen=True, slots=True, eq=False)
class Result:
    """What one frame or landmark message showed, and the events that it settled."""

    kind: Kind
    time_s: float
    faces: list[Face]
    events: list[Event]
    width: int | None = None
    height: int | None = None

    def to_message(self, camera: str, seq: int) -> dict[str, Any]:
        message = {"v": MESSAGE_VERSION, "camera": camera, "kind": self.kind, "seq": seq, "time_s": self.time_s}
        if self.kind == "frame":
            message["width"], message["height"] = self.width, self.height
        message["faces"] = [face.to_message() for face in self.faces]
        return message


@dataclass(frozen=True, slots=True, eq=False)
class LandmarkSet:
    """The faces that another tool found at one time: (68, 2) or (51, 2) iBUG points, NaN where missing."""

    time_s: float
    faces: list[Array]
    ids: list[TrackId | None]
    image_size: tuple[int, int] | None = None


def _packed(points: Array) -> bytes:
    return points.astype("<f4", copy=False).tobytes()
