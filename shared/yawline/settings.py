"""Settings for the models and for one camera's view, validated once."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Share = Annotated[float, Field(ge=0, le=1)]
Area = Annotated[list[tuple[Share, Share]], Field(min_length=3, max_length=200)]
"""A polygon in the upright frame, from (0, 0) at top left to (1, 1) at bottom right."""

Angle = Annotated[float, Field(ge=-180, le=180)]
Tilt = Annotated[float, Field(ge=-90, le=90)]
Length = Annotated[int, Field(gt=0, le=65535)]


class Strict(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        hide_input_in_errors=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )


class ModelSettings(Strict):
    """Which models run."""

    folder: Path | None = None
    """A folder written by `yawline train`. A model that it lacks is the built-in one."""
    detector: Literal["builtin", "oci"] | Path = Field(default="builtin", union_mode="left_to_right")
    """`builtin`, `oci`, or the path of a YuNet ONNX file."""
    codebook: Literal["network", "sift"] = "network"
    """The descriptors that the codebook classifier reads."""
    normalizer: Literal["default", "paper"] = "default"
    """`paper` covers yaw from 0° to 45° and pitch from 0° to 30° only."""


class Intrinsics(Strict):
    """An OpenCV calibration of the upright frame. It is rescaled if frames come at another size."""

    width: Length
    height: Length
    fx: float = Field(gt=0)
    fy: float = Field(gt=0)
    cx: float
    cy: float
    model: Literal["pinhole", "fisheye"] = "pinhole"
    distortion: list[float] = []
    """In OpenCV's order: 4, 5 or 8 values for `pinhole`, 4 for `fisheye`."""

    @model_validator(mode="after")
    def _check_distortion(self) -> Self:
        if len(self.distortion) not in ((0, 4, 5, 8) if self.model == "pinhole" else (0, 4)):
            raise ValueError("distortion takes 4, 5 or 8 values for pinhole, and 4 for fisheye")
        return self


class Mount(Strict):
    """Where the camera is and how it is turned."""

    yaw_deg: Angle = 0
    """Positive when the camera is turned to its right."""
    pitch_deg: Tilt = 0
    """Negative when it looks down."""
    roll_deg: Angle = 0
    position_m: tuple[float, float, float] = (0, 0, 0)
    """In level axes, y down. Only targets with a `place_m` need it."""


class Direction(Strict):
    """The `world_pose` of a head that faces this way."""

    yaw_deg: Angle
    pitch_deg: Tilt = 0


class Target(Strict):
    """Something that heads may face: a `direction`, a `place_m`, or with neither, the camera itself."""

    name: str = Field(min_length=1, max_length=80, pattern=r"^[^\x00-\x1f]+$")
    direction: Direction | None = None
    place_m: tuple[float, float, float] | None = None
    """A point in level axes, y down."""
    tolerance_deg: float = Field(default=20, gt=0, le=90)
    min_duration_s: float = Field(default=0.5, ge=0, le=3600)
    """Shorter glances give no event."""
    zone: Area | None = None
    """Only faces whose centre lies in this area count."""

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if self.direction and self.place_m:
            raise ValueError("give direction or place_m, not both")
        return self


class ViewSettings(Strict):
    """How one camera sees, and what to look for in it."""

    fov_deg: float | None = Field(default=None, ge=1, le=170)
    """The upright frame's horizontal field of view. It, or `intrinsics`, turns `world_pose` on."""
    intrinsics: Intrinsics | None = None
    image_size: tuple[Length, Length] | None = None
    """Width and height, for landmark messages that do not give them."""
    mount: Mount = Mount()
    rotate_deg: Literal[0, 90, 180, 270] = 0
    """Turn frames clockwise, after any rotation that the file itself asks for."""
    mirror: bool = False
    """Swap left and right, after rotating."""
    max_fps: float | None = Field(default=None, gt=0)
    """Messages beyond this rate, by their own times, are dropped."""
    detection_px: int = Field(default=640, ge=64, le=4096)
    """The frame's long side during detection. Faces of 24 px and more at this size are found."""
    detect_every_s: float = Field(default=0.24, ge=0, le=10)
    """How often changed parts of the picture are searched. 0 searches all of every frame."""
    min_face_px: float = Field(default=0, ge=0)
    """Faces whose box has a shorter long side, in the frame's pixels, are left out."""
    smooth: bool = True
    """Smooth each track's rotation, and hold its class near a boundary."""
    exclude: list[Area] = Field(default=[], max_length=100)
    """Areas that are blanked before detection."""
    targets: list[Target] = Field(default=[], max_length=32)

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.fov_deg and self.intrinsics:
            raise ValueError("give fov_deg or intrinsics, not both")
        if len({target.name for target in self.targets}) < len(self.targets):
            raise ValueError("targets must have different names")
        if not self.has_lens and any(target.direction or target.place_m for target in self.targets):
            raise ValueError("a target with a direction or a place_m needs fov_deg or intrinsics")
        if not self.has_lens and self.mount != Mount():
            raise ValueError("mount angles need fov_deg or intrinsics")
        return self

    @property
    def has_lens(self) -> bool:
        return bool(self.fov_deg or self.intrinsics)
