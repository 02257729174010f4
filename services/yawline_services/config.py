"""The settings file: one optional YAML document, validated once."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import AfterValidator, BaseModel, Field, SecretStr, ValidationError, model_validator

from yawline.errors import InputError
from yawline.settings import ModelSettings, Strict, ViewSettings
from yawline_services.redaction import redact

MAX_FILE_BYTES = 2_000_000
DEFAULT_LISTEN = "127.0.0.1:8470"


def camera_name(name: str) -> str:
    """The one check of a camera's name. Braces would end the hash tag in its Redis keys."""
    if not (0 < len(name) <= 100 and name.isprintable()) or "{" in name or "}" in name or "://" in name:
        shown = redact(name)[:40]
        raise InputError(f"{shown!r} cannot name a camera: use 1 to 100 printable characters, without braces or ://")
    return name


def host_and_port(address: str) -> tuple[str, int]:
    parts = re.fullmatch(r"\[?([^\[\]]+)\]?:(\d{1,5})", address)
    if not parts or int(parts[2]) > 65535:
        raise InputError(f"expected HOST:PORT, such as {DEFAULT_LISTEN}")
    return parts[1], int(parts[2])


Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$", max_length=200)]


class CameraSettings(ViewSettings):
    """A camera's view, and how its messages are kept. Nothing here is secret."""

    keep: Literal["all", "latest"] | None = None
    """What to do when the workers fall behind. By default, live sources keep the latest and others keep all."""
    timeout_s: float = Field(default=4, ge=0.5, le=600)
    """A live source that is silent for this long is reconnected."""
    username_env: Variable | None = None
    """The environment variable that holds the source's user name, on every node."""
    password_env: Variable | None = None
    """The environment variable that holds the source's password, on every node."""


class CameraEntry(CameraSettings):
    """One camera."""

    source: SecretStr | None = Field(default=None, json_schema_extra={"writeOnly": False})
    """A URL, a file, a folder or a webcam. Leave it out if an outside producer writes the streams."""

    def settings(self) -> CameraSettings:
        return CameraSettings.model_validate(self.model_dump(exclude={"source"}))


class Retention(Strict):
    """How many entries each camera's output streams keep, at least."""

    results: int = Field(default=2000, ge=1)
    events: int = Field(default=10_000, ge=1)
    dead: int = Field(default=1000, ge=1)


class ServiceSettings(Strict):
    """Yawline's settings. Relative paths start at the folder of the file."""

    version: Literal[1] = 1
    models: ModelSettings = ModelSettings()
    workers: int | None = Field(default=None, ge=1, le=10_000)
    """By default, one for each CPU of the cluster."""
    listen: str | None = None
    """HOST:PORT of the page, the metrics and the probes."""
    pictures: bool = True
    """Whether the live page shows the cameras' pictures."""
    retention: Retention = Retention()
    defaults: CameraSettings = CameraSettings()
    """For every camera, including those that are not listed."""
    cameras: dict[Annotated[str, AfterValidator(camera_name)], CameraEntry] = Field(default={}, max_length=10_000)

    @model_validator(mode="after")
    def _check_listen(self) -> Self:
        if self.listen is not None:
            try:
                host_and_port(self.listen)
            except InputError as error:
                raise ValueError(f"listen: {error}") from None
        return self

    def camera(self, name: str) -> CameraSettings:
        return self.cameras[name].settings() if name in self.cameras else self.defaults


def load_settings(path: Path | None) -> ServiceSettings:
    if path is None:
        return ServiceSettings()
    document = _read_yaml(path) or {}
    if not isinstance(document, dict):
        raise InputError(f"{path}: expected a mapping of settings, such as `cameras:`")
    document = {key: value for key, value in document.items() if value is not None}
    defaults, cameras, models = (document.get(key, {}) for key in ("defaults", "cameras", "models"))
    if isinstance(defaults, dict) and isinstance(cameras, dict):
        document["cameras"] = {name: _entry(defaults, own, path.parent) for name, own in cameras.items()}
    if isinstance(models, dict):
        for key in ("folder", "detector"):
            if isinstance(value := models.get(key), str) and value not in ("builtin", "oci"):
                models[key] = path.parent / Path(value).expanduser()
    return validated(ServiceSettings, document, f"{path}: ")


def validated[Model: BaseModel](model: type[Model], values: Any, prefix: str = "") -> Model:
    """Validate, with one line that names each bad field and what it allows. No value is repeated: it may be secret."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise InputError(prefix + "; ".join(_explained(model, problem) for problem in error.errors()[:5])) from None


def overridden[Model: BaseModel](settings: Model, **changes: Any) -> Model:
    """A validated copy with the changes that are not None. A dict changes the fields of a nested model."""
    values = dict(settings)
    for name, change in changes.items():
        if isinstance(change, dict):
            values[name] = overridden(values[name], **change)
        elif change is not None:
            values[name] = change
    return validated(type(settings), values)


def _entry(defaults: dict[str, Any], own: Any, folder: Path) -> Any:
    if not isinstance(own, dict | None):
        return own
    own = own or {}
    other_lens = {"fov_deg", "intrinsics"} if {"fov_deg", "intrinsics"} & own.keys() else set()
    entry = {key: value for key, value in defaults.items() if key not in other_lens} | own
    if isinstance(source := entry.get("source"), str | int):
        is_path = not re.match(r"\w+://|sim:|\d+$", str(source))
        entry["source"] = str(folder / Path(str(source)).expanduser() if is_path else source)
    return entry


def _explained(model: type[BaseModel], problem: Any) -> str:
    place = redact(".".join(str(part) for part in problem["loc"] if part != "[key]"))[:200]
    text = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        text = f"unknown setting; expected one of {', '.join(_fields_at(model, problem['loc'][:-1]))}"
    return f"{place}: {text}" if place else text


def _fields_at(model: type[BaseModel], place: tuple[int | str, ...]) -> list[str]:
    schema = node = model.model_json_schema()
    for part in place:
        node = (
            node["items"]
            if isinstance(part, int)
            else node.get("properties", {}).get(part) or node.get("additionalProperties") or {}
        )
        node = node.get("anyOf", [node])[0]
        node = schema["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node
    return list(node["properties"])


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Keys stay as written, so a camera may be called `007` or `no`, and none may be given twice."""
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    problem = f"{redact(key.value)[:100]} is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
                key.tag = "tag:yaml.org,2002:str"
        return super().construct_mapping(node, deep)

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        super().flatten_mapping(node)
        if len(node.value) > 20_000:  # Merge keys can double a mapping on every line.
            raise yaml.MarkedYAMLError(problem="a mapping is too large", problem_mark=node.start_mark)


def _read_yaml(path: Path) -> Any:
    with path.open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than {MAX_FILE_BYTES:,} bytes")
    try:
        return yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        # PyYAML's own text quotes the line, which may hold a password.
        problem = re.sub(r"['\"].*['\"]", "…", (error.problem or "").replace("'\\t'", "tab"))
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}: not valid YAML: {problem}") from None
    except yaml.YAMLError, RecursionError, ValueError:
        raise InputError(f"{path} is not YAML in UTF-8, or is nested too deeply") from None
