"""The line and the seasonal figures of a history with gaps."""

import numpy as np

import combinator.plugin as cb

# Older periods add time to a fit, and next to nothing to a forecast that forgets.
LONGEST, MOST_CYCLES = 600, 6


def recent(y: cb.Floats, season: int) -> tuple[cb.Floats, int]:
    """The part of the history that is read, with both ends known, and the periods since its end."""
    known = np.flatnonzero(~np.isnan(y))
    last = known[-1]
    first = known[np.searchsorted(known, last + 1 - max(LONGEST, MOST_CYCLES * season))]
    return np.array(y[first : last + 1], dtype=np.float64), int(len(y) - 1 - last)


def has_two_cycles(y: cb.Floats, season: int) -> bool:
    return season > 1 and int(np.count_nonzero(~np.isnan(y))) >= 2 * season


def line(y: cb.Floats) -> tuple[float, float]:
    """The least-squares line's height at period 0, and its slope."""
    periods = np.flatnonzero(~np.isnan(y))
    centre, mean = periods.mean(), y[periods].mean()
    offsets = periods - centre
    slope = offsets @ (y[periods] - mean) / (offsets @ offsets or 1.0)
    return float(mean - slope * centre), float(slope)


def seasonal_figures(y: cb.Floats, season: int, multiplies: bool) -> cb.Floats:
    """The classical decomposition's figure for each place, where `y[0]` is at place 0.

    They are the mean ratios to a centred moving average, or the mean differences from it.
    """
    neutral = float(multiplies)
    if not has_two_cycles(y, season):
        return np.full(season, neutral)
    window = np.ones(season + 1 - season % 2) / season
    if season % 2 == 0:
        window[[0, -1]] /= 2
    periods, known = np.arange(len(y)), ~np.isnan(y)
    trend = np.convolve(np.interp(periods, periods[known], y[known]), window, "valid")
    inner = periods[season // 2 :][: len(trend)]
    trend, inner = trend[known[inner]], inner[known[inner]]
    departures = (y[inner] / trend if multiplies else y[inner] - trend) - neutral
    counts = np.bincount(inner % season, minlength=season)
    figures = neutral + np.bincount(inner % season, departures, season) / np.maximum(counts, 1)
    return np.asarray(figures / figures.mean() if multiplies else figures - figures.mean())


def adjusted(y: cb.Floats, figures: cb.Floats, multiplies: bool) -> cb.Floats:
    """The history without its season."""
    cycles = figures[np.arange(len(y)) % len(figures)]
    return y / cycles if multiplies else y - cycles
