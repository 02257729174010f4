"""The face network on held-out photos, through the whole pipeline, so that missed faces are counted."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from yawline import boxes, geometry
from yawline.arrays import Array
from yawline.pipeline import Pipeline
from yawline.records import Face
from yawline.settings import ViewSettings
from yawline_services.evaluation.scoring import class_accuracy
from yawline_services.evaluation.study import Study, Table, mean, percent
from yawline_services.progress import progress
from yawline_services.training.datasets import Photos, nominal_angles_deg, shrunk

_YAW_BANDS_DEG = {"all": (0, 181), "0–30°": (0, 30), "30–60°": (30, 60), "60° and more": (60, 181)}
_LEAST_GROUP = 30


@dataclass(frozen=True)
class _Scores:
    """One row for each photo. `errors_deg` is NaN where the face was missed."""

    faces: list[Face | None]
    errors_deg: Array
    covered: Array
    boxed_errors_deg: Array
    """As in video: read one way, at a box that is given. No face is left out."""

    def row(self, chosen: Array) -> list[object]:
        found = chosen & np.isfinite(self.errors_deg)
        missed = 1 - mean(found[chosen])
        return [
            int(chosen.sum()),
            percent(missed),
            mean(self.errors_deg[found]),
            percent(mean(self.covered[found])),
            mean(self.boxed_errors_deg[chosen]),
        ]


_COLUMNS = ["Faces", "Missed", "Error (°)", "Within error_deg", "Error, one way, box given (°)"]


def tables(study: Study) -> Iterator[Table]:
    photos = study.photos("fairface", "test")
    yaws_deg = photos.labels["angles_deg"][:, 0]
    by_size = {side_px: _score(study, photos, side_px) for side_px in (None, 48, 32, 24)}
    rows = [
        [
            f"{side_px} px" if side_px else "as given",
            band,
            *scores.row((np.abs(yaws_deg) >= low) & (np.abs(yaws_deg) < high)),
        ]
        for side_px, scores in by_size.items()
        for band, (low, high) in _YAW_BANDS_DEG.items()
    ]
    yield Table(
        "FairFace validation (model-labelled): the angle between our rotation and the label's",
        ["Size", "Yaw", *_COLUMNS],
        rows,
    )

    given, groups = by_size[None], []
    for name in ("age", "gender", "race"):
        for group in np.unique(photos.labels[name]):
            if (chosen := photos.labels[name] == group).sum() >= _LEAST_GROUP:
                groups.append(
                    [
                        f"{name} {group}",
                        *given.row(chosen),
                        mean(given.boxed_errors_deg[chosen]) / mean(given.boxed_errors_deg),
                    ]
                )
    yield Table("FairFace validation, by its makers' groups", ["Group", *_COLUMNS, "Against the mean"], groups)

    found = [
        (face, yaw) for face, yaw in zip(given.faces, yaws_deg, strict=True) if face and face.pose and face.codebook
    ]
    guesses = {
        "network": [face.pose.yaw_deg for face, _ in found if face.pose],
        "codebook": [face.codebook.pose_class for face, _ in found if face.codebook],
        "pose_class": [face.pose_class for face, _ in found],
    }
    truth = geometry.class_indices([yaw for _, yaw in found])
    rows = [
        [name, percent(class_accuracy(truth, geometry.class_indices(np.array(yaws))))] for name, yaws in guesses.items()
    ]
    yield Table("FairFace validation (model-labelled): five classes, on the faces found", ["From", "Accuracy"], rows)

    photos = study.photos("pointing04", "test")
    scores, steep = _score(study, photos, None), np.abs(nominal_angles_deg(photos.labels["name"])[:, 0]) >= 30
    rows = [["level", *scores.row(~steep)], ["30° and more", *scores.row(steep)]]
    yield Table("Pointing'04, people kept out of training (model-labelled)", ["Nominal tilt", *_COLUMNS], rows)


def _score(study: Study, photos: Photos, side_px: int | None) -> _Scores:
    faces, rows, network = [], [], study.models.face_network
    for index, truth in enumerate(progress(photos.labels["quaternion"].tolist(), "Faces")):
        frame, box = shrunk(photos.image(index), photos.labels["box"][index], side_px)
        (reading,) = network.settle(frame.luma, network.read(frame.luma, [(box, 0.0)]))
        # A margin, and no resizing, so that the face has its stated size during detection.
        image = cv2.copyMakeBorder(frame.bgr(), 24, 24, 24, 24, cv2.BORDER_REPLICATE)
        result = Pipeline(ViewSettings(detection_px=max(64, *image.shape[:2])), study.models).process(image)
        moved = box[0] + 24, box[1] + 24, *box[2:]
        faces.append(
            face := next((face for face in result.faces if face.box and boxes.iou(face.box, moved) > 0.3), None)
        )
        error_deg = geometry.separation_deg(face.pose.quaternion, truth) if face and face.pose else np.nan
        rows.append(
            (
                error_deg,
                bool(face and face.pose and error_deg <= face.pose.error_deg),
                geometry.separation_deg(reading.rotation, truth),
            )
        )
    return _Scores(faces, *np.array(rows).T)
