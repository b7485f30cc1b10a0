"""Metrics of predicted values."""

import attrs
import numpy as np
from scipy import linalg

from combinator.arrays import Array, Floats
from combinator.contracts.metric import Metric
from combinator.data.dataset import Data
from combinator.errors import SpecError


@attrs.frozen
class Mae(Metric):
    """The mean absolute error. Lower is better."""

    higher_is_better = False

    def measure(self, y: Array, predictions: Floats, weight: Floats) -> float:
        return float(np.average(np.abs(y - predictions), weights=weight))

    def influence(self, y: Array, predictions: Floats, weight: Floats) -> Floats:
        return np.asarray(np.abs(y - predictions) - self.measure(y, predictions, weight))


@attrs.frozen
class Rmse(Metric):
    """The root of the mean squared error. Lower is better."""

    higher_is_better = False

    def measure(self, y: Array, predictions: Floats, weight: Floats) -> float:
        # Unlike a mean of squares, this norm cannot overflow.
        shares = np.sqrt(weight / weight.sum())
        return float(linalg.norm(shares * (y - predictions), check_finite=False))

    def influence(self, y: Array, predictions: Floats, weight: Floats) -> Floats:
        figure = self.measure(y, predictions, weight)
        return np.asarray(figure / 2 * (np.square((y - predictions) / (figure or 1.0)) - 1))


@attrs.frozen
class Mape(Metric):
    """The mean absolute error as a share of the target, so that 0.1 is 10%. Lower is better."""

    higher_is_better = False

    def for_data(self, data: Data) -> Metric:
        if zeros := np.count_nonzero(data.y == 0):
            raise SpecError(
                f'"mape" divides by the target, which is 0 in {zeros:,} row(s). Use "mae".'
            )
        return self

    def measure(self, y: Array, predictions: Floats, weight: Floats) -> float:
        return float(np.average(_shares_missed(y, predictions), weights=weight))

    def influence(self, y: Array, predictions: Floats, weight: Floats) -> Floats:
        return _shares_missed(y, predictions) - self.measure(y, predictions, weight)


def _shares_missed(y: Array, predictions: Floats) -> Floats:
    return np.asarray(np.abs((y - predictions) / np.where(y == 0, np.nan, y)))


@attrs.frozen
class R2(Metric):
    """The share of the target's variance that is predicted: 1 is exact, and 0 matches the mean."""

    def measure(self, y: Array, predictions: Floats, weight: Floats) -> float:
        missed, spread = _squares(y, predictions, weight)
        return float(1 - (weight @ missed) / (weight @ spread))

    def influence(self, y: Array, predictions: Floats, weight: Floats) -> Floats:
        missed, spread = _squares(y, predictions, weight)
        share = (weight @ missed) / (weight @ spread)
        return np.asarray((share * spread - missed) / np.average(spread, weights=weight))


def _squares(y: Array, predictions: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """Of the errors, and of the departures from the mean, in a unit that cannot overflow."""
    span = np.ptp(y) or np.nan
    departures = y - np.average(y, weights=weight)
    return np.square((y - predictions) / span), np.square(departures / span)
