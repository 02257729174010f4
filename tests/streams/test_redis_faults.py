import time

import pytest
import redis

from tests.support.needs import until
from tests.support.processes import yawline
from tests.support.producer import Producer
from tests.support.rig import Rig
from tests.support.samples import points
from tests.support.servers import CuttingProxy, RedisServer, free_port, self_signed
from yawline_services.cluster import embedded_redis
from yawline_services.config import CameraSettings
from yawline_services.ingest.sources import Source
from yawline_services.state_folder import StateFolder
from yawline_services.streams.connection import connect
from yawline_services.streams.feeder import Feeder

FACE = points().tobytes()


def test_a_restart_with_persistence_loses_and_repeats_nothing(tmp_path, models, own):
    server = own(RedisServer(tmp_path, "--appendonly", "yes", "--appendfsync", "always"))
    rig, producer = own(Rig(server.url, models)), Producer(server.url, "door")
    producer.landmarks(FACE, 8000)
    rig.add_worker()
    until(producer.count)
    server.close()
    server.start()
    assert producer.count() < 8000
    rig.settled("door", 8000)
    assert producer.seqs() == list(range(8000))


def test_after_a_restart_without_persistence_work_and_track_ids_carry_on(server, models, own):
    rig, producer = own(Rig(server.url, models)), Producer(server.url, "door")
    rig.add_worker()
    producer.landmarks(FACE, 10)
    rig.settled("door", 10)
    server.close()
    time.sleep(0.5)
    server.start()
    producer.sent["landmarks"] = 0
    producer.landmarks(FACE, 10)
    rig.settled("door", 20)
    assert [(result["seq"], result["faces"][0]["track_id"]) for result in producer.read()] == [
        (seq, 2) for seq in range(10)
    ]


def test_a_full_redis_drains(tmp_path, models, own):
    server = own(RedisServer(tmp_path, "--maxmemory", "6mb"))
    producer = Producer(server.url, "door")
    with pytest.raises(redis.OutOfMemoryError):
        while True:
            producer.send("landmarks", [{"layout": "ibug68", "faces": [], "padding": bytes(20_000)}])
    rig = own(Rig(server.url, models))
    rig.add_worker()
    rig.settled("door", accepted := producer.sent["landmarks"])
    producer.landmarks(FACE)
    rig.settled("door", accepted + 1)
    assert producer.seqs() == list(range(accepted + 1))


def test_lost_replies_cause_no_duplicate_and_no_gap(server, models, own, clip, monkeypatch):
    monkeypatch.setattr("yawline_services.streams.feeder._BATCH_MESSAGES", 5)
    monkeypatch.setattr("yawline_services.workers.camera._TURN_S", 0.004)
    publishing, feeding = (
        own(CuttingProxy(server.port, b"\xa4kind", 4)),
        own(CuttingProxy(server.port, b"\xa5codec", 3)),
    )
    rig = own(Rig(server.url, models))
    rig.add_worker(publishing.url)
    Feeder(connect(feeding.url), "head", Source.parse(str(clip)), CameraSettings())
    assert rig.settled("head", 100).counts["processed"] == 100
    results = Producer(server.url, "head").read()
    assert [(r["seq"], r["time_s"], r["faces"][0]["track_id"]) for r in results] == [
        (seq, seq / 25, 1) for seq in range(100)
    ]
    assert min(publishing.cuts, feeding.cuts) >= 3


def test_tls_and_an_acl_user_confined_to_our_keys(tmp_path, models, own):
    (certificate, key), port = self_signed(tmp_path), free_port()
    tls = f"--tls-port {port} --tls-cert-file {certificate} --tls-key-file {key} --tls-auth-clients no"
    server = own(RedisServer(tmp_path, *tls.split()))
    server.client.execute_command("ACL", "SETUSER", "yawline", "on", ">p@ss/%", "~yawline:*", "+@all", "-@dangerous")
    url = f"rediss://yawline:p%40ss%2F%25@127.0.0.1:{port}/0?ssl_ca_certs={certificate}"
    rig = own(Rig(url, models))
    rig.add_worker()
    Producer(server.url, "door").landmarks(FACE, 5)
    assert rig.settled("door", 5).counts["processed"] == 5
    assert "p%40" not in yawline("status", "--redis", url.replace("%25", ""), code=1).stderr


def test_the_embedded_valkey_keeps_results_but_never_a_frame(tmp_path, models, monkeypatch):
    monkeypatch.setattr(embedded_redis.shutil, "which", lambda _: None)
    state = StateFolder(tmp_path / "state")
    with embedded_redis.embedded_server(state, tmp_path) as url:
        rig, producer = Rig(url, models), Producer(url, "door")
        rig.add_worker()
        producer.landmarks(FACE, 5)
        rig.settled("door", 5)
        rig.close()
        producer.frame(b"pixels")
    with embedded_redis.embedded_server(state, tmp_path) as url:
        assert (Producer(url, "door").count(), Producer(url, "door").count("frames")) == (5, 0)
