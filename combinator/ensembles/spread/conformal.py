"""Quantiles of held-out errors that hold for a new row, given how much those errors can tell."""

import math

import numpy as np
from scipy import special

from combinator.arrays import Floats, Ints
from combinator.data.dataset import Data
from combinator.errors import DataError

# With fewer degrees of freedom, Student's t would stretch a bound without use.
LEAST_FREEDOM = 2.0
# The share of the values at each end that stands for a tail.
TAIL = 0.1


class TooFewErrorsError(DataError):
    """Too few rows were held out to tell the bounds that were asked for."""


def effective_count(weight: Floats) -> float:
    return float(weight.sum() ** 2 / (weight @ weight))


def clusters_of(data: Data) -> Ints | None:
    """Codes shared by rows that may err together: runs of periods, or else groups or copies."""
    if data.time is None:
        return data.clusters
    periods, period = np.unique(data.time, return_inverse=True)
    return np.asarray(period // max(1, math.isqrt(len(periods) // 2)))


def independent_count(values: Floats, weight: Floats, clusters: Ints | None) -> float:
    """How many independent rows tell as much about the quantiles of `values` as these do.

    It is between the effective numbers of clusters and of rows, by the largest design effect
    of being in either tail, or far from the middle.
    """
    rows = effective_count(weight)
    if clusters is None or (least := effective_count(_totals(clusters, weight))) < 1 + 1e-9:
        return rows
    _, places = np.unique(values, return_inverse=True)
    ranks, effect = _middles(_totals(places, weight))[places], 1.0
    for score in ranks < TAIL, ranks > 1 - TAIL, np.abs(ranks - 0.5):
        own = weight * (score - np.average(score, weights=weight))
        if (alone := own @ own) > 1e-12 * (weight @ weight):
            together = np.square(_totals(clusters, own)).sum()
            effect = max(effect, float(together / alone * least / (least - 1)))
    return max(least, rows / effect)


def check_support(level: float, weight: Floats, tails: int = 1) -> None:
    count = effective_count(weight)
    if (level + tails - 1) / tails * (count + 1) / count > 1 + 1e-9:
        most = np.floor(1000 * max(0.0, count + 1 - tails) / (count + 1)) / 1000
        raise TooFewErrorsError(
            f"{count:.0f} held-out rows support a level of at most {most:.3f}, "
            f"not {level}. Lower the level, or fit more rows."
        )


def central_range(errors: Floats, weight: Floats, count: float, level: float) -> Floats:
    """The two values that a new error falls below and above, each with half of 1 − `level`.

    A new error is below the k-th of n others with a chance of k / (n + 1), where n is `count`.
    Beyond the smallest and the largest, the range grows as that of Student's t does.
    """
    order = np.argsort(errors, kind="stable")
    shares = 0.5 + np.array([-0.5, 0, 0.5]) * level * (count + 1) / count
    low, median, high = np.interp(shares, _middles(weight[order]), errors[order])
    reached = max(0.1, (1 - 1 / effective_count(weight)) * count / (count + 1))
    if level <= reached:
        return np.array([low, high])
    freedom = max(LEAST_FREEDOM, count - 1)
    far, near = special.stdtrit(freedom, (1 + np.array([level, reached])) / 2)
    return np.asarray(median + (np.array([low, high]) - median) * far / near)


def _totals(codes: Ints, values: Floats) -> Floats:
    return np.asarray(np.bincount(codes, values), np.float64)


def _middles(weight: Floats) -> Floats:
    """The share of all weight that comes before the middle of each."""
    return np.asarray((np.cumsum(weight) - weight / 2) / weight.sum())
