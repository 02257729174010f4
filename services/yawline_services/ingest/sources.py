"""What a user names as a camera's source: a URL, a file, a folder, a webcam or a simulated scene."""

import hashlib
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from yawline.errors import InputError
from yawline_services.config import CameraSettings, ServiceSettings, camera_name
from yawline_services.redaction import redact

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".webp", ".tif", ".tiff", ".pgm", ".ppm"}
VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv", ".3gp", ".ogv", ".gif", ".mxf", ".dav"),
    *(".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg", ".y4m"),
}

_SCHEMES = ("rtsp", "rtsps", "http", "https", "rtmp")
_URL = re.compile(r"(?P<scheme>[A-Za-z]\w*)://(?P<user>.*@)?(?P<host>[^/?#]*)(?P<rest>.*)", re.DOTALL)
_MAY_BE_SECRET = re.compile(r"pass|pwd|token|key|secret|auth|sig|credential", re.IGNORECASE)


@dataclass(frozen=True)
class Source:
    kind: Literal["url", "file", "folder", "webcam", "simulated"]
    address: str = field(repr=False)
    """May hold a password. Show `label` instead."""

    @classmethod
    def parse(cls, text: str) -> Source:
        if url := _URL.fullmatch(text):
            if url["scheme"].lower() not in _SCHEMES:
                raise InputError(f"{redact(text)}: expected a URL that starts with one of {', '.join(_SCHEMES)}")
            # FFmpeg would end the host at such a character, and so look up part of the password as a host.
            if re.match(r"[^/?#]*:(?!\d+[/?#])[^/?#]*[/?#]", url["user"] or ""):
                raise InputError(f"{redact(text)}: write / ? # in the password as %2F %3F %23, or use password_env")
            if not url["host"]:
                raise InputError(f"{redact(text)}: the URL has no host")
            return cls("url", url["scheme"].lower() + text[url.end("scheme") :])
        if text.startswith("sim:"):
            from yawline_services.simulation.scripts import DEMO

            if text[4:] not in DEMO:
                raise InputError(f"the simulated cameras are {', '.join(f'sim:{name}' for name in DEMO)}")
            return cls("simulated", text)
        if text.startswith("/dev/video") or (text.isdecimal() and not os.path.lexists(text)):
            return cls("webcam", text)
        if not (text and os.path.exists(text)):  # noqa: PTH110 - Path.exists raises on an overlong name.
            raise InputError(f"{redact(text)}: no such file or folder")
        return cls("folder" if Path(text).is_dir() else "file", str(Path(text).absolute()))

    @property
    def label(self) -> str:
        return redact(self.address) if self.kind == "url" else printable(self.address)

    @property
    def finite(self) -> bool:
        """Whether it is known to end. A URL that looks live may still turn out to."""
        if url := _URL.fullmatch(self.address):
            suffix = Path(url["rest"].partition("?")[0]).suffix.lower()
            return url["scheme"].startswith("http") and suffix in (".mp4", ".m4v", ".mov", ".mkv", ".avi")
        return self.kind in ("file", "folder")

    @property
    def shareable(self) -> bool:
        """Whether any node may read it: a live URL with nothing secret in it."""
        url = _URL.fullmatch(self.address)
        return bool(url and not url["user"] and not _MAY_BE_SECRET.search(url["rest"]) and not self.finite)

    @property
    def default_name(self) -> str:
        if url := _URL.fullmatch(self.address):
            digest = hashlib.sha256(f"{url['scheme']}://{url['host']}{url['rest']}".encode()).hexdigest()
            return camera_name(f"{re.sub(r':[0-9]*$', '', url['host'])[:80]}-{digest[:6]}")
        if self.kind in ("simulated", "webcam"):
            return self.address[4:] if self.kind == "simulated" else f"webcam{self.address.removeprefix('/dev/video')}"
        path = Path(os.path.normpath(self.address))
        name = printable(path.name if self.kind == "folder" else path.stem)
        return camera_name("".join(c if c.isprintable() and c not in "{}" else "_" for c in name)[:100])

    def with_credentials(self, settings: CameraSettings) -> str:
        """The address, with this node's values of the camera's variables. A complete URL is used as given."""
        url, names = _URL.fullmatch(self.address), (settings.username_env, settings.password_env)
        if not url or not any(names) or ":" in (url["user"] or ""):
            return self.address
        if unset := [name for name in names if name and name not in os.environ]:
            # A password given in place of a variable's name must not come back in the message.
            which = "username_env" if unset[0] == settings.username_env else "password_env"
            raise InputError(f"the environment variable that {which} names is not set on the node that reads it")
        user, password = (quote(os.environ[name], safe="") if name else "" for name in names)
        return f"{url['scheme']}://{user or (url['user'] or '')[:-1]}:{password}@{url['host']}{url['rest']}"

    def files(self) -> list[Path]:
        """A folder's images and videos, in natural order; or the file itself."""
        root = Path(self.address)
        if self.kind == "file":
            return [root]
        found = [
            path
            for path in root.rglob("*")
            if path.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES
            and not any(part.startswith(".") for part in path.relative_to(root).parts)
            and not path.is_dir()
        ]
        if not found:
            raise InputError(f"{self.label} holds no image or video")
        return sorted(found, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)))


def named_source(text: str) -> tuple[str, Source]:
    """``NAME=SOURCE``, or a source with its default name."""
    name, equals, rest = text.partition("=")
    if equals and not re.search(r"[/:]", name) and not os.path.lexists(text):
        return camera_name(name), Source.parse(rest)
    source = Source.parse(text)
    return source.default_name, source


def printable(path: str) -> str:
    """A path as text that JSON can carry, even if its bytes are not UTF-8."""
    return os.fsencode(path).decode(errors="replace")


def listed_sources(settings: ServiceSettings) -> dict[str, Source | None]:
    """The source of each camera in a settings file."""
    sources: dict[str, Source | None] = {}
    for name, entry in settings.cameras.items():
        try:
            sources[name] = Source.parse(entry.source.get_secret_value()) if entry.source else None
        except InputError as error:
            raise InputError(f"cameras.{name}.source: {error}") from None
    return sources
