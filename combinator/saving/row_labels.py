"""The pandas index of the training rows, which `held_out_` carries, as arrays and plain values."""

import datetime
from typing import Any

import pandas as pd

from combinator.errors import warn


def index_state(index: pd.Index) -> dict[str, Any]:
    if isinstance(index, pd.RangeIndex):
        return {"names": [index.name], "range": [index.start, index.stop, index.step]}
    levels = [_level_state(index.get_level_values(n)) for n in range(index.nlevels)]
    return {"names": list(index.names), "levels": levels}


def index_from(state: dict[str, Any]) -> pd.Index:
    index: pd.Index
    if "range" in state:
        index = pd.RangeIndex(*state["range"])
    else:
        levels = [_level_from(**level) for level in state["levels"]]
        index = levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)
    return index.set_names(state["names"])


def _level_state(level: Any) -> dict[str, Any]:
    if isinstance(level, pd.CategoricalIndex):
        levels = _level_state(level.categories)
        return {"values": level.codes, "categories": levels, "ordered": level.ordered}
    if isinstance(level, pd.PeriodIndex):
        return {"values": level.asi8, "period": level.freqstr}
    if getattr(level, "tz", None):
        return {"values": level.tz_convert(None).to_numpy(), "zone": _zone_name(level.tz)}
    values = level.to_numpy()
    if values.dtype == object:
        values = level.to_numpy(dtype=object, na_value=None, copy=True)
        if not set(map(type, values)) <= {str, int, float, bool, datetime.date, type(None)}:
            warn("The labels of the training rows are saved as text.")
            values = level.map(str).to_numpy(dtype=object)
    return {"values": values}


def _zone_name(zone: datetime.tzinfo) -> str:
    """UTC for a zone that has no name, which leaves the instants as they are."""
    if isinstance(zone, datetime.timezone):
        return str(datetime.timezone(zone.utcoffset(None)))
    return getattr(zone, "key", None) or getattr(zone, "zone", None) or "UTC"  # zoneinfo, pytz


def _level_from(
    values: Any,
    categories: dict[str, Any] | None = None,
    ordered: bool = False,
    period: str | None = None,
    zone: str | None = None,
) -> pd.Index:
    if categories:
        values = pd.Categorical.from_codes(values, _level_from(**categories), ordered)
    if period:
        return pd.PeriodIndex.from_ordinals(values, freq=period)
    if zone:
        return pd.DatetimeIndex(values, tz=datetime.UTC).tz_convert(zone)
    level: pd.Index = pd.Index(values)
    return level
