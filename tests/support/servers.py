"""Real servers on loopback."""

import base64
import hashlib
import os
import socket
import subprocess
import threading
from contextlib import suppress

import redis

from tests.support.needs import program, until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def self_signed(folder):
    """A certificate for 127.0.0.1, and its key."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    request = f"req -x509 -newkey rsa:2048 -nodes -keyout {key} -out {certificate}"
    request += " -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([program("openssl"), *request.split()], check=True, capture_output=True)
    return certificate, key


class RedisServer:
    """YAWLINE_TEST_REDIS names another build to test against."""

    def __init__(self, folder, *options, password=None):
        self.port = free_port()
        self.url = f"redis://{f':{password}@' if password else ''}127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url, protocol=2)
        self._command = [
            os.environ.get("YAWLINE_TEST_REDIS") or program("redis-server"),
            "--port",
            self.port,
            "--bind",
            "127.0.0.1",
        ]
        self._command += ["--dir", folder, "--save", "", *options, *(["--requirepass", password] if password else [])]
        self.start()

    def start(self):
        self.process = subprocess.Popen(list(map(str, self._command)), stdout=subprocess.DEVNULL)
        until(self._answers)

    def close(self):
        self.process.kill()
        self.process.wait()

    def _answers(self):
        with suppress(redis.RedisError):
            return is_listening(self.port) and self.client.dbsize() >= 0


class CuttingProxy:
    """Passes traffic to Redis, but cuts the connection before the reply to every n-th request with `marker`."""

    def __init__(self, port, marker, every):
        self._port, self._marker, self._every = port, marker, every
        self._listener, self._seen, self.cuts = socket.create_server(("127.0.0.1", 0)), 0, 0
        self.url = f"redis://127.0.0.1:{self._listener.getsockname()[1]}/0"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, server, doomed = (
                    self._listener.accept()[0],
                    socket.create_connection(("127.0.0.1", self._port)),
                    threading.Event(),
                )
                threading.Thread(target=self._requests, args=(client, server, doomed), daemon=True).start()
                threading.Thread(target=self._replies, args=(client, server, doomed), daemon=True).start()

    def _requests(self, client, server, doomed):
        with suppress(OSError), server:
            while data := client.recv(1 << 20):
                if self._marker in data:
                    self._seen += 1
                    if self._seen % self._every == 0:
                        doomed.set()
                server.sendall(data)

    def _replies(self, client, server, doomed):
        with suppress(OSError), client:
            while (data := server.recv(1 << 20)) and not doomed.is_set():
                client.sendall(data)
            self.cuts += doomed.is_set()
            client.shutdown(socket.SHUT_RDWR)


class RtspServer:
    """mediamtx, fed with a clip in a loop. With a password, only the user `viewer` may read."""

    def __init__(self, folder, clip, password=None):
        digest = password and base64.b64encode(hashlib.sha256(password.encode()).digest()).decode()
        viewer = f'user: viewer, pass: "sha256:{digest}"' if password else "user: any"
        self.port, self._clip, self._settings = free_port(), clip, folder / "mediamtx.yml"
        self._settings.write_text(f"""
logLevel: error
rtspAddress: 127.0.0.1:{self.port}
rtspTransports: [tcp]
rtmp: no
hls: no
webrtc: no
srt: no
authInternalUsers:
  - {{user: any, permissions: [{{action: publish}}]}}
  - {{{viewer}, permissions: [{{action: read}}]}}
paths: {{all_others: }}
""")
        self.start()

    def start(self):
        self.process = subprocess.Popen([program("mediamtx"), self._settings], cwd=self._settings.parent)
        until(lambda: is_listening(self.port))
        feed = f"-nostdin -v quiet -re -stream_loop -1 -i {self._clip} -c copy -rtsp_transport tcp -f rtsp rtsp://127.0.0.1:{self.port}/door"
        self._feeder = subprocess.Popen([program("ffmpeg"), *feed.split()])

    def close(self):
        for process in (self.process, self._feeder):
            process.kill()
            process.wait()
