"""The errors of amounts, such as counts of claims, whose size and shape change with exposure."""

from collections.abc import Callable

import attrs
import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from combinator.arrays import Floats
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.ensembles.spread.conformal import (
    central_range,
    check_support,
    clusters_of,
    effective_count,
    independent_count,
)
from combinator.ensembles.spread.learning import MOST_PULL
from combinator.ensembles.spread.model import Spread, as_scales, inputs_of, scaled
from combinator.ensembles.spread.pending import Pending, sample_of
from combinator.stateful import Stateful

# A rate that is predicted below this share of the mean is not taken to be that sure.
LEAST_RATE = 0.05
# Noise that adds up over the exposure grows as the root of the amount. This penalty pulls there.
ROOT = np.array([0.0, 0.5, 0.0])
PENALTY = np.diag([1e-9, 10.0, 10.0])
STEPS = 30
BAND_ROWS = 300
MOST_BANDS = 10


@attrs.frozen(eq=False)
class AmountSpread(Stateful):
    """An error is one of `spread` times powers of the expected amount and of the exposure.

    least_rate : the least that counts as expected; None if amounts may be negative.
    powers, zero_odds : (3,) on `_logs`, for the log of an error's size and the log odds of a zero.
    spread : its `predictions` are the logarithms of the expected amounts.
    """

    least_rate: float | None
    powers: Floats
    zero_odds: Floats | None
    spread: Spread

    @classmethod
    def of(cls, data: Data, rates: Floats, exposure: Floats) -> "AmountSpread":
        """From rows of amounts and their held-out rates, which are NaN where there are none."""
        mean_rate = float(data.unit_weight @ data.y / (data.unit_weight @ exposure))
        least_rate = LEAST_RATE * mean_rate if data.y.min() >= 0 < mean_rate else None
        rows = sample_of(data, rates)
        data, rates, exposure = data.take(rows), rates[rows], exposure[rows]
        logs, errors = _logs(rates, exposure, least_rate), data.y - rates * exposure
        weight = data.unit_weight * effective_count(data.unit_weight) / data.unit_weight.sum()
        powers, sizes = _power_law(logs, errors, weight)
        standard = data.replace(y=errors / sizes)
        spread = Pending.on(standard, inputs_of(data.x, logs[:, 1], logs[:, 2])).spread
        if spread is None:
            count = independent_count(standard.y, weight, clusters_of(data))
            no_terms = np.empty((0, 4)), np.empty((0, 2)), np.zeros(2)
            spread = Spread(*no_terms, standard.y, weight, logs[:, 1].copy(), count)
        zero_odds = None if least_rate is None else _zero_odds(logs, data.y, weight)
        return cls(least_rate, powers, zero_odds, spread)

    def bounds(self, x: Features, rates: Floats, exposure: Floats) -> Callable[[float], Floats]:
        """From a level to the (rows, 2) intervals of these new rows' amounts."""
        logs = _logs(rates, np.where(exposure > 0, exposure, 1.0), self.least_rate)
        scales = self.spread.scales(x, logs[:, 1], logs[:, 2]) * np.exp(logs @ self.powers)[:, None]
        zeros = np.zeros(len(x)) if self.zero_odds is None else expit(logs @ self.zero_odds)

        def at(level: float) -> Floats:
            ends = (rates * exposure)[:, None] + scaled(self.ranges(logs[:, 1], level), scales)
            is_zero = zeros[:, None] >= np.array([1 - level, 1 + level]) / 2
            return np.where(is_zero | (exposure == 0)[:, None], 0.0, ends)

        return at

    def ranges(self, expected: Floats, level: float) -> Floats:
        """(rows, 2) in standardised errors, from held-out rows that expected about as much.

        Small amounts are far more skewed than large ones, which no scale can mend.
        """
        spread, rows = self.spread, effective_count(self.spread.weight)
        check_support(level, spread.weight)
        order = np.argsort(spread.predictions, kind="stable")
        bands = np.array_split(order, np.clip(int(rows / BAND_ROWS + 1e-9), 1, MOST_BANDS))
        centres, ends = [], []
        for band in bands:
            weight = spread.weight[band]
            count = min(effective_count(weight), spread.count or rows)
            centres.append(np.median(spread.predictions[band]))
            ends.append(central_range(spread.errors[band], weight, count, level))
        return np.column_stack([np.interp(expected, centres, end) for end in np.transpose(ends)])


def _logs(rates: Floats, exposure: Floats, least_rate: float | None) -> Floats:
    """(rows, 3): a one, and the logarithms of the expected amount and of the exposure."""
    expected = exposure if least_rate is None else exposure * np.maximum(rates, least_rate)
    return np.column_stack([np.ones(len(rates)), np.log(expected), np.log(exposure)])


def _power_law(logs: Floats, errors: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """A gamma regression of the errors' sizes, and the size that it gives each without that row."""
    centre = np.average(logs, axis=0, weights=weight) * [0, 1, 1]
    terms = logs - centre
    sizes = np.abs(errors) / np.exp(terms @ ROOT)
    unit = float(np.average(sizes, weights=weight)) or 1.0
    inverse, found = np.linalg.inv((terms.T * weight) @ terms + PENALTY), np.zeros(3)
    for _ in range(STEPS):
        pull = weight * (np.minimum(sizes / unit / as_scales(terms @ found), MOST_PULL) - 1)
        found += 0.5 * inverse @ (pull @ terms - PENALTY @ found)
    powers = found + ROOT
    powers[0] += np.log(unit) - centre @ powers
    # The conformal rank already allows for the intercept, so only the slopes' leverage counts.
    leverage = np.vecdot(terms[:, 1:] @ inverse[1:, 1:], terms[:, 1:])
    return powers, np.exp(logs @ powers - leverage * pull)


def _zero_odds(logs: Floats, amounts: Floats, weight: Floats) -> Floats | None:
    if (is_zero := amounts == 0).all() or not is_zero.any():
        return None
    centre = np.average(logs[:, 1:], axis=0, weights=weight)
    fit = LogisticRegression(solver="newton-cholesky").fit(logs[:, 1:] - centre, is_zero, weight)
    return np.append(fit.intercept_ - centre @ fit.coef_[0], fit.coef_[0])
