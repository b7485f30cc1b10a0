"""Reading one column: what kind it is, and its cells as floats."""

import math
import numbers
import re
import reprlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, time, timedelta, timezone
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from combinator.arrays import Array, Floats, Ints
from combinator.data import vector_cells
from combinator.data.column import Column, Level, text_of
from combinator.data.spelt_text import respelt, spelt_column, warn_if_spelt
from combinator.data.time_names import first_day_of, hour_of
from combinator.errors import DataError, Place, warn

Cells: TypeAlias = "pd.Series[Any]"

MANY_LEVELS = 255
MOST_LEVELS = 1000
RARE_BELOW = 10
# In hours. A fit on one season has not seen the other's offset.
SUMMER_TIME = 1

_ISO_DATE = re.compile(r"[12]\d{3}-\d\d|\d{4}-\d\d-\d\d([T ]\d\d:[\d:.]+ ?(Z|[+-][\d:]+)?)?")
_DURATION = re.compile(r"-?\d+ days?(,? \+?\d\d?:\d\d:[\d.]+)?")
_ZONE = re.compile(r"\d[T ]\d[\d:.]* ?[Z+-]")
_OFFSET = re.compile(r"(\d[T ]\d[\d:.]*) ?[Z+-].*")

_SHORT = reprlib.Repr()
_SHORT.maxother = 60  # room for a timestamp

_KINDS: dict[str, Any] = {
    **dict.fromkeys(("floating", "integer", "mixed-integer-float", "decimal", "boolean"), "number"),
    **dict.fromkeys(("datetime64", "datetime", "date", "period"), "date"),
    **dict.fromkeys(("timedelta64", "timedelta"), "duration"),
    "time": "time of day",
}
# Durations come before numbers, because NumPy counts its own among the integers.
_CELL_KINDS: dict[str, Any] = {
    "text": str,
    "duration": timedelta | np.timedelta64,
    "number": numbers.Real | Decimal | np.bool_,
    "date": date | np.datetime64 | pd.Period,
    "time of day": time,
}


class CellError(DataError):
    """A bad cell. The reader of the whole table knows which row of the user's it is."""

    def __init__(self, message: str, row: int = 0) -> None:
        super().__init__(message)
        self.row = int(row)


class CellTypeError(CellError, TypeError):
    """A cell that holds a container. scikit-learn expects a TypeError for it."""


@contextmanager
def readable(place: Place) -> Iterator[None]:
    """Whatever NumPy, pandas or Arrow cannot hold, hash or sort becomes one of our errors."""
    try:
        yield
    except DataError:
        raise
    except (TypeError, ValueError, ArithmeticError, NotImplementedError) as error:
        problem = (
            f" cannot be read ({type(error).__name__}: {error}). Convert it to numbers, text or "
            "dates of one type."
        )
        raise DataError([place, problem]) from error


def describe_column(name: str, cells: Cells) -> Column:
    """The kind and levels of a training column."""
    if cells.isna().all():
        return Column(name, "empty")
    found = pd.api.types.infer_dtype(cells, skipna=True)
    if found == "complex":
        raise CellError("Complex data not supported.")
    if found in _KINDS:
        return _of_kind(name, _KINDS[found], cells)
    if all(map(vector_cells.is_vector, present_cells := cells.dropna())):
        return Column(name, "empty", length=int(present_cells.map(len).mode()[0]))
    codes, values = _factorize(cells)
    counts = np.bincount(codes[codes >= 0])
    if found == "string" and _spells_dates(name, values):
        return _of_kind(name, "date", cells)
    if found == "string" and _spells_times(name, values):
        return Column(name, "time of day")
    if found == "string" and all(_DURATION.fullmatch(str(value)) for value in values):
        return Column(name, "duration")
    if found == "string" and (spelt := spelt_column(name, values)):
        return spelt
    if found.startswith("mixed"):
        kinds, present = cell_kinds(cells), codes >= 0
        for kind in set(_KINDS.values()):
            strays = present & (kinds != kind)
            if not strays.any():
                return _of_kind(name, kind, cells)
            if strays.sum() < present.sum() / 2:
                row = int(strays.argmax())
                raise CellError(
                    f"{shown(cells, row)} stands among {kind}s. Make it a {kind} or a missing "
                    "cell, or convert the whole column to text.",
                    row,
                )
    levels = _levels(values, counts)
    if pooled := len(levels) < len(set(values)):
        warn_if_spelt(name, values)
    return Column(name, "category", levels, pooled=pooled)


def describe_groups(name: str, cells: Cells) -> Column:
    """Groups are levels, whatever names them."""
    return describe_column(name, cells.astype("category"))


def describe_time(name: str, cells: Cells) -> Column:
    """A time is never levels, since no new row would have one of them."""
    is_category = isinstance(cells.dtype, pd.CategoricalDtype)
    periods = pd.Series(cells.cat.categories if is_category else cells.unique())
    if not (is_category and cells.cat.ordered):
        periods = periods.sort_values(ignore_index=True)
    found = pd.api.types.infer_dtype(periods)
    if found in _KINDS and not is_category:
        return describe_column(name, cells)
    kinds: list[Any] = [_KINDS[found]] if found in _KINDS else ["date", "time of day"]
    for kind in kinds:
        with suppress(CellError):
            read = read_cells(Column(name, kind), periods)
            if not (is_category and cells.cat.ordered) or (np.diff(read) > 0).all():
                return _of_kind(name, kind, periods)
    return Column(name, order=tuple(_names(periods)))


def _names(periods: "Cells | pd.Index[Any]") -> list[str]:
    return [text_of(_as_level(period)) for period in periods]


def _places(column: Column, cells: Cells) -> Floats:
    """In the order of the fit's periods, which the cells' own order may carry on."""
    order, own = list(column.order), cells.astype("category").cat
    places = {name: float(place) for place, name in enumerate(order)}
    names = _names(own.categories)
    if own.ordered and places.keys() & names:
        place = next(places[name] - at for at, name in enumerate(names) if name in places) - 1
        for name in names:
            place = places.setdefault(name, place + 1)
    elif order == sorted(order):
        later = (name for name in names if name > order[-1] and len(name) == len(order[-1]))
        places |= dict.fromkeys(later, len(order))
    read: Floats = np.array([*(places.get(name, np.nan) for name in names), np.nan])[own.codes]
    if (unread := np.isnan(read) & cells.notna().to_numpy()).any():
        row = int(unread.argmax())
        raise CellError(
            f"{shown(cells, row)} has no place among the periods of the fit, which end with "
            f"{order[-1]!r}. Give an ordered category that holds both.",
            row,
        )
    return read


def _of_kind(name: str, kind: Any, cells: Cells) -> Column:
    zoned = np.unique(have_zones(cells.dropna()) if kind == "date" else [])
    if len(zoned) != 1:
        return Column(name, kind)
    if not zoned[0]:
        return Column(name, kind, zoned=False)
    if (zone := _zone_of(cells)) and not zone.startswith(("UTC+", "UTC-")):
        return Column(name, kind, zoned=True, zone=zone)
    hours = hours_ahead(cells.dropna())
    offsets = float(hours.min()), float(hours.max())
    return Column(name, kind, zoned=True, zone=zone, offsets=offsets)


def _zone_of(cells: Cells) -> str | None:
    """The one zone of these dates, if pandas knows it by its name. Text has only offsets."""
    some = cells.dropna().iloc[: 1 if cells.dtype.kind == "M" else None].tolist()
    clocks = [getattr(cell, "tzinfo", "") for cell in some]
    # An offset's label, such as EST, names one season of a zone.
    if any(isinstance(clock, timezone) and not str(clock).startswith("UTC") for clock in clocks):
        return None
    zones = set(map(str, clocks))
    if len(zones) == 1 and (zone := zones.pop()):
        with suppress(KeyError, ValueError):
            pd.Timestamp(0, tz=zone)
            return zone
    return None


def _spells_dates(name: str, values: list[Level]) -> bool:
    """Whether each of these distinct texts is an ISO date, with or without a time."""
    alike = [text for text in map(str, values) if _ISO_DATE.fullmatch(text)]
    if len(alike) <= len(values) / 2:
        return False
    days = _as_floats("date", pd.Series(alike, dtype=object))
    dates = {text for text, day in zip(alike, days, strict=True) if not math.isnan(day)}
    return _are_all("date", name, values, dates)


def _spells_times(name: str, values: list[Level]) -> bool:
    times = {str(value) for value in values if not math.isnan(hour_of(value))}
    return _are_all("time of day", name, values, times)


def _are_all(kind: str, name: str, values: list[Level], read: set[str]) -> bool:
    if len(values) / 2 < len(read) < len(values):
        stray = next(value for value in values if value not in read)
        warn(
            f'Column "{name}" is read as levels, since {_SHORT.repr(stray)} is not a {kind} as '
            f"most of its values are. Make that a {kind} or a missing cell, or the column "
            "categorical."
        )
    return len(read) == len(values)


def have_zones(cells: Cells) -> Array:
    """For each date, whether it names its time zone."""
    if cells.dtype.kind == "M":
        return np.full(len(cells), cells.dt.tz is not None)
    zones = (
        _ZONE.search(cell) if isinstance(cell, str) else getattr(cell, "tzinfo", None)
        for cell in cells.tolist()
    )
    return np.array([zone is not None for zone in zones], dtype=bool)


def read_cells(column: Column, cells: Cells) -> Floats:
    """Numbers, days, or level codes; NaN where missing."""
    if column.length:
        _check_vectors(column.length, cells)
    if column.kind == "empty" or cells.isna().all():
        return np.full(len(cells), np.nan)
    if column.kind == "category":
        return _codes(column, cells)
    if column.order:
        return _places(column, cells)
    if column.kind == "number" and cells.dtype.kind == "f":  # whose NaN may not count as missing
        return as_numbers(cells)
    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = cells.astype(object)
    if column.spelling:
        cells = respelt(column, cells)
    usable = cells
    if _KINDS.get(pd.api.types.infer_dtype(cells)) != column.kind:
        # Text may spell a value of any kind, but pandas would also take a number for a duration.
        usable = cells.astype(object).where(np.isin(cell_kinds(cells), [column.kind, "text"]), None)
        if column.kind == "duration":  # even one that is written as text
            usable = usable.where(np.isnan(as_numbers(usable.astype(str))), None)
    read = _as_floats(column.kind, usable)
    if (unread := np.isnan(read) & cells.notna().to_numpy()).any():
        row = int(unread.argmax())
        raise CellError(
            f"{shown(cells, row)} is not a {column.kind}, as this column was at fit.", row
        )
    return read


def _check_vectors(length: int, cells: Cells) -> None:
    for row, (cell, is_missing) in enumerate(zip(cells.tolist(), cells.isna(), strict=True)):
        fits = vector_cells.is_vector(cell) and len(cell) == length and not np.isinf(cell).any()
        if not (fits or is_missing):
            problem = f"is no vector of {length} finite numbers, as this column's others are."
            raise CellError(f"{shown(cells, row)} {problem}", row)


def read_text(column: Column, cells: Cells) -> Array:
    """Each cell as text, or None where it is missing."""
    if column.length:
        pairs = zip(cells.tolist(), cells.isna(), strict=True)
        return np.array([None if gap else vector_cells.as_text(c) for c, gap in pairs], object)
    codes, values = _factorize(cells)
    known = dict(zip(column.levels, column.levels, strict=True))
    return np.array([*(text_of(known.get(v, v)) for v in values), None], dtype=object)[codes]


def read_local_days(column: Column, cells: Cells) -> Floats:
    """Dates by the clock of the column's zone at fit, or else by their own; NaN where missing."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = cells.astype(object)
    days = read_cells(column, cells)
    if not (zoned := have_zones(cells) & ~np.isnan(days)).any():
        return days
    cells, season = cells[zoned], np.zeros(1)
    if column.zone is not None and _zone_of(cells) != column.zone:
        if column.offsets:  # a fixed offset may be one season of a zone, but UTC is no local clock
            hours = hours_ahead(cells)
            ahead = np.round(hours - column.offsets[0], 2)
            season = np.where((np.abs(ahead) == SUMMER_TIME) & (hours != 0), ahead / 24, 0.0)
        cells = moments_of(cells).dt.tz_convert(column.time_zone)
    if cells.dtype.kind == "M":
        cells = cells.dt.tz_localize(None)
    else:
        cells = pd.Series([_without_zone(cell) for cell in cells.tolist()], dtype=object)
    days = days.copy()
    days[zoned] = _as_floats("date", cells) + season
    return days


def hours_ahead(dates: Cells) -> Floats:
    """Of UTC, by each date's own clock."""
    column = Column(str(dates.name), "date")
    return np.round(24 * (read_local_days(column, dates) - read_cells(column, dates)), 4)


def _without_zone(cell: Any) -> Any:
    return _OFFSET.sub(r"\1", cell) if isinstance(cell, str) else cell.replace(tzinfo=None)


def read_plain_cell(column: Column, cell: Any) -> float | None:
    """What `read_cells` gives for a cell of the commonest sorts; None for any other cell."""
    held = type(cell)
    if cell is None or cell is pd.NA or (held is float and cell != cell):
        return np.nan
    if column.kind == "number" and not column.order:
        return float(cell) if held is float or (held in (int, bool) and abs(cell) < 2**53) else None
    if column.kind == "category" and held in (str, int, float, bool):
        return column.codes.get(cell)
    return None


def cell_kinds(cells: Cells) -> Array:
    """For each cell "text", "number", "date", "duration", or else the name of its type."""
    types = [type(cell) for cell in cells.tolist()]
    kinds = {
        held: next((k for k, base in _CELL_KINDS.items() if issubclass(held, base)), held.__name__)
        for held in set(types)
    }
    return np.array([kinds[held] for held in types])


def shown(cells: Cells, position: int) -> str:
    """A cell as the user would write it, cut short."""
    return _SHORT.repr(cells.iloc[position : position + 1].tolist()[0])


def as_numbers(cells: Cells) -> Floats:
    """NaN for a cell that cannot be read, and infinity for a number that no float can hold."""
    if cells.dtype == object:
        cells = pd.Series([_within_floats(cell) for cell in cells.tolist()], dtype=object)
    return pd.to_numeric(cells, "coerce").to_numpy(dtype=np.float64, na_value=np.nan)


def with_text_as_numbers(cells: Cells) -> Cells:
    """Text that spells no number stays as it is, for an error to show."""
    if cells.dtype.kind in "fiub":
        return cells
    cells = cells.astype(object)
    numbers = as_numbers(cells.where(cell_kinds(cells) == "text", None))
    return cells.where(np.isnan(numbers), numbers)


def _within_floats(cell: Any) -> Any:
    try:
        return float(cell) if isinstance(cell, numbers.Rational) else cell
    except OverflowError:
        return math.inf


def _as_floats(kind: str, cells: Cells) -> Floats:
    """NaN for a cell that cannot be read."""
    if kind == "number":
        return as_numbers(cells)
    if kind == "duration":
        days = pd.to_timedelta(cells, errors="coerce") / pd.Timedelta(days=1)
        return np.asarray(days, dtype=np.float64)
    if kind == "time of day":
        codes, times = pd.factorize(cells)
        return np.array([*map(hour_of, times), np.nan])[codes]
    if pd.api.types.infer_dtype(cells) == "period":
        cells = pd.Series(pd.PeriodIndex(cells).to_timestamp())
    return _days(moments_of(cells).dt.tz_localize(None).to_numpy())


def moments_of(cells: Cells) -> Cells:
    """Dates, ISO text and the names of periods, in UTC; NaT for any other cell."""
    moments: Cells = pd.to_datetime(cells, errors="coerce", utc=True, format="ISO8601")
    if (unread := (moments.isna() & cells.notna()).to_numpy()).any():
        codes, others = pd.factorize(cells[unread])
        read = moments.dt.tz_localize(None).to_numpy().astype("datetime64[us]")
        read[unread] = np.array([*map(_moment, others)], "datetime64[us]")[codes]
        moments = pd.Series(read, cells.index).dt.tz_localize("UTC")
    return moments


def _moment(cell: Any) -> Any:
    """One at a time, pandas 2 also reads dates outside the years 1677 to 2262."""
    if isinstance(cell, str) and not _ISO_DATE.fullmatch(cell):
        return first_day_of(cell)
    try:
        return pd.Timestamp(cell).to_datetime64()
    except (TypeError, ValueError):
        return None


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


def _levels(values: list[Level], counts: Ints) -> tuple[Level, ...]:
    """In the order of their values, so that the order of rows or categories is of no account."""

    def by_value(level: Level) -> tuple[bool, Any]:
        return isinstance(level, str), level

    is_identifier = len(values) > max(50, 0.9 * counts.sum())
    if len(values) > MANY_LEVELS or is_identifier:
        common = [(c, v) for c, v in zip(counts.tolist(), values, strict=True) if c >= RARE_BELOW]
        common.sort(key=lambda pair: (-pair[0], by_value(pair[1])))
        values = [value for _, value in common[:MOST_LEVELS]]
    return tuple(sorted(set(values), key=by_value))


def _codes(column: Column, cells: Cells) -> Floats:
    codes, values = _factorize(cells)
    code_of = column.codes
    known = np.array([*(code_of.get(value, np.nan) for value in values), np.nan])
    if column.levels and np.isnan(known).all():
        was_text = {isinstance(level, str) for level in column.levels}
        is_temporal = _KINDS.get(pd.api.types.infer_dtype(cells)) in ("date", "duration")
        if is_temporal or was_text.isdisjoint(isinstance(value, str) for value in values):
            row = int(np.argmax(codes == 0))
            raise CellError(
                f"{shown(cells, row)} is of another type than this column's levels at fit, such "
                f"as {column.levels[0]!r}. Convert the column.",
                row,
            )
    return known[codes]
