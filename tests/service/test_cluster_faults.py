"""Faults on real processes: a Ray cluster of several nodes, with messages in flight."""

import os
import signal
import threading
import time
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest

from tests.support.needs import until
from tests.support.processes import RayCluster, Service
from tests.support.producer import Producer
from tests.support.samples import jpeg, points
from tests.support.servers import RedisServer
from yawline.modelfiles import locate
from yawline_services.streams.directory import Directory

POISON = """
import os, sys
if any("default_worker.py" in argument for argument in sys.orig_argv):
    from yawline_services.workers.ledger import Ledger
    real = Ledger.result
    Ledger.result = lambda *given: os._exit(1) if given[-1].time_s == -666 else real(*given)
"""


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    (folder / "sitecustomize.py").write_text(POISON)
    (folder / "s.yaml").write_text("retention: {results: 1000000}")
    (folder / "models").mkdir()
    (folder / "models/normalizer.npz").write_bytes(locate("normalizer").read_bytes())
    with ExitStack() as stack:
        server = stack.enter_context(closing(RedisServer(folder)))
        cluster = stack.enter_context(closing(RayCluster(folder, 2, {"PYTHONPATH": str(folder)})))
        options = "--ray", cluster.address, "--config", folder / "s.yaml", "--models", folder / "models"
        service = stack.enter_context(
            closing(Service(folder, *options, env=cluster.env | {"YAWLINE_REDIS_URL": server.url}))
        )
        (folder / "models/normalizer.npz").unlink()  # Restarted workers must do without the disk.
        yield SimpleNamespace(server=server, cluster=cluster, service=service, workers=Directory(server.client).workers)


@pytest.fixture
def traffic(world):
    """Four cameras send all the while. Afterwards each must have every result once, and in order."""
    producers, stop = [Producer(world.server.url, f"camera{index}") for index in range(4)], threading.Event()
    for producer in producers:
        producer.sent["landmarks" if producer.camera > "camera0" else "frames"] = producer.count()

    def send():
        while not stop.wait(0.04):
            producers[0].frame(jpeg())
            for producer in producers[1:]:
                producer.landmarks(points().tobytes(), 2)

    (thread := threading.Thread(target=send)).start()
    try:
        until(lambda: len(busy_workers(world)) >= 2, 40)
        yield producers
    finally:
        stop.set()
        thread.join()
    for producer in producers:
        sent = sum(producer.sent.values())
        until(lambda producer=producer, sent=sent: producer.count() >= sent)
        assert producer.seqs() == list(range(sent))
        assert {result["faces"][0]["track_id"] for result in producer.read()[-20:]} == {
            producer.read()[-1]["faces"][0]["track_id"]
        }


def busy_workers(world):
    return [worker for worker in world.workers().values() if worker.cameras]


def wait_for_flow(producers):
    time.sleep(0.2)
    before = [producer.count() for producer in producers]
    until(lambda: all(producer.count() > count for producer, count in zip(producers, before, strict=True)))


def test_worker_killed(world, traffic):
    before = world.service.metrics()
    os.kill(busy_workers(world)[0].pid, signal.SIGKILL)
    wait_for_flow(traffic)
    until(lambda: world.service.metrics()["yawline_takeovers_total",] > before["yawline_takeovers_total",])
    assert all(world.service.metrics()[key] >= value for key, value in before.items() if key[0].endswith("_total"))


def test_worker_frozen_then_resumed(world, traffic):
    os.kill(pid := busy_workers(world)[0].pid, signal.SIGSTOP)
    try:
        wait_for_flow(traffic)
    finally:
        os.kill(pid, signal.SIGCONT)
    assert until(lambda: pid in [worker.pid for worker in world.workers().values()])


def test_supervisor_killed(world, traffic):
    (supervisor,) = world.cluster.actors("SupervisorActor")
    pids = {worker.pid for worker in world.workers().values()}
    supervisor.kill()
    wait_for_flow(traffic)
    until(lambda: world.service.metrics().get(("yawline_workers",)) == 2)
    assert {worker["pid"] for worker in world.service.status()["workers"]} == pids


def test_poison_message(world, traffic):
    producer, good = (
        Producer(world.server.url, "poisoned"),
        {"layout": "ibug68", "faces": [{"points": points().tobytes()}]},
    )
    producer.send("landmarks", [good] * 5 + [good | {"time_s": -666}] + [good] * 5)
    until(lambda: producer.count() == 10, 60)
    assert producer.seqs() == [0, 1, 2, 3, 4, 6, 7, 8, 9, 10]
    assert [letter["cause"] for letter in producer.read("dead")] == ["poison"]


def test_node_lost_and_node_added(world, traffic):
    nodes = {worker.node for worker in world.workers().values()}
    assert len(nodes) == 2
    world.cluster.kill_node_of(busy_workers(world)[0].pid)
    wait_for_flow(traffic)
    world.cluster.add_node()
    assert until(lambda: {worker.node for worker in busy_workers(world)} - nodes, 60)
