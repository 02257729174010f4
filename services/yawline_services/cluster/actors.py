"""The two Ray actors: thin shells that start a plain object. A restart runs `__init__` again, and nothing else."""

import logging
import os
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import ray
from ray import cloudpickle

from yawline.modelfiles import BUILTIN
from yawline.settings import ModelSettings
from yawline_services.config import ServiceSettings
from yawline_services.process import log_to_stderr, use_one_thread
from yawline_services.streams.connection import connect

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Launch:
    """All that an actor needs. It lies in Ray's object store, so no password is ever an actor's argument."""

    service: str
    settings: ServiceSettings
    """Without its cameras, which are in Redis."""
    listen: tuple[str, int]
    has_outbox: bool
    model_files: dict[str, bytes] = field(repr=False)
    """A user's own models, so that nodes need no shared disk."""
    redis_url: str = field(repr=False)
    token: str | None = field(repr=False)


def stored(launch: Launch) -> bytes:
    """A reference to it. Serialized like this, Ray keeps the object for as long as the job runs, as restarts need."""
    return bytes(cloudpickle.dumps(ray.put(launch)))


def _fetched(reference: bytes) -> Launch:
    launch: Launch = ray.get(cloudpickle.loads(reference))
    return launch


def own_model_files(files: dict[str, Path], settings: ModelSettings) -> dict[str, bytes]:
    return {
        "yunet.onnx" if path == settings.detector else path.name: path.read_bytes()
        for path in files.values()
        if path.parent != BUILTIN
    }


class WorkerActor:
    def __init__(self, name: str, launch_reference: bytes) -> None:
        from yawline.modelset import Models
        from yawline_services.workers.worker import Worker, WorkerSettings

        log_to_stderr()
        use_one_thread()
        launch = _fetched(launch_reference)
        with tempfile.TemporaryDirectory() as temporary:
            folder, chosen = Path(temporary), launch.settings.models
            for file_name, content in launch.model_files.items():
                (folder / file_name).write_bytes(content)
            detector = folder / "yunet.onnx" if isinstance(chosen.detector, Path) else chosen.detector
            own_folder = folder if launch.model_files.keys() - {"yunet.onnx"} else None
            models = Models(chosen.model_copy(update={"folder": own_folder, "detector": detector})).load()
            versions = models.versions()
        settings = WorkerSettings(
            launch.service, launch.settings.defaults, launch.settings.retention, launch.has_outbox
        )
        self._worker = Worker(name, _node_name(), connect(launch.redis_url), models, versions, settings)
        self._thread = _start(self._worker.run)

    def ready(self) -> None:
        """Returns once `__init__` has."""

    def stop(self, end_tracks: bool, drop_frames: bool) -> None:
        self._worker.stop(end_tracks, drop_frames)
        self._thread.join()


class SupervisorActor:
    def __init__(self, launch_reference: bytes) -> None:
        from yawline_services.cluster.supervisor import Supervisor
        from yawline_services.monitoring.monitor import Monitor
        from yawline_services.web.app import create_app, serve

        log_to_stderr()
        launch = _fetched(launch_reference)
        client = connect(launch.redis_url)
        monitor = Monitor(client, Supervisor(client, launch.service).step)
        app = create_app(client, monitor, launch.listen[0], launch.token, launch.settings.pictures)
        _start(monitor.run)
        _start(lambda: serve(app, *launch.listen))

    def ready(self) -> None:
        """Returns once `__init__` has."""


def _node_name() -> str:
    """Nodes may share an address, so a little of Ray's id for the node is added."""
    return f"{ray.util.get_node_ip_address()}/{ray.get_runtime_context().get_node_id()[:6]}"


def _start(work: Callable[[], None]) -> threading.Thread:
    """Run in a thread. If that fails, end the process, so that Ray starts the actor again."""

    def guarded() -> None:
        try:
            work()
        except BaseException:
            log.exception("an actor failed, and restarts")
            os._exit(1)

    thread = threading.Thread(target=guarded, daemon=True)
    thread.start()
    return thread
