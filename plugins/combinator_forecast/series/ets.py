"""Exponential smoothing, averaged over its forms of error, trend and season."""

import itertools

import attrs
import numpy as np

import combinator.plugin as cb
from combinator_forecast.series.base import SeriesLearner, SeriesModel
from combinator_forecast.series.decomposition import (
    adjusted,
    has_two_cycles,
    line,
    recent,
    seasonal_figures,
)
from combinator_forecast.series.smoothing import EXACT, backcast_and_smooth, search

NONE, ADDED, MULTIPLIED = range(3)
# For each trend: the bounds of beta's share and of phi, and its parameters with the first slope.
_FLAT, _DAMPED, _STRAIGHT = (0, 0, 0, 0, 0), (0, 0.5, 0.8, 0.98, 3), (0, 0.5, 1, 1, 2)


@attrs.frozen(eq=False)
class SmoothingModel(SeriesModel):
    """For each form: its kind of season, its four rates (phi is 0 with no trend) and its AICc."""

    season: int
    seasonality: cb.Ints
    rates: cb.Floats
    aicc: cb.Floats

    def forecast(self, y: cb.Floats, horizon: int) -> cb.Floats:
        y, since = recent(y, self.season)
        suits = (self.seasonality != MULTIPLIED) | (np.nanmin(y) > 0)
        weights = suits * np.exp(np.minimum(self.aicc[suits].min() - self.aicc, 0) / 2)
        forms = np.flatnonzero(weights > 0.01)
        starts = {kind: _start(y, self.season, kind) for kind in set(self.seasonality[forms])}
        steps = np.arange(1, since + horizon + 1)
        fitted, total = np.empty(len(y)), np.zeros(len(steps))
        for form in forms:
            kind, rates = self.seasonality[form], self.rates[form].copy()
            state = _trended(starts[kind], rates)
            backcast_and_smooth(y, state, rates, kind == MULTIPLIED, fitted)
            trend = state[0] + state[1] * np.cumsum(rates[3] ** steps)
            figures = state[2:][(len(y) - 1 + steps) % (len(state) - 2)]
            total += weights[form] * (trend * figures if kind == MULTIPLIED else trend + figures)
        return np.asarray(total[since:] / weights[forms].sum())

    def validate(self) -> None:
        if self.season < 1 or self.rates.shape != (len(self.aicc), 4):
            raise ValueError("exponential smoothing needs a season, and four rates for each form")


@attrs.frozen
class ExponentialSmoothing(SeriesLearner):
    """Exponential smoothing (ETS) of each series, as a member of a `cb.Forecaster`.

    Up to fifteen forms are fitted by likelihood, and averaged by their AICc weights. The trend is
    absent, damped or straight. The season, which needs two cycles, is absent or added. For a
    positive series, errors and season may also multiply. The first states are backcast.

    Examples
    --------
    >>> import combinator as cb
    >>> import numpy as np
    >>> y = np.arange(12.0) + np.tile([0, 10], 6)
    >>> cb.learner("ets").fit_series(y, season=2).forecast(y, horizon=2).round(1)
    array([12., 23.])
    """

    def fit_series(self, y: cb.Floats, season: int) -> SmoothingModel:
        y, _ = recent(y, season)
        y /= np.nanmax(np.abs(y)) or 1.0
        count, positive = int(np.count_nonzero(~np.isnan(y))), np.nanmin(y) > 0
        kinds = [NONE, ADDED, MULTIPLIED][: 2 + int(positive) if has_two_cycles(y, season) else 1]
        forms: list[tuple[int, cb.Floats, float]] = []
        for kind in kinds:
            start = _start(y, season, kind)
            errors = [True] if kind == MULTIPLIED else [False, True] if positive else [False]
            for relative, trend in itertools.product(errors, (_FLAT, _DAMPED, _STRAIGHT)):
                size = 3 + trend[4] + (season if kind else 0)
                if forms and count < size + 2:
                    continue
                lowest = np.array([0.01, trend[0], 0, trend[2]])
                highest = np.array([1.0, trend[1], bool(kind), trend[3]])
                rates = lowest + (highest - lowest) * [0.5, 0, 0, 1]
                state = _trended(start, rates)
                variance = search(y, state, rates, lowest, highest, kind == MULTIPLIED, relative)
                if np.isfinite(variance):
                    penalty = 2 * size * count / max(count - size - 1, 1)
                    forms.append((kind, rates, count * np.log(max(variance, EXACT**2)) + penalty))
        return SmoothingModel(season, *(np.array(part) for part in zip(*forms, strict=True)))


def _start(y: cb.Floats, season: int, kind: int) -> cb.Floats:
    """A rough state for the period after the last, from the classical decomposition."""
    figures = seasonal_figures(y, season, kind == MULTIPLIED) if kind else np.zeros(1)
    plain = adjusted(y, figures, kind == MULTIPLIED)
    return np.concatenate([[np.nanmean(plain[-3:]), line(plain)[1]], figures])


def _trended(start: cb.Floats, rates: cb.Floats) -> cb.Floats:
    """A copy of the state, which keeps its slope only in a form with a trend."""
    state = start.copy()
    state[1] *= rates[3] > 0
    state[0] += 2 * state[1]  # the level is the mean of the last three periods
    return state
