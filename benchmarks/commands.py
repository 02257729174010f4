"""The command line, start-up included."""

import os
import subprocess
import time
from contextlib import suppress

import cv2
import numpy as np
import psutil

from benchmarks import clips
from benchmarks.timing import wall_s
from tests.support.processes import YAWLINE, yawline
from tests.support.samples import points, portrait


def tables():
    clips.BUILD.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(photo := clips.BUILD / "photo.jpg"), cv2.resize(portrait(30), (1920, 1080)))
    lines = {
        "yawline --help": ["--help"],
        "analyze, one 1080p photo": ["analyze", photo],
        "normalize, 20,000 rows": ["normalize", _csv(20_000), "-o", os.devnull],
    }
    rows = [[name, min(wall_s(lambda line=line: yawline(*line)) for _ in range(3))] for name, line in lines.items()]
    yield "Commands", ["Command", "Seconds"], rows


def memory_tables():
    minute = clips.looped(clips.simulated(1, 360), 30)
    lines = {
        "normalize, 20,000 rows": ["normalize", _csv(20_000)],
        "normalize, 1,000,000 rows": ["normalize", _csv(1_000_000)],
        "analyze, a minute": ["analyze", minute],
        "analyze, an hour": ["analyze", clips.looped(minute, 60)],
    }
    yield (
        "Memory on short and long inputs",
        ["Command", "Peak (MB)"],
        [[name, _peak_mb(line)] for name, line in lines.items()],
    )


def _peak_mb(line):
    process, peak = psutil.Popen([YAWLINE, *map(str, line)], stdout=subprocess.DEVNULL), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.05)
    assert process.returncode == 0
    return peak >> 20


def _csv(count):
    if not (path := clips.BUILD / f"faces-{count}.csv").exists():
        rows = [",".join(f"{value:.1f}" for value in points(60 * np.sin(n / 40)).T.ravel()) for n in range(1000)]
        with path.open("w") as file:
            print("timestamp", *(f"{axis}_{n}" for axis in "xy" for n in range(68)), sep=",", file=file)
            file.writelines(f"{n / 25},{rows[n % 1000]}\n" for n in range(count))
    return path
