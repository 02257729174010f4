"""`yawline run` on local Ray."""

import json
import os
import re
import signal
import subprocess

import numpy as np

from tests.support.needs import material, program, until
from tests.support.processes import Service, alive, yawline
from tests.support.producer import Producer
from tests.support.samples import jpeg, json_lines, nearly, points
from tests.support.servers import RedisServer


def test_real_video_end_to_end_agrees_with_analyze_and_stays_on_loopback(tmp_path):
    clips = [
        material(f"data/video/{name}")
        for name in ("one-by-one-person-detection.mp4", "head-pose-face-detection-female-and-male.gif")
    ]
    detector, trace = ["--detector", material("peers/yunet_n_dynamic.onnx")], tmp_path / "trace"
    strace = [
        program("strace"),
        "-f",
        "--seccomp-bpf",
        "-qq",
        "-e",
        "trace=connect,bind",
        "-e",
        "signal=none",
        "-o",
        trace,
    ]
    results = json_lines(yawline("run", *clips, *detector, "--workers", 2, "--until-done", prefix=strace).stdout)
    for clip in clips:
        offline = json_lines(yawline("analyze", clip, *detector).stdout)
        assert [result["seq"] for result in offline] == list(range(len(offline)))
        for ours, theirs in zip((r for r in results if r["camera"] == clip.stem), offline, strict=True):
            assert ours == nearly(theirs | {"camera": clip.stem})
    faces = [face for result in results for face in result["faces"]]
    assert len(faces) > 150
    assert all(len(face["codebook"]["posterior"]) == 5 for face in faces)
    connected = set(re.findall(r'connect\(.*?(?:inet_addr\(|AF_INET6, )"([^"]+)"', trace.read_text()))
    assert connected
    assert connected <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_an_outside_producer_gets_poses_and_metrics(tmp_path, own):
    server = own(RedisServer(tmp_path, password="hunter2"))
    service = own(Service(tmp_path, "--redis", server.url, "--workers", 1, "--output", tmp_path / "out.jsonl"))
    producer = Producer(server.url, 'a "door"')
    for yaw in (45, -45):
        producer.frame(jpeg(yaw), time_s=-yaw, unknown_field=1)
        producer.landmarks(points(yaw).tolist())
    until(lambda: producer.count() == 4)
    for kind in ("frame", "landmarks"):
        faces = [result["faces"][0] for result in producer.read() if result["kind"] == kind]
        assert [face["pose_class"] for face in faces] == [45, -45]
        assert np.frombuffer(faces[0]["frontal"]["points"], "<f4").shape == (102,)
    until(lambda: service.metrics().get(("yawline_messages_processed_total", producer.camera)) == 4)
    assert service.metrics()["yawline_messages_dropped_total", producer.camera, "overload"] == 0
    subprocess.run([program("promtool"), "check", "metrics"], input=service.get("/metrics")[1], text=True, check=True)
    assert "hunter2" not in " ".join(service.process.cmdline())

    server.close()
    until(lambda: service.get("/readyz")[0] == 503)
    assert (service.get("/healthz")[0], service.metrics()["yawline_redis_up",]) == (200, 0)
    server.start()
    producer.frame(jpeg())
    until(lambda: producer.count() == 1 and service.get("/readyz")[0] == 200)

    children = service.process.children(recursive=True)
    assert service.close() == 0
    until(lambda: not alive(children), 10)
    assert len(json_lines((tmp_path / "out.jsonl").read_text())) == 5
    assert "hunter2" not in service.log()


def test_added_cameras_and_results_outlive_a_restart_and_no_process_outlives_a_kill(tmp_path, own, clip):
    first = own(Service(tmp_path, clip, "--workers", 1))
    first.command("camera", "add", "sample", "sim:lobby")
    until(lambda: first.camera("sample").get("processed") and first.camera("head").get("state") == "finished")
    assert "another `yawline run`" in yawline("run", "--listen", "127.0.0.1:0", code=1).stderr
    children = first.process.children(recursive=True)
    os.killpg(first.process.pid, signal.SIGINT)
    assert first.process.wait(40) == 0
    until(lambda: not alive(children), 10)
    assert b"JFIF" not in (tmp_path / "state/dump.rdb").read_bytes()

    second = own(Service(tmp_path, clip, "--workers", 1))
    results = json_lines(second.command("tail", "head", "--from-start", "-n", 200))
    assert [result["seq"] for result in results] == [*range(100), *range(100)]
    assert [camera["name"] for camera in json.loads(second.command("camera", "list", "--json"))] == ["head", "sample"]
    until(lambda: second.camera("sample").get("results_per_s"))
    second.command("camera", "remove", "sample")
    until(lambda: "sample" not in second.get("/metrics")[1])
    children = second.process.children(recursive=True)
    second.process.kill()
    until(lambda: not alive(children), 10)
