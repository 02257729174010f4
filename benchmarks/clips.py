"""The clips that are timed. Built ones are kept under build/."""

import os
import sys
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from tests.support.needs import ROOT
from tests.support.samples import ffmpeg
from yawline_services.offline.annotate import PictureWriter
from yawline_services.simulation.scripts import crowd
from yawline_services.training.datasets import load_photos, load_scenes
from yawline_services.training.degrade import overlay, random_outline

MATERIAL = Path(os.environ.get("YAWLINE_MATERIAL", "."))
BUILD = ROOT / "build/bench"
FPS = 25

if not (MATERIAL / "peers").is_dir():
    sys.exit("set YAWLINE_MATERIAL to a folder that holds data/ and peers/: see docs/performance.md")


def real(name):
    return MATERIAL / "data/video" / name


def simulated(faces, height):
    """Two seconds of a crowd. Sizes above 720p are enlarged from it, since rendering them takes long."""
    if height > 720:
        return _derived(
            f"crowd{faces}-{height}p.mp4",
            "-i",
            simulated(faces, 720),
            "-vf",
            f"scale=-2:{height}",
            "-preset",
            "veryfast",
        )
    scene = crowd(faces, (height * 16 // 9, height))
    return _built(f"crowd{faces}-{height}p.mp4", (scene.render(index / FPS)[0] for index in range(2 * FPS)))


def doorway():
    """Twelve seconds at 800×600: held-out photos of faces come toward the camera, about five in view."""
    return _built("doorway.mp4", _walkers())


def as_live(clip):
    """Cameras send no B-frames, which would hold each picture back in the decoder."""
    return _derived(f"{clip.stem}-live.mp4", "-i", clip, "-preset", "veryfast", "-bf", 0, "-g", 2 * FPS)


def looped(clip, times):
    return _derived(f"{clip.stem}-x{times}.mp4", "-stream_loop", times - 1, "-i", clip, "-an", "-c", "copy")


def _derived(name, *options):
    BUILD.mkdir(parents=True, exist_ok=True)
    if not (BUILD / name).exists():
        ffmpeg(*options, BUILD / f"part-{name}")
        (BUILD / f"part-{name}").rename(BUILD / name)
    return BUILD / name


def _built(name, images):
    """With a little sensor noise, and a keyframe every two seconds."""
    BUILD.mkdir(parents=True, exist_ok=True)
    if not (BUILD / name).exists():
        cv2.setRNGSeed(0)
        with closing(
            PictureWriter(BUILD / f"part-{name}", {"preset": "veryfast", "crf": "23", "g": str(2 * FPS)})
        ) as writer:
            for index, image in enumerate(images):
                noise = cv2.randn(np.empty(image.shape, np.int16), (0, 0, 0), (2, 2, 2))
                writer.write(cv2.add(image, noise, dtype=cv2.CV_8U), index / FPS)
        (BUILD / f"part-{name}").rename(BUILD / name)
    return BUILD / name


def _walkers():
    rng, photos = np.random.default_rng(0), load_photos(MATERIAL / "data", "fairface", "test")
    scene = next(scene for scene in load_scenes(MATERIAL / "data", "test") if not len(scene.faces))
    background = cv2.resize(scene.image, (800, 600))
    people = [(0.8 * n - 4, rng.uniform(-1, 1, 2), photos.image(n), random_outline(rng, (112, 112))) for n in range(20)]
    for index in range(12 * FPS):
        image = background.copy()
        for start_s, (across, down), face, mask in reversed(people):
            if 0 <= (share := (index / FPS - start_s) / 4) <= 1:
                side = round(38 / (1 - 0.65 * share))
                left, top = (
                    int(400 + across * (130 + 180 * share) - side / 2),
                    int(130 + 60 * down + 280 * share**2 + 3 * np.sin(index / 2)),
                )
                cv2.ellipse(
                    image, ((left + side / 2, top + 2.3 * side), (2 * side, 2.8 * side), 0), face[0, 0].tolist(), -1
                )
                region = image[top : top + side, left : left + side]
                region[:] = overlay(
                    region, *(cv2.resize(part, (side, side), interpolation=cv2.INTER_AREA) for part in (face, mask))
                )
        yield image
