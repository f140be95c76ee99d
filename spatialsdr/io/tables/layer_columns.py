"""Which columns of a gridded table or of samples are layers, and whether of amounts or classes."""

import re
from collections.abc import Collection, Iterable

import geopandas as gpd
import numpy as np
import pandas as pd

from ..._messages import listing, require_column, tell
from ..._types import Array
from ...spatial.layers.missing import Nodata, blank_missing, nodata_for
from .columns import CoordinateColumns, is_identifier, is_label, plain_name
from .numbers import TEXT, RawTable, UnreadableNumberError

_ROW_LABEL = (
    r"(\w*id|index|rows?|rownames?|row(number|no)|no|nr|number|x\d*|quadrat|plot|sample|cell)"
)
_REMARK = r"(remark|note|comment|observation)s?"
# "<0.1", "4.5 mg", or a laboratory's word for too little to measure.
_MEASURED = r"[^\w\s]\s*\.?\d.*|\d*\.\d.*|(?i:[<b]\.?[dl]\.?[dlo]?\.?|<? ?lo[dq]|trace|below .*)"
_MOST_CLASSES = 30


def layer_columns(
    table: RawTable, names: list[str], classes: Collection[str], *, are_chosen: bool
) -> dict[str, Array]:
    """The values of the named columns that are layers. The user has listed `classes` as such."""
    filled = {name: table.filled(name) for name in names}
    fullest = max((len(cells) for cells in filled.values()), default=0)
    layers, left_out = {}, []
    for name, cells in filled.items():
        if are_chosen or name in classes or not _is_bookkeeping(table, name, cells, fullest):
            layers[name] = _values(table, name, cells, name in classes)
        elif name != "unnamed 1":  # Where R and pandas put their row numbers.
            left_out.append(name)
    if left_out:
        tell(
            f"Left out {listing(left_out)} of {table.where}: IDs, dates, remarks and empty columns "
            "are no layers. Choose the layers with columns=."
        )
    return layers


def refuse_spoilt_amounts(table: RawTable, name: str) -> None:
    if _holds_amounts(table, name) and not is_label(name):
        try:
            table.numbers(name)
        except UnreadableNumberError as fault:
            if not _are_classes(table.filled(name).astype(str), fault):
                raise


def _holds_amounts(table: RawTable, name: str) -> bool:
    """Whether a column is mostly measurements, some of which may be spoilt."""
    cells = table.filled(name)
    if cells.nunique() < 2 or cells.dtype.kind == "b" or cells.dtype == "category":
        return False
    if _is_bookkeeping(table, name, cells, 0) or re.fullmatch(_ROW_LABEL, plain_name(name)):
        return False
    return bool(
        cells.astype(str).str.fullmatch(r"(?!0\d)[-+−<]? ?[\d.,]+([eE][-+]?\d+)?").mean() > 0.5
    )


def _is_bookkeeping(table: RawTable, name: str, cells: pd.Series, fullest: int) -> bool:
    if cells.empty or cells.dtype.kind == "M":
        return True
    if is_identifier(name) and cells.is_unique:
        return True
    if cells.dtype.kind == "f" and (cells % 1 != 0).any():
        return False
    is_label = re.fullmatch(f"{_ROW_LABEL}|unnamed\\d+|", plain_name(name))
    if is_label and cells.is_unique and not cells.astype(str).str.contains(r"[.,]\d*[1-9]").any():
        return True
    if cells.dtype.kind in "iufb":
        return False
    are_words = cells.astype(str).str.match(r"[^\W\d]")
    if re.fullmatch(_REMARK, plain_name(name)):
        return bool(are_words.any())
    if not are_words.all():
        return False
    # Words in few rows would leave the other cells without a value, and so out of the window.
    is_sparse = 2 * _class_names(table, name).notna().sum() < fullest
    return is_sparse or (len(cells) > _MOST_CLASSES and cells.is_unique)


def _values(table: RawTable, name: str, cells: pd.Series, is_listed: bool) -> Array:
    if isinstance(cells.dtype, pd.CategoricalDtype) or table.has_codes(name, is_listed=is_listed):
        return _classes(table, name)
    if cells.dtype.kind == "O" and not is_listed and (truths := table.truths(name)) is not None:
        return truths.to_numpy(dtype=float, na_value=np.nan)
    try:
        values = table.numbers(name)
    except UnreadableNumberError as fault:
        if is_listed or _are_classes(cells.astype(str), fault):
            return _classes(table, name)
        raise ValueError(
            f"{fault} If the column holds classes, list it in categorical=; if it is no layer, "
            "choose the others with columns=."
        ) from None
    table.tell_of_mergers(name)
    if len(values) > _MOST_CLASSES and values[0] in (0, 1) and (np.diff(values) == 1).all():
        tell(f"Column {name!r} of {table.where} counts the rows. Remove it unless it is a layer.")
    return values


def _are_classes(cells: pd.Series, fault: ValueError) -> bool:
    """Whether a column that is not all numbers holds names, and not spoilt measurements."""
    is_number = cells.str.fullmatch(r"[+-]?\d+")
    words = cells[~is_number].drop_duplicates()
    endings = words.str.extract(r"^\d[\d,]*(\D+)$")[0]
    has_unit = len(words) > 2 and endings.notna().all() and endings.nunique() == 1
    if has_unit or words.str.fullmatch(_MEASURED).any():
        return False
    if not is_number.any() and not words.str.fullmatch(r"[\d,]+").any():
        return True
    if (
        cells.nunique() > _MOST_CLASSES
        or is_number.mean() > 0.9
        or words.str.contains(r",\d{3}").any()
    ):
        return False
    tell(f"{fault} As it stands, the column is read as classes.")
    return True


def _class_names(table: RawTable, name: str) -> pd.Series:
    text = table.text(name).astype(TEXT)
    # An accent may be stored as a character of its own, and look the same.
    return text.mask(text.isin(["NA"])).str.normalize("NFC")


def _classes(table: RawTable, name: str) -> Array:
    names = _class_names(table, name)
    distinct = names.dropna().drop_duplicates()
    spellings = distinct.str.normalize("NFKC").str.casefold().str.rstrip(".")
    # Short codes, such as the soil horizons Bh and BH, may differ by case alone.
    if len(alike := distinct[spellings.duplicated(keep=False) & (spellings.str.len() > 2)]):
        tell(
            f"{listing(alike)} in column {name!r} of {table.where} are separate classes. "
            "Spell them alike if they are one."
        )
    return names.to_numpy(dtype=object, na_value=None)


def measurements(
    samples: gpd.GeoDataFrame,
    names: str | Iterable[str] | None,
    coordinates: CoordinateColumns,
    *,
    decimal: str | None,
    nodata: Nodata,
) -> dict[str, Array]:
    """The named columns as numbers; by default every column of amounts."""
    cells = pd.DataFrame(samples.drop(columns=samples.geometry.name)).rename(columns=str)
    table = RawTable(cells, "the samples", decimal, is_typed=True)
    if names is None:
        pairs = coordinates.candidates(cells) + CoordinateColumns().candidates(cells)
        others = [name for name in cells if not any(name in pair for pair in pairs)]
        names = [name for name in others if _holds_amounts(table, name)]
        if names and (left_out := [name for name in others if name not in names]):
            tell(
                f"Left out {listing(left_out)} of the samples, as IDs, dates, text or constants. "
                "Choose the measurements with columns=."
            )
    columns = {}
    for name in [names] if isinstance(names, str) else names:
        require_column(cells, name)
        columns[name] = np.array(table.numbers(name))
        blank_missing(columns[name], name, stated=nodata_for(name, nodata), kind="Column")
    if not columns:
        raise ValueError(
            f"The samples need a column of measurements; they have {listing(cells) or 'none'}."
        )
    return columns
