"""The forecasts that any other must beat."""

import attrs
import numpy as np

import combinator.plugin as cb
from combinator_forecast.series.base import SeriesLearner, SeriesModel


@attrs.frozen
class NaiveModel(SeriesModel):
    season: int

    def forecast(self, y: cb.Floats, horizon: int) -> cb.Floats:
        known = np.flatnonzero(~np.isnan(y))
        latest = np.full(self.season, -1)
        np.maximum.at(latest, known % self.season, known)
        latest[latest < 0] = known[-1]
        return np.asarray(y[latest[(len(y) + np.arange(horizon)) % self.season]])


@attrs.frozen
class DriftModel(SeriesModel):
    def forecast(self, y: cb.Floats, horizon: int) -> cb.Floats:
        first, last = np.flatnonzero(~np.isnan(y))[[0, -1]]
        slope = (y[last] - y[first]) / max(last - first, 1)
        return np.asarray(y[last] + slope * (len(y) - last + np.arange(horizon)))


@attrs.frozen
class Naive(SeriesLearner):
    """The last known value, as a member of a `cb.Forecaster`.

    Examples
    --------
    >>> import combinator as cb
    >>> import numpy as np
    >>> y = np.array([1.0, 5.0, 3.0])
    >>> cb.learner("naive").fit_series(y, season=1).forecast(y, horizon=2)
    array([3., 3.])
    """

    def fit_series(self, y: cb.Floats, season: int) -> NaiveModel:
        return NaiveModel(1)


@attrs.frozen
class SeasonalNaive(SeriesLearner):
    """The last known value at the same place in the season, as a member of a `cb.Forecaster`.

    A place that was never seen gets the last known value.

    Examples
    --------
    >>> import combinator as cb
    >>> import numpy as np
    >>> y = np.array([1.0, 5.0, 3.0])
    >>> cb.learner("seasonal_naive").fit_series(y, season=2).forecast(y, horizon=2)
    array([5., 3.])
    """

    def fit_series(self, y: cb.Floats, season: int) -> NaiveModel:
        return NaiveModel(season)


@attrs.frozen
class Drift(SeriesLearner):
    """The line through the first and last known values, as a member of a `cb.Forecaster`.

    Examples
    --------
    >>> import combinator as cb
    >>> import numpy as np
    >>> y = np.array([1.0, 5.0, 3.0])
    >>> cb.learner("drift").fit_series(y, season=1).forecast(y, horizon=2)
    array([4., 5.])
    """

    def fit_series(self, y: cb.Floats, season: int) -> DriftModel:
        return DriftModel()
