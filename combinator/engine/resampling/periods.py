"""Finding a period by the user's own name for it."""

import datetime
from typing import Any

import numpy as np
import pandas as pd

from combinator.contracts.fields import conform
from combinator.errors import SpecError, brief


def as_period(value: Any) -> str | int | float:
    """A form that TOML and saved files can hold: a date becomes text."""
    if isinstance(value, datetime.date | np.datetime64 | pd.Period):
        return str(value)
    return conform(value, str | int | float)  # type: ignore[no-any-return]


def first_from(start: str | float, periods: "pd.Index[Any] | None") -> int:
    """The number of the first period that is not before `start`. Without periods, rows serve."""
    if periods is None:
        if not isinstance(start, int) or start < 0:
            raise SpecError(f"without time, it is a row's position, but got {brief(start)}.")
        return start
    try:
        is_late = _comparable(periods) >= _like(start, periods)
    except (TypeError, ValueError) as error:
        raise SpecError(
            f"{brief(start)} is no period like those of time, which run {_span(periods)}."
        ) from error
    if not is_late.any():
        raise SpecError(f"{brief(start)} is after the last period. They run {_span(periods)}.")
    return int(is_late.argmax())


def check_past(first: int, gap: int, periods: "pd.Index[Any] | None") -> None:
    if first > gap:
        return
    names = None if periods is None else period_names(periods[gap + 1 :])
    earliest = gap + 1 if names is None else next(iter(names), None)
    advice = "Give more periods." if earliest is None else f"Start at {earliest} or later."
    raise SpecError(f"no outcome is known by then, so there is nothing to learn from. {advice}")


def period_names(periods: "pd.Index[Any]") -> list[str]:
    """As text, with no time of day if all are at midnight."""
    return list(periods.astype(str))


def _span(periods: "pd.Index[Any]") -> str:
    return "from {} to {}".format(*period_names(periods[[0, -1]]))


def _comparable(periods: "pd.Index[Any]") -> "pd.Index[Any]":
    return pd.DatetimeIndex(periods) if periods.inferred_type == "date" else periods


def _like(start: str | float, periods: "pd.Index[Any]") -> Any:
    if isinstance(periods, pd.CategoricalIndex):
        return periods.categories[period_names(periods.categories).index(str(start))]
    if pd.api.types.is_numeric_dtype(periods):
        return pd.to_numeric(start)
    if isinstance(periods, pd.PeriodIndex):
        return pd.Period(str(start)).asfreq(periods.freqstr, "start")
    if periods.inferred_type != "string":
        return str(start)
    # Text compares by its letters, so 2024-03 would silently come before 2024Q1.
    text = str(start).removesuffix(" 00:00:00")
    layout = str.maketrans("123456789", "0" * 9)
    if len(text) < 4 or not periods[0].translate(layout).startswith(text.translate(layout)):
        raise ValueError(text)
    return text
