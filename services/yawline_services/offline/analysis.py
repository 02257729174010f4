"""Runs a source through the same reader, decoder and pipeline as the service does."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from yawline.errors import InputError
from yawline.frame import Frame
from yawline.pipeline import Pipeline
from yawline.records import Event, Result
from yawline_services.config import CameraSettings
from yawline_services.ingest.decoder import Decoder, Outcome
from yawline_services.ingest.reader import Reader
from yawline_services.ingest.sources import Source


class Analysed(NamedTuple):
    seq: int
    frame: Frame
    result: Result


class Analysis:
    """`report` is told of whatever breaks, and the rest is still analysed."""

    def __init__(
        self, source: Source, settings: CameraSettings, pipeline: Pipeline, report: Callable[[str], None]
    ) -> None:
        self._label, self._pipeline, self._report = source.label, pipeline, report
        self.reader = Reader(source, settings, report)

    def __iter__(self) -> Iterator[Analysed | Event]:
        """Each frame's result, followed by the events that it settled."""
        for outcome in self._outcomes():
            if outcome.kind == "end":
                yield from self._pipeline.end()
            elif outcome.kind == "broken":
                self._report(
                    f"{self._label}: frame {outcome.seq}, at {outcome.time_s:.2f} s, is damaged"
                    "; frames are left out until the next keyframe"
                )
            elif outcome.frame and self._pipeline.admits("frame", outcome.time_s):
                try:
                    frame = outcome.frame()
                except InputError as error:
                    self._report(f"{self._label}: {error}")
                    continue
                result = self._pipeline.process(frame, outcome.time_s)
                yield Analysed(outcome.seq, frame, result)
                yield from result.events

    def _outcomes(self) -> Iterator[Outcome[None]]:
        decoder: Decoder[None] = Decoder()
        try:
            for message in self.reader.messages():
                yield from decoder.feed(message, None)
        except InputError as error:
            self._report(f"{self._label}: {error}")
            yield from decoder.feed(self.reader.end(), None)
