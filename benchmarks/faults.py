"""How soon work resumes after each fault, and a soak with faults at random."""

import itertools
import os
import random
import signal
import tempfile
import threading
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import msgpack
import psutil

from benchmarks import clips
from tests.support.needs import until
from tests.support.processes import RayCluster, Service
from tests.support.samples import points
from tests.support.servers import RedisServer, RtspServer
from yawline_services.config import CameraSettings
from yawline_services.ingest.reader import Reader
from yawline_services.ingest.sources import Source
from yawline_services.streams import keys
from yawline_services.streams.connection import REDIS_ERRORS, arrival_s, connect
from yawline_services.streams.directory import CameraRecord, Directory

SOAK_MINUTES = 20


class World:
    """Two nodes, and four cameras at 25 messages a second: two of H.264, two of landmarks. Every result is checked."""

    def __init__(self, stack, folder):
        self.folder = folder
        self.server = stack.enter_context(
            closing(RedisServer(folder, "--appendonly", "yes", "--appendfsync", "always"))
        )
        self.cluster = stack.enter_context(closing(RayCluster(folder, 2)))
        self.service = stack.enter_context(
            closing(Service(folder, "--ray", self.cluster.address, "--redis", self.server.url, env=self.cluster.env))
        )
        self.client, self.directory = connect(self.server.url), Directory(connect(self.server.url))
        self.cameras = {f"{kind}{n}": kind for kind in ("frames", "landmarks") for n in range(2)}
        self.sent, self.wrong, self.longest_gap_s = 0, 0, 0.0
        self.received, self._last = (
            dict.fromkeys(self.cameras, 0),
            {keys.camera(name).results: b"0-0" for name in self.cameras},
        )
        self._stop, self._sender = threading.Event(), threading.Thread(target=self._send, daemon=True)
        self._sender.start()
        stack.callback(self._stop.set)
        until(lambda: len(self.busy()) == 2)

    def busy(self):
        return [worker for worker in self.directory.workers().values() if worker.cameras]

    def watch(self, seconds):
        for _ in range(round(seconds * 5)):
            time.sleep(0.2)
            with suppress(*REDIS_ERRORS):
                for key, entries in self.client.xread(self._last):
                    for entry_id, fields in entries:
                        result, before = msgpack.unpackb(fields[b"m"]), self._last[key.decode()]
                        self.wrong += result["seq"] != self.received[result["camera"]] or len(result["faces"]) != 1
                        self.received[result["camera"]] += 1
                        if before != b"0-0":
                            self.longest_gap_s = max(self.longest_gap_s, arrival_s(entry_id) - arrival_s(before))
                        self._last[key.decode()] = entry_id

    def finish(self):
        self._stop.set()
        self._sender.join()
        self.watch(8)
        return f"{4 * self.sent}; {sum(self.received.values())}; {self.wrong}"

    def kill_worker(self):
        os.kill(random.choice(self.busy()).pid, signal.SIGKILL)

    def freeze_worker(self):
        os.kill(pid := random.choice(self.busy()).pid, signal.SIGSTOP)
        self.watch(6)
        os.kill(pid, signal.SIGCONT)

    def kill_supervisor(self):
        self.cluster.actors("SupervisorActor")[0].kill()

    def restart_redis(self):
        self.server.close()
        time.sleep(1)
        self.server.start()

    def cut_connections(self):
        self.client.client_kill_filter(_type="normal")

    def lose_node(self):
        self.cluster.kill_node_of(random.choice(self.busy()).pid)

    def _send(self):
        packets = list(Reader(Source.parse(str(clips.simulated(1, 360))), CameraSettings(), print).messages())[:-1]
        face, started_s = {"layout": "ibug68", "faces": [{"points": points().tobytes()}]}, time.time()
        for seq in itertools.count():
            if seq % len(packets) == 0 and self._stop.is_set():
                self._add("frames", seq, {"v": 1, "seq": seq, "time_s": 0, "codec": "end", "data": b""})
                return
            time.sleep(max(0, started_s + seq / clips.FPS - time.time()))
            packet = packets[seq % len(packets)]
            self._add("frames", seq, packet | {"seq": seq, "time_s": packet["time_s"] + seq // len(packets) * 2})
            self._add("landmarks", seq, face | {"v": 1, "seq": seq, "time_s": seq / clips.FPS})
            self.sent += 1

    def _add(self, kind, seq, message):
        """Ids of our own make a retry safe: Redis refuses one that it has."""
        for name in [name for name, its_kind in self.cameras.items() if its_kind == kind]:
            while True:
                try:
                    self.client.xadd(getattr(keys.camera(name), kind), {"m": msgpack.packb(message)}, f"1-{seq}")
                    break
                except REDIS_ERRORS as error:
                    if "equal or smaller" in str(error):
                        break
                    time.sleep(0.05)


@contextmanager
def world():
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        yield World(stack, Path(folder))


def tables():
    with world() as here:
        rows = []
        for fault in (
            here.kill_worker,
            here.freeze_worker,
            here.kill_supervisor,
            here.restart_redis,
            here.cut_connections,
            here.lose_node,
        ):
            until(lambda: len(here.busy()) == 2, 60)
            here.watch(1)
            here.longest_gap_s = 0.0
            fault()
            here.watch(6)
            rows.append(
                [
                    f"{fault.__name__.replace('_', ' ').capitalize()}: longest gap between results (s)",
                    here.longest_gap_s,
                ]
            )
        started_s = time.time()
        here.cluster.add_node()
        until(lambda: len(here.busy()) == 2, 90)
        rows += [
            ["Add node: until it has cameras (s)", time.time() - started_s],
            ["Messages sent; results; out of place", here.finish()],
        ]
        rows += _rtsp(here)
    yield "Faults", ["Measure", "Result"], rows


def soak_tables():
    random.seed(0)
    with world() as here:
        faults, rows, started_s = 0, [], time.time()
        for minute in range(2, SOAK_MINUTES + 1, 2):
            while time.time() < started_s + 60 * minute - 10:
                until(here.busy)
                random.choice(
                    [
                        here.kill_worker,
                        here.freeze_worker,
                        here.kill_supervisor,
                        here.restart_redis,
                        here.cut_connections,
                    ]
                )()
                here.watch(random.uniform(10, 25))
                faults += 1
            largest = max(psutil.Process(worker.pid).memory_info().rss for worker in here.directory.workers().values())
            rows.append([minute, faults, largest >> 20, here.client.info("memory")["used_memory"] >> 20])
        title = f"Soak. Messages sent; results; out of place: {here.finish()}"
    yield title, ["Minute", "Faults so far", "Largest worker (MB)", "Redis (MB)"], rows


def _rtsp(here):
    with closing(RtspServer(here.folder, clips.simulated(1, 360))) as rtsp:
        here.directory.put(
            {"door": CameraRecord.of(CameraSettings(), Source.parse(f"rtsp://127.0.0.1:{rtsp.port}/door"))}
        )

        def until_result_s():
            started_s, before = time.time(), here.client.xlen(keys.camera("door").results)
            until(lambda: here.client.xlen(keys.camera("door").results) > before + 3)
            return time.time() - started_s

        until_result_s()
        rtsp.process.send_signal(signal.SIGSTOP)
        time.sleep(7)
        rtsp.process.send_signal(signal.SIGCONT)
        yield ["RTSP server frozen: from its return to results (s)", until_result_s()]
        rtsp.close()
        time.sleep(7)
        rtsp.start()
        yield ["RTSP server killed: from its return to results (s)", until_result_s()]
