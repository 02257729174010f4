"""Options that several commands share, and the steps that turn them into settings."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from yawline.errors import YawlineError
from yawline_services.redaction import redact

if TYPE_CHECKING:
    from yawline_services.config import CameraSettings, ServiceSettings
    from yawline_services.streams.connection import Client

Config = Annotated[Path | None, Option("--config", metavar="FILE", help="A YAML settings file.")]
Redis = Annotated[
    str | None, Option("--redis", metavar="URL", envvar="YAWLINE_REDIS_URL", help="Default: the embedded server.")
]
Detector = Annotated[
    str | None, Option("--detector", metavar="PATH|oci", help="A YuNet ONNX file, or the codebook paper's localizer.")
]
ModelsFolder = Annotated[Path | None, Option("--models", metavar="DIR", help="A folder written by `yawline train`.")]
Codebook = Annotated[str | None, Option("--codebook", metavar="network|sift", help="The codebook's descriptors.")]
Normalizer = Annotated[str | None, Option("--normalizer", metavar="default|paper", help="The frontalization method.")]
Output = Annotated[
    Path | None,
    Option("--output", "-o", metavar="FILE", help="Write results here: JSON Lines, or CSV if it ends in .csv."),
]
Events = Annotated[Path | None, Option("--events", metavar="FILE", help="Write attention events here, likewise.")]
AsCsv = Annotated[bool, Option("--csv", help="Write CSV, whatever the file's name.")]
Camera = Annotated[str | None, Option("--camera", metavar="NAME", help="Use this camera's settings from --config.")]
Fov = Annotated[float | None, Option("--fov-deg", help="The horizontal field of view. It turns world_pose on.")]
MountYaw = Annotated[float | None, Option("--mount-yaw-deg", help="Positive when the camera is turned to its right.")]
MountPitch = Annotated[float | None, Option("--mount-pitch-deg", help="Negative when the camera looks down.")]
MountRoll = Annotated[float | None, Option("--mount-roll-deg", help="Positive when the camera leans clockwise.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Listen = Annotated[
    str | None,
    Option("--listen", metavar="HOST:PORT", help="For the page, metrics and probes. Default: 127.0.0.1:8470."),
]


class Problems:
    """Reports problems that do not stop a command, and remembers that there were some."""

    def __init__(self) -> None:
        self.exit_code = 0

    def __call__(self, problem: str) -> None:
        print(f"yawline: {problem}", file=sys.stderr)
        self.exit_code = 1


def service_settings(config: Path | None, folder: Path | None = None, **models: str | None) -> ServiceSettings:
    from yawline_services.config import load_settings, overridden

    return overridden(load_settings(config), models={"folder": folder, **models})


def chosen_camera(settings: ServiceSettings, name: str | None) -> CameraSettings:
    if name is not None and name not in settings.cameras:
        raise YawlineError(
            f"the settings have no camera {redact(name)}; they have: {', '.join(settings.cameras) or 'none'}"
        )
    return settings.camera(name or "")


def with_lens(
    settings: CameraSettings,
    fov_deg: float | None,
    yaw_deg: float | None,
    pitch_deg: float | None,
    roll_deg: float | None,
) -> CameraSettings:
    from yawline_services.config import overridden

    if fov_deg is not None:
        settings = settings.model_copy(update={"intrinsics": None})
    return overridden(
        settings, fov_deg=fov_deg, mount={"yaw_deg": yaw_deg, "pitch_deg": pitch_deg, "roll_deg": roll_deg}
    )


def client_for(redis_url: str | None) -> Client:
    from yawline_services.state_folder import StateFolder
    from yawline_services.streams.connection import connect_now

    if not (url := redis_url or StateFolder().embedded_url()):
        raise YawlineError("no service is running here: start `yawline run`, or name its server with --redis")
    return connect_now(url)


def hide_passwords() -> None:
    """Take them out of the command line, which `ps` shows and Ray records."""
    arguments = [redact(argument) if "://" in argument else argument for argument in sys.argv[1:]]
    if arguments != sys.argv[1:]:
        os.environ["SPT_NOENV"] = "1"
        from setproctitle import setproctitle

        sys.argv[1:] = arguments
        setproctitle(" ".join(["yawline", *arguments]))
