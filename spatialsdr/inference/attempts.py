"""Steps that may fail without stopping the rest."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

Result = TypeVar("Result")


@dataclass
class Attempts:
    """Runs steps, and keeps the `reasons` why any raised one of the `tolerated` errors."""

    tolerated: type[Exception] = ValueError
    reasons: list[str] = field(default_factory=list)

    def __call__(self, step: str, work: Callable[[], Result]) -> Result | None:
        try:
            return work()
        except self.tolerated as error:
            self.reasons.append(f"{step}: {error}")
            return None
