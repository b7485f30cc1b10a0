"""The forecast that a backtest and a report set every forecaster against."""

import numpy as np

import combinator.plugin as cb
from combinator_forecast.panel import Panel, Rows


def seasonal_naive(panel: Panel, rows: Rows) -> cb.Floats:
    """The latest outcome at the same place in the season, or else the one at the origin."""
    origins, season = panel.cells(rows.series, rows.origin), panel.season
    forecasts, back = panel.y[origins], -rows.step % season
    waiting = np.arange(len(rows))
    while len(waiting := waiting[back[waiting] <= panel.age[origins[waiting]]]):
        found = panel.y[origins[waiting] - back[waiting]]
        is_gap = np.isnan(found)
        forecasts[waiting[~is_gap]] = found[~is_gap]
        waiting, back = waiting[is_gap], back + season
    return forecasts
