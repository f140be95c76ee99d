"""The names of a raster's classes, from the files that GIS programs leave beside it."""

from pathlib import Path
from xml.etree import ElementTree

import pandas as pd

from .paths import reading


def class_names(path: Path, band: int) -> dict[float, str] | None:
    """{code: name} from GDAL's .aux.xml (QGIS, terra) or ArcGIS's .vat.dbf; None without names."""
    auxiliary, attributes = Path(f"{path}.aux.xml"), Path(f"{path}.vat.dbf")
    if auxiliary.exists():
        with reading(auxiliary, "XML", ElementTree.ParseError):
            node = ElementTree.parse(auxiliary).find(f"PAMRasterBand[@band='{band + 1}']")
        if node is not None and (names := _from_auxiliary(node)):
            return names
    if attributes.exists():
        import pyogrio

        with reading(attributes, "an attribute table", pyogrio.errors.DataSourceError):
            table = pyogrio.read_dataframe(attributes, read_geometry=False)
        return _from_table(table, list(table.select_dtypes(exclude="number").columns))
    return None


def _from_auxiliary(node: ElementTree.Element) -> dict[float, str] | None:
    categories = enumerate(node.iterfind("CategoryNames/Category"))
    if names := {float(code): category.text for code, category in categories if category.text}:
        return names
    fields = node.findall("GDALRasterAttributeTable/FieldDefn")
    rows = [[cell.text for cell in row] for row in node.iterfind("GDALRasterAttributeTable/Row")]
    table = pd.DataFrame(rows, columns=[field.findtext("Name", "") for field in fields])
    # Type 2 is GDAL's code for text.
    return _from_table(table, [f.findtext("Name", "") for f in fields if f.findtext("Type") == "2"])


def _from_table(table: pd.DataFrame, text_columns: list[str]) -> dict[float, str] | None:
    code = next((name for name in table if name.lower() in ("value", "id")), None)
    label = next((name for name in text_columns if name != code), None)
    if code is None or label is None:
        return None
    named = table.dropna(subset=label)
    return dict(zip(named[code].astype(float), named[label].astype(str), strict=True))
