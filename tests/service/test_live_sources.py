import http.server
import signal
import ssl
import threading
import time
from contextlib import suppress
from functools import partial
from urllib.parse import quote

import pytest

from tests.support.needs import until
from tests.support.processes import Service, yawline
from tests.support.producer import Producer
from tests.support.rig import Rig
from tests.support.samples import ffmpeg, jpeg, json_lines
from tests.support.servers import RtspServer, self_signed
from yawline_services.config import CameraSettings
from yawline_services.ingest.sources import Source
from yawline_services.streams.directory import CameraRecord

PASSWORD = "hun@ter%2/Zq"


def test_rtsp_killed_frozen_and_restarted_with_a_password_found_nowhere(tmp_path, own, server, clip):
    rtsp = own(RtspServer(tmp_path, clip, PASSWORD))
    place = f"127.0.0.1:{rtsp.port}/door"
    (tmp_path / "s.yaml").write_text(f"""
defaults: {{timeout_s: 2, targets: [{{name: camera, tolerance_deg: 90}}]}}
cameras:
  shared: {{source: "rtsp://viewer@{place}", password_env: DOOR_PASSWORD}}
  anywhere: {{source: "rtsp://{place}", username_env: DOOR_USER, password_env: DOOR_PASSWORD}}
  other: {{source: "sim:lobby"}}
""")
    complete, wrong = (
        f"{name}=rtsp://{user}:{quote(PASSWORD, safe='')}@{place}"
        for name, user in (("complete", "viewer"), ("wrong", "nobody"))
    )
    env = {"DOOR_USER": "viewer", "DOOR_PASSWORD": PASSWORD, "YAWLINE_REDIS_URL": server.url}
    service = own(Service(tmp_path, complete, wrong, "--config", tmp_path / "s.yaml", "--workers", 1, env=env))
    cameras, shown = [Producer(server.url, name) for name in ("shared", "anywhere", "complete")], []

    def wait_for(state):
        before = [camera.count() for camera in cameras]
        until(lambda: all(service.camera(camera.camera).get("state") == state for camera in cameras))
        until(
            lambda: (
                state == "offline"
                or all(camera.count() > count + 30 for camera, count in zip(cameras, before, strict=True))
            )
        )
        shown.extend(
            [
                service.get("/api/status")[1],
                service.get("/metrics")[1],
                service.command("status"),
                service.command("camera", "list"),
            ]
        )

    wait_for("online")
    assert abs(cameras[0].read()[-1]["time_s"] - time.time()) < 30
    assert "401" in service.camera("wrong")["detail"]
    rtsp.process.send_signal(signal.SIGSTOP)
    wait_for("offline")
    assert [event["type"] for event in cameras[1].read("events")][-2:] == ["attention_start", "attention_end"]
    rtsp.close()
    rtsp.start()
    wait_for("online")
    rtsp.close()
    wait_for("offline")
    rtsp.start()
    wait_for("online")

    results = [result for camera in cameras for result in camera.read()]
    assert [(r["camera"], r["seq"], [f["box"] for f in r["faces"]]) for r in results if len(r["faces"]) != 1] == []
    assert len({face["track_id"] for result in Producer(server.url, "other").read() for face in result["faces"]}) == 2
    server.client.config_set("rdbcompression", "no")
    server.client.save()
    shown += [
        service.log(),
        (tmp_path / "dump.rdb").read_text("latin-1"),
        *(" ".join(p.cmdline()) for p in [service.process, *service.process.children(True)]),
    ]
    assert not any(form in text for text in shown for form in ("ter%2/Zq", "ter%252"))


class Camera(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path != "/video":
            return super().do_GET()
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        with suppress(OSError):
            while True:
                self.wfile.write(
                    b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n"
                    % (len(jpeg(45)), jpeg(45))
                )
                time.sleep(0.1)

    def log_message(self, *_):
        pass


@pytest.mark.parametrize("path", ["video", "live.m3u8"])
def test_http_mjpeg_and_hls(tmp_path, server, models, own, clip, path):
    ffmpeg("-i", clip, "-c", "copy", "-hls_time", 2, "-hls_flags", "omit_endlist", tmp_path / "live.m3u8")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), partial(Camera, directory=tmp_path)) as web:
        threading.Thread(target=web.serve_forever, daemon=True).start()
        rig, reader = own(Rig(server.url, models)), Producer(server.url, "web")
        rig.directory.put(
            {"web": CameraRecord.of(CameraSettings(), Source.parse(f"http://127.0.0.1:{web.server_port}/{path}"))}
        )
        rig.add_worker()
        until(lambda: reader.count() >= 30)
        web.shutdown()
    results = reader.read()
    assert all(len(result["faces"]) == 1 for result in results)
    assert results[-1]["time_s"] - results[-11]["time_s"] == pytest.approx(1.0 if path == "video" else 0.4, rel=0.5)


def test_https_is_read_only_once_its_certificate_is_trusted(tmp_path, clip):
    context, (certificate, key) = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), self_signed(tmp_path)
    context.load_cert_chain(certificate, key)
    ffmpeg("-i", clip, "-c", "copy", tmp_path / "clip.mkv")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), partial(Camera, directory=tmp_path)) as web:
        web.socket, url = context.wrap_socket(web.socket, True), f"https://127.0.0.1:{web.server_port}/clip.mkv"
        threading.Thread(target=web.serve_forever, daemon=True).start()
        refused, read = yawline("analyze", url, code=1), yawline("analyze", url, env={"SSL_CERT_FILE": certificate})
        web.shutdown()
    assert "SSL_CERT_FILE" in refused.stderr
    assert len(json_lines(read.stdout)) == 100
