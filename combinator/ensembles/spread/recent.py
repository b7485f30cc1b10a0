"""A spread that follows the size of recent errors, for forecasts that are made period by period.

Each error is divided by the size that was expected when its forecast was made. How often that size
fell short is then in the divided errors, whose conformal quantiles make up for it.
"""

import attrs
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import lfilter

from combinator.arrays import Floats, Ints, softmax
from combinator.data.dataset import Data
from combinator.ensembles.spread.basis import expanded
from combinator.ensembles.spread.conformal import clusters_of, independent_count
from combinator.ensembles.spread.learning import MOST_PULL
from combinator.ensembles.spread.model import Spread, as_scales

# In periods: those of the running means of the errors' sizes, and that of their records.
HALF_LIVES = (3, 6, 12, 24)
RECORD_HALF_LIFE = 35
# The slowest mean keeps this share, so that a calm spell cannot close an interval.
SLOW_SHARE = 0.05
# A mean of no more periods than this, besides the gap, is too rough to divide by.
ROUGH_PERIODS = 4
# A period counts as at most this many times the second worst of the latest ones.
WILD, LATEST = 4.0, 12
# Errors lean to one side if their signs do so by this many standard errors.
CLEAR_LEAN = 3.0


def following(errors: Data, by_row: Spread | None) -> Spread:
    """The spread of the next forecasts.

    errors : rows with time, whose `y` holds their errors and whose `x` is what `inputs_of` gives.
    by_row : how the rows of a period differ, if they do.
    """
    assert errors.time is not None
    inputs, weight, y = errors.x.values, errors.unit_weight, errors.y
    spread = by_row or Spread(np.empty((0, 4)), np.empty((0, 2)), np.zeros(2), y, weight, y)
    scales = as_scales(expanded(inputs, spread.basis) @ spread.slopes + spread.intercepts)
    own = y / np.where(y > 0, scales[:, 1], scales[:, 0])
    own = at_recent_size(own, errors.time, weight=weight, gap=errors.gap)
    count, predictions = independent_count(own, weight, clusters_of(errors)), inputs[:, 0].copy()
    if not _leans(own, weight, count):
        # A run of errors to one side says little about the next, so each stands for both sides.
        own, count = np.r_[own, -own], 2 * count
        weight, predictions = np.tile(weight, 2), np.tile(predictions, 2)
    return attrs.evolve(spread, errors=own, weight=weight, predictions=predictions, count=count)


def at_recent_size(
    errors: Floats, periods: Ints, *, weight: Floats | None = None, gap: int = 0
) -> Floats:
    """Rescale past forecast errors, so that their quantiles are those of the next error.

    Each is divided by the size that was expected when its forecast was made, and multiplied by the
    size that is expected now. That is a mix of running means, by how well each has foretold it.

    Parameters
    ----------
    errors : (rows,) floats
        All that are known, in any order; at least one.
    periods : (rows,) ints
        The number of the period that each was for. Many may share one.
    weight : (rows,) floats, optional
        Relative weights, above zero.
    gap : int, default 0
        For forecasts made h periods ahead, h − 1.

    Returns
    -------
    (rows,) floats
        The errors, each as large as it would be now.
    """
    if not (unit := np.abs(errors).max()):
        return errors
    periods = np.unique(periods, return_inverse=True)[1]
    weight = np.ones(len(errors)) if weight is None else weight / weight.mean()
    totals = np.asarray(np.bincount(periods, weight), np.float64)
    sizes = np.bincount(periods, weight * np.abs(errors / unit)) / totals
    after = _expected_after(_tamed(sizes), totals, gap + 1)
    before = after[np.maximum(periods - gap - 1, min(ROUGH_PERIODS + 2 * gap, len(after) - 1))]
    # After nothing but exact forecasts no size was expected, so the error sets its own.
    before = np.where(before > 0, before, after[periods])
    return np.asarray(errors * np.divide(after[-1], before, np.ones(len(errors)), where=before > 0))


def _tamed(sizes: Floats) -> Floats:
    """One wild period must not widen the intervals for years. A second one is believed."""
    if len(sizes) < ROUGH_PERIODS:
        return sizes
    second = np.sort(sliding_window_view(sizes, min(LATEST, len(sizes))))[:, -2]
    most = WILD * np.pad(second, (len(sizes) - len(second), 0), "edge")
    return np.where(most > 0, np.minimum(sizes, most), sizes)


def _expected_after(sizes: Floats, totals: Floats, ahead: int) -> Floats:
    """For each period, the size that it and those before it foretell."""
    means = np.column_stack([_faded(totals * sizes, h) / _faded(totals, h) for h in HALF_LIVES])
    means = (1 - SLOW_SHARE) * means + SLOW_SHARE * means[:, -1:]
    foretold, deviance = np.maximum(means[:-ahead], 1e-300), np.zeros_like(means)
    deviance[ahead:] = np.log(foretold) + np.minimum(sizes[ahead:, None] / foretold, MOST_PULL)
    # Forecasts that overlap err together, so `ahead` of them tell as much as one.
    return np.asarray(np.vecdot(softmax(-_faded(deviance, RECORD_HALF_LIFE) / ahead), means))


def _faded(values: Floats, half_life: float) -> Floats:
    """Running sums, in which a period counts half after `half_life` more."""
    return np.asarray(lfilter([1.0], [1.0, -(0.5 ** (1 / half_life))], values, axis=0))


def _leans(errors: Floats, weight: Floats, count: float) -> bool:
    """By the signs of all the errors, or by those of the largest fifth."""
    for rows in errors != 0, np.abs(errors) > np.quantile(np.abs(errors), 0.8):
        lean, share = weight[rows] @ np.sign(errors[rows]), weight[rows].sum() / weight.sum()
        if abs(lean) / weight.sum() > CLEAR_LEAN * np.sqrt(share / count):
            return True
    return False
