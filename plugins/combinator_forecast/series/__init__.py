"""Members of a `cb.Forecaster` that read one series at a time."""

import combinator.plugin as cb
from combinator_forecast.series.base import SeriesLearner, SeriesModel
from combinator_forecast.series.ets import ExponentialSmoothing
from combinator_forecast.series.naive import Drift, Naive, SeasonalNaive
from combinator_forecast.series.theta import Theta

LEARNERS: dict[str, type[cb.Learner]] = {
    "drift": Drift,
    "ets": ExponentialSmoothing,
    "naive": Naive,
    "seasonal_naive": SeasonalNaive,
    "theta": Theta,
}

__all__ = ["LEARNERS", "SeriesLearner", "SeriesModel"]
