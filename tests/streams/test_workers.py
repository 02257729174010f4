"""Every accepted message gets exactly one outcome, in order."""

import io
import struct
import time

import msgpack
import pytest

from tests.support.needs import until
from tests.support.processes import yawline
from tests.support.producer import Producer
from tests.support.rig import Rig
from tests.support.samples import jpeg, json_lines, nearly, points
from yawline_services.config import CameraSettings, Retention
from yawline_services.ingest.reader import Reader
from yawline_services.ingest.sources import Source
from yawline_services.outputs import Writer, to_json
from yawline_services.streams import keys
from yawline_services.streams.directory import CameraRecord
from yawline_services.streams.feeder import Feeder
from yawline_services.streams.lease import Batch, Checkpoint, LeaseLost, Leases
from yawline_services.streams.outbox import MAX_DEPTH, Outbox

FACE = points().tobytes()


@pytest.fixture
def rig(server, models, own):
    return own(Rig(server.url, models, defaults=CameraSettings(targets=[{"name": "camera", "min_duration_s": 0.2}])))


def test_bad_messages_become_dead_letters_and_the_next_is_processed(server, rig):
    producer, size_at = Producer(server.url, "door"), jpeg().index(b"\xff\xc0") + 5
    huge = jpeg()[:size_at] + struct.pack(">HH", 9000, 9000) + jpeg()[size_at + 4 :]
    for raw in ({"m": b"\xc1" * 5000}, {"other": b""}, {"m": b"\x91" * 5000}):
        producer.client.xadd(producer.key("frames"), raw)
    for fields in (
        {"v": 2},
        {"data": jpeg()[:900]},
        {"data": huge},
        {"time_s": float("nan")},
        {"codec": "h264", "key": True, "data": b"junk"},
        {},
    ):
        producer.frame(jpeg(), **fields)
    producer.landmarks(FACE[8:])
    producer.landmarks(FACE)
    rig.add_worker()
    rig.settled("door", 11)
    dead = producer.read("dead")
    causes = [*["malformed"] * 3, "unknown_version", "broken_image", "too_large", "invalid", "broken_image"]
    assert [letter["cause"] for letter in dead if letter["kind"] == "frame"] == causes
    assert [letter["reason"] for letter in dead if letter["kind"] == "landmarks"] == [
        "layout ibug68 has 68 points, but a face has 67"
    ]
    assert max(len(letter["excerpt"]) for letter in dead) == 256
    assert sorted((result["kind"], result["seq"]) for result in producer.read()) == [("frame", 5), ("landmarks", 1)]
    assert producer.count("frames") == producer.count("landmarks") == 0


def test_a_message_that_raises_spares_its_batch(server, rig, monkeypatch):
    from yawline.landmark_stages import LandmarkStages

    real = LandmarkStages._result
    monkeypatch.setattr(
        LandmarkStages, "_result", lambda self, m, *rest: 1 / 0 if m.time_s == 0.4 else real(self, m, *rest)
    )
    (producer := Producer(server.url, "door")).landmarks(FACE, 30)
    rig.add_worker()
    rig.settled("door", 30)
    assert producer.seqs() == [seq for seq in range(30) if seq != 10]
    assert [letter["cause"] for letter in producer.read("dead")] == ["internal_error"]


def test_only_the_current_epoch_publishes(server):
    frozen, successor = (Leases(server.client, token, Retention()) for token in ("frozen", "successor"))
    assert frozen.acquire("door")
    assert successor.acquire("door") is None
    server.client.pexpire(keys.camera("door").lease, 1)
    assert until(lambda: successor.acquire("door")).is_takeover
    with pytest.raises(LeaseLost):
        frozen.publish("door", "frame", Batch(results=[b"stale"]), b"0-0", Checkpoint(b"", b""))
    assert server.client.xlen(keys.camera("door").results) == 0


def test_a_move_in_the_middle_of_a_group_of_pictures_keeps_tracks_and_events(server, rig, clip, tmp_path):
    producer, messages = (
        Producer(server.url, "head"),
        list(Reader(Source.parse(str(clip)), CameraSettings(), print).messages()),
    )
    for start, end in ((0, 19), (19, 65), (65, 101)):
        worker = rig.add_worker()
        for message in messages[start:end]:
            producer.client.xadd(producer.key("frames"), {"m": msgpack.packb(message)})
        until(lambda end=end: producer.count() >= min(100, end - 2))
        if end < 100:
            worker.stop()
            worker.thread.join()
    assert rig.settled("head", 100).counts["takeovers"] == 0
    (tmp_path / "s.yaml").write_text("defaults: {targets: [{name: camera, min_duration_s: 0.2}]}")
    offline = json_lines(
        yawline("analyze", clip, "--config", tmp_path / "s.yaml", "--events", tmp_path / "e.jsonl").stdout
    )
    for ours, theirs in zip(json_lines(b"".join(map(to_json, producer.read()))), offline, strict=True):
        assert ours == nearly(theirs | {"camera": "head"})
    assert producer.read("events") == [
        event | {"camera": "head"} for event in json_lines((tmp_path / "e.jsonl").read_text())
    ]


def test_entries_that_a_producer_trimmed_are_counted(server, rig):
    (producer := Producer(server.url, "door")).landmarks(FACE, 50, maxlen=20, approximate=False)
    rig.add_worker()
    counts = rig.settled("door", 50).counts
    assert (counts["processed"], counts["dropped:trimmed"], producer.seqs()) == (20, 30, list(range(30, 50)))


def test_a_live_backlog_is_dropped_but_an_outside_producers_is_kept(server, rig, clip):
    live, kept = Producer(server.url, "live"), Producer(server.url, "kept")
    for message in list(Reader(Source.parse(str(clip)), CameraSettings(), print).messages())[:94]:
        live.client.xadd(live.key("frames"), {"m": msgpack.packb(message | {"live": True})})
        kept.frame(jpeg())
    time.sleep(0.3)
    rig.add_worker()
    assert rig.settled("kept", 94).counts["processed"] == 94
    counts = until(lambda: rig.camera("live").received >= 92 and rig.camera("live").counts)
    assert (counts["processed"], counts["dropped:overload"]) == (1, 91)
    assert len(live.read()[0]["faces"]) == 1


def test_a_busy_camera_does_not_starve_a_quiet_one(server, rig):
    busy, quiet = Producer(server.url, "busy"), Producer(server.url, "quiet")
    busy.send("frames", [{"codec": "jpeg", "data": jpeg()}] * 2000)
    quiet.frame(jpeg())
    rig.add_worker()
    until(quiet.count)
    assert busy.count() < 1000


def test_a_silent_producers_dwell_ends(server, rig, monkeypatch):
    monkeypatch.setattr("yawline_services.workers.camera.IDLE_S", 0.5)
    (producer := Producer(server.url, "door")).landmarks(FACE, 26)
    rig.add_worker()
    until(lambda: producer.count("events") == 2)
    assert producer.read("events")[1]["dwell_s"] == 1.0


def test_a_removed_camera_leaves_nothing_behind_and_ends_its_dwells(server, rig):
    (producer := Producer(server.url, "door")).landmarks(FACE, 26)
    worker = rig.add_worker()
    rig.settled("door", 26)
    rig.directory.put({"door": CameraRecord(removed=True)})
    until(lambda: not rig.directory.cameras())
    assert {key.decode(): server.client.ttl(key) > 0 for key in server.client.keys("*door*")} == {
        producer.key("results"): True,
        producer.key("events"): True,
    }
    assert (worker.cameras, rig.directory.assignments()) == ({}, {})
    assert [event["type"] for event in producer.read("events")] == ["attention_start", "attention_end"]


def test_two_services_never_process_a_message_twice(server, rig, models, own):
    producers, other = [Producer(server.url, f"camera{index}") for index in range(4)], own(Rig(server.url, models, "b"))
    for step in range(12):
        if step in (0, 2):
            (other if step else rig).add_worker()
        for producer in producers:
            producer.landmarks(FACE, 50)
        time.sleep(0.4)
    until(lambda: all(worker.cameras for worker in rig.workers + other.workers))
    for producer in producers:
        rig.settled(producer.camera, 600)
        assert producer.seqs() == list(range(600))


def test_a_slow_disk_holds_the_workers_back_and_misses_nothing(server, models, own, monkeypatch):
    monkeypatch.setattr("yawline_services.workers.landmark_input._BATCH_FACES", 1)
    monkeypatch.setattr("yawline_services.workers.camera._TURN_S", 0)
    rig = own(Rig(server.url, models, has_outbox=True))
    (producer := Producer(server.url, "door")).landmarks(FACE, 600)
    rig.add_worker()
    until(lambda: producer.count() > MAX_DEPTH)
    time.sleep(0.5)
    assert producer.count() == MAX_DEPTH + 1
    outbox = Outbox(server.client, "a", Writer(file := io.BytesIO(), "results", False), None)
    rig.settled("door", 600)
    outbox.close()
    assert [result["seq"] for result in json_lines(file.getvalue())] == list(range(600))


def test_feed_and_tail(server, rig, clip):
    rig.add_worker()
    yawline("feed", "edge", clip, "--redis", server.url)
    followed = json_lines(
        yawline("tail", "edge", "--from-start", "-n", 100, env={"YAWLINE_REDIS_URL": server.url}).stdout
    )
    assert [result["seq"] for result in followed] == list(range(100))
    assert rig.settled("edge", 100).state == "finished"
    assert "edge" in yawline("status", "--redis", server.url).stdout


def test_a_files_reader_waits_for_the_workers(server, rig, clip, monkeypatch):
    monkeypatch.setattr("yawline_services.streams.feeder._AHEAD_MESSAGES", 30)
    feeder = Feeder(rig.client, "head", Source.parse(str(clip)), CameraSettings())
    assert not feeder.wait(1)
    assert server.client.xlen(keys.camera("head").frames) == 64
    rig.add_worker()
    assert rig.settled("head", 100).counts["processed"] == 100
