"""Commands that change cameras and check settings."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from yawline.errors import InputError
from yawline_services.cli import options
from yawline_services.cli.options import client_for, service_settings, with_lens

if TYPE_CHECKING:
    from yawline_services.streams.directory import CameraRecord, Directory

camera = Typer(help="Add, remove or list cameras, while the service runs.", no_args_is_help=True)
config = Typer(help="Check a settings file, or print its schema.", no_args_is_help=True)

Name = Annotated[str, Argument(metavar="NAME")]


@camera.command()
def add(
    name: Name,
    source: Annotated[
        str | None, Argument(metavar="[SOURCE]", help="Default: the one in --config, or an outside producer.")
    ] = None,
    redis: options.Redis = None,
    config: options.Config = None,
    username_env: Annotated[str | None, Option(metavar="VARIABLE", help="Holds the user name, on every node.")] = None,
    password_env: Annotated[str | None, Option(metavar="VARIABLE", help="Holds the password, on every node.")] = None,
    keep: Annotated[str | None, Option(metavar="all|latest", help="What to do when workers fall behind.")] = None,
    max_fps: Annotated[float | None, Option(help="Drop messages beyond this rate.")] = None,
    fov_deg: options.Fov = None,
    mount_yaw_deg: options.MountYaw = None,
    mount_pitch_deg: options.MountPitch = None,
    mount_roll_deg: options.MountRoll = None,
) -> None:
    """Add a camera, or replace one of the same name. It outlives a restart."""
    from yawline_services.config import camera_name, overridden
    from yawline_services.ingest.sources import Source
    from yawline_services.state_folder import NamedCamera, StateFolder
    from yawline_services.streams.directory import CameraRecord

    listed = service_settings(config)
    settings = with_lens(listed.camera(camera_name(name)), fov_deg, mount_yaw_deg, mount_pitch_deg, mount_roll_deg)
    settings = overridden(settings, username_env=username_env, password_env=password_env, keep=keep, max_fps=max_fps)
    if source is None and name in listed.cameras and (secret := listed.cameras[name].source):
        source = secret.get_secret_value()
    parsed = None if source is None else Source.parse(source)
    record, directory = CameraRecord.of(settings, parsed, added=True), _directory(redis)
    StateFolder().add_camera(redis or None, NamedCamera(name=name, record=record, source=parsed))
    if directory:
        directory.put({name: record})
    where = "; the service on this machine reads it" if record.local_id else ""
    print(f"added {name}{where}" if directory else f"added {name}; it starts with the next `yawline run`")


@camera.command()
def remove(name: Name, redis: options.Redis = None) -> None:
    """Remove a camera, with its waiting messages, tracks and metrics."""
    from yawline_services.config import camera_name
    from yawline_services.state_folder import StateFolder

    directory = _directory(redis)
    if (record := _records(redis, directory).get(camera_name(name))) is None:
        raise InputError(f"there is no camera {name}")
    StateFolder().remove_camera(redis or None, name)
    if directory:
        directory.put({name: record.model_copy(update={"removed": True, "added": False, "service": None})})
    print(f"removed {name}")


@camera.command("list")
def list_cameras(redis: options.Redis = None, as_json: options.Json = False) -> None:
    """List the cameras and their sources."""
    from yawline_services.outputs import to_json
    from yawline_services.tables import print_table

    records = sorted(_records(redis, _directory(redis)).items())
    if as_json:
        listed = [
            {"name": name, "source": r.label, "settings": r.settings and r.settings.model_dump(exclude_defaults=True)}
            for name, r in records
        ]
        sys.stdout.buffer.write(to_json(listed))
    else:
        rows = [
            [name, r.label, "any node" if r.url else "the node that named it" if r.local_id else "an outside producer"]
            for name, r in records
        ]
        print_table(f"Cameras: {len(rows)}", ["Camera", "Source", "Read by"], rows)


@config.command()
def check(file: Annotated[Path, Argument(metavar="FILE")]) -> None:
    """Validate a settings file."""
    from yawline_services.config import load_settings
    from yawline_services.ingest.sources import listed_sources

    print(f"{file} is valid, with cameras: {', '.join(listed_sources(load_settings(file))) or 'none'}")


@config.command()
def schema() -> None:
    """Print the JSON schema of a settings file."""
    import json

    from yawline_services.config import ServiceSettings

    print(json.dumps(ServiceSettings.model_json_schema(), indent=2, ensure_ascii=False))


def _directory(redis_url: str | None) -> Directory | None:
    """None if the embedded server is meant, and is not running."""
    from yawline_services.state_folder import StateFolder
    from yawline_services.streams.directory import Directory

    return Directory(client_for(redis_url)) if redis_url or StateFolder().embedded_url() else None


def _records(redis_url: str | None, directory: Directory | None) -> dict[str, CameraRecord]:
    from yawline_services.state_folder import StateFolder

    saved = {name: camera.record for name, camera in StateFolder().cameras(redis_url or None).items()}
    return {
        name: record
        for name, record in (saved | (directory.cameras() if directory else {})).items()
        if not record.removed
    }
