"""Between a user's rows, one for each series and period, and the panel."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import attrs
import numpy as np
import pandas as pd

import combinator.plugin as cb
from combinator_forecast.calendar import Calendar
from combinator_forecast.panel import Panel, Rows
from combinator_forecast.target import Series

Roles: TypeAlias = Mapping[str, "pd.Series[Any]"]

# A gap this many times as long as the table is a mistyped time, and would fill the memory.
LONGEST_GAP = 1000


def read(data: cb.Data, roles: Roles, season: int | None, calendar: Calendar | None) -> cb.Data:
    """The rows of a fit, with a target that knows their series and their calendar."""
    times, labels = roles["time"].iloc[data.origin], None
    series = np.zeros(len(data), np.intp)
    if "groups" in roles:  # sorted, so that the order of the rows is of no account
        series, labels = pd.Index(roles["groups"].iloc[data.origin].tolist()).factorize(sort=True)
    calendar = calendar or Calendar.of(times, series)
    kind, period = Series(calendar, season or calendar.season, labels), calendar.positions(times)
    kind.refuse_repeats(series, period, times)
    if not (counts := np.bincount(series, ~np.isnan(data.y))).all():
        raise cb.DataError(f"y is missing in every row of {kind.name(int(counts.argmin()))}.")
    if np.ptp(period) > LONGEST_GAP * len(data):
        row = int(np.abs(period - np.median(period)).argmax())
        place = cb.Place("X", str(times.name), int(times.index[row]))
        raise cb.DataError([place, f": {kind.time(period[row])} is far from every other time."])
    return data.replace(groups=series).posed(data.y, kind)


def schema_of(training: cb.Training) -> Any:
    """What reads new rows. Their time and series are left to `later_rows`."""
    keys = training.roles.names.values()
    columns = (
        cb.Column(column.name, "empty", has_missing=True, pooled=True)
        if column.name in keys
        else column
        for column in training.schema.columns
    )
    return attrs.evolve(training.schema, columns=tuple(columns))


def panel_of(training: cb.Training) -> Panel:
    data, kind = training.data, training.data.target
    assert isinstance(kind, Series)
    assert data.groups is not None
    period, keys = kind.positions(data), training.roles.names.values()
    known = [at for at, name in enumerate(data.x.names) if name not in keys]
    columns = tuple(data.x.columns[at] for at in known)
    for column in columns:
        if column.kind == "empty" and (column.pooled or column.length):
            cb.warn(
                f'Column "{column.name}" holds free text, identifiers or vectors, which a '
                "forecaster does not read. Drop it, or turn it into numbers or a few levels."
            )
    first = pd.Series(period).groupby(data.groups).min().to_numpy(copy=True)
    weight = np.ones(len(data)) if data.weight is None else data.weight
    empty = Panel.empty(kind.calendar, kind.season, columns, first)
    return empty.with_rows(data.groups, period, data.y, weight, data.x.values[:, known])


def later_rows(kind: Series, panel: Panel, roles: Roles, horizon: int | None) -> Rows:
    """New rows, without their known columns. Each must follow the last outcome of its series."""
    times = roles["time"]
    series = kind.codes(roles["groups"]) if "groups" in roles else np.zeros(len(times), np.intp)
    period = kind.calendar.positions(times) if len(times) else np.arange(0)
    origin, end = panel.latest[series], panel.end[series]
    limit = end + LONGEST_GAP * (len(panel.y) + len(times))
    if horizon:  # a series whose last few rows are absent has a gap, and has not ended
        limit = np.where(end + horizon >= panel.end.max(), panel.end.max(), end) + horizon
    if (is_outside := (period <= origin) | (period > limit)).any():
        row = int(is_outside.argmax())
        name = kind.name(series[row])
        if period[row] <= origin[row]:
            problem = (
                f"is in the past of {name}, whose last outcome is of {kind.time(origin[row])}. "
                "Give later periods."
            )
        elif horizon:
            problem = (
                f"is beyond the horizon of {horizon}, which for {name} ends with "
                f"{kind.time(limit[row])}. Fit with a longer horizon, or update the model."
            )
        else:
            problem = "is far from every other time."
        place = cb.Place("X", str(times.name), row)
        raise cb.DataError([place, f": {kind.time(period[row])} {problem}"])
    return Rows(series, origin, period - origin, np.empty((len(series), 0)))


def next_rows(kind: Series, panel: Panel, horizon: int) -> Rows:
    """The whole horizon of every series. A known column is as given there, or as it always was."""
    series = np.repeat(np.arange(panel.n_series), horizon)
    period = panel.end[series] + np.tile(np.arange(1, horizon + 1), panel.n_series)
    cells = panel.cells(series, period)
    is_given = cells < panel.bounds[series + 1]
    is_given[is_given] = ~np.isnan(panel.weight[cells[is_given]])
    lowest, highest = (f.reduceat(panel.known, panel.bounds[:-1]) for f in (np.fmin, np.fmax))
    if (is_unknown := (lowest < highest)[series] & ~is_given[:, None]).any():
        row, column = np.argwhere(is_unknown)[0]
        raise cb.DataError(
            f'Column "{panel.columns[column].name}" changes over time, and its value for '
            f"{kind.name(series[row])} in {kind.time(period[row])} is not known. Give the future "
            "rows, or leave the column out of the fit if it is not known in advance."
        )
    known = lowest[series]
    known[is_given] = panel.known[cells[is_given]]
    return Rows(series, panel.latest[series], period - panel.latest[series], known)
