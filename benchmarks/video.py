"""CPU time for each frame, beside the baseline in the same run."""

import os
from collections import deque
from pathlib import Path

from benchmarks import clips
from benchmarks.baseline import Baseline, bgr_frames, decoded
from benchmarks.timing import in_turns
from yawline import Event, Models, Pipeline, boxes
from yawline_services.config import CameraSettings
from yawline_services.evaluation.detector import LEAST_PX, matches
from yawline_services.evaluation.study import mean, percent
from yawline_services.ingest.sources import Source
from yawline_services.offline import jobs
from yawline_services.offline.analysis import Analysis

_COLUMNS = [
    "Clip",
    "Size",
    "Faces",
    "Decode",
    "Baseline",
    "Python",
    "analyze",
    "Gain",
    "Gain less decoding",
    "Its faces found",
]


def tables():
    models, baseline = Models().load(), Baseline()
    chosen = [clips.real(name) for name in ("book.mkv", "no.mkv", "sorry.mkv", "bottle-detection.mp4")]
    chosen += [clips.doorway(), clips.looped(clips.simulated(0, 360), 10)]
    chosen += [clips.simulated(faces, height) for faces in (1, 10, 50) for height in (360, 720)]
    chosen += [clips.simulated(faces, height) for faces, height in ((0, 720), (10, 1080), (0, 2160), (10, 2160))]
    rows, stages = zip(*(_measure(clip, models, baseline) for clip in chosen), strict=True)
    yield "Milliseconds of CPU for each frame. Gain is the baseline's time over analyze's", _COLUMNS, rows
    yield "Milliseconds in each stage", ["Clip", "Detect", "Classify", "Normalize"], stages


def _measure(clip, models, baseline):
    def python():
        pipeline = Pipeline(models=models)
        for image, time_s in bgr_frames(clip):
            pipeline.process(image, time_s)

    def analyze():
        jobs.analyze([str(clip)], lambda _: CameraSettings(), models, jobs.Destinations(Path(os.devnull)), False, print)

    theirs, pipeline = [], Pipeline(models=models)
    times_s = decode_s, baseline_s, _, analyze_s = in_turns(
        lambda: deque(decoded(clip), 0),
        lambda: theirs.append([baseline.process(image) for image, _ in bgr_frames(clip)]),
        python,
        analyze,
    )
    ours = [
        item.result
        for item in Analysis(Source.parse(str(clip)), CameraSettings(), pipeline, print)
        if not isinstance(item, Event)
    ]
    least_px, per_frame = LEAST_PX * max(ours[0].width, ours[0].height) / 640, 1000 / len(ours)
    found = [
        matches(result, box)
        for result, wanted in zip(ours, theirs[0], strict=True)
        for box in wanted
        if boxes.side(box) >= least_px
    ]
    row = [
        clip.name,
        f"{ours[0].width}×{ours[0].height}",
        f"{len(found) / len(ours):.1f}",
        *(each * per_frame for each in times_s),
    ]
    row += [
        f"{baseline_s / analyze_s:.1f}×",
        f"{(baseline_s - decode_s) / (analyze_s - decode_s):.1f}×",
        percent(mean(found)),
    ]
    return row, [clip.name, *(pipeline.spent_s[stage] * per_frame for stage in ("detect", "classify", "normalize"))]
