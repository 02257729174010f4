"""Pictures, clips and landmarks with a known truth."""

import json
import subprocess
from contextlib import closing
from functools import cache

import cv2
import pytest

from tests.support.needs import program
from yawline.geometry import rotation_matrices
from yawline_services.offline.annotate import PictureWriter
from yawline_services.simulation.scene import Scene, neutral_landmarks
from yawline_services.simulation.scripts import standing, swaying


def portrait(yaw=0, pitch=0, roll=0, look=1, distance_m=1.4):
    return Scene([standing(look, (0, 0, distance_m), lambda _: (yaw, pitch, roll))]).render(0)[0]


@cache
def jpeg(yaw=0):
    return cv2.imencode(".jpg", portrait(yaw))[1].tobytes()


def points(yaw=0, pitch=0, roll=0):
    return (neutral_landmarks() @ rotation_matrices([yaw, pitch, roll])[:2].T * 10 + [320, 180]).astype("float32")


def write_clip(path, images, fps=25, gop=12):
    """H.264 with B-frames."""
    with closing(PictureWriter(path, {"preset": "veryfast", "crf": "20", "g": str(gop)})) as writer:
        for index, image in enumerate(images):
            writer.write(image, index / fps)
    return path


def turning_head(path):
    """100 frames of a head, off centre, that faces the camera twice."""
    scene = Scene([standing(1, (-0.2, -0.05, 1.4), swaying(60, 0, 3.6, -1.2))])
    return write_clip(path, (scene.render(index / 25)[0] for index in range(100)))


def ffmpeg(*arguments):
    subprocess.run([program("ffmpeg"), "-nostdin", "-v", "error", "-y", *map(str, arguments)], check=True)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def nearly(value):
    """Equal to `value`, but for float32's rounding, which depends on where arrays lie in memory."""
    if isinstance(value, dict):
        return {key: nearly(item) for key, item in value.items()}
    if isinstance(value, list):
        return [nearly(item) for item in value]
    return pytest.approx(value, abs=2e-3) if isinstance(value, float) else value
