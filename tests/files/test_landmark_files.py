import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.samples import points
from yawline import InputError
from yawline_services.ingest.landmark_files import read_landmarks
from yawline_services.ingest.messages import Refused, parse_frame, parse_landmarks, unpack

FACES = [points(20).round(1), points(-50).round(1)]


def openface():
    names = ["frame", "face_id", "timestamp", "success", *(f"{axis}_{n}" for axis in "xyXY" for n in range(68))]
    rows = [[1, 0, 0.0, 1, *FACES[0].T.ravel()], [2, 0, 0.04, 0, *[0] * 136], [3, 0, 0.08, 1, *FACES[1].T.ravel()]]
    return "".join(", ".join(map(str, row)) + "\n" for row in [names, *(row + [7] * 136 for row in rows)])


def read(path, text):
    path.write_bytes(text.encode())
    problems = []
    return list(read_landmarks(path, problems.append)), problems


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(", ", ";").replace(".", ","),
        lambda text: text.replace(", ", "\t"),
        lambda text: text.replace("\n", "\n-,,s," + ",px" * 272 + "\n", 1),
        lambda text: "Visit 4, room B\n\n" + text.replace("\n", "\n,,,\n"),
        lambda text: "".join('"' + line.replace(", ", '","') + '"\n' for line in text.splitlines()),
    ],
)
def test_a_csv_as_spreadsheets_save_it(tmp_path, change):
    messages, problems = read(tmp_path / "faces.CSV", change(openface()))
    assert problems == []
    assert [(seq, m.time_s, m.ids) for seq, m in messages] == [(0, 0, [0]), (1, 0.04, []), (2, 0.08, [0])]
    assert np.array([face for _, m in messages for face in m.faces]) == pytest.approx(np.array(FACES))


def test_a_bad_row_is_named_and_the_rest_are_read(tmp_path):
    messages, problems = read(tmp_path / "faces.csv", openface().replace(str(FACES[0][3, 0]), "oops", 1))
    assert (len(messages), problems) == (2, ["line 2: 'oops' is not a number"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [("1,2,3\n", "no header"), ("x_0,y_0,x_1\n", "lacks the column y_1"), ("x_0,y_0\n1,2\n", "has 1 points")],
)
def test_an_unusable_csv_names_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "faces.csv", text)


def test_pts(tmp_path):
    ((_, message),), _ = read(
        tmp_path / "face.pts", "version: 1\nn_points: 68\n{\n" + "".join(f"{x} {y}\r\n" for x, y in FACES[0]) + "}\n"
    )
    assert message.faces[0] == pytest.approx(FACES[0])


def test_json_lines_with_missing_points_and_a_wrong_count(tmp_path):
    lists = [[None, [float("nan"), None], *FACES[0][2:].tolist()], FACES[0][1:].tolist()]
    lines = [
        json.dumps({"v": 1, "seq": 4, "time_s": 1, "layout": "ibug68", "faces": [{"points": each}]}) for each in lists
    ]
    ((seq, message),), (problem,) = read(tmp_path / "faces.jsonl", "\n\n".join(lines))
    assert (seq, np.isnan(message.faces[0]).sum()) == (4, 4)
    assert problem == "line 3: layout ibug68 has 68 points, but a face has 67"


anything = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=5) | st.binary(max_size=9), st.lists, max_leaves=8
)


@given(st.binary(max_size=40), anything, anything)
def test_junk_is_refused_and_never_crashes(packed, first, second):
    with pytest.raises(Refused):
        parse_frame(unpack(packed, "frame"))
    with pytest.raises(Refused):
        parse_landmarks({"v": 1, "seq": 0, "time_s": 0, "layout": "ibug68", "faces": [{"points": first, "id": second}]})
