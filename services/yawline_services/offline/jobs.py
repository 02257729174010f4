"""`yawline analyze` and `yawline normalize`: inputs in, files out."""

import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import astuple, dataclass
from pathlib import Path

from yawline import view
from yawline.calibration import MountCalibrator, MountEstimate
from yawline.errors import InputError
from yawline.modelset import Models
from yawline.pipeline import Pipeline
from yawline.records import Event
from yawline_services.config import CameraSettings
from yawline_services.ingest.landmark_files import Numbered, Report, read_landmarks
from yawline_services.ingest.sources import Source, printable
from yawline_services.offline.analysis import Analysis
from yawline_services.offline.annotate import PictureWriter, draw
from yawline_services.outputs import check_apart, open_writer
from yawline_services.progress import Bars, progress

_BATCH_FACES = 500


@dataclass(frozen=True)
class Destinations:
    results: Path | None = None
    events: Path | None = None
    annotated: Path | None = None
    plot: Path | None = None


def analyze(
    inputs: Sequence[str],
    settings_for: Callable[[Source], CameraSettings],
    models: Models,
    to: Destinations,
    as_csv: bool,
    report: Report,
) -> None:
    sources = list(_expanded(inputs, report))
    if not sources:
        return
    check_apart(astuple(to), (Path(source.address) for _, source in sources))
    with ExitStack() as stack:
        pictures = to.annotated and stack.enter_context(closing(PictureWriter(to.annotated)))
        plot = None
        if to.plot:
            from yawline_services.offline.plot import TrackPlot

            plot = stack.enter_context(closing(TrackPlot(to.plot)))
        results = stack.enter_context(open_writer(to.results, "results", as_csv))
        events = to.events and stack.enter_context(open_writer(to.events, "events"))
        bars = stack.enter_context(Bars(beside_output=to.results is None))
        for number, (camera, source) in enumerate(sources):
            settings = settings_for(source)
            analysis = Analysis(source, settings, Pipeline(settings, models), report)
            if len(sources) > 1:
                bars.show("Files", number, len(sources))
            for item in analysis:
                if isinstance(item, Event):
                    if events:
                        events.write([item.to_message(camera)])
                    if plot:
                        plot.add_event(item)
                    continue
                results.write([item.result.to_message(camera, item.seq)])
                if analysis.reader.live:
                    results.flush()
                if pictures:
                    pictures.write(
                        draw(view.prepare(item.frame, settings).bgr(), item.result.faces), item.result.time_s
                    )
                if plot:
                    plot.add(camera, item.result)
                bars.show("Frames", item.seq + 1, analysis.reader.total)


def normalize(
    paths: Sequence[Path], settings: CameraSettings, models: Models, to: Destinations, as_csv: bool, report: Report
) -> None:
    check_apart(astuple(to), paths)
    for path in paths:
        path.stat()
    with ExitStack() as stack:
        results = stack.enter_context(open_writer(to.results, "frontal", as_csv))
        events = to.events and stack.enter_context(open_writer(to.events, "events"))
        for path in paths:
            camera, pipeline = printable(str(path)), Pipeline(settings, models)
            messages = progress(_readable(path, report), "Messages", beside_output=to.results is None)
            for batch in _batches(pair for pair in messages if pipeline.admits("landmarks", pair[1].time_s)):
                found = pipeline.process_landmarks([message for _, message in batch])
                results.write(result.to_message(camera, seq) for (seq, _), result in zip(batch, found, strict=True))
                if events:
                    events.write(event.to_message(camera) for result in found for event in result.events)
            if events:
                events.write(event.to_message(camera) for event in pipeline.end("landmarks"))


def _expanded(inputs: Sequence[str], report: Report) -> Iterator[tuple[str, Source]]:
    """Each input, or each file of a folder, with its path as the user would write it."""
    for text in inputs:
        try:
            source = Source.parse(text)
            if source.kind == "folder":
                for path in source.files():
                    yield printable(str(Path(text) / path.relative_to(source.address))), Source("file", str(path))
            else:
                yield printable(text) if source.kind == "file" else source.default_name, source
        except InputError as error:
            report(str(error))


def _readable(path: Path, report: Report) -> Iterator[Numbered]:
    try:
        yield from read_landmarks(path, lambda problem: report(f"{path}, {problem}"))
    except InputError as error:
        report(f"{path}: {error}")


def _batches(messages: Iterator[Numbered]) -> Iterator[list[Numbered]]:
    """Runs of messages with about `_BATCH_FACES` faces in each."""
    for first in messages:
        batch, faces = [], 0
        for numbered in itertools.chain([first], messages):
            batch.append(numbered)
            faces += max(1, len(numbered[1].faces))
            if faces >= _BATCH_FACES:
                break
        yield batch


def calibrate(
    source: Source, settings: CameraSettings, models: Models, watch_s: float, report: Report
) -> MountEstimate:
    """Read all of a recording, or a live camera for `watch_s`."""
    calibrator, deadline = MountCalibrator(), time.monotonic() + watch_s
    analysis = Analysis(source, settings, Pipeline(settings, models), report)
    with Bars() as bars:
        for item in analysis:
            if not isinstance(item, Event):
                calibrator.add(item.result)
                bars.show("Frames", item.seq + 1, analysis.reader.total)
            if analysis.reader.live and time.monotonic() > deadline:
                break
    return calibrator.estimate()
