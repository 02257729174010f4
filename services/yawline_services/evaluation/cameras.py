"""Tracking, world pose, calibration and attention, where the truth is known: turned photos and simulated scenes."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from yawline import boxes, geometry
from yawline.arrays import Array
from yawline.calibration import MountCalibrator
from yawline.pipeline import Pipeline
from yawline.records import Result
from yawline.settings import Mount, Target, ViewSettings
from yawline_services.evaluation.study import Study, Table, mean, percent
from yawline_services.progress import progress
from yawline_services.simulation.scene import Scene, Truth
from yawline_services.simulation.scripts import corridor, passers_by, standing, swaying
from yawline_services.training.datasets import load_photos

_NOISE = 3.0
"""The sensor noise added to every simulated frame, in grey levels."""


def tables(study: Study) -> Iterator[Table]:
    parts = _steadiness, _following, _off_axis, _tilted_sweep, _calibration, _glances
    rows = [row for part in progress(parts, "Scenes") for row in part(study)]
    yield Table("Simulated scenes, and held-out photos under a turned camera", ["Measure", "Result"], rows)


def play(scene: Scene, pipeline: Pipeline, seconds: float, fps: float) -> Iterator[tuple[Result, list[Truth]]]:
    rng = np.random.default_rng(0)
    noise = rng.normal(0, _NOISE, (scene.size[1] + 64, scene.size[0] + 64, 3)).astype(np.int16)
    for index in range(round(seconds * fps)):
        (image, truths), (top, left) = scene.render(index / fps), rng.integers(64, size=2)
        noisy = cv2.add(image, noise[top : top + scene.size[1], left : left + scene.size[0]], dtype=cv2.CV_8U)
        yield pipeline.process(noisy, index / fps), truths


def _steadiness(study: Study) -> Iterator[list[object]]:
    still = Scene([standing(1, (0, 0, 2.2), lambda _: (25, 5, 0))])
    angles = [
        (f.pose.yaw_deg, f.pose.pitch_deg, f.pose.roll_deg)
        for r, _ in play(still, Pipeline(models=study.models), 3, 25)
        for f in r.faces
        if f.pose
    ]
    yield [
        "Jitter of a still head (°, root of the three angles' summed variance)",
        float(np.sqrt(np.var(angles, 0).sum())),
    ]
    turning, times_s, yaws_deg = swaying(50, 0, 4), [], []
    for result, _ in play(Scene([standing(1, (0, 0, 2.2), turning)]), Pipeline(models=study.models), 8, 25):
        for face in result.faces:
            times_s.append(result.time_s)
            yaws_deg.append(face.pose.yaw_deg if face.pose else np.nan)
    fits = {
        lag_s: np.corrcoef(yaws_deg, [turning(t - lag_s)[0] for t in times_s])[0, 1]
        for lag_s in np.arange(-0.1, 0.3, 0.002)
    }
    yield ["Lag behind a turning head (s)", f"{max(fits, key=fits.__getitem__):.3f}"]


def _following(study: Study) -> Iterator[list[object]]:
    for name, settings in {
        "following": ViewSettings(),
        "detecting on every frame": ViewSettings(detect_every_s=0),
    }.items():
        errors_deg = [
            geometry.separation_deg(face.pose.quaternion, truth.rotation)
            for result, truths in play(corridor(), Pipeline(settings, study.models), study.scaled(14, 3), 25)
            for truth in truths
            for face in result.faces
            if face.pose and face.box and math.dist(boxes.centre(face.box), truth.centre_px) < boxes.side(face.box)
        ]
        yield [f"Pose error of walking heads, {name} (°)", mean(errors_deg)]
    delays_s: dict[int, float] = {}
    entered_s: dict[int, float] = {}
    for result, truths in play(
        passers_by(count := study.scaled(12, 2), -15), Pipeline(models=study.models), 1.5 * count, 25
    ):
        for truth in truths:
            entered_s.setdefault(truth.person, result.time_s)
            if any(
                face.box and math.dist(boxes.centre(face.box), truth.centre_px) < boxes.side(face.box)
                for face in result.faces
            ):
                delays_s.setdefault(truth.person, result.time_s - entered_s[truth.person])
    yield [
        f"Longest wait for a new face (s), {len(delays_s)} of {len(entered_s)} found",
        max(delays_s.values(), default=np.nan),
    ]


def _off_axis(study: Study) -> Iterator[list[object]]:
    """Turning a camera is an exact homography, so the head's true world pose stays the same."""
    photos, size, moves_deg, missed = load_photos(study.data, "london", "test"), (1280, 960), [], 0
    focal = size[0] / 2 / math.tan(math.radians(50))
    lens = np.array([[focal, 0, size[0] / 2], [0, focal, size[1] / 2], [0, 0, 1]])
    for index in range(0, study.scaled(len(photos), 4), 4):
        photo = cv2.resize(photos.image(index), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        x, y = boxes.centre((photos.labels["box"][index] / 2).tolist())
        from_photo, poses = np.linalg.inv(np.array([[focal, 0, x], [0, focal, y], [0, 0, 1]])), []
        for yaw_deg, pitch_deg in [
            (0, 0),
            *((35 * math.cos(turn), 35 * math.sin(turn)) for turn in np.arange(8) * math.pi / 4),
        ]:
            warp: Array = lens @ geometry.world_from_camera(yaw_deg, pitch_deg, 0).T @ from_photo
            image = cv2.warpPerspective(photo, warp, size, borderValue=photo[2, 2].tolist())
            faces = (
                Pipeline(ViewSettings(fov_deg=100, mount=Mount(yaw_deg=yaw_deg, pitch_deg=pitch_deg)), study.models)
                .process(image)
                .faces
            )
            poses.append(faces[0].world_pose if faces else None)
        missed += poses.count(None)
        moves_deg += [
            geometry.separation_deg(poses[0].quaternion, pose.quaternion) for pose in poses[1:] if pose and poses[0]
        ]
    yield [
        f"Move of world_pose at 35° off a 100° lens's axis (°), {len(moves_deg)} views, {missed} missed",
        mean(moves_deg),
    ]


def _tilted_sweep(study: Study) -> Iterator[list[object]]:
    pitches_deg = []
    for look in range(1, 1 + study.scaled(4, 1)):
        scene = Scene([standing(look, (0, 0.8, 1.4), lambda time_s: (-75 + 50 * time_s, 0, 0))], mount_deg=(0, -30, 0))
        pipeline = Pipeline(ViewSettings(fov_deg=scene.fov_deg, mount=Mount(pitch_deg=-30)), study.models)
        pitches_deg += [
            abs(face.world_pose.pitch_deg)
            for result, _ in play(scene, pipeline, 3, 15)
            for face in result.faces
            if face.world_pose
        ]
    yield [
        "World pitch in a ±75° yaw sweep, camera 30° down (°): mean; 95th percentile; largest",
        f"{mean(pitches_deg):.1f}; {np.quantile(pitches_deg, 0.95):.1f}; {max(pitches_deg):.1f}",
    ]


def _calibration(study: Study) -> Iterator[list[object]]:
    for pitch_deg, roll_deg in [(-35, 0), (-20, 6), (-5, -3)][: study.scaled(3, 1)]:
        calibrator, count = MountCalibrator(), study.scaled(24, 10)
        for result, _ in play(
            passers_by(count, pitch_deg, roll_deg), Pipeline(ViewSettings(fov_deg=60), study.models), 1.5 * count, 8
        ):
            calibrator.add(result)
        found = calibrator.estimate()
        yield [
            f"Calibrated pitch and roll of a mount at {pitch_deg}° and {roll_deg}°",
            f"{found.pitch_deg:.1f}; {found.roll_deg:.1f}",
        ]


def _glances(study: Study) -> Iterator[list[object]]:
    """A head turns to the camera in a quarter of a second, stays, and turns away."""
    rng, scripted, matched, reported, errors_s = np.random.default_rng(0), 0, 0, 0, []
    for look in range(1, 1 + study.scaled(4, 1)):
        edges_s = np.cumsum(rng.uniform(0.9, 2.2, 2 * study.scaled(10, 2)))
        spans, away_deg = edges_s.reshape(-1, 2), 55 * (-1) ** look

        def angles_deg(time_s: float, spans: Array = spans, away_deg: float = away_deg) -> tuple[float, float, float]:
            outside_s = np.maximum(spans[:, 0] - time_s, time_s - spans[:, 1]).min()
            return away_deg * float(np.clip(20 / 55 + outside_s / 0.25, 0, 1)), 0, 0

        pipeline = Pipeline(ViewSettings(targets=[Target(name="camera")]), study.models)
        played = play(Scene([standing(look, (0, 0, 1.8), angles_deg)]), pipeline, edges_s[-1] + 1, 15)
        ends = [
            event
            for event in [*(e for result, _ in played for e in result.events), *pipeline.end()]
            if event.dwell_s is not None
        ]
        scripted, reported = scripted + len(spans), reported + len(ends)
        for start_s, end_s in spans:
            if found := [event for event in ends if abs(event.time_s - end_s) < 0.5]:
                matched += 1
                errors_s.append(abs((found[0].dwell_s or 0) - (end_s - start_s)))
    yield [
        f"Of {scripted} scripted glances: found; real",
        f"{percent(matched / scripted)}; {percent(matched / max(reported, 1))}",
    ]
    yield ["Largest error of a dwell (s)", max(errors_s, default=np.nan)]
