"""Head pose from pixels and landmarks. Names load on first use, so that importing a small part stays quick."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from yawline.errors import InputError, ModelError, YawlineError
    from yawline.modelset import Models
    from yawline.pipeline import Pipeline, normalize
    from yawline.records import Event, Face, LandmarkSet, Pose, Result
    from yawline.settings import ModelSettings, Mount, Target, ViewSettings

__all__ = [
    "Event",
    "Face",
    "InputError",
    "LandmarkSet",
    "ModelError",
    "ModelSettings",
    "Models",
    "Mount",
    "Pipeline",
    "Pose",
    "Result",
    "Target",
    "ViewSettings",
    "YawlineError",
    "normalize",
]


def __getattr__(name: str) -> Any:
    if name in __all__:
        for module in ("errors", "records", "settings", "pipeline"):
            if found := getattr(import_module(f"yawline.{module}"), name, None):
                globals()[name] = found
                return found
    raise AttributeError(f"module 'yawline' has no attribute {name!r}")
