"""Frame and landmark messages: their fields, their limits, and the one place where they are validated."""

from typing import Annotated, Any, Literal, NotRequired, get_args

import msgpack
import numpy as np
from pydantic import ConfigDict, Field, StrictBytes, StrictInt, StrictStr, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from yawline.arrays import Array
from yawline.detection.base import MAX_FACES
from yawline.errors import InputError
from yawline.layouts import to_ibug
from yawline.records import MESSAGE_VERSION, Kind, LandmarkSet

MAX_BYTES: dict[Kind, int] = {"frame": 100_000_000, "landmarks": 8_000_000}
_MAX_ITEMS = 4096

VideoCodec = Literal["h264", "hevc", "mpeg4", "mpeg2video", "mjpeg", "vp8", "vp9", "av1"]
VIDEO_CODECS = get_args(VideoCodec)

Seq = Annotated[StrictInt, Field(ge=0, lt=2**63)]
Time = Annotated[float, Field(strict=True, gt=-9e12, lt=9e12)]
Length = Annotated[StrictInt, Field(gt=0, le=65535)]


class FrameMessage(TypedDict):
    """Outside producers need the first five fields, with ``codec: "jpeg"``. Yawline's own readers add the rest."""

    v: int
    seq: Seq
    time_s: Time
    codec: Literal["jpeg", "yuv420p", "end"] | VideoCodec
    data: StrictBytes
    live: NotRequired[bool]
    run: NotRequired[Annotated[str, Field(max_length=40)]]
    """Packets decode together only if they share this."""
    key: NotRequired[bool]
    hidden: NotRequired[bool]
    """Later pictures need this packet, but it is not shown itself."""
    untimed: NotRequired[bool]
    """`time_s` follows the order of decoding, since the container gives no other."""
    extradata: NotRequired[StrictBytes]
    width: NotRequired[Length]
    height: NotRequired[Length]
    rotate_deg: NotRequired[Literal[0, 90, 180, 270]]
    mirror: NotRequired[bool]
    pixel_aspect: NotRequired[Annotated[float, Field(ge=0.1, le=10)]]


@with_config(ConfigDict(strict=True))
class _Face(TypedDict):
    points: Any
    id: NotRequired[
        Annotated[StrictInt, Field(ge=-(2**63), lt=2**63)] | Annotated[StrictStr, Field(max_length=100)] | None
    ]


class _LandmarkMessage(TypedDict):
    seq: Seq
    time_s: Time
    layout: Literal["ibug68", "ibug51", "mediapipe"]
    faces: Annotated[list[_Face], Field(max_length=MAX_FACES, fail_fast=True)]
    width: NotRequired[Length]
    height: NotRequired[Length]


_FRAME, _LANDMARKS = TypeAdapter(FrameMessage), TypeAdapter(_LandmarkMessage)


class Refused(InputError):
    """A message that cannot be processed. `cause` is one of a few words, fit for a metric's label."""

    def __init__(self, cause: str, detail: str) -> None:
        super().__init__(detail)
        self.cause = cause


def unpack(packed: bytes | None, kind: Kind) -> Any:
    if packed is None:
        raise Refused("malformed", "the entry has no field m")
    if len(packed) > MAX_BYTES[kind]:
        raise Refused("too_large", f"the message has {len(packed):,} bytes; up to {MAX_BYTES[kind]:,} are accepted")
    try:
        # Only a frame's bytes fields are large. Nested lists of that size would take gigabytes as objects.
        most = _MAX_ITEMS if len(packed) <= MAX_BYTES["landmarks"] else 16
        return msgpack.unpackb(packed, max_array_len=most, max_map_len=max(most, 64), strict_map_key=False)
    except ValueError, TypeError:
        raise Refused(
            "malformed", "the message is not msgpack, or is nested too deeply or holds too long a list"
        ) from None


def parse_frame(message: Any) -> FrameMessage:
    return _validated(_FRAME, message)


def parse_landmarks(message: Any) -> tuple[int, LandmarkSet]:
    """The message's `seq`, and its faces."""
    valid = _validated(_LANDMARKS, message)
    try:
        faces = [to_ibug(point_array(face["points"]), valid["layout"]) for face in valid["faces"]]
    except InputError as error:
        raise Refused("invalid", str(error)) from None
    size = (valid["width"], valid["height"]) if "width" in valid and "height" in valid else None
    return valid["seq"], LandmarkSet(valid["time_s"], faces, [face.get("id") for face in valid["faces"]], size)


def point_array(points: Any) -> Array:
    """(n, 2) float32 from bytes or from a list of pairs. A point or a coordinate may be null."""
    try:
        if isinstance(points, bytes):
            return np.frombuffer(points, "<f4").reshape(-1, 2)
        flat: list[float | None] = []
        for point in points:
            x, y = (None, None) if point is None else point
            flat += x, y
        with np.errstate(over="ignore"):
            return np.array(flat, np.float32).reshape(len(points), 2)
    except ValueError, TypeError, OverflowError:
        raise InputError("points must be a list of [x, y] pairs, or the same as float32 bytes") from None


def _validated[T](adapter: TypeAdapter[T], message: Any) -> T:
    if not isinstance(message, dict):
        raise Refused("malformed", "the message is not a map")
    if (version := message.get("v")) != MESSAGE_VERSION:
        shown = version if isinstance(version, int | float) else "missing or not a number"
        raise Refused("unknown_version", f"the version v is {shown}; this release reads version {MESSAGE_VERSION}")
    try:
        valid: T = adapter.validator.validate_python(message)
    except ValidationError as error:
        problem = error.errors(include_url=False, include_input=False)[0]
        place = ".".join(map(str, problem["loc"][:3]))
        raise Refused(
            "too_large" if problem["type"] == "too_long" else "invalid", f"{place}: {problem['msg']}"
        ) from None
    return valid
