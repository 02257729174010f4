"""Writes result and event messages as JSON Lines or CSV."""

import csv
import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, Literal

import numpy as np
import orjson

from yawline.errors import InputError

type Message = dict[str, Any]
Content = Literal["results", "frontal", "events"]
"""Which columns a CSV file has. JSON Lines hold every field."""

_ANGLES = ("yaw_deg", "pitch_deg", "roll_deg")
_FACE_COLUMNS = [
    *("track_id", "box_x", "box_y", "box_w", "box_h", "score", *_ANGLES, "error_deg"),
    *(f"world_{name}" for name in _ANGLES),
    *("pose_class", "codebook_class", "codebook_yaw_deg", "reasons"),
]
_POINT_COLUMNS = [f"{name}_{number}" for name in ("frontal_x", "frontal_y", "sigma") for number in range(17, 68)]
_COLUMNS: dict[Content, list[str]] = {
    "results": ["v", "camera", "seq", "time_s", "faces", *_FACE_COLUMNS],
    "frontal": ["v", "camera", "seq", "time_s", "faces", *_FACE_COLUMNS, *_POINT_COLUMNS],
    "events": ["v", "camera", "time_s", "type", "track_id", "target", "dwell_s"],
}


def to_json(message: Any) -> bytes:
    """Point arrays, which messages carry as bytes, become lists."""
    return orjson.dumps(message, _points, orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE)


class Writer:
    def __init__(self, file: BinaryIO, content: Content, as_csv: bool) -> None:
        self._file, self._content, self._as_csv = file, content, as_csv
        if as_csv:
            self._write_rows([_COLUMNS[content]])

    def write(self, messages: Iterable[Message]) -> None:
        if self._as_csv:
            self._write_rows(row for message in messages for row in self._rows(message))
        else:
            self._file.write(b"".join(map(to_json, messages)))

    def flush(self) -> None:
        self._file.flush()

    def _rows(self, message: Message) -> list[list[Any]]:
        if self._content == "events":
            return [[_as_text(message.get(name)) for name in _COLUMNS["events"]]]
        head = [message["v"], _as_text(message["camera"]), message["seq"], message["time_s"], len(message["faces"])]
        rows = [head + _face_cells(face, self._content == "frontal") for face in message["faces"]] or [head]
        return [row + [None] * (len(_COLUMNS[self._content]) - len(row)) for row in rows]

    def _write_rows(self, rows: Iterable[list[Any]]) -> None:
        text = io.StringIO()
        csv.writer(text).writerows(rows)
        self._file.write(text.getvalue().encode())


@contextmanager
def open_writer(path: Path | None, content: Content, as_csv: bool = False) -> Iterator[Writer]:
    """Standard output if there is no path. A name that ends in .csv chooses CSV."""
    if path is None or str(path) == "-":
        yield Writer(sys.stdout.buffer, content, as_csv)
        sys.stdout.buffer.flush()
    else:
        with path.open("wb") as file:
            yield Writer(file, content, as_csv or path.suffix.lower() == ".csv")


def check_apart(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse to write over an input, or to write one file twice."""
    taken = {os.path.realpath(path) for path in inputs if path}
    for path in filter(None, outputs):
        if os.path.realpath(path) in taken and not path.is_char_device():
            raise InputError(f"{path} would be overwritten: it is also an input, or another output")
        taken.add(os.path.realpath(path))


def _face_cells(face: Message, with_points: bool) -> list[Any]:
    pose, world, codebook = (face[name] or {} for name in ("pose", "world_pose", "codebook"))
    measures = [
        *(face["box"] or [None] * 4),
        face["score"],
        *map(pose.get, (*_ANGLES, "error_deg")),
        *map(world.get, _ANGLES),
    ]
    measures += [face["pose_class"], codebook.get("pose_class"), codebook.get("yaw_deg")]
    cells = [_as_text(face["track_id"]), *(value and round(value, 3) for value in measures)]
    cells.append(" ".join(f"{name}:{reason}" for name, reason in face["reasons"].items()))
    if with_points and face["frontal"]:
        cells += _points(face["frontal"]["points"]).T.astype(float).round(3).ravel().tolist() + face["frontal"]["sigma"]
    return cells


def _as_text(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


def _points(packed: bytes) -> Any:
    return np.frombuffer(packed, "<f4").reshape(-1, 2)
