"""The names of a raster's classes, wherever its format keeps them."""

import re
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import pandas as pd
import rasterio.shutil
from rasterio.io import DatasetReader, MemoryFile

from ..._messages import listing
from ..paths import gdal_path, reading
from ..tables.columns import distinct_names, plain_name
from .conventions import Names

# GDAL's codes for a column's type, and for its uses.
_TEXT, _GENERAL, _NAME, _LOWEST, _HIGHEST, _VALUE = "2", "0", "2", "3", "4", "5"
_GDAL_METADATA_TAG = 42112
_CODE_HEADINGS = (r"(pixel|cell|raster|class)?values?", r"(grid|class)?code|(class)?id")
_OTHER_HEADINGS = r"(pixel)?count|histogram|red|green|blue|alpha|opacity|[rgb]|(o|object|row|f)id"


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
        or _from_attributes(band.find("GDALRasterAttributeTable"), path)
        or _from_attributes(inner.find(f"Item[@sample='{number}']/GDALRasterAttributeTable"), path)
        or beside
        for number, band in enumerate(bands)
    ]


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


def _from_attributes(node: Element | None, path: Path) -> Names | None:
    if node is None:
        return None
    fields = node.findall("FieldDefn")
    names = distinct_names(field.findtext("Name", "") for field in fields)
    rows = [[cell.text for cell in row] for row in node.iterfind("Row")]
    table, use = pd.DataFrame(rows, columns=names), dict[str, str]()
    for name, field in zip(names, fields, strict=True):
        use.setdefault(usage := field.findtext("Usage", _GENERAL), name)
        if usage not in (_GENERAL, _NAME, _LOWEST, _HIGHEST, _VALUE):
            del table[name]
        elif field.findtext("Type") != _TEXT:
            table[name] = pd.to_numeric(table[name], errors="coerce")
    if _LOWEST in use and _HIGHEST in use and not table[use[_LOWEST]].equals(table[use[_HIGHEST]]):
        # Names for ranges of an amount.
        return None
    # Without a column of codes the rows count them, as in ERDAS files.
    table.index = float(node.get("Row0Min", 0)) + float(node.get("BinSize", 1)) * table.index
    code, is_counted = use.get(_VALUE, use.get(_LOWEST)), "Row0Min" in node.attrib
    return _from_table(table, path, code, use.get(_NAME), is_counted=is_counted)


def _from_dbf(path: Path) -> Names | None:
    """ArcGIS's table, which GDAL reads only from release 3.11."""
    if not path.exists():
        return None
    import pyogrio

    with reading(path, "an attribute table", pyogrio.errors.DataSourceError):
        return _from_table(pyogrio.read_dataframe(gdal_path(path), read_geometry=False), path)


def _from_table(
    table: pd.DataFrame,
    path: Path,
    code: str | None = None,
    label: str | None = None,
    *,
    is_counted: bool = False,
) -> Names | None:
    """`code` and `label` are the columns that the table itself marks as such."""
    numbers = table.apply(pd.to_numeric, errors="coerce").dropna(axis=1)
    possible = [
        name
        for name, cells in numbers.items()
        if cells.is_unique
        and not (cells % 1).any()
        and not re.fullmatch(_OTHER_HEADINGS, plain_name(name))
    ]
    headed = (n for form in _CODE_HEADINGS for n in numbers if re.fullmatch(form, plain_name(n)))
    code = code or next(headed, None)
    text = [name for name in table.select_dtypes(exclude="number") if name != code]
    if not text:
        return None
    if code is None and possible and not is_counted:
        # R's terra puts the codes first, under any heading.
        if (code := possible[0]) != table.columns[0] and len(possible) > 1:
            raise ValueError(
                f"The attribute table of {path.name} must show which column holds the cells' "
                f"codes; it may be any of {listing(possible)}. Name that column 'Value'."
            )
        text = [name for name in text if name != code] or text
    labels = table[label if label in text else text[0]]
    return _named(labels if code is None else labels.set_axis(table[code]))


def _named(labels: pd.Series) -> Names:
    names = {float(code): str(text).strip() for code, text in labels.dropna().items()}
    return {code: text for code, text in names.items() if text}
