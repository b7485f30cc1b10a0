"""What the periods up to an origin say of a series' level, slope and season."""

from typing import NamedTuple

import numpy as np

import combinator.plugin as cb
from combinator_forecast.panel import Panel

CYCLES = 6
SHORTEST = 24
# The half-life of the level, in periods.
LEVEL_HALF_LIFE = 1.0
# How much a period counts beside the next, in the means and the slopes; and a cycle, in the season.
MEAN_FADINGS = (0.75, 0.9, 1.0)
SLOPE_FADINGS = (0.6, 0.85, 0.95, 1.0)
CYCLE_FADING = 0.8


class Outlook(NamedTuple):
    """For each row, in the period that is forecast.

    baseline : the level at the origin, with the season put back.
    moves : how far each of several simple forecasts is from the baseline, in the units of `y`.
    traits : numbers without units that tell which of those to trust.
    """

    baseline: cb.Floats
    moves: dict[str, cb.Floats]
    traits: dict[str, cb.Floats]


def width_of(season: int) -> int:
    return season * max(CYCLES, -(-SHORTEST // season))


def outlook(panel: Panel, cells: cb.Ints, step: cb.Ints, horizon: int) -> Outlook:
    """From each row's origin cell, so many steps ahead. Slopes stop at the horizon."""
    origins, own = np.unique(cells, return_inverse=True)
    season, ages = panel.season, np.arange(width_of(panel.season))[::-1]
    is_there = ages <= panel.age[origins, None]
    window = np.where(is_there, panel.y[np.maximum(origins[:, None] - ages, 0)], np.nan)
    multiplies = (np.nanmin(window, axis=1) > 0)[:, None]
    raw, trust = _seasonal_figures(window, season, multiplies)
    # Where most outcomes are zero, the last ones say little, and zero is the baseline.
    zeros = _mean(0 * window + (window == 0), 0.95)
    is_dense = zeros <= 0.5
    figures = raw * (trust * is_dense)[:, None]
    factors, terms = 1 + figures * multiplies, figures * ~multiplies
    cycles = (window.reshape(len(window), -1, season) - terms[:, None]) / factors[:, None]
    plain = cycles.reshape(window.shape)
    level = _mean(plain, 0.5 ** (1 / LEVEL_HALF_LIFE)) * is_dense
    changes = np.diff(plain)

    place, ahead = (step - 1) % season, np.minimum(step, horizon)
    factor = factors[own, place]
    baseline = level[own] * factor + terms[own, place]
    levels = {f"lag {lag}": plain[:, -lag] for lag in (1, 2, 3)}
    levels |= {f"mean {fading}": _mean(plain, fading) for fading in MEAN_FADINGS}
    slopes = {f"slope {fading}": _mean(changes, fading) for fading in SLOPE_FADINGS}
    offsets = 0 * plain - ages
    offsets -= _mean(offsets)[:, None]
    slopes["slope of the line"] = _ratio(_mean(offsets * plain), _mean(offsets**2))
    moves = {}
    if season > 1:
        means = _mean(cycles[:, -2:])
        levels["mean of a cycle"] = means[:, -1]
        slopes["slope of a cycle"] = (means[:, -1] - means[:, -2]) / season
        for lag in 1, 2:
            moves[f"seasonal lag {lag}"] = (cycles[own, -lag, place] - means[own, -lag]) * factor
        doubted = (raw - figures) * np.where(multiplies, level[:, None], 1)
        moves |= {"season": baseline - level[own], "doubted season": doubted[own, place]}
    moves |= {name: (values - level)[own] * factor for name, values in levels.items()}
    moves |= {name: values[own] * factor * ahead for name, values in slopes.items()}

    scale, roughness = panel.scale[origins], _mean(np.abs(changes))
    surprises = changes - _mean(changes)[:, None]
    # Beside this, what rounding leaves of an exact pattern's changes counts for nothing.
    least = 1e-4 * scale
    traits = {
        "size": np.arcsinh(_ratio(level, scale)),
        "roughness": _ratio(roughness, scale),
        "recent roughness": _ratio(_mean(np.abs(changes), 0.8), roughness + least),
        "steadiness": _ratio(_mean(changes), roughness + least),
        "autocorrelation": _ratio(
            _mean(surprises[:, 1:] * surprises[:, :-1]), _mean(surprises**2) + least**2
        ),
        "zeros": zeros,
    }
    return Outlook(baseline, moves, {name: values[own] for name, values in traits.items()})


def _seasonal_figures(
    window: cb.Floats, season: int, multiplies: cb.Array
) -> tuple[cb.Floats, cb.Floats]:
    """Each place's departure from a centred mean, and the share of their variance beyond noise.

    A departure is a share of that mean where the season multiplies. Place 0 follows the origin.
    """
    if season == 1:
        return np.zeros((len(window), 1)), np.zeros(len(window))
    known = ~np.isnan(window)
    # A gap takes the value of the cycle before, so that it does not tilt the mean.
    filled = window.copy()
    for start in range(season, window.shape[1], season):
        cycle = filled[:, start : start + season]
        np.copyto(cycle, filled[:, start - season : start], where=np.isnan(cycle))
    sums, gaps = (
        np.cumsum(np.pad(cells, ((0, 0), (1, 0))), axis=1)
        for cells in (np.nan_to_num(filled), np.isnan(filled))
    )
    is_whole = gaps[:, season:] == gaps[:, :-season]
    trend = np.where(is_whole, sums[:, season:] - sums[:, :-season], np.nan) / season
    if season % 2 == 0:
        trend = (trend[:, 1:] + trend[:, :-1]) / 2
    trend = np.pad(trend, ((0, 0), (season // 2,) * 2), constant_values=np.nan)
    departures = _ratio(window - trend, np.where(multiplies, trend, 1))
    departures = departures.reshape(len(window), -1, season).swapaxes(1, 2)
    figures = np.nan_to_num(_mean(departures, CYCLE_FADING))
    centre = figures.mean(axis=1, keepdims=True)
    figures = (figures - centre) / np.where(multiplies, 1 + centre, 1)
    count = (known & ~np.isnan(trend)).sum(axis=1)
    noise = np.nansum((departures - figures[..., None]) ** 2, axis=(1, 2))
    doubt = _ratio(noise * season, count * (count - season) * (figures**2).mean(axis=1))
    trust = np.where(count > season + 1, np.nan_to_num(1 - doubt), 0.5)
    return figures, np.clip(trust, 0, 1)


def _mean(values: cb.Floats, fading: float = 1.0) -> cb.Floats:
    """Along the last axis, of the known values, where each counts `fading` times the next."""
    known, weight = ~np.isnan(values), fading ** np.arange(values.shape[-1])[::-1]
    total = np.einsum("...i,i", np.where(known, values, 0), weight)
    return _ratio(total, np.einsum("...i,i", known, weight))


def _ratio(above: cb.Floats, below: cb.Floats) -> cb.Floats:
    return above / np.where(below > 0, below, np.nan)
