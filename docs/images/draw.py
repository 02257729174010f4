"""Draws the simulated heads and the live page. `yawline evaluate --figures` draws the others."""

import shutil
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from playwright.sync_api import sync_playwright

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parents[1]))


def heads(name, poses):
    from tests.support.samples import portrait

    figure = Figure((1.6 * len(poses), 2.05), layout="constrained")
    for panel, (title, angles) in zip(figure.subplots(1, len(poses)), poses.items(), strict=True):
        panel.imshow(portrait(*angles, distance_m=0.8)[70:290, 220:420, ::-1])
        panel.set_title(title, fontsize=11)
        panel.axis("off")
    figure.savefig(HERE / name, dpi=90)


def frames():
    figure = Figure((8.5, 3), layout="constrained")
    panel, camera, arrow = figure.subplots(), np.array([0, 1.2]), {"head_width": 0.05, "length_includes_head": True}
    panel.plot(*camera, "ks", markersize=13)
    panel.plot([0, 1], [1.2, 1.2], ":", color="grey")
    panel.arrow(*camera, 0.8, -0.29, color="black", **arrow)
    panel.text(1.05, 1.15, "camera: mount pitch −20°")
    for head in np.array([[1.7, 0], [4, 0]]):
        pitch_deg = np.degrees(np.arctan2(1.2, head[0]))
        panel.plot(*np.transpose([camera, head]), "--", color="tab:orange", linewidth=1)
        panel.arrow(*head, -0.7, 0, color="tab:blue", **arrow)
        panel.plot(*head, "o", color="tan", markersize=24)
        panel.text(head[0] - 0.7, -0.33, "world_pose: pitch 0°", color="tab:blue")
        panel.text(head[0] - 0.7, -0.48, f"pose: pitch −{pitch_deg:.0f}°", color="tab:orange")
    panel.set(aspect="equal", xlim=(-0.3, 4.8), ylim=(-0.55, 1.4))
    panel.axis("off")
    figure.savefig(HERE / "frames.png", dpi=90)


def page():
    from tests.support.processes import Service

    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Service(Path(folder), command="demo")) as demo,
        sync_playwright() as playwright,
    ):
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        tab = browser.new_page(viewport={"width": 1300, "height": 420})
        for name, place, height, wait_s in (("wall.png", "", 420, 3.5), ("camera.png", "#/camera/lobby", 900, 28)):
            tab.set_viewport_size({"width": 1300, "height": height})
            tab.goto(f"{demo.url}/{place}")
            tab.wait_for_timeout(1000 * wait_s)
            tab.screenshot(path=HERE / name)
            Image.open(HERE / name).convert("RGB").quantize(256).save(HERE / name, optimize=True)


if __name__ == "__main__":
    axes = zip(("yaw", "pitch", "roll"), np.eye(3) * 30, strict=True)
    heads("signs.png", {f"{name} {30 * sign:+d}°": angles * sign for name, angles in axes for sign in (1, -1)})
    heads("classes.png", {f"class {yaw}": (yaw, 0, 0) for yaw in (90, 45, 0, -45, -90)})
    frames()
    page()
