"""Reading one column: what kind it is, and its cells as floats."""

import numbers
import reprlib
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from combinator.arrays import Floats, Ints
from combinator.data.column import Column, Level
from combinator.errors import DataError, warn

Cells: TypeAlias = "pd.Series[Any]"

MANY_LEVELS = 255
MOST_LEVELS = 1000
RARE_BELOW = 10

_KINDS: dict[str, Any] = {
    **dict.fromkeys(("floating", "integer", "mixed-integer-float", "decimal", "boolean"), "number"),
    **dict.fromkeys(("datetime64", "datetime", "date", "period"), "date"),
    **dict.fromkeys(("timedelta64", "timedelta"), "duration"),
}


class CellError(DataError):
    """A bad cell. The reader of the whole table knows which row of the user's it is."""

    def __init__(self, message: str, row: int = 0) -> None:
        super().__init__(message)
        self.row = int(row)


class CellTypeError(CellError, TypeError):
    """A cell that holds a container. scikit-learn expects a TypeError for it."""


def describe_column(name: str, cells: Cells) -> Column:
    """The kind and levels of a training column."""
    if cells.isna().all():
        return Column(name, "empty")
    found = pd.api.types.infer_dtype(cells, skipna=True)
    if found == "complex":
        raise CellError("Complex data not supported.")
    if found in _KINDS:
        return Column(name, _KINDS[found])
    codes, values = _factorize(cells)
    counts = np.bincount(codes[codes >= 0])
    if found.startswith("mixed"):
        is_number = np.array([is_a_number(value) for value in values])
        if is_number.all():
            return Column(name)
        if counts[is_number].sum() > counts[~is_number].sum():
            row = int(np.argmax(codes == np.argmin(is_number)))
            raise CellError(
                f"{reprlib.repr(cells.iloc[row])} stands among numbers. Make it a number or a "
                "missing cell, or convert the whole column to text.",
                row,
            )
    return Column(name, "category", _levels(name, values, counts))


def read_cells(column: Column, cells: Cells) -> Floats:
    """Numbers, days, or level codes; NaN where missing."""
    if column.kind == "empty" or cells.isna().all():
        return np.full(len(cells), np.nan)
    if column.kind == "category":
        return _codes(column, cells)
    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = cells.astype(object)
    if column.kind == "number":
        temporal = cells.dtype.kind in "mMc"
        read = cells.where(cells.isna(), np.nan) if temporal else pd.to_numeric(cells, "coerce")
    elif cells.dtype.kind in "fiub":
        read = cells * np.nan
    elif column.kind == "duration":
        read = pd.to_timedelta(cells, errors="coerce") / pd.Timedelta(days=1)
    else:
        if isinstance(cells.dtype, pd.PeriodDtype):
            cells = cells.dt.to_timestamp()
        moments = pd.to_datetime(cells, errors="coerce", utc=True, format="ISO8601")
        read = pd.Series(_days(moments.dt.tz_localize(None).to_numpy()))
    unread = read.isna().to_numpy() & cells.notna().to_numpy()
    if unread.any():
        row = int(unread.argmax())
        shown = reprlib.repr(cells.iloc[row])
        raise CellError(f"{shown} is not a {column.kind}, as this column was at fit.", row)
    return read.to_numpy(dtype=np.float64, na_value=np.nan)


def is_a_number(value: object) -> bool:
    return isinstance(value, numbers.Real | Decimal | np.bool_)


def _days(moments: Any) -> Floats:
    since_epoch = moments.astype("datetime64[us]") - np.datetime64(0, "us")
    return np.asarray(since_epoch / np.timedelta64(1, "D"))


def _factorize(cells: Cells) -> tuple[Ints, list[Level]]:
    try:
        codes, values = pd.factorize(cells)
    except TypeError as error:
        row = next((r for r, cell in enumerate(cells) if not pd.api.types.is_hashable(cell)), 0)
        raise CellTypeError(
            "a cell of the X argument must be a string, a date or a number, not a "
            f"{type(cells.iloc[row]).__name__}.",
            row,
        ) from error
    return codes, [_as_level(value) for value in values.tolist()]


def _as_level(value: Any) -> Level:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Decimal):
        return float(value)
    return value if isinstance(value, str | int | float) else str(value)


def _levels(name: str, values: list[Level], counts: Ints) -> tuple[Level, ...]:
    """In the order of their values, so that the order of rows or categories is of no account."""

    def by_value(level: Level) -> tuple[bool, Any]:
        return isinstance(level, str), level

    is_identifier = len(values) > max(50, 0.9 * counts.sum())
    if len(values) > MANY_LEVELS or is_identifier:
        common = [(c, v) for c, v in zip(counts.tolist(), values, strict=True) if c >= RARE_BELOW]
        common.sort(key=lambda pair: (-pair[0], by_value(pair[1])))
        kept = [value for _, value in common[:MOST_LEVELS]]
        if len(kept) < len(values):
            warn(
                f'Column "{name}" has {len(values):,} levels. The {len(values) - len(kept):,} '
                "rarest are pooled with its missing cells. If it is an identifier, drop it."
            )
        values = kept
    return tuple(sorted(set(values), key=by_value))


def _codes(column: Column, cells: Cells) -> Floats:
    codes, values = _factorize(cells)
    code_of = column.codes
    known = np.array([*(code_of.get(value, np.nan) for value in values), np.nan])
    if column.levels and np.isnan(known).all():
        was_text = {isinstance(level, str) for level in column.levels}
        if was_text.isdisjoint(isinstance(value, str) for value in values):
            raise CellError(
                f"{values[0]!r} is of another type than this column's levels at fit, such as "
                f"{column.levels[0]!r}. Convert the column.",
                int(np.argmax(codes == 0)),
            )
    return known[codes]
