"""The pandas index of the training rows, which `held_out_` carries, as arrays and plain values."""

import datetime
import re
from typing import Any

import numpy as np
import pandas as pd

from combinator.data.private_text import concealed
from combinator.errors import warn

_PERIOD = re.compile(r"[12]\d{3}(-[01]\d(-[0-3]\d([T ][\d:.+Z-]+)?)?|[- ]?Q[1-4])?")
_NUMBERED = re.compile(r"(\D*)\d{1,6}")
_PLAIN = {str, int, float, bool, datetime.date, type(None)}


def without_private_labels(index: pd.Index) -> pd.Index:
    """Labels are hashed as levels are, unless they only name periods or number the rows."""
    if isinstance(index, pd.MultiIndex):
        levels = [without_private_labels(index.get_level_values(n)) for n in range(index.nlevels)]
        return pd.MultiIndex.from_arrays(levels)
    if isinstance(index, pd.CategoricalIndex):
        counts = np.bincount(index.codes[index.codes >= 0], minlength=len(index.categories))
        renamed: pd.Index = index.rename_categories([*_concealed(index.categories, counts)])
        return renamed
    if not pd.api.types.is_string_dtype(index.dtype):
        return index
    codes, distinct = pd.factorize(_as_plain(index))
    labels = _concealed(pd.Index(distinct), np.bincount(codes[codes >= 0]))
    hashed: pd.Index = pd.Index(np.array([*labels, None], object)[codes], name=index.name)
    return hashed


def _concealed(labels: pd.Index, counts: Any) -> pd.Index:
    if not pd.api.types.is_string_dtype(labels.dtype):
        return labels
    plain = _as_plain(labels).tolist()
    if all(_PERIOD.fullmatch(str(label)) for label in plain):
        return labels
    stems = {found and found[1] for found in map(_NUMBERED.fullmatch, map(str, plain))}
    if len(stems) == 1 and None not in stems:
        return labels
    hashed: pd.Index = pd.Index(concealed(plain, counts))
    return hashed


def _as_plain(labels: Any) -> Any:
    values = labels.to_numpy(dtype=object, na_value=None, copy=True)
    if set(map(type, values)) <= _PLAIN:
        return values
    warn("The labels of the training rows are saved as text.")
    return labels.map(str).to_numpy(dtype=object)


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
    return {"values": _as_plain(level) if values.dtype == object else values}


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
