"""A user's times and events, as numbers."""

from typing import Any

import numpy as np
import pandas as pd

import combinator.plugin as cb

_ORDER = "The columns of the target are the time and then the event."


def time_first(y: Any) -> Any:
    """scikit-survival's structured array, which has the event first, as a frame in our order."""
    names = getattr(getattr(y, "dtype", None), "names", None)
    if names and len(names) == 2 and y.dtype[0].kind == "b":
        return pd.DataFrame({name: y[name] for name in names[::-1]})
    return y


def read_outcomes(y: pd.DataFrame) -> cb.Floats:
    """(rows, 2): the time, and 1 for an event or 0 for censoring."""
    times, events = y.iloc[:, 0], y.iloc[:, 1]
    if times.dtype.kind == "M":
        _refuse(times, np.ones(len(y), bool), "time", "is a date. Subtract the date of the start.")
    time, event = _numbers(times, "time"), _numbers(events, "event")
    is_flag = np.isin(event, (0, 1))
    are_flags_first = np.isin(time, (0, 1)).all() and not is_flag.all() and (event >= 0).all()
    if are_flags_first or times.dtype.kind == "b":
        problem = f": the first column{_named(times)} holds only 0 and 1, or True and False."
        raise cb.DataError([cb.Place("y"), f"{problem} {_ORDER} Are they swapped?"])
    _refuse(times, ~np.isfinite(time), "time", "is infinite. Give the last time observed.")
    _refuse(times, time < 0, "time", "is negative. Times count from the start, at 0.")
    advice = "is neither 1 or True, for an event, nor 0 or False, for a censored time."
    if np.isin(event, (1, 2)).all():
        advice += " If 1 is censored and 2 the event, as in R, subtract 1."
    _refuse(events, ~is_flag, "event", f"{advice} Competing kinds of event are not served.")
    return np.column_stack([time, event])


def read_times(times: Any) -> cb.Floats:
    """The times at which curves are asked for."""
    if np.ndim(times) > 1:
        raise cb.DataError("times must be one list of times, which serves every row.")
    cells = pd.Series(times if np.ndim(times) else [times])
    values = _as_floats(cells)
    if not (is_valid := values >= 0).all():
        at = int(is_valid.argmin())
        raise cb.DataError(f"times[{at}] is {cells.tolist()[at]!r}, but must be a time from 0.")
    return values


def _as_floats(cells: "pd.Series[Any]") -> cb.Floats:
    """Durations are in days. Whatever is no number is NaN."""
    if cells.dtype.kind in "OM":
        cells = cells.astype(object).infer_objects()
    if cells.dtype.kind == "M":
        return np.full(len(cells), np.nan)
    if cells.dtype.kind == "m":
        cells = pd.to_timedelta(cells) / pd.Timedelta(days=1)
    return pd.to_numeric(cells, errors="coerce").to_numpy(np.float64, na_value=np.nan)


def _numbers(cells: "pd.Series[Any]", what: str) -> cb.Floats:
    _refuse(cells, cells.isna().to_numpy(), what, "is missing. Drop the row, or fill it in.")
    values = _as_floats(cells)
    _refuse(cells, np.isnan(values), what, f"is not a number. {_ORDER} An event is 1 or True.")
    return values


def _refuse(cells: "pd.Series[Any]", is_bad: cb.Array, what: str, problem: str) -> None:
    if is_bad.any():
        at = int(is_bad.argmax())
        place, cell = cb.Place("y", row=int(cells.index[at])), cells.iloc[at : at + 1].tolist()[0]
        raise cb.DataError([place, f": the {what}{_named(cells)}, {cell!r}, {problem}"])


def _named(cells: "pd.Series[Any]") -> str:
    return f' ("{cells.name}")' if isinstance(cells.name, str) else ""
