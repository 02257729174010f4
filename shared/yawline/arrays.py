"""The array type used in signatures. Docstrings give each array's shape, unit and frame."""

from typing import Any

from numpy.typing import NDArray

type Array = NDArray[Any]
