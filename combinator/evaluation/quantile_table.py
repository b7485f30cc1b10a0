"""Quantile forecasts as a frame with a column for each forecaster and level."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from combinator.data.quantiles import DECIMALS
from combinator.data.schema import Schema
from combinator.errors import DataError, Place, warn

LAYOUTS = (
    "Give an array of shape (rows, forecasters, levels), a frame with (forecaster, level) columns, "
    "or a mapping from each forecaster to its (rows, levels)."
)


def quantile_table(
    forecasts: Any, levels: Sequence[float], known: Sequence[str] = ()
) -> pd.DataFrame:
    """known : at predict, the forecasters of the fit. Those that a frame lacks are absent."""
    if isinstance(forecasts, Mapping):
        forecasts = _side_by_side(forecasts, levels)
    if isinstance(forecasts, pd.DataFrame):
        table = _by_label(forecasts, levels, known)
    else:
        cells = _numbers(forecasts)
        if cells.ndim != 3 or cells.shape[1:] != (len(known) or cells.shape[1] or 1, len(levels)):
            wanted = f"(rows, {len(known) or 'forecasters'}, {len(levels)})"
            raise DataError(f"The forecasts have shape {cells.shape}, not {wanted}. {LAYOUTS}")
        names = known or [f"x{position}" for position in range(cells.shape[1])]
        columns = pd.MultiIndex.from_product([names, levels])
        table = pd.DataFrame(cells.reshape(len(cells), len(columns)), columns=columns)
    names = list(table.columns.unique(0))
    is_blank = table.isna().to_numpy(bool).reshape(len(table), len(names), len(levels))
    if (is_partial := is_blank.any(axis=2) & ~is_blank.all(axis=2)).any():
        row, name = np.argwhere(is_partial)[0]
        warn(
            f'{Place("X", row=int(row))}: "{names[name]}" lacks some levels, so it counts as '
            f"absent. There are {is_partial.sum():,} such forecast(s). Fill them in, or give fewer "
            "levels."
        )
    return table


def open_to_any_numbers(schema: Schema) -> Schema:
    """A forecaster may enter after the fit, and an epidemic leaves the range that was seen."""
    free: dict[str, Any] = {"kind": "number", "has_missing": True, "span": None, "reach": None}
    return attrs.evolve(schema, columns=tuple(attrs.evolve(own, **free) for own in schema.columns))


def _numbers(forecasts: Any) -> Any:
    try:
        return np.asarray(forecasts, np.float64)
    except (TypeError, ValueError) as error:
        raise DataError(f"The forecasts are no array of numbers. {LAYOUTS}") from error


def _side_by_side(forecasts: Mapping[Any, Any], levels: Sequence[float]) -> pd.DataFrame:
    frames = {}
    indexes = [own.index for own in forecasts.values() if isinstance(own, pd.DataFrame)]
    for name, own in forecasts.items():
        if not isinstance(own, pd.DataFrame):
            cells, headings = _numbers(own), list(getattr(own, "columns", levels))
            if cells.shape[1:] != (len(headings),):
                raise DataError(f'"{name}" has shape {cells.shape}, not (rows, {len(levels)}).')
            index = next((index for index in indexes if len(index) == len(cells)), None)
            own = pd.DataFrame(cells, index, headings)
        frames[name] = own
    if not frames:
        raise DataError(f"There are no forecasts. {LAYOUTS}")
    first, *others = frames.values()
    if not all(own.index.equals(first.index) for own in others):
        raise DataError("The forecasts have different rows. Align them in one DataFrame.")
    return pd.DataFrame(pd.concat(frames, axis=1))


def _by_label(frame: pd.DataFrame, levels: Sequence[float], known: Sequence[str]) -> pd.DataFrame:
    if frame.columns.nlevels != 2:
        raise DataError(f"The forecasts' columns are not (forecaster, level) pairs. {LAYOUTS}")
    owners = frame.columns.get_level_values(0).astype(str)
    labels = pd.to_numeric(frame.columns.get_level_values(1).astype(str).tolist(), errors="coerce")
    columns = pd.MultiIndex.from_arrays([owners, np.round(labels, DECIMALS)])
    names = [name for name in owners.unique() if not known or name in known]
    if not names:
        raise DataError(f"None of the forecasters is here. They are {list(known)}.")
    if new := [name for name in owners.unique() if name not in names]:
        warn(f'"{new[0]}" was no forecaster at fit, and is left out. Call combine again to use it.')
    is_wanted = columns.isin(wanted := pd.MultiIndex.from_product([names, levels]))
    for faulty, fault in (
        (wanted[~wanted.isin(columns)], "no column"),
        (columns[is_wanted & columns.duplicated()], "two columns"),
    ):
        if len(faulty):
            raise DataError(f'"{faulty[0][0]}" has {fault} for the level {faulty[0][1]:g}.')
    table = frame.set_axis(columns, axis=1).loc[:, is_wanted]
    return table.reindex(columns=pd.MultiIndex.from_product([known or names, levels]))
