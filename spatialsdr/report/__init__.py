"""Findings in words, and pages that hold them."""

from abc import ABC, abstractmethod
from importlib import import_module
from pathlib import Path
from typing import ClassVar

from .._display import Prose
from .._types import FilePath
from ..io.writers import write_bytes
from ..modelling.survey import survey_of
from .words import as_prose


class Reported(ABC):
    """A result with findings, and a page that the function of `page` named by `_page` lays out."""

    notes: list[str]
    _page: ClassVar[str]

    @property
    @abstractmethod
    def findings(self) -> dict[str, str]: ...

    def summary(self) -> Prose:
        """The findings in plain words."""
        return as_prose(self.findings, survey_of(self), self.notes)

    def to_html(
        self, path: FilePath, *, title: str = "Sufficient predictors", overwrite: bool = False
    ) -> Path:
        """Write one self-contained page: findings, figures, tables, settings, seed and versions."""
        # Figures are slow to import.
        page = getattr(import_module(f"{__package__}.page"), self._page)(self, title)
        return write_bytes(page.encode(), path, overwrite=overwrite)
