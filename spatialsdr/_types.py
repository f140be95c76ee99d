"""Type aliases shared by every layer of the package."""

from os import PathLike
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Bounds = tuple[float, float, float, float]
FilePath = str | PathLike[str]
