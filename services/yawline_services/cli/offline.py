"""Commands that work on files, with no Redis and no Ray."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from yawline.errors import InputError
from yawline_services.cli import options
from yawline_services.cli.options import Problems, chosen_camera, service_settings, with_lens
from yawline_services.process import use_one_thread

if TYPE_CHECKING:
    from yawline_services.config import CameraSettings, ServiceSettings
    from yawline_services.ingest.sources import Source


def analyze(
    inputs: Annotated[list[str], Argument(metavar="INPUT...", help="Images, videos, folders or URLs.")],
    output: options.Output = None,
    events: options.Events = None,
    as_csv: options.AsCsv = False,
    annotate: Annotated[Path | None, Option(metavar="FILE", help="Draw the results into this video or image.")] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Plot each track's angles, and the dwell on each target.")
    ] = None,
    config: options.Config = None,
    camera: options.Camera = None,
    fov_deg: options.Fov = None,
    mount_yaw_deg: options.MountYaw = None,
    mount_pitch_deg: options.MountPitch = None,
    mount_roll_deg: options.MountRoll = None,
    detector: options.Detector = None,
    models: options.ModelsFolder = None,
    codebook: options.Codebook = None,
    normalizer: options.Normalizer = None,
) -> int:
    """Analyze images, videos or folders in one process."""
    from yawline.modelset import Models
    from yawline_services.offline import jobs

    options.hide_passwords()
    use_one_thread()
    settings, problems = (
        service_settings(config, models, detector=detector, codebook=codebook, normalizer=normalizer),
        Problems(),
    )

    def settings_for(source: Source) -> CameraSettings:
        return with_lens(_camera_for(settings, camera, source), fov_deg, mount_yaw_deg, mount_pitch_deg, mount_roll_deg)

    jobs.analyze(
        inputs,
        settings_for,
        Models(settings.models).load(),
        jobs.Destinations(output, events, annotate, plot),
        as_csv,
        problems,
    )
    return problems.exit_code


def normalize(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="JSON Lines of landmark messages, CSV or .pts.")],
    output: options.Output = None,
    events: options.Events = None,
    as_csv: options.AsCsv = False,
    config: options.Config = None,
    camera: options.Camera = None,
    models: options.ModelsFolder = None,
    normalizer: options.Normalizer = None,
) -> int:
    """Find the pose and the frontal form of landmarks."""
    from yawline.modelset import Models
    from yawline_services.offline import jobs

    use_one_thread()
    settings, problems = service_settings(config, models, normalizer=normalizer), Problems()
    loaded = Models(settings.models)
    _ = loaded.normalizer
    jobs.normalize(files, chosen_camera(settings, camera), loaded, jobs.Destinations(output, events), as_csv, problems)
    return problems.exit_code


def calibrate(
    source: Annotated[str, Argument(metavar="SOURCE", help="A recording or a live camera in which people pass by.")],
    fov_deg: options.Fov = None,
    seconds: Annotated[float, Option(min=1, help="How long to watch a live camera.")] = 300,
    config: options.Config = None,
    camera: options.Camera = None,
    detector: options.Detector = None,
    models: options.ModelsFolder = None,
) -> int:
    """Estimate a camera's mount pitch and roll from passers-by."""
    from yawline.modelset import Models
    from yawline_services.ingest.sources import Source
    from yawline_services.offline import jobs

    options.hide_passwords()
    use_one_thread()
    settings, problems, parsed = service_settings(config, models, detector=detector), Problems(), Source.parse(source)
    view = with_lens(_camera_for(settings, camera, parsed), fov_deg, 0, 0, 0)
    if not view.has_lens:
        raise InputError(
            "calibrating needs the lens: give --fov-deg, or a camera in --config that has fov_deg or intrinsics"
        )
    mount = jobs.calibrate(parsed, view, Models(settings.models).load(), seconds, problems)
    print(f"# From {mount.people} people. Each ± is a 95% interval. Yaw cannot be seen from heads: set it yourself.")
    if view.fov_deg:
        print(f"fov_deg: {view.fov_deg:g}")
    print("mount:")
    print(f"  pitch_deg: {mount.pitch_deg:.1f}  # ± {mount.pitch_margin_deg:.1f}")
    print(f"  roll_deg: {mount.roll_deg:.1f}  # ± {mount.roll_margin_deg:.1f}")
    return problems.exit_code


def _camera_for(settings: ServiceSettings, name: str | None, source: Source) -> CameraSettings:
    """The named camera; else the one whose source this is or lies in; else the one that `run` would call it."""
    if name is None:
        own = Path(os.path.realpath(source.address))
        for listed, entry in settings.cameras.items():
            address = entry.source and entry.source.get_secret_value()
            if address and (address == source.address or own.is_relative_to(os.path.realpath(address))):
                return settings.camera(listed)
        return settings.camera(source.default_name)
    return chosen_camera(settings, name)
