"""The real service under load."""

import json
import os
import tempfile
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlencode

import msgpack
import numpy as np
import psutil

from benchmarks import clips
from benchmarks.baseline import Baseline, bgr_frames
from benchmarks.timing import child_cpu_s, cpu_s, tree_cpu_s, tree_total, wall_s
from tests.support.needs import until
from tests.support.processes import Service, yawline
from tests.support.producer import Producer
from tests.support.samples import jpeg, points
from yawline_services.config import CameraSettings
from yawline_services.ingest.reader import Reader
from yawline_services.ingest.sources import Source
from yawline_services.monitoring.status import read_status
from yawline_services.state_folder import NamedCamera, StateFolder
from yawline_services.streams import keys
from yawline_services.streams.connection import arrival_s, connect
from yawline_services.streams.directory import CameraRecord, Directory

_TURNS = 7
"""Throughputs are the median of this many, since other machines on the same host change a run's speed."""


class Bench:
    """A service on its embedded Redis."""

    def __init__(self, folder, workers):
        started = time.perf_counter()
        self.service = Service(folder, "--workers", workers)
        self.ready_s, self.state = time.perf_counter() - started, StateFolder(folder / "state")
        self.url = self.state.embedded_url()
        self.client = connect(self.url)
        self.directory = Directory(self.client)

    def close(self):
        self.service.close()

    def add(self, names):
        self.directory.put(dict.fromkeys(names, CameraRecord(settings=CameraSettings())))
        until(lambda: self.client.exists(*(keys.camera(name).lease for name in names)) == len(names))

    def remove(self, names):
        self.directory.put(dict.fromkeys(names, CameraRecord(removed=True)))
        until(lambda: not self.directory.cameras().keys() & set(names))

    def cameras(self, names):
        return [camera for camera in read_status(self.client).cameras if camera.name in names]

    def play_files(self, names, clip):
        """Has the service read the clip as each camera. Gives frames a second, from the first result to the last."""
        for name in names:
            record = CameraRecord.of(CameraSettings(), source := Source.parse(str(clip)), added=True)
            self.state.add_camera(None, NamedCamera(name=name, record=record, source=source))
            self.directory.put({name: record})
        first = until(lambda: [e for name in names for e in self.client.xrange(keys.camera(name).results, count=1)])
        while any(camera.state != "finished" for camera in self.cameras(names)):
            time.sleep(0.3)
        counts = [camera.counts for camera in self.cameras(names)]
        self.remove(names)
        return sum(c["processed"] for c in counts) / (
            max(c["last_result_s"] for c in counts) - min(arrival_s(e[0]) for e in first)
        )

    def play_live(self, names, clip, seconds):
        """Sends packets at the clip's pace, as `yawline feed` does. Gives their count and each result's age."""
        self.add(names)
        source = Source.parse(str(clips.looped(clips.as_live(clip), 3)))
        packets = list(Reader(source, CameraSettings(), print).messages())[: seconds * clips.FPS]
        started_s, sent_s = time.time(), []
        for index, packet in enumerate([*packets, {"v": 1, "seq": 0, "time_s": 0, "codec": "end", "data": b""}]):
            time.sleep(max(0, started_s + index / clips.FPS - time.time()))
            batch, packed = self.client.pipeline(transaction=False), msgpack.packb(packet | {"live": True})
            sent_s.append(time.time())
            for name in names:
                batch.xadd(keys.camera(name).frames, {"m": packed})
            batch.execute()
        until(lambda: not any(camera.backlog for camera in self.cameras(names)))
        results = (entry for name in names for entry in self.client.xrange(keys.camera(name).results))
        return len(packets) * len(names), [
            arrival_s(entry_id) - sent_s[msgpack.unpackb(fields[b"m"])["seq"]] for entry_id, fields in results
        ]


@contextmanager
def running(workers):
    with tempfile.TemporaryDirectory() as folder, closing(Bench(Path(folder), workers)) as bench:
        yield bench


def tables():
    backlog, short = (clips.looped(clips.doorway(), times) for times in (10, 3))
    with running(1) as bench:
        rows = [*_cost(bench, backlog), *_landmarks(bench)]
        alone, watched = _with_and_without_page(bench, short)
        rows += [["Throughput with the page open", f"{watched / alone - 1:+.1%}"], *_live(bench, alone)]
    with running(2) as bench:
        together = np.median([bench.play_files([f"a{turn}", f"b{turn}"], short) for turn in range(_TURNS)])
        rows += [
            ["Ready with two workers (s)", bench.ready_s],
            ["Two workers against one, on a backlog", f"{together / alone:.2f}×"],
        ]
        sizes = [
            tree_total(bench.service.process, lambda p, kind=kind: getattr(p.memory_full_info(), kind)) >> 20
            for kind in ("pss", "rss")
        ]
        rows += [
            ["Memory with two workers, Ray and Redis (MB): proportional; summed RSS", f"{sizes[0]}; {sizes[1]}"],
            *_many(bench),
        ]
    yield "The service", ["Measure", "Result"], rows


def _cost(bench, clip):
    process, baseline, frames = bench.service.process, Baseline(), 3000
    time.sleep(2)
    idle_s = tree_cpu_s(process)
    time.sleep(5)
    idle_rate, before_s = (tree_cpu_s(process) - idle_s) / 5, tree_cpu_s(process)
    elapsed_s = wall_s(lambda: bench.play_files(["cost"], clip))
    service_ms = 1000 * (tree_cpu_s(process) - before_s - idle_rate * elapsed_s) / frames
    long_s, short_s = (
        child_cpu_s(lambda each=each: yawline("analyze", each, "-o", os.devnull)) for each in (clip, clips.doorway())
    )
    analyze_ms = 1000 * (long_s - short_s) / (0.9 * frames)
    baseline_ms = 1000 * cpu_s(lambda: [baseline.process(image) for image, _ in bgr_frames(clips.doorway())], 1) / 300
    yield ["Idle service (cores)", idle_rate]
    yield [
        "CPU for a frame of doorway.mp4 (ms): service; analyze; baseline",
        f"{service_ms:.2f}; {analyze_ms:.2f}; {baseline_ms:.2f}",
    ]
    yield ["The service's CPU against analyze's", f"{service_ms / analyze_ms - 1:+.0%}"]


def _landmarks(bench, count=60_000):
    for form, convert in (("bytes", np.ndarray.tobytes), ("lists", np.ndarray.tolist)):
        faces, producer = [convert(points(60 * np.sin(n / 40))) for n in range(251)], Producer(bench.url, "staged")
        producer.key = lambda _: "staged"
        producer.send("landmarks", [{"layout": "ibug68", "faces": [{"points": faces[n % 251]}]} for n in range(count)])
        bench.client.rename("staged", keys.camera(form).landmarks)
        first = until(lambda form=form: bench.client.xrange(keys.camera(form).results, count=1))
        while (camera := bench.cameras([form])[0]).backlog:
            time.sleep(0.3)
        yield [
            f"Landmark messages a second for one worker, points as {form}",
            round(count / (camera.counts["last_result_s"] - arrival_s(first[0][0]))),
        ]
        bench.remove([form])


def _with_and_without_page(bench, clip):
    """Asks what the page asks, as often. The browser itself would be on another machine."""
    stop, alone, watched = threading.Event(), [], []

    def watch(names):
        while not stop.wait(0.12):
            bench.service.get("/api/live?" + urlencode([("camera", name) for name in names]))
            bench.service.get("/api/status")

    for turn in range(_TURNS):
        alone.append(bench.play_files([f"a{turn}", f"b{turn}"], clip))
        stop.clear()
        (thread := threading.Thread(target=watch, args=[names := [f"c{turn}", f"d{turn}"]])).start()
        watched.append(bench.play_files(names, clip))
        stop.set()
        thread.join()
    return np.median(alone), np.median(watched)


def _live(bench, capacity_fps):
    (worker,) = (psutil.Process(report.pid) for report in bench.directory.workers().values())
    server = psutil.Process(bench.client.info("server")["process_id"])
    for name, share in (("half", 0.5), ("triple", 3)):
        names = [f"{name}{index}" for index in range(round(share * capacity_fps / clips.FPS))]
        before_s = np.array([tree_cpu_s(worker), tree_cpu_s(server)])
        sent, ages_s = bench.play_live(names, clips.doorway(), 12)
        worker_ms, server_ms = 1000 * ([tree_cpu_s(worker), tree_cpu_s(server)] - before_s) / sent
        counted = sum(camera.received for camera in bench.cameras(names))
        yield [
            f"{len(names)} live cameras, {share}× capacity: 99th percentile of age (ms)",
            round(1000 * np.quantile(ages_s, 0.99)),
        ]
        yield ["    sent; processed + dropped + dead; processed", f"{sent}; {counted}; {len(ages_s)}"]
        yield ["    CPU for a frame (ms): worker; Redis", f"{worker_ms:.2f}; {server_ms:.3f}"]
        bench.remove(names)
    bench.play_live([f"hd{index}" for index in range(20)], clips.simulated(1, 720), 6)
    yield ["Memory of that worker, now with 20 cameras at 720p (MB)", worker.memory_info().rss >> 20]


def _many(bench):
    """200 cameras at one frame a second. Half-way, 50 go and 50 others come."""
    producers, gone = (
        [Producer(bench.url, f"many{index}") for index in range(250)],
        [f"many{index}" for index in range(50)],
    )
    scrapes_s = []
    for second in range(12):
        started_s = time.time()
        if second == 6:
            bench.directory.put(dict.fromkeys(gone, CameraRecord(removed=True)))
        for producer in producers[:200] if second < 6 else producers[50:]:
            producer.frame(jpeg(), time_s=second)
        time.sleep(max(0, started_s + 1 - time.time()))
        scrapes_s.append(wall_s(lambda: bench.service.get("/metrics")))
    until(lambda: all(producer.count() == producer.sent["frames"] for producer in producers[50:]))
    left = sum(
        bench.client.exists(*keys.camera(name)[:2], *keys.camera(name)[5:])
        + (f'"{name}"' in bench.service.get("/metrics")[1])
        for name in gone
    )
    left += sum(
        name in worker["cameras"]
        for worker in json.loads(bench.service.get("/api/status")[1])["workers"]
        for name in gone
    )
    yield ["200 cameras, all served: keys, metrics and trackers left by 50 removed ones", left]
    yield [
        "A scrape with 200 cameras (ms): median; longest",
        f"{1000 * np.median(scrapes_s[4:]):.0f}; {1000 * max(scrapes_s[4:]):.0f}",
    ]
