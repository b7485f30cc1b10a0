"""The forecasts from rolling origins that are scored, made as a user would have made them."""

import copy
import numbers
import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

import attrs
import numpy as np

import combinator.plugin as cb
from combinator_forecast import long_table
from combinator_forecast.panel import Panel, Rows
from combinator_forecast.rival import seasonal_naive
from combinator_forecast.target import Series

# Errors overlap for a horizon, so standard errors need origins that span several.
MOST_ORIGINS = 48
MOST_HORIZONS = 4


def backtest(
    forecaster: Any, X: Any, training: cb.Training, cv: Any, is_weighted: bool
) -> cb.Trials:
    """The forecaster is refitted `cv` times, and updated at each origin in between.

    is_weighted : weights came as an argument, and not as a column of X.
    """
    if not isinstance(cv, numbers.Integral) or isinstance(cv, bool) or int(cv) < 1:
        raise cb.SpecError(f"for a forecaster it is the number of refits, not {cv!r}.", "cv")
    data, kind, horizon = training.data, training.data.target, int(forecaster.horizon)
    assert isinstance(kind, Series)
    assert data.groups is not None
    panel = long_table.panel_of(training)
    origins = _origins(panel, horizon)
    runs = np.array_split(origins, min(int(cv), len(origins)))
    rows = _rows(panel, runs, horizon)
    given = np.zeros(len(panel.y), np.intp)
    given[panel.cells(data.groups, kind.positions(data))] = data.origin
    replay = _Replay(forecaster, X, is_weighted, kind, panel, given, rows)
    trials = _as_trials(replay, (trial for run in runs for trial in replay.trials(run)))
    return attrs.evolve(trials, parts=("step", rows.step))


def onward(forecaster: Any, X: Any, later: Rows, outcomes: cb.Data, kept: cb.Ints) -> cb.Trials:
    """A copy of the fitted forecaster is updated at each origin among later rows, never refitted.

    later, outcomes : the `kept` rows of X.
    """
    past, horizon = forecaster.model_.panel, forecaster.model_.horizon
    weight = np.ones(len(kept)) if outcomes.weight is None else outcomes.weight
    # Weights are relative, and the intervals go on learning from old and new errors together.
    weight = weight / weight.mean() * np.nanmean(past.weight)
    panel = past.with_rows(later.series, later.period, outcomes.y, weight, later.known)
    cells, given = panel.cells(later.series, later.period), np.zeros(len(panel.y), np.intp)
    given[cells] = kept
    cells = np.sort(cells[~np.isnan(outcomes.y)])
    rows = panel.rows_to(np.repeat(cells, horizon), np.tile(np.arange(1, horizon + 1), len(cells)))
    rows = rows.take((rows.origin >= past.latest[rows.series]) & (panel.scales(rows) > 0))
    if not len(rows):
        raise cb.DataError(
            "No row has both an outcome within the horizon of an earlier one, and a past that "
            "gives it a scale. Give the rows that follow those of the fit."
        )
    kind = forecaster.fitted_result().kind
    is_weighted = "weight" not in forecaster.role_columns(X)
    replay = _Replay(copy.copy(forecaster), X, is_weighted, kind, panel, given, rows)
    return _as_trials(replay, replay.updates(np.unique(rows.origin), cells))


def _as_trials(replay: "_Replay", runs: Iterator[cb.Trial]) -> cb.Trials:
    kind, panel, rows, horizon = replay.kind, replay.panel, replay.rows, int(replay.model.horizon)
    first, last = map(kind.time, (rows.origin.min(), rows.origin.max()))
    scored = len(np.unique(rows.series))
    of_all = f" of {panel.n_series:,}" * (scored < panel.n_series)
    return cb.Trials(
        # All forecasts from one origin count as one, since series move together.
        data=cb.Data(
            cb.Features.of(np.zeros((len(rows), 1))),
            panel.outcomes(rows),
            weight=panel.weights(rows),
            time=np.unique(rows.origin, return_inverse=True)[1],
            gap=horizon - 1,
        ),
        runs=runs,
        subject=f"{scored:,}{of_all} series from {len(np.unique(rows.origin))} origins, "
        f"{first} to {last}",
        loss="absolute",
        scaled=("MASE", panel.scales(rows)),
    )


def _origins(panel: Panel, horizon: int) -> cb.Ints:
    """The later half of the periods that a whole horizon follows, so that all steps share them."""
    periods = np.unique(panel.period[panel.observed])
    possible = periods[periods + horizon <= periods[-1]]
    if len(possible) < 3:
        raise cb.DataError(
            f"A backtest {horizon} period(s) ahead needs outcomes in at least {horizon + 3} "
            f"periods, but there are {len(periods)}. Give a shorter horizon."
        )
    origins: cb.Ints = possible[max(2, len(possible) // 2) :]
    return origins[-max(MOST_ORIGINS, MOST_HORIZONS * horizon) :]


def _rows(panel: Panel, runs: Sequence[cb.Ints], horizon: int) -> Rows:
    """Those with an outcome at both ends, of a series that the last refit knew and can scale."""
    cutoffs, cells = np.array([run[0] for run in runs]), panel.observed
    born = panel.period[cells[np.unique(panel.series[cells], return_index=True)[1]]]
    cells = cells[panel.period[cells] > cutoffs[0]]
    rows = panel.rows_to(np.repeat(cells, horizon), np.tile(np.arange(1, horizon + 1), len(cells)))
    refit = cutoffs[np.searchsorted(cutoffs, rows.origin, "right") - 1]
    is_judged = np.isin(rows.origin, np.concatenate(runs)) & (born[rows.series] <= refit)
    if not len(rows := rows.take(is_judged & (panel.scales(rows) > 0))):
        raise cb.DataError("No series has both a past other than 0, and later outcomes to test on.")
    return rows


@attrs.frozen(eq=False)
class _Replay:
    """given : (cells,) each outcome's row in the user's table."""

    model: Any
    X: Any
    is_weighted: bool
    kind: Series
    panel: Panel
    given: cb.Ints
    rows: Rows

    def trials(self, origins: cb.Ints) -> Iterator[cb.Trial]:
        """From one refit, at the first of these origins."""
        panel, cells = self.panel, self.panel.observed
        seen = cells[panel.period[cells] <= origins[0]]
        try:
            self.model.fit(*self._outcomes(seen))
        except (cb.DataError, cb.FitError) as error:
            error.prepend(f"on the rows up to {self.kind.time(origins[0])}, ")
            raise
        cells = cells[np.isin(panel.series[cells], panel.series[seen])]
        yield from self.updates(origins, cells[panel.period[cells] > origins[0]])

    def updates(self, origins: cb.Ints, unseen: cb.Ints) -> Iterator[cb.Trial]:
        """At each origin, the model first takes those of the `unseen` cells that are known then."""
        for origin in origins:
            if (is_known := self.panel.period[unseen] <= origin).any():
                with _quietly():
                    self.model.update(*self._outcomes(unseen[is_known]))
                unseen = unseen[~is_known]
            if len(entries := np.flatnonzero(self.rows.origin == origin)):
                yield self._trial(entries)

    def _outcomes(self, cells: cb.Ints) -> tuple[Any, cb.Floats, Any]:
        rows = self.given[cells]
        weight = self.panel.weight[cells] if self.is_weighted else None
        return cb.rows_of(self.X, rows), self.panel.y[cells], weight

    def _trial(self, entries: cb.Ints) -> cb.Trial:
        model, panel, rows = self.model, self.panel, self.rows.take(entries)
        x = cb.rows_of(self.X, self.given[panel.cells(rows.series, rows.period)])
        with _quietly():
            predictions = {"ensemble": model.predict(x)}
            predictions["(seasonal naive)"] = seasonal_naive(panel, rows)
            if len(model.model_.names) > 1:
                members = model.predict_members(x)
                predictions |= {name: own.to_numpy() for name, own in members.items()}
                predictions["(mean)"] = members.to_numpy().mean(axis=1)

        def quantiles(levels: Sequence[float]) -> dict[str, cb.Floats]:
            with _quietly():
                return {"ensemble": model.predict_quantiles(x, levels)}

        return cb.Trial(entries, predictions, model, x, quantiles)


def _quietly() -> AbstractContextManager[Any]:
    """A level or a value that is new at an early origin is no news about the user's table."""
    return warnings.catch_warnings(action="ignore", category=cb.CombinatorWarning)
