"""Streams landmarks from files: JSON Lines of landmark messages, CSV with OpenFace's columns, and .pts."""

import csv
import itertools
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import numpy as np
import orjson

from yawline.arrays import Array
from yawline.detection.base import MAX_FACES
from yawline.errors import InputError
from yawline.layouts import to_ibug
from yawline.records import LandmarkSet, TrackId
from yawline_services.ingest.messages import MAX_BYTES, parse_landmarks

type Report = Callable[[str], None]
type Numbered = tuple[int, LandmarkSet]

_HEADER_WITHIN_LINES = 30
_MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}
_COLUMNS = {
    "time": ("time_s", "timestamp", "time"),
    "id": ("face_id", "id", "track_id"),
    "frame": ("frame", "seq"),
    "success": ("success",),
}


def read_landmarks(path: Path, report: Report) -> Iterator[Numbered]:
    """Each message with its `seq`. `report` is told of each bad line, and reading goes on."""
    readers = {".pts": _pts, ".csv": _csv, ".tsv": _csv, ".txt": _csv}
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        yield from readers.get(path.suffix.lower(), _json_lines)(_lines(file), report)


def _lines(file: TextIO) -> Iterator[str]:
    while line := file.readline(MAX_BYTES["landmarks"]):
        if len(line) == MAX_BYTES["landmarks"]:
            raise InputError(f"a line is longer than {MAX_BYTES['landmarks']:,} characters")
        if "\0" in line:
            raise InputError("this is not UTF-8 text; save it as UTF-8")
        yield line


def _json_lines(lines: Iterator[str], report: Report) -> Iterator[Numbered]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                # Python's json module writes NaN for a missing point, though JSON has no such word.
                yield parse_landmarks(
                    orjson.loads(re.sub(r"(?<=[\[,])\s*NaN(?=\s*[,\]])", "null", line) if "NaN" in line else line)
                )
            except orjson.JSONDecodeError:
                report(f"line {number}: not JSON; expected one landmark message on each line")
            except InputError as error:
                report(f"line {number}: {error}")


def _pts(lines: Iterator[str], report: Report) -> Iterator[Numbered]:
    parts = re.search(r"\{([^{}]*)\}", "".join(itertools.islice(lines, 2000)))
    if not parts:
        raise InputError("expected a .pts file, with its points between { and }")
    rows = [line.split() for line in parts[1].splitlines() if line.strip()]
    if any(len(row) != 2 for row in rows):
        raise InputError("each line between { and } must hold an x and a y, with a space between them")
    points = np.array([[_number(cell.rstrip(","), True) for cell in row] for row in rows], np.float32)
    yield 0, LandmarkSet(0.0, [to_ibug(points.reshape(-1, 2))], [None])


@dataclass(frozen=True)
class _Header:
    separator: str
    width: int
    points: list[int]
    """The columns of x and y for each point in turn."""
    others: dict[str, int]

    def cell(self, row: list[str], name: str) -> str:
        return row[self.others[name]].strip() if name in self.others else ""

    def face(self, row: list[str]) -> Array | None:
        """None for a row in which the tool found no face."""
        if self.cell(row, "success").lower() in ("0", "0.0", "0,0", "false", "no"):
            return None
        cells = [row[column] for column in self.points]
        try:
            values = list(map(float, cells))
        except ValueError:
            values = [self.number(cell) for cell in cells]
        with np.errstate(over="ignore"):
            return to_ibug(np.array(values, np.float32).reshape(-1, 2))

    def number(self, cell: str) -> float:
        return _number(cell, self.separator != ",")


def _csv(lines: Iterator[str], report: Report) -> Iterator[Numbered]:
    """Rows that share a frame number are one message."""
    skipped, header = _find_header(lines)
    rows = csv.reader(lines, delimiter=header.separator, skipinitialspace=True)
    seq, frame, message = -1, "", None
    try:
        for row in rows:
            is_units = message is None and not any(map(str.isdigit, "".join(row)))
            if is_units or not any(cell.strip() for cell in row):
                continue
            try:
                if len(row) < header.width or any(cell.strip() for cell in row[header.width :]):
                    raise InputError(f"the row has {len(row)} cells, but the header has {header.width}")
                face, time_s = header.face(row), header.number(header.cell(row, "time") or "0")
                if not math.isfinite(time_s):
                    raise InputError("the time is not a number")
            except InputError as error:
                report(f"line {skipped + rows.line_num}: {error}")
                continue
            track_id, before, frame = _track_id(header.cell(row, "id")), frame, header.cell(row, "frame")
            if message is None or not frame or frame != before or len(message.faces) >= MAX_FACES:
                if message:
                    yield seq, message
                seq, message = seq + 1, LandmarkSet(time_s, [], [])
            if face is not None:
                message.faces.append(face)
                message.ids.append(track_id)
    except csv.Error as error:
        report(f"line {skipped + rows.line_num}: {error}")
    if message:
        yield seq, message


def _find_header(lines: Iterator[str]) -> tuple[int, _Header]:
    for number, line in enumerate(itertools.islice(lines, _HEADER_WITHIN_LINES), 1):
        separator = max(",;\t|", key=line.count)
        names = [re.sub(r"[\s-]+", "_", name.strip(' "\r\n\xa0\t')) for name in line.split(separator)]
        while names and not names[-1]:
            names.pop()
        if points := _point_columns(names):
            lowered = [name.lower() for name in names]
            others = {
                role: lowered.index(name) for role, known in _COLUMNS.items() for name in known[::-1] if name in lowered
            }
            return number, _Header(separator, len(names), points, others)
    raise InputError(f"no header with columns x_0, y_0, x_1, y_1... in the first {_HEADER_WITHIN_LINES} lines")


def _point_columns(names: list[str]) -> list[int]:
    found = [
        (match[1], int(match[2]), column)
        for column, name in enumerate(names)
        if (match := re.fullmatch(r"([xyXY])_?(\d{1,4})", name))
    ]
    # OpenFace writes pixels as x_0, and millimetres in 3D as X_0.
    if len({(axis.lower(), number) for axis, number, _ in found}) < len(found):
        found = [entry for entry in found if entry[0].islower()]
    columns = {(axis.lower(), number): column for axis, number, column in found}
    if len(columns) < len(found):
        raise InputError("a point's column is in the header twice")
    numbers = [number for _, number in columns]
    wanted = [
        (axis, number) for number in range(min(numbers, default=0), max(numbers, default=-1) + 1) for axis in "xy"
    ]
    if missing := [f"{axis}_{number}" for axis, number in wanted if (axis, number) not in columns]:
        raise InputError(f"the header lacks the column {missing[0]}")
    if wanted:
        to_ibug(np.zeros((len(wanted) // 2, 2)))
    return [columns[key] for key in wanted]


def _number(cell: str, comma_is_decimal: bool) -> float:
    text = cell.strip().replace("−", "-")
    if text.lower() in _MISSING:
        return math.nan
    if not comma_is_decimal and re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
        raise InputError(f"{text!r} may have a decimal or a thousands comma; write numbers with a decimal point")
    if "," in text and "." in text:
        text = text.replace("," if text.rfind(".") > text.rfind(",") else ".", "")
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise InputError(f"{text[:40]!r} is not a number") from None


def _track_id(cell: str) -> TrackId | None:
    whole = re.fullmatch(r"(0|-?[1-9]\d{0,17})([.,]0+)?", cell)
    return int(whole[1]) if whole else cell[:100] or None
