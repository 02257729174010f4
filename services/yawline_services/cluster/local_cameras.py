"""A service's own cameras: keeps them registered in Redis, and reads those that only this node can."""

from collections.abc import Iterable

from yawline_services.state_folder import NamedCamera, StateFolder
from yawline_services.streams.connection import Client
from yawline_services.streams.directory import CameraRecord, Directory
from yawline_services.streams.feeder import Feeder


class LocalCameras:
    """`redis_url` is None for the embedded server."""

    def __init__(self, client: Client, state: StateFolder, redis_url: str | None, given: Iterable[NamedCamera]) -> None:
        self._client, self._directory, self._state, self._redis_url = client, Directory(client), state, redis_url
        self._given = {camera.name: camera for camera in given}
        self._known = state.cameras(redis_url) | self._given
        self._reading: dict[str, CameraRecord] = {}
        self.feeders: dict[str, Feeder] = {}
        self._directory.put({name: camera.record for name, camera in self._given.items()})

    def follow_directory(self, read: bool) -> None:
        """Take up added and removed cameras, and put back any that Redis has lost. `read` starts their readers."""
        records = self._directory.cameras()
        changed = {
            name: r
            for name, r in records.items()
            if r.added and (name not in self._known or self._known[name].record != r)
        }
        saved = self._state.cameras(self._redis_url) if changed else {}
        for name, record in changed.items():
            is_ours = name in saved and saved[name].record == record
            self._known[name] = saved[name] if is_ours else NamedCamera(name=name, record=record)
            if name in saved and not is_ours:
                self._state.remove_camera(self._redis_url, name)
        for name, record in records.items():
            if record.removed and name in self._known:
                del self._known[name]
                self._state.remove_camera(self._redis_url, name)
        lost = [name for name in self._known if name not in records or records[name].settings is None]
        self._directory.put({name: self._known[name].record for name in lost})
        if read:
            self._read()

    def stop(self) -> None:
        for feeder in self.feeders.values():
            feeder.stop(sign_off=True)

    def _read(self) -> None:
        wanted = {name: camera for name, camera in self._known.items() if camera.source and camera.record.local_id}
        for name in [
            name for name, record in self._reading.items() if name not in wanted or wanted[name].record != record
        ]:
            del self._reading[name]
            self.feeders.pop(name).stop()
        for name, camera in wanted.items():
            if name not in self.feeders and camera.source and camera.record.settings:
                self._reading[name] = camera.record
                self.feeders[name] = Feeder(self._client, name, camera.source, camera.record.settings)
