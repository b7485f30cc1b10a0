"""Metrics of a predicted distribution, which they know by its quantiles."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated

import attrs
import numpy as np
from scipy import interpolate, special

from combinator.arrays import Array, Floats
from combinator.contracts.fields import Bounds, Count
from combinator.contracts.metric import Metric


class OfQuantiles(Metric):
    """The mean of a score for each row."""

    tasks = ("regression", "quantiles")
    higher_is_better = False

    @abstractmethod
    def scores(self, y: Array, quantiles: Floats) -> Floats:
        """(rows,)"""

    def measure(self, y: Array, predictions: Floats, weight: Floats) -> float:
        return float(np.average(self.scores(y, predictions), weights=weight))

    def influence(self, y: Array, predictions: Floats, weight: Floats) -> Floats:
        scores = self.scores(y, predictions)
        return np.asarray(scores - np.average(scores, weights=weight))


@attrs.frozen
class Crps(OfQuantiles):
    """The continuous ranked probability score, in the target's units. Lower is better.

    It is twice the mean pinball loss over all levels. For a single value it is the absolute error.

    Parameters
    ----------
    count : int, default 20
        How many evenly spaced quantiles stand for the distribution. Quantile forecasts are taken
        to be normal between each two levels, and the outermost pairs give their tails.
    """

    count: Count = 20

    @property
    def quantile_levels(self) -> tuple[float, ...]:
        return tuple((step + 0.5) / self.count for step in range(self.count))

    def among(self, quantiles: Floats, levels: Sequence[float]) -> Floats:
        if len(levels) == 1:
            return np.repeat(quantiles, self.count, axis=1)
        given, wanted = special.ndtri(levels), special.ndtri(self.quantile_levels)
        shares = interpolate.make_interp_spline(given, np.eye(len(levels)), k=1)(wanted)
        return np.asarray(quantiles @ shares.T)

    def scores(self, y: Array, quantiles: Floats) -> Floats:
        excess = y[:, None] - quantiles
        return np.asarray(2 * (excess * (np.array(self.quantile_levels) - (excess < 0))).mean(1))


@attrs.frozen
class OfInterval(OfQuantiles):
    level: Annotated[float, Bounds(0, 1, "both")] = 0.9

    @property
    def quantile_levels(self) -> tuple[float, ...]:
        return round((1 - self.level) / 2, 15), round((1 + self.level) / 2, 15)


@attrs.frozen
class IntervalScore(OfInterval):
    """An interval's width, plus 2 / (1 − level) times the distance of a miss. Lower is better.

    Parameters
    ----------
    level : float, default 0.9
        That of the interval, which leaves equal tails.
    """

    def scores(self, y: Array, quantiles: Floats) -> Floats:
        low, high = quantiles.T
        return np.asarray(high - low + 2 / (1 - self.level) * np.abs(y - np.clip(y, low, high)))


@attrs.frozen
class Coverage(OfInterval):
    """The share of targets that lie in their intervals, ends included. It should be near `level`.

    Parameters
    ----------
    level : float, default 0.9
        That of the interval, which leaves equal tails.
    """

    higher_is_better = True

    def scores(self, y: Array, quantiles: Floats) -> Floats:
        low, high = quantiles.T
        return np.asarray((low <= y) & (y <= high), np.float64)
