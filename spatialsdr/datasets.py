"""Two real scenes, shipped as ordinary GIS files. See data/README.md for credit and licence."""

from pathlib import Path

from .scene import SpatialScene

__all__ = ["folder", "load_bei", "load_gorillas"]


def folder(name: str) -> Path:
    """Where the files of ``"bei"`` or ``"gorillas"`` are."""
    if name not in ("bei", "gorillas"):
        raise ValueError(f"The examples are 'bei' and 'gorillas'; got {name!r}.")
    package = Path(__file__).parent
    # A wheel carries the files inside the package; a checkout has them beside it.
    return (package if (package / "data").is_dir() else package.parent) / "data" / name


def load_bei() -> SpatialScene:
    """3,604 *Beilschmiedia pendula* trees on Barro Colorado Island, with elevation and slope."""
    files = folder("bei")
    return SpatialScene(files / "trees.csv", files, window=(0, 0, 1000, 500))


def load_gorillas() -> SpatialScene:
    """647 gorilla nests in the Kagwene sanctuary, Cameroon, with seven layers.

    Please acknowledge WCS-TMLP, who collected the data, in any use of them.
    """
    files = folder("gorillas")
    return SpatialScene(files / "nests.gpkg", files, window=files / "boundary.gpkg")
