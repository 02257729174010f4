"""The real workers and supervisor in threads, on a real Redis, without Ray."""

import threading
from contextlib import suppress

from tests.support.needs import until
from yawline_services.cluster.supervisor import Supervisor
from yawline_services.config import CameraSettings, Retention
from yawline_services.monitoring.status import read_status
from yawline_services.streams.connection import REDIS_ERRORS, connect
from yawline_services.streams.directory import Directory
from yawline_services.workers.worker import Worker, WorkerSettings


class Rig:
    def __init__(self, url, models, name="a", defaults=None, has_outbox=False):
        self.client, self._url, self._models, self._name = connect(url), url, models, name
        self.directory, self.workers, self._stop = Directory(self.client), [], threading.Event()
        self._settings = WorkerSettings(name, defaults or CameraSettings(), Retention(results=100_000), has_outbox)
        self._supervising = threading.Thread(target=self._supervise, daemon=True)
        self._supervising.start()

    def add_worker(self, url=None):
        worker = Worker(
            f"{self._name}-{len(self.workers)}", "here", connect(url or self._url), self._models, {}, self._settings
        )
        worker.thread = threading.Thread(target=worker.run, daemon=True)
        worker.thread.start()
        self.workers.append(worker)
        return worker

    def camera(self, name):
        with suppress(*REDIS_ERRORS):
            return next((camera for camera in read_status(self.client).cameras if camera.name == name), None)

    def settled(self, name, count):
        """The camera's status, once that many messages have their outcome."""
        return until(
            lambda: (camera := self.camera(name)) and camera.received >= count and not camera.backlog and camera, 60
        )

    def close(self):
        self._stop.set()
        for worker in self.workers:
            worker.stop()
        for thread in (self._supervising, *(worker.thread for worker in self.workers)):
            thread.join(20)

    def _supervise(self):
        supervisor = Supervisor(self.client, self._name)
        while not self._stop.wait(0.05):
            with suppress(*REDIS_ERRORS):
                self.directory.announce(self._name, len(self.workers))
                supervisor.step()
