import json

import cv2
import numpy as np
import pytest

from tests.support.needs import material, missing
from tests.support.processes import yawline
from tests.support.samples import json_lines, portrait
from yawline import InputError, Models, ModelSettings, Pipeline
from yawline.modelfiles import FILES, load_arrays
from yawline_services.training.run import Training


def write_classes(folder, yaws):
    for yaw in yaws:
        (folder / str(yaw)).mkdir(parents=True)
        for look in range(12):
            cv2.imwrite(str(folder / f"{yaw}/{look}.JPG"), portrait(yaw * 0.9, 3 * (look % 3), look=20 + look))


def test_a_codebook_from_a_users_own_folders(tmp_path):
    write_classes(tmp_path / "photos", (-90, -45, 0, 45))
    with pytest.raises(InputError, match="class 90 is missing"):
        Training(tmp_path / "photos", tmp_path / "own").run()
    write_classes(tmp_path / "photos", (90,))
    yawline("train", tmp_path / "photos", "-o", tmp_path / "own", "--effort", 0.01)
    for yaw in (-45, 90):
        cv2.imwrite(str(tmp_path / "new.png"), portrait(yaw * 0.9))
        (result,) = json_lines(yawline("analyze", tmp_path / "new.png", "--models", tmp_path / "own").stdout)
        assert result["faces"][0]["codebook"]["pose_class"] == yaw


@pytest.mark.timeout(400)
def test_every_model_trains_and_loads_and_the_seed_decides(tmp_path):
    needs_torch()
    data, teacher = material("data"), material("peers/yunet_n_dynamic.onnx")
    small = tmp_path / "data"
    for name in ("fairface", "london", "pointing04", "scenes", "ict-facekit"):
        (small / name).mkdir(parents=True)
        for path in (data / name).iterdir():
            if path.name == "labels.npz":
                np.savez(
                    small / name / path.name, **{key: rows[:: len(rows) // 250] for key, rows in np.load(path).items()}
                )
            elif path.name == "faces.json":
                (small / name / path.name).write_text(
                    json.dumps(dict(list(json.loads(path.read_text()).items())[::25]))
                )
            else:
                (small / name / path.name).symlink_to(path)
    Training(small, tmp_path / "first", teacher, effort=0.001).run()
    assert {path.name for path in (tmp_path / "first").glob("*.*")} == set(FILES.values())
    models = Models(ModelSettings(folder=tmp_path / "first", normalizer="paper")).load()
    assert Pipeline(models=models).process(portrait()).width == 640
    Training(small, tmp_path / "second", effort=0.001).run(["normalizer"])
    first, second = (load_arrays(tmp_path / run / "normalizer.npz", "normalizer") for run in ("first", "second"))
    assert all((first[name] == second[name]).all() for name in first)


def test_a_resumed_run_ends_where_an_unbroken_one_does(tmp_path, monkeypatch):
    torch = needs_torch()
    from yawline_services.training import loop

    monkeypatch.setattr(loop, "_CHECKPOINT_EVERY_S", -1)

    def train(checkpoint, fail_at=None):
        torch.manual_seed(0)
        network = torch.nn.Linear(3, 2)

        def losses(step, rng):
            if step == fail_at:
                raise KeyboardInterrupt
            return {"loss": network(loop.tensor(rng.normal(size=(4, 3)))).square().mean()}

        loop.fit(network, losses, 8, 0, checkpoint)
        return network.weight.tolist()

    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "broken.pt", 5)
    assert train(tmp_path / "broken.pt", 2) == train(tmp_path / "whole.pt")


def needs_torch():
    try:
        import torch
    except ImportError:
        missing("PyTorch, from the train extra")
    return torch
