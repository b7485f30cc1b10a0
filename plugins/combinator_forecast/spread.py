"""How far outcomes fall from their forecasts, learnt from the errors at rolling origins.

An error is a width times a draw from one distribution. The width is a product of powers: of the
step, of the series' recent changes and of the forecast's size. Recent errors then correct it.
"""

import attrs
import numpy as np

import combinator.plugin as cb
from combinator_forecast.panel import Panel, Rows

# What the powers are pulled towards, and by how many errors' worth: a constant, the step, the
# recent changes, the recent seasonal changes, the level and the forecast's size.
PRIOR = np.array([0.0, 0.4, 0.4, 0.3, 0.0, 0.0])
PULL = np.array([0.05, 5.0, 5.0, 5.0, 20.0, 20.0])
LEAST_GROWTH = 0.02
ROUNDS = 12
# In widths. A wilder error would set the powers alone.
WILDEST = 8.0
HALF_LIFE = 8.0
# The periods of errors of the usual size that a series' own recent ones are mixed with.
USUAL_PERIODS = 12.0
# The quantiles are kept at these normal scores.
SCORES = np.linspace(-6, 6, 241)


@attrs.frozen(eq=False)
class Spread(cb.Stateful):
    """
    by_series : (series,) the width one step after each one's last outcome, at its usual size.
    size, cushion : (series,) that usual size, and what keeps a size of 0 from leaving no width.
    growth, size_power : the powers of the step and of the forecast's size.
    count : how many separate outcomes it was learnt from.
    quantiles : of an error in widths, at `SCORES`.
    """

    by_series: cb.Floats
    size: cb.Floats
    cushion: cb.Floats
    growth: float
    size_power: float
    count: float
    quantiles: cb.Floats

    @classmethod
    def of(cls, panel: Panel, rows: Rows, forecasts: cb.Floats) -> "Spread":
        base, size, terms = _by_cell(panel)
        usable = base[panel.cells(rows.series, rows.origin)] > 0
        rows, forecasts = rows.take(usable), forecasts[usable]
        at, to = (panel.cells(rows.series, period) for period in (rows.origin, rows.period))
        errors = (panel.y[to] - forecasts) / base[at]
        relative = _relative_size(forecasts, size[at], base[at])
        design = np.column_stack([np.ones(len(at)), np.log(rows.step), terms[at], relative])
        count = len(np.unique(to))
        weight = panel.weight[to] / (panel.weight[to].sum() or 1.0)
        powers = _powers(design, np.abs(errors), weight * count)
        errors = errors / np.exp(design @ powers)
        recent = _recent(panel, to, np.abs(errors))
        last = panel.cells(np.arange(panel.n_series), panel.latest)
        by_series = base[last] * np.exp(powers[0] + terms[last] @ powers[2:-1]) * recent[last]
        quantiles = _quantiles(
            errors / recent[at], weight, count / np.sqrt(rows.step.max(initial=1))
        )
        growth = max(float(powers[1]), LEAST_GROWTH)
        return cls(by_series, size[last], base[last], growth, float(powers[-1]), count, quantiles)

    def at(self, rows: Rows, forecasts: cb.Floats, levels: cb.Floats) -> cb.Floats:
        """(rows, levels) the quantiles of outcomes that follow each series' last."""
        from scipy import special  # slow to import

        relative = _relative_size(forecasts, self.size[rows.series], self.cushion[rows.series])
        width = self.by_series[rows.series] * rows.step**self.growth
        width *= np.exp(self.size_power * relative)
        # Errors of many steps overlap, so they tell less, and the tails are those of Student's t.
        freedom = 3 + self.count / rows.step[:, None]
        scores = special.ndtri(levels)
        doubt = 1 + (scores**2 + 1) / (4 * freedom)
        draws = np.interp(scores, SCORES, self.quantiles) * doubt
        return np.asarray(forecasts[:, None] + width[:, None] * draws)


def _by_cell(panel: Panel) -> tuple[cb.Floats, cb.Floats, cb.Floats]:
    """As known in each cell: a first width, the usual size, and the logs that adjust the width."""
    half_life = max(HALF_LIFE, panel.season)
    size = np.nan_to_num(panel.means(np.abs(panel.y), half_life))
    # A series with few changes of its own borrows the others', in proportion to its size.
    count = panel.sums(1.0 - np.isnan(panel.changes))
    is_seasoned = (count >= 3) & (size > 0)
    usual = np.median(panel.scale[is_seasoned] / size[is_seasoned]) if is_seasoned.any() else 0.5
    borrowed = 1 / (1 + count) ** 2
    base = (1 - borrowed) * panel.scale + borrowed * usual * size
    unit = np.where(base > 0, base, 1.0)
    terms = [
        np.log(0.05 + np.nan_to_num(panel.means(changes, half_life) / unit, nan=1.0))
        for changes in (panel.changes, panel.seasonal_changes)
    ]
    terms.append(np.log1p(size / unit) - np.log1p(1 / usual if usual else 0))
    return base, size, np.column_stack(terms)


def _relative_size(forecasts: cb.Floats, size: cb.Floats, cushion: cb.Floats) -> cb.Floats:
    cushion = np.where(cushion > 0, cushion, 1.0)
    return np.log((np.abs(forecasts) + cushion) / (size + cushion))


def _powers(design: cb.Floats, errors: cb.Floats, weight: cb.Floats) -> cb.Floats:
    """A penalised gamma regression of the absolute errors, by Fisher scoring."""
    powers = PRIOR.copy()
    if len(errors):
        powers[0] = np.log(max(np.average(errors / np.exp(design @ PRIOR), weights=weight), 1e-9))
    information = (design.T * weight) @ design + np.diag(PULL)
    for _ in range(ROUNDS):
        surprise = np.minimum(errors / np.exp(design @ powers), WILDEST) - 1
        score = design.T @ (weight * surprise) - PULL * (powers - PRIOR)
        powers += np.linalg.solve(information, score)
    return powers


def _recent(panel: Panel, cells: cb.Ints, errors: cb.Floats) -> cb.Floats:
    """(cells,) how large the series' errors had lately been by then, in widths."""
    counts = np.bincount(cells, minlength=len(panel.y))
    means = np.bincount(cells, np.minimum(errors, WILDEST), len(panel.y)) / np.maximum(counts, 1)
    total, periods = panel.sums(means, HALF_LIFE), panel.sums((counts > 0) * 1.0, HALF_LIFE)
    return (total + USUAL_PERIODS) / (periods + USUAL_PERIODS)


def _quantiles(errors: cb.Floats, weight: cb.Floats, count: float) -> cb.Floats:
    """The errors' own where they are many, and those of a smooth curve in the thin tails."""
    from scipy import special  # slow to import

    levels = special.ndtr(SCORES)
    smooth = special.stdtrit(8, levels) / 0.884  # its mean absolute value is then 1
    if not len(errors):
        return np.asarray(smooth)
    own = np.quantile(errors, levels, weights=weight, method="inverted_cdf")
    beyond = count * np.minimum(levels, 1 - levels)
    trust = beyond / (beyond + 5)
    smooth *= np.average(np.minimum(np.abs(errors), WILDEST), weights=weight)
    return np.sort(trust * own + (1 - trust) * smooth)
