"""Metrics of predicted values."""

import attrs
import numpy as np

from combinator.arrays import Array, Floats
from combinator.contracts.metric import Metric


@attrs.frozen
class Mae(Metric):
    """The mean absolute error. Lower is better."""

    higher_is_better = False

    def measure(self, y: Array, predictions: Floats, weight: Floats) -> float:
        return float(np.average(np.abs(y - predictions), weights=weight))

    def influence(self, y: Array, predictions: Floats, weight: Floats) -> Floats:
        return np.asarray(np.abs(y - predictions) - self.measure(y, predictions, weight))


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
