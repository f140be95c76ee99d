"""How results show themselves, as text and in a notebook."""

from abc import ABC, abstractmethod
from html import escape
from importlib import import_module
from typing import Any, ClassVar


class Displayed(ABC):
    """Shows a heading and a table."""

    __slots__ = ()

    @abstractmethod
    def _heading(self) -> str: ...

    def _shown(self) -> Any:
        """A DataFrame; by default the result's `table`."""
        return getattr(self, "table", None)

    def __repr__(self) -> str:
        heading, table = f"<{type(self).__name__}: {self._heading()}>", getattr(self, "table", None)
        return heading if table is None else f"{heading}\n{_as_text(self._shown())}"

    def _repr_html_(self) -> str:
        table = self._shown()
        heading = f"<p><b>{type(self).__name__}</b>: {escape(self._heading())}</p>"
        return literal_html(heading + ("" if table is None else html_table(table, most_rows=40)))


class Drawn(Displayed):
    """A result that the function of `spatialsdr.plot` named by `_figure` draws."""

    _figure: ClassVar[str]

    def plot(self, **options: Any) -> Any:
        """Draw the result, with the options of its function in `spatialsdr.plot`."""
        # Looked up by name, as the figures are built on the results and are slow to import.
        return getattr(import_module(f"{__package__}.plot"), self._figure)(self, **options)


class Prose(str):
    """Paragraphs that display as they read."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return literal_html(
            "".join(f"<p>{escape(paragraph)}</p>" for paragraph in self.split("\n\n"))
        )


def _as_text(table: Any) -> str:
    # A DataFrame's own repr would hide the middle columns, which hold the results.
    return str(table.to_string(na_rep="", float_format=_number, max_rows=60))


def html_table(table: Any, most_rows: int | None = None) -> str:
    return str(
        table.to_html(escape=True, border=0, na_rep="", float_format=_number, max_rows=most_rows)
    )


def literal_html(html: str) -> str:
    """Keep a notebook from typesetting names that hold dollar signs."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value + 0:.3g}"
