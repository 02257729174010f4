"""The detectors against YuNet's faces, on held-out photos and on video."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from yawline import boxes
from yawline.detection.base import detection_scale
from yawline.detection.yunet import YuNet
from yawline.errors import InputError
from yawline.frame import Frame
from yawline.modelset import Models
from yawline.pipeline import Pipeline
from yawline.records import Event, Result
from yawline_services.config import CameraSettings
from yawline_services.evaluation.study import Study, Table, mean, percent
from yawline_services.ingest.sources import Source
from yawline_services.offline.analysis import Analysis
from yawline_services.progress import progress
from yawline_services.training.datasets import Scene, load_scenes

LEAST_PX = 24
_SIZE_BANDS_PX = (LEAST_PX, 40, 80, np.inf)


def tables(study: Study) -> Iterator[Table]:
    scenes = load_scenes(study.data, "test")
    scenes = scenes[: study.scaled(len(scenes), 20)]
    choices: dict[str, Any] = {"built-in": "builtin", "oci": "oci"} | (
        {"YuNet-n": study.teacher} if study.teacher else {}
    )
    sets = {
        name: Models(study.models.settings.model_copy(update={"detector": choice})).load()
        for name, choice in choices.items()
    }
    rows = [[name, *photo_scores(models, scenes)] for name, models in sets.items()]
    rows.insert(1, ["built-in, grey", *photo_scores(sets["built-in"], scenes, grey=True)])
    columns = [
        "Detector",
        "YuNet's faces",
        "Found",
        "24–40 px",
        "40–80 px",
        "80 px and more",
        "Precision",
        "ms a photo",
    ]
    yield Table(
        f"{len(scenes)} scenes kept out of training (model-labelled); sizes are at detection size", columns, rows
    )
    if study.teacher and (study.data / "video").is_dir():
        yield _video(study, YuNet(study.teacher))


def matches(result: Result, box: Sequence[float]) -> bool:
    return any(face.box and boxes.iou(face.box, box) > 0.3 for face in result.faces)


def photo_scores(models: Models, scenes: list[Scene], grey: bool = False) -> list[object]:
    """A box is false if YuNet saw nothing there, even faintly."""
    sizes, found, real, spent_s = [], [], [], 0.0
    for scene in progress(scenes, "Scenes"):
        frame, started = Frame.from_array(scene.image), time.process_time()
        result = Pipeline(models=models).process(frame.luma if grey else frame)
        spent_s += time.process_time() - started
        scale = detection_scale(frame.size)
        for face in scene.faces.tolist():
            if face[4] >= 0.6 and boxes.side(face) * scale >= LEAST_PX:
                sizes.append(boxes.side(face) * scale)
                found.append(matches(result, face))
        reported = [face.box for face in result.faces if face.box and boxes.side(face.box) * scale >= LEAST_PX]
        real += [any(boxes.iou(box, face) > 0.3 for face in scene.faces.tolist()) for box in reported]
    bands = np.digitize(sizes, _SIZE_BANDS_PX)
    by_size = [percent(mean(np.array(found)[bands == band])) for band in (1, 2, 3)]
    return [len(found), percent(mean(found)), *by_size, percent(mean(real)), 1000 * spent_s / len(scenes)]


def _video(study: Study, teacher: YuNet) -> Table:
    rows, overall = [], Counter[str]()
    clips = Source.parse(str(study.data / "video")).files()
    for clip in progress(clips[: study.scaled(len(clips), 1)], "Clips"):
        counts, tracks = Counter[str](), set()
        for item in Analysis(Source("file", str(clip)), CameraSettings(), Pipeline(models=study.models), _refuse):
            if not isinstance(item, Event):
                scale = detection_scale(item.frame.size)
                wanted = [box for box, _ in teacher.detect(item.frame, scale) if boxes.side(box) * scale >= LEAST_PX]
                counts.update(
                    frames=1,
                    wanted=len(wanted),
                    found=sum(matches(item.result, box) for box in wanted),
                    ours=len(item.result.faces),
                )
                tracks |= {face.track_id for face in item.result.faces}
        overall += counts
        rows.append([Path(clip).name, *_clip_row(counts), len(tracks)])
    columns = ["Clip", "Frames", "YuNet's faces", "Found", "Our faces", "Our tracks"]
    return Table(
        "Video, on default settings, against YuNet on every frame", columns, [*rows, ["all", *_clip_row(overall), None]]
    )


def _clip_row(counts: Counter[str]) -> list[object]:
    return [counts["frames"], counts["wanted"], percent(counts["found"] / (counts["wanted"] or np.nan)), counts["ours"]]


def _refuse(problem: str) -> None:
    raise InputError(problem)
