"""Harrell's concordance index."""

import attrs
import numpy as np

import combinator.plugin as cb
from combinator_survival.curves import risk_of


@attrs.frozen
class Concordance(cb.Metric):
    """Harrell's C: of the pairs whose order is known, the share where the riskier ended first.

    Equal risks count a half, and a pair weighs the product of its rows' weights.
    """

    tasks = ("survival",)
    ranks_rows = True

    def measure(self, y: cb.Array, predictions: cb.Floats, weight: cb.Floats) -> float:
        right, known = _pairs_as_first(y, risk_of(predictions), weight)
        return float(weight @ right / (weight @ known)) if known.any() else np.nan

    def influence(self, y: cb.Array, predictions: cb.Floats, weight: cb.Floats) -> cb.Floats:
        risk = risk_of(predictions)
        right, known = _pairs_as_first(y, risk, weight)
        if not known.any():
            return np.full(len(y), np.nan)
        more_right, more_known = _beyond(-_places(y), -risk, weight * y[:, 1])
        total = weight @ known
        gain = right + more_right - (weight @ right / total) * (known + more_known)
        influence: cb.Floats = gain * weight.sum() / total
        return influence


def _places(y: cb.Array) -> cb.Ints:
    """The order of leaving, in which a censored row outlives an event at the same time."""
    places: cb.Ints = 2 * np.unique(y[:, 0], return_inverse=True)[1] + (y[:, 1] == 0)
    return places


def _pairs_as_first(y: cb.Array, risk: cb.Floats, weight: cb.Floats) -> tuple[cb.Floats, cb.Floats]:
    right, known = _beyond(_places(y), risk, weight)
    return right * y[:, 1], known * y[:, 1]


def _beyond(place: cb.Ints, risk: cb.Floats, weight: cb.Floats) -> tuple[cb.Floats, cb.Floats]:
    """For each row, the weight of those at later places with a lower risk, and with any risk."""
    rank = np.unique(risk.round(12), return_inverse=True)[1]
    order = np.argsort(-place, kind="stable")
    lower = np.zeros(len(place))
    # Two ranks first differ at one bit, so each pair is counted in one pass of this radix sort.
    for bit in reversed(range(int(rank.max()).bit_length())):
        is_high = (rank[order] >> bit) & 1
        prefix = rank[order] >> (bit + 1)
        lower[order] += is_high * _passed(prefix, place[order], weight[order] * (1 - is_high))
        order = np.r_[order[is_high == 0], order[is_high == 1]]
    lower[order] += _passed(rank[order], place[order], weight[order]) / 2
    order, every = np.argsort(-place, kind="stable"), np.empty(len(place))
    every[order] = _passed(np.zeros_like(place), place[order], weight[order])
    return lower, every


def _passed(run: cb.Ints, place: cb.Ints, weight: cb.Floats) -> cb.Floats:
    """Within each run of equal codes, the weight that comes before the row's own place."""
    rows, total = np.arange(len(run)), np.r_[0.0, np.cumsum(weight)]
    starts_run = np.r_[True, run[1:] != run[:-1]]
    starts_place = starts_run | np.r_[True, place[1:] != place[:-1]]
    first, own = (np.maximum.accumulate(rows * starts) for starts in (starts_run, starts_place))
    passed: cb.Floats = total[own] - total[first]
    return passed
