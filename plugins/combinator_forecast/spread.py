"""How far outcomes fall from their forecasts, learnt from the errors at rolling origins.

An error is a width times a draw from one distribution. The width is a product of powers: of the
step, of the forecast's size and of the series' recent changes. The recent errors of the series,
and then those of all series, correct it.
"""

import attrs
import numpy as np

import combinator.plugin as cb
from combinator_forecast.panel import Panel, Rows, faded_sums

# The columns of the regression. There is a power for each of the three traits of a series, and
# the first two of them also say how fast its errors grow with the step.
CONSTANT, SIZE, TRAITS, GROWTH = 0, 1, slice(2, 5), slice(5, 8)
# What the powers are pulled towards, and by how many errors' worth.
PRIOR = np.array([0.0, 0.0, 0.4, 0.3, 0.0, 0.4, 0.0, 0.0])
PULL = np.array([0.05, 20.0, 5.0, 5.0, 20.0, 5.0, 20.0, 20.0])
GROWTHS = 0.02, 1.5
MOST_SIZE = 0.6
ROUNDS = 12
# Of the traits, unless the season is longer.
HALF_LIFE = 8
# In widths. A wilder error would set the powers alone.
WILDEST = 8.0
# For the recent errors of one series and of all: the periods in which they fade by half, how many
# errors of the usual size are mixed in, and the power with which they correct the width.
OWN = 10.0, 5.0, 0.9
COMMON = 2.0, 20.0, 0.5
# A lean of the errors seldom lasts, so up to this share of their interquartile range is ignored.
PASSING_LEAN = 0.15
# The quantiles are kept at these normal scores.
SCORES = np.linspace(-6, 6, 241)


@attrs.frozen(eq=False)
class Spread(cb.Stateful):
    """
    width : (series,) one step after each one's last outcome, for a forecast of its usual size.
    growth : (series,) the power of the step.
    size, cushion : (series,) that usual size, and what keeps a size of 0 from leaving no width.
    count : how many separate outcomes it was learnt from.
    quantiles : of an error in widths, at `SCORES`.
    """

    width: cb.Floats
    growth: cb.Floats
    size: cb.Floats
    cushion: cb.Floats
    size_power: float
    count: int
    quantiles: cb.Floats

    @classmethod
    def of(cls, panel: Panel, rows: Rows, forecasts: cb.Floats) -> "Spread":
        base, size, traits = _by_cell(panel)
        usable = base[panel.cells(rows.series, rows.origin)] > 0
        rows, forecasts = rows.take(usable), forecasts[usable]
        at, to = (panel.cells(rows.series, period) for period in (rows.origin, rows.period))
        errors, count = panel.y[to] - forecasts, len(np.unique(to))
        weight = panel.weight[to] * count / (panel.weight[to].sum() or 1.0)

        relative = _relative_size(forecasts, size[at], base[at])
        pace = np.column_stack([np.ones(len(base)), traits[:, :2]])
        by_step = pace[at] * np.log(rows.step)[:, None]
        design = np.column_stack([np.ones(len(at)), relative, traits[at], by_step])
        powers = _powers(design, np.abs(errors) / base[at], weight)
        growth = np.clip(pace @ powers[GROWTH], *GROWTHS)
        width = base * np.exp(powers[CONSTANT] + traits @ powers[TRAITS])
        errors /= rows.step ** growth[at] * np.exp(powers[SIZE] * relative)

        width = _with_own_errors(
            panel, rows, np.minimum(np.abs(errors), WILDEST * width[at]), width
        )
        width *= _common_factor(panel, rows, np.minimum(np.abs(errors) / width[at], WILDEST))
        quantiles = _quantiles(errors / width[at], weight, count / rows.step.max(initial=1) ** 0.5)
        last = panel.cells(np.arange(panel.n_series), panel.latest)
        by_series = width[last], growth[last], size[last], base[last]
        return cls(*by_series, float(powers[SIZE]), count, quantiles)

    def at(self, rows: Rows, forecasts: cb.Floats, levels: cb.Floats) -> cb.Floats:
        """(rows, levels) the quantiles of outcomes that follow each series' last."""
        from scipy import special  # slow to import

        relative = _relative_size(forecasts, self.size[rows.series], self.cushion[rows.series])
        width = self.width[rows.series] * rows.step ** self.growth[rows.series]
        width *= np.exp(self.size_power * relative)
        # Errors of many steps overlap, so they tell less, and the tails are those of Student's t.
        freedom = 3 + self.count / rows.step[:, None]
        scores = special.ndtri(levels)
        doubt = 1 + (scores**2 + 1) / (4 * freedom)
        draws = np.interp(scores, SCORES, self.quantiles) * doubt
        return np.asarray(forecasts[:, None] + width[:, None] * draws)


def _by_cell(panel: Panel) -> tuple[cb.Floats, cb.Floats, cb.Floats]:
    """As known in each cell: a first width, the usual size, and the logs of the three traits.

    These are the recent changes, the recent seasonal changes and the size, each in first widths.
    """
    half_life = max(HALF_LIFE, panel.season)
    size = np.nan_to_num(panel.means(np.abs(panel.y), half_life))
    # A series with few changes of its own borrows the others', in proportion to its size.
    count = panel.sums(1.0 - np.isnan(panel.changes))
    is_seasoned = (count >= 3) & (size > 0)
    usual = np.median(panel.scale[is_seasoned] / size[is_seasoned]) if is_seasoned.any() else 0.5
    borrowed = 1 / (1 + count) ** 2
    base = (1 - borrowed) * panel.scale + borrowed * usual * size
    unit = np.where(base > 0, base, 1.0)
    traits = [
        np.log(0.05 + np.nan_to_num(panel.means(changes, half_life) / unit, nan=1.0))
        for changes in (panel.changes, panel.seasonal_changes)
    ]
    traits.append(np.log1p(size / unit) - np.log1p(1 / usual))
    return base, size, np.column_stack(traits)


def _relative_size(forecasts: cb.Floats, size: cb.Floats, cushion: cb.Floats) -> cb.Floats:
    cushion = np.where(cushion > 0, cushion, 1.0)
    return np.log((np.abs(forecasts) + cushion) / (size + cushion))


def _powers(design: cb.Floats, errors: cb.Floats, weight: cb.Floats) -> cb.Floats:
    """A penalised gamma regression of the absolute errors, by Fisher scoring."""
    powers = PRIOR.copy()
    if not len(errors):
        return powers
    mean = np.average(errors / np.exp(design @ PRIOR), weights=weight)
    powers[CONSTANT] = np.log(max(mean, 1e-9))
    information = (design.T * weight) @ design + np.diag(PULL)
    for _ in range(ROUNDS):
        surprise = np.minimum(errors / np.exp(design @ powers), WILDEST) - 1
        score = design.T @ (weight * surprise) - PULL * (powers - PRIOR)
        powers += np.linalg.solve(information, score)
    # Twice the changes never mean more than twice the errors. A free fit to a time in which the
    # errors grew would say so, and would overshoot once they had stopped growing.
    kept = powers.copy()
    kept[SIZE] = np.clip(powers[SIZE], 0, MOST_SIZE)
    kept[TRAITS] = np.maximum(powers[TRAITS], 0) / max(1, np.maximum(powers[TRAITS], 0).sum())
    kept[CONSTANT] += np.average(design @ (powers - kept), weights=weight)
    return kept


def _with_own_errors(panel: Panel, rows: Rows, errors: cb.Floats, width: cb.Floats) -> cb.Floats:
    """(cells,) the width, moved towards the size that the series' errors had lately had."""
    half_life, usual, power = OWN
    means = _means_by_outcome(panel, rows, errors)
    total, count = panel.sums(means, half_life), panel.sums(1.0 - np.isnan(means), half_life)
    recent = (total + usual * width) / (count + usual)
    return np.asarray(width ** (1 - power) * recent**power)


def _common_factor(panel: Panel, rows: Rows, errors: cb.Floats) -> cb.Floats:
    """(cells,) by how much the errors of all series, in widths, had lately outgrown the usual."""
    half_life, usual, power = COMMON
    means = _means_by_outcome(panel, rows, errors)
    is_known, period = ~np.isnan(means), panel.period - panel.period.min()
    if not means[is_known].any():
        return np.ones(len(means))
    total, count = (
        faded_sums(np.bincount(period, values), half_life)
        for values in (np.nan_to_num(means / np.nanmean(means)), is_known)
    )
    return np.asarray(((total + usual) / (count + usual))[period] ** power)


def _means_by_outcome(panel: Panel, rows: Rows, errors: cb.Floats) -> cb.Floats:
    """(cells,) NaN where nothing was forecast. Short steps count most, as they are the freshest."""
    cells, size = panel.cells(rows.series, rows.period), len(panel.y)
    weights = np.bincount(cells, 1 / rows.step, size)
    return np.bincount(cells, errors / rows.step, size) / np.where(weights > 0, weights, np.nan)


def _quantiles(errors: cb.Floats, weight: cb.Floats, count: float) -> cb.Floats:
    """The errors' own where they are many, and those of a smooth curve in the thin tails."""
    from scipy import special  # slow to import

    levels = special.ndtr(SCORES)
    smooth = special.stdtrit(8, levels) / 0.884  # its mean absolute value is then 1
    if not len(errors):
        return np.asarray(smooth)
    own = np.quantile(errors, levels, weights=weight, method="inverted_cdf")
    low, middle, high = np.interp([0.25, 0.5, 0.75], levels, own)
    own -= np.clip(middle, PASSING_LEAN * (low - high), PASSING_LEAN * (high - low))
    beyond = count * np.minimum(levels, 1 - levels)
    trust = beyond / (beyond + 5)
    smooth *= np.average(np.minimum(np.abs(errors), WILDEST), weights=weight)
    return np.sort(trust * own + (1 - trust) * smooth)
