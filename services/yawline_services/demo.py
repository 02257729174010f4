"""`yawline demo`: the real service on three simulated cameras."""

import logging
import signal
import sys
import time

import msgpack

from yawline_services import service
from yawline_services.config import ServiceSettings, validated
from yawline_services.ingest.sources import listed_sources
from yawline_services.simulation.scripts import DEMO
from yawline_services.streams import keys
from yawline_services.streams.connection import Client

log = logging.getLogger(__name__)

_TARGETS = [{"name": "camera"}, {"name": "window", "direction": {"yaw_deg": 55}}]


def run_demo(listen: str | None, workers: int | None, seconds: float | None) -> bool:
    scenes = {name: make() for name, make in DEMO.items()}
    cameras = {
        name: {
            "source": f"sim:{name}",
            "fov_deg": scene.fov_deg,
            "mount": {"pitch_deg": scene.mount_deg[1]},
            "targets": _TARGETS,
        }
        for name, scene in scenes.items()
    }
    settings = validated(ServiceSettings, {"cameras": cameras, "listen": listen, "workers": workers})
    log.info("these three cameras are simulated; the models see only their pixels. Ctrl-C stops.")
    return service.run(
        service.RunOptions(settings, listed_sources(settings), temporary=True, on_tick=_Printer(seconds).tick)
    )


class _Printer:
    def __init__(self, seconds: float | None) -> None:
        self._out, self._seconds = sys.stdout, seconds
        self._started_s: float | None = None
        self._printed_s = 0.0

    def tick(self, client: Client) -> None:
        now_s = time.monotonic()
        self._started_s = self._started_s or now_s
        if self._seconds is not None and now_s - self._started_s > self._seconds:
            signal.raise_signal(signal.SIGTERM)
        if now_s - self._printed_s < 1:
            return
        self._printed_s = now_s
        for name in DEMO:
            for _, fields in client.xrevrange(keys.camera(name).results, count=1):
                for face in msgpack.unpackb(fields[b"m"])["faces"]:
                    angles = "  ".join(
                        f"{axis} {face['pose'][f'{axis}_deg']:+4.0f}°" for axis in ("yaw", "pitch", "roll")
                    )
                    print(
                        f"simulated {name:9} track {face['track_id']:<4} {angles}  class {face['pose_class']:+d}",
                        file=self._out,
                        flush=True,
                    )
