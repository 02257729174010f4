"""The private folder that holds the embedded server's data, and the cameras that were added on this node."""

import fcntl
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal
from urllib.parse import quote, urlsplit

import platformdirs
from pydantic import Field, ValidationError

from yawline.errors import YawlineError
from yawline.settings import Strict
from yawline_services.ingest.sources import Source
from yawline_services.streams.directory import CameraRecord


class NamedCamera(Strict):
    """A camera with its source, which may be secret and so never goes to Redis."""

    v: Literal[1] = 1
    name: str
    record: CameraRecord
    source: Source | None = Field(default=None, repr=False)


class StateFolder:
    def __init__(self, path: Path | None = None) -> None:
        self.path = (
            path or Path(os.environ.get("YAWLINE_STATE_DIR") or platformdirs.user_state_dir("yawline"))
        ).absolute()
        self.socket = self.path / "redis.sock"

    def embedded_url(self) -> str | None:
        """None unless the embedded server is running."""
        return f"unix://{quote(str(self.socket.resolve()))}" if self.socket.exists() else None

    @contextmanager
    def locked(self) -> Iterator[None]:
        with (self._private(self.path) / "lock").open("w") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise YawlineError(
                    f"another `yawline run` is using {self.path}; set YAWLINE_STATE_DIR to start a second"
                ) from None
            yield

    def cameras(self, redis_url: str | None) -> dict[str, NamedCamera]:
        """Those added to this server; None is the embedded one."""
        found = {}
        for path in sorted(self._cameras_folder(redis_url).glob("*.json")):
            try:
                camera = NamedCamera.model_validate_json(path.read_bytes())
            except ValidationError:
                raise YawlineError(f"{path} is damaged, or of a version that this release does not read") from None
            found[camera.name] = camera
        return found

    def add_camera(self, redis_url: str | None, camera: NamedCamera) -> None:
        self._private(self.path)
        path = self._camera_file(redis_url, camera.name)
        part = self._private(path.parent) / f"{path.stem}.{os.getpid()}"
        part.touch(0o600)
        part.write_text(camera.model_dump_json(), encoding="utf-8")
        part.replace(path)

    def remove_camera(self, redis_url: str | None, name: str) -> None:
        self._camera_file(redis_url, name).unlink(missing_ok=True)

    def _cameras_folder(self, redis_url: str | None) -> Path:
        if redis_url is None or redis_url in (self.embedded_url(), f"unix://{self.socket}"):
            return self.path / "cameras"
        parts = urlsplit(redis_url)
        return self.path / f"cameras-{_digest(parts.netloc.rpartition('@')[2] + (parts.path.strip('/') or '0'))}"

    def _camera_file(self, redis_url: str | None, name: str) -> Path:
        return self._cameras_folder(redis_url) / f"{_digest(name)}.json"

    def _private(self, folder: Path) -> Path:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        folder.chmod(0o700)
        return folder


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
