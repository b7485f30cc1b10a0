"""The Theta method: simple exponential smoothing, with half the slope of the history's line."""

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

_NORMAL_95 = 1.645
_SHARES = np.linspace(0, 1, 5)


@attrs.frozen
class ThetaModel(SeriesModel):
    """season : 1 if the series showed none. share : of the line's slope, that is carried on."""

    season: int
    alpha: float
    share: float = 0.5

    def forecast(self, y: cb.Floats, horizon: int) -> cb.Floats:
        y, since = recent(y, self.season)
        plain, figures, multiplies = _decomposed(y, self.season)
        ahead, slope = since + np.arange(horizon), self.share * line(plain)[1]
        rest = plain - slope * np.arange(len(y))
        state = np.array([rest[-1], 0, 0])
        backcast_and_smooth(rest, state, np.array([self.alpha, 0, 0, 0]), False, np.empty(len(y)))
        trend = state[0] + slope * (len(y) + ahead)
        cycles = figures[(len(y) + ahead) % self.season]
        return np.asarray(trend * cycles if multiplies else trend + cycles)


@attrs.frozen
class Theta(SeriesLearner):
    """The Theta method for each series, as a member of a `cb.Forecaster`.

    It smooths the level, and adds half the slope of the history's line. A season is taken out first
    if the autocorrelation at its lag is significant: as a factor if the series is positive.

    Parameters
    ----------
    optimised : bool, default False
        Whether the share of the slope is learnt, from 0 to 1, as the mean under its likelihood.

    Examples
    --------
    >>> import combinator as cb
    >>> import numpy as np
    >>> y = np.arange(10.0)
    >>> cb.learner("theta").fit_series(y, season=1).forecast(y, horizon=2)
    array([ 9.5, 10. ])
    """

    optimised: bool = False

    def fit_series(self, y: cb.Floats, season: int) -> ThetaModel:
        y, _ = recent(y, season)
        y /= np.nanmax(np.abs(y)) or 1.0
        season = season if _is_seasonal(y, season) else 1
        plain, _, _ = _decomposed(y, season)
        if not self.optimised:
            return ThetaModel(season, _smoothed(plain)[0])
        rise = line(plain)[1] * np.arange(len(y))
        alphas, variances = np.transpose([_smoothed(plain - share * rise) for share in _SHARES])
        variances = np.maximum(variances, EXACT**2)
        weights = (variances.min() / variances) ** (np.count_nonzero(~np.isnan(y)) / 2)
        alpha, share = np.average([alphas, _SHARES], axis=1, weights=weights)
        return ThetaModel(season, float(alpha), float(share))


def _smoothed(y: cb.Floats) -> tuple[float, float]:
    """The best alpha of simple exponential smoothing, and the variance of its errors."""
    rates, lowest, highest = (np.array([alpha, 0, 0, 0]) for alpha in (0.5, 0.1, 1.0))
    variance = search(y, np.array([y[-1], 0, 0]), rates, lowest, highest, False, False)
    return float(rates[0]), variance


def _decomposed(y: cb.Floats, season: int) -> tuple[cb.Floats, cb.Floats, bool]:
    multiplies = bool(np.nanmin(y) > 0)
    figures = seasonal_figures(y, season, multiplies)
    return adjusted(y, figures, multiplies), figures, multiplies


def _is_seasonal(y: cb.Floats, season: int) -> bool:
    """Whether the autocorrelation at the season's lag passes Bartlett's 90% bound."""
    if not has_two_cycles(y, season) or np.nanmin(y) == np.nanmax(y):
        return False
    centred = np.nan_to_num(y - np.nanmean(y))
    lagged = np.array([centred[lag:] @ centred[:-lag] for lag in range(1, season + 1)])
    correlations = lagged / (centred @ centred)
    variance = (1 + 2 * correlations[:-1] @ correlations[:-1]) / np.count_nonzero(~np.isnan(y))
    return bool(abs(correlations[-1]) > _NORMAL_95 * np.sqrt(variance))
