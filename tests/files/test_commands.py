import csv
import json
import shutil
import socket

import av
import cv2
import numpy as np
import pytest
import yaml

from tests.support.processes import yawline
from tests.support.samples import json_lines, points, portrait, write_clip
from tests.support.servers import free_port
from yawline_services.simulation.scripts import passers_by


def test_analyze_writes_every_output(tmp_path, clip):
    (tmp_path / "s.yaml").write_text("cameras: {head: {fov_deg: 60, targets: [{name: '=$cmd$', min_duration_s: 0.2}]}}")
    outputs = ["-o", "r.jsonl", "--events", "e.csv", "--annotate", "a.mp4", "--plot", "p.png"]
    assert yawline("analyze", clip, "--config", "s.yaml", *outputs, cwd=tmp_path).stdout == ""
    results = json_lines((tmp_path / "r.jsonl").read_text())
    assert [(r["camera"], r["seq"]) for r in results] == [(str(clip), seq) for seq in range(100)]
    assert all(len(r["faces"][0]["landmarks"]) == 68 and r["faces"][0]["world_pose"] for r in results)
    events = list(csv.DictReader((tmp_path / "e.csv").read_text().splitlines()))
    assert [(e["type"], e["target"]) for e in events] == [
        ("attention_start", "'=$cmd$"),
        ("attention_end", "'=$cmd$"),
    ] * 2
    with av.open(tmp_path / "a.mp4") as video:
        assert [frame.time for frame in video.decode(video=0)] == pytest.approx(np.arange(100) / 25)
    assert cv2.imread(str(tmp_path / "p.png")).std() > 10


def test_separate_images_are_unrelated_and_a_faceless_one_gets_a_row(tmp_path):
    for name, image in {"=a.png": portrait(45), "b.png": np.zeros((90, 90), np.uint8), "c.png": portrait(-45)}.items():
        cv2.imwrite(str(tmp_path / name), image)
    (tmp_path / "bad.jpg").write_text("no")
    done = yawline("analyze", ".", "--csv", cwd=tmp_path, code=1)
    rows = [(row["camera"], row["faces"], row["pose_class"]) for row in csv.DictReader(done.stdout.splitlines())]
    assert rows == [("'=a.png", "1", "45"), ("b.png", "0", ""), ("c.png", "1", "-45")]
    assert "bad.jpg" in done.stderr


def test_normalize_writes_json_lines_or_csv(tmp_path):
    message = {
        "v": 1,
        "seq": 0,
        "time_s": 0,
        "layout": "ibug68",
        "faces": [{"points": points(50).tolist(), "id": "ann"}, {"points": [[0, 0]] * 68}],
    }
    (tmp_path / "in.jsonl").write_text(json.dumps(message))
    ((good, bad),) = [result["faces"] for result in json_lines(yawline("normalize", tmp_path / "in.jsonl").stdout)]
    assert (good["track_id"], good["pose_class"], len(good["frontal"]["points"])) == ("ann", 45, 51)
    assert (bad["frontal"], bad["reasons"]["frontal"]) == (None, "not_a_face")
    assert all(
        {name for name, value in face.items() if value is None} == face["reasons"].keys() for face in (good, bad)
    )
    row = next(csv.DictReader(yawline("normalize", tmp_path / "in.jsonl", "--csv").stdout.splitlines()))
    assert float(row["frontal_y_30"]) == pytest.approx(good["frontal"]["points"][13][1], abs=1e-3)


def test_calibrate_prints_settings(tmp_path, clip):
    scene = passers_by(12, -20)
    write_clip(tmp_path / "hall.mp4", (scene.render(index / 6)[0] for index in range(108)), 6)
    printed = yaml.safe_load(yawline("calibrate", tmp_path / "hall.mp4", "--fov-deg", 60).stdout)
    assert printed["mount"] == pytest.approx({"pitch_deg": -20, "roll_deg": 0}, abs=4)
    assert "too few people" in yawline("calibrate", clip, "--fov-deg", 60, code=1).stderr


def test_cameras_can_be_changed_while_no_service_runs(tmp_path):
    yawline("camera", "add", "door", "rtsp://admin:hunter2@127.0.0.1:9/a")
    assert json.loads(yawline("camera", "list", "--json").stdout) == [
        {"name": "door", "source": "rtsp://127.0.0.1:9", "settings": {}}
    ]
    assert all(path.stat().st_mode & 0o077 == 0 for path in [tmp_path / "state", *(tmp_path / "state").rglob("*")])
    yawline("camera", "remove", "door")
    assert yawline("camera", "list", "--json").stdout == "[]\n"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("analyze nothing.mp4", "nothing.mp4: no such file"),
        ("analyze head.mp4 -o head.mp4", "would be overwritten"),
        ("analyze head.mp4 --detector head.mp4", "not a usable ONNX"),
        ("analyze head.mp4 --models .", "holds no model"),
        ("analyze rtsp://u:hunter2@127.0.0.1:{free}/a", "Connection refused"),
        ("normalize nothing.csv", "No such file"),
        ("run nothing.mp4", "no such file"),
        ("run head.mp4 ./head.mp4", "two sources are called head"),
        ("run --ray 127.0.0.1:{free}", "--ray needs --redis"),
        ("run --listen 127.0.0.1:{busy}", "Address already in use"),
        ("run --listen 127.0.0.1:0 --redis redis://:hunter2@127.0.0.1:{free}", "cannot use Redis at redis://127.0.0.1"),
        ("status", "no service is running"),
        ("status --redis redis://:hunter2/x@127.0.0.1:{free}", "percent-encoded"),
    ],
)
def test_a_failure_is_one_line_that_names_the_cause(tmp_path, clip, line, cause):
    shutil.copy(clip, tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as busy:
        done = yawline(*line.format(free=free_port(), busy=busy.getsockname()[1]).split(), code=1, cwd=tmp_path)
    (message,) = done.stderr.splitlines()
    assert cause in message
    assert "hunter2" not in message


def test_a_usage_error_does_not_repeat_a_password():
    assert "hunter2" not in yawline("status", "redis://:hunter2@127.0.0.1:9", code=2).stderr
