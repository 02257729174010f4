"""The default normalizer over its whole range on simulated people, and on real faces."""

from collections.abc import Iterator

import numpy as np
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import cross_val_score

from yawline import geometry
from yawline.arrays import Array
from yawline.layouts import INNER
from yawline.normalization.registration import in_frontal_frame, similarity_aligned
from yawline.pipeline import Pipeline
from yawline_services.evaluation.gpr_baselines import shape_error
from yawline_services.evaluation.gpr_paper import POINTS
from yawline_services.evaluation.study import Study, Table, mean, percent
from yawline_services.training.datasets import load_photos
from yawline_services.training.shapes import ShapeModel

_SEED = 51


def tables(study: Study) -> Iterator[Table]:
    rng = np.random.default_rng(_SEED)
    shapes = np.tile(ShapeModel.load(study.data).posed_study(rng, study.scaled(200, 20)).shapes, (4, 1, 1))
    angles_deg = rng.uniform(-1, 1, (len(shapes), 3)) * [90, 45, 180]
    # Any lean in the image, on top of yaw and pitch.
    rotations = geometry.rotation_matrices(angles_deg * [0, 0, 1]) @ geometry.rotation_matrices(angles_deg * [1, 1, 0])
    truth, mean_face = in_frontal_frame(shapes[..., :2].copy()), shapes[..., :2].mean(0)
    rows = []
    for noise_px in (0, 1, 3):
        found = study.models.normalizer.normalize(
            (shapes @ rotations[:, :2].mT + rng.normal(0, noise_px, truth.shape)).astype(np.float32)
        )
        ok = np.isfinite(found.error_deg)
        matrices = np.array([geometry.matrix_from_quaternion(q) for q in found.quaternions[ok].tolist()])
        turn_deg, points = geometry.separations_deg(matrices, rotations[ok]), found.points[ok]
        cover = mean(np.abs(points - truth[ok]) < 1.96 * found.sigma[ok][..., None])
        correlations = [
            np.corrcoef(measure(points), measure(truth[ok]))[0, 1] for measure in (_mouth_opening, _brow_height)
        ]
        error = mean(shape_error(points[:, POINTS - 17], truth[ok][:, POINTS - 17]))
        left = cross_val_score(RidgeCV(), points.reshape(len(points), -1), angles_deg[ok, :2], cv=2).mean()
        rows.append(
            [
                noise_px,
                percent(1 - ok.mean()),
                error,
                mean(turn_deg),
                percent(mean(turn_deg < found.error_deg[ok])),
                percent(cover),
                *(f"{c:.3f}" for c in correlations),
                float(left),
            ]
        )
    floor = mean(shape_error(np.broadcast_to(mean_face, truth.shape)[:, POINTS - 17], truth[:, POINTS - 17]))
    columns = [
        "Noise (px)",
        "Refused",
        "P",
        "Rotation error (°)",
        "Within error_deg",
        "95% cover",
        "Mouth r",
        "Brow r",
        "Pose left (R²)",
    ]
    yield Table(
        f"Simulated people, yaw to ±90°, pitch to ±45°, any lean. The mean face's P is {floor:.2f}", columns, rows
    )
    yield _london(study)
    yield _real_poses(study)


def _london(study: Study) -> Table:
    """Each three-quarter view against the same person's front view with the same expression."""
    photos, pipeline, rows = load_photos(study.data, "london", "test"), Pipeline(models=study.models), []
    labels = photos.labels
    own = [next((face.landmarks for face in pipeline.process(photos.image(i)).faces), None) for i in range(len(photos))]
    sitting = [(person, str(name).split("_")[0]) for person, name in zip(labels["person"], labels["name"], strict=True)]
    fronts = {sitting[index]: index for index in np.flatnonzero(labels["view_deg"] == 0)}
    for name, landmarks in {"model-labelled": list(labels["landmarks"]), "Yawline's own": own}.items():
        turned = [
            i
            for i in np.flatnonzero(np.abs(labels["view_deg"]) == 45)
            if landmarks[i] is not None and landmarks[fronts[sitting[i]]] is not None
        ]
        seen, front = (
            np.array([landmarks[i] for i in chosen], np.float32)[:, INNER].copy()
            for chosen in (turned, [fronts[sitting[i]] for i in turned])
        )
        truth, found = in_frontal_frame(front), study.models.normalizer.normalize(seen).points
        ok = np.isfinite(found).all((1, 2))
        mean_face = np.broadcast_to(similarity_aligned(truth, truth[0]).mean(0), truth.shape)
        model_face = np.broadcast_to(ShapeModel.load(study.data).neutral[INNER, :2], truth.shape)
        rows.append(
            [
                name,
                len(turned),
                percent(1 - ok.mean()),
                *(mean(shape_error(points[ok], truth[ok])) for points in (seen, model_face, mean_face, found)),
            ]
        )
    columns = ["Landmarks", "Views", "Refused", "No normalization", "Mean face", "These people's own", "Default model"]
    return Table("London, people kept out of training: P of three-quarter views against the front view", columns, rows)


def _real_poses(study: Study) -> Table:
    labels = study.photos("fairface", "test").labels
    trusted = labels["landmarks_ok"]
    found = study.models.normalizer.normalize(np.ascontiguousarray(labels["landmarks"][trusted][:, INNER], np.float32))
    errors_deg = np.nanmean(np.abs(found.angles_deg - labels["angles_deg"][trusted]), 0)
    row = [int(trusted.sum()), percent(mean(np.isnan(found.error_deg))), *errors_deg.tolist(), mean(errors_deg)]
    return Table(
        "FairFace validation (model-labelled): pose from landmarks, error in degrees",
        ["Faces", "Refused", "Yaw", "Pitch", "Roll", "Mean"],
        [row],
    )


def _mouth_opening(inner: Array) -> Array:
    return np.asarray(inner[:, 66 - 17, 1] - inner[:, 62 - 17, 1])


def _brow_height(inner: Array) -> Array:
    return np.asarray(inner[:, 36 - 17 : 48 - 17, 1].mean(1) - inner[:, : 27 - 17, 1].mean(1))
