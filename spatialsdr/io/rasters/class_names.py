"""The names of a raster's classes, wherever its format keeps them."""

from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import pandas as pd
import rasterio.shutil
from rasterio.io import DatasetReader, MemoryFile

from ..paths import reading

Names = dict[float, str]
# GDAL's codes for a column's type, and for its uses.
_TEXT, _NAME, _LOWEST, _HIGHEST, _VALUE = "2", "2", "3", "4", "5"
_GDAL_METADATA_TAG = 42112


def class_names(dataset: DatasetReader, path: Path) -> list[Names | None]:
    """For each band, {code: name} or None."""
    # rasterio has no call for categories or attribute tables, but GDAL copies both into a VRT.
    with MemoryFile(ext=".vrt") as memory:
        rasterio.shutil.copy(dataset, memory.name, driver="VRT")
        bands = _parsed(memory.read()).findall("VRTRasterBand")
    inner = _tiff_metadata(path) if dataset.driver == "GTiff" else Element("none")
    beside = _from_dbf(Path(f"{path}.vat.dbf"))
    return [
        _from_categories(band)
        or _from_attributes(band.find("GDALRasterAttributeTable"))
        or _from_attributes(inner.find(f"Item[@sample='{number}']/GDALRasterAttributeTable"))
        or from_flags(dataset.tags(number + 1))
        or beside
        for number, band in enumerate(bands)
    ]


def from_flags(attributes: dict) -> Names | None:
    """The classes of a NetCDF variable, by the CF conventions."""
    codes, names = attributes.get("flag_values", ()), str(attributes.get("flag_meanings", ""))
    if isinstance(codes, str):
        codes = codes.strip("{}[]").replace(",", " ").split()
    if not names or pd.Series(codes).size != len(names.split()):
        return None
    return dict(zip(map(float, pd.Series(codes)), names.split(), strict=True))


def _parsed(xml: bytes) -> Element:
    # GDAL passes on a file's text in whatever encoding it has.
    return ElementTree.fromstring(xml.decode(errors="replace"))


def _tiff_metadata(path: Path) -> Element:
    """GDAL 3.12 writes attribute tables into this tag, where earlier releases do not look."""
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    with path.open("rb") as stream:
        header = stream.read(16)
        # Pillow reads no big-endian BigTIFF.
        if header[:4] == b"MM\0+":
            return Element("none")
        tags = ImageFileDirectory_v2(header if header[2] == 43 else header[:8])
        stream.seek(tags.next)
        tags.load(stream)
    value = tags.get(_GDAL_METADATA_TAG, "")
    xml = value if isinstance(value, bytes) else str(value).encode("latin-1")
    return _parsed(xml.rstrip(b"\0")) if b'role="rat"' in xml else Element("none")


def _from_categories(band: Element) -> Names:
    categories = enumerate(band.iterfind("CategoryNames/Category"))
    return _named(pd.Series({code: category.text for code, category in categories}, dtype=object))


def _from_attributes(node: Element | None) -> Names | None:
    if node is None:
        return None
    fields = node.findall("FieldDefn")
    rows = [[cell.text for cell in row] for row in node.iterfind("Row")]
    table = pd.DataFrame(rows, columns=range(len(fields)))
    use = {field.findtext("Usage"): column for column, field in reversed(list(enumerate(fields)))}
    if _LOWEST in use and _HIGHEST in use and not table[use[_LOWEST]].equals(table[use[_HIGHEST]]):
        # Names for ranges of an amount.
        return None
    code = use.get(_VALUE, use.get(_LOWEST, _code_column([f.findtext("Name", "") for f in fields])))
    text = [n for n, field in enumerate(fields) if field.findtext("Type") == _TEXT and n != code]
    if not text:
        return None
    # Without a column of codes the rows count them, as in ERDAS files.
    counted = float(node.get("Row0Min", 0)) + float(node.get("BinSize", 1)) * table.index
    labels = table[use[_NAME] if use.get(_NAME) in text else text[0]]
    return _named(labels.set_axis(counted if code is None else table[code]))


def _from_dbf(path: Path) -> Names | None:
    """ArcGIS's table, which GDAL reads only from release 3.11."""
    if not path.exists():
        return None
    import pyogrio

    with reading(path, "an attribute table", pyogrio.errors.DataSourceError):
        table = pyogrio.read_dataframe(path, read_geometry=False)
    if (code := _code_column(list(table))) is None:
        return None
    text = table.set_index(table.columns[code]).select_dtypes(exclude="number")
    return _named(text.iloc[:, 0]) if text.shape[1] else None


def _code_column(names: list[str]) -> int | None:
    lower = [name.lower() for name in names]
    return next((lower.index(name) for name in ("value", "id") if name in lower), None)


def _named(labels: pd.Series) -> Names:
    names = {float(code): str(text).strip() for code, text in labels.dropna().items()}
    return {code: text for code, text in names.items() if text}
