"""Quick forms of `yawline evaluate`. The bounds guard the shipped models against a regression."""

import pytest

from tests.support.needs import material
from yawline_services.evaluation.run import PARTS
from yawline_services.evaluation.study import Study


@pytest.fixture
def evaluate(models, tmp_path):
    study = Study(material("data"), models, material("peers/yunet_n_dynamic.onnx"), tmp_path, 0.1)
    return lambda part: list(PARTS[part](study))


def share(text):
    return float(text.rstrip("%"))


def test_faces(evaluate):
    _, _, count, missed, error_deg, covered, _ = evaluate("faces")[0].rows[0]
    assert count == 250
    assert share(missed) < 4
    assert error_deg < 4.5
    assert 82 < share(covered) < 96


def test_detector(evaluate):
    photos, video = evaluate("detector")
    assert [row[0] for row in photos.rows] == ["built-in", "built-in, grey", "oci", "YuNet-n"]
    assert share(video.rows[-1][3]) > 90


def test_codebook(evaluate, tmp_path):
    assert share(evaluate("codebook")[0].title.split()[-1]) > 80
    assert {path.name for path in tmp_path.glob("*.png")} == {"codebook-templates.png", "codebook-face.png"}


def test_the_codebook_papers_protocol(evaluate):
    accuracy = {row[0]: share(row[1]) for row in evaluate("codebook-paper")[-1].rows}
    assert len(accuracy) == 6
    assert accuracy["Codebook on dense SIFT"] > 50


def test_normalizer(evaluate):
    noise_px, refused, error, turn_deg, *_ = evaluate("normalizer")[0].rows[1]
    assert (noise_px, share(refused) < 1, error < 1.5, turn_deg < 3) == (1, True, True, True)


def test_the_gpr_papers_experiments(evaluate, tmp_path):
    at_one_px = {row[0]: row[3] for row in evaluate("gpr-paper")[2].rows}
    assert at_one_px["Default model"] < at_one_px["GPR"] < at_one_px["No normalization"]
    assert len(list(tmp_path.glob("gpr-*.png"))) == 2


def test_cameras(evaluate):
    results = {name.split()[0]: value for name, value in evaluate("cameras")[0].rows}
    assert (results["Jitter"] < 1, float(results["Lag"]) < 0.1, results["Move"] < 4) == (True, True, True)
