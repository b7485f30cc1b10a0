"""Columns at mean 0 and variance 1, so that a penalty does not depend on their units."""

from typing import Any, NamedTuple

import numpy as np

import combinator.plugin as cb

ROUNDING = 4 * np.finfo(float).eps


class Standardised(NamedTuple):
    """`values` is (original − centre) × factor. A constant column has factor 0."""

    values: Any
    centre: cb.Floats
    factor: cb.Floats


def standardised(x: cb.Features) -> Standardised:
    """These rows on the scale of the whole table, so that all folds and draws share one."""
    whole = x.prepared("linear.standardised", _standardise)
    return whole if x.rows is None else whole._replace(values=whole.values[x.rows])


def scaled_sparse(x: cb.Features, standardise: bool) -> Standardised:
    """Sparse rows, not centred, with each column at variance 1 or else at range 1."""
    whole = x.prepared(("linear.scaled", standardise), lambda x: _scale(x, standardise))
    return whole if x.rows is None else whole._replace(values=whole.values[x.rows])


def _scale(x: cb.Features, standardise: bool) -> Standardised:
    cells = x.sparse
    column, width = cells.indices, cells.shape[1]
    low, high = (end(axis=0).toarray().ravel() for end in (cells.min, cells.max))
    varies = high - low > ROUNDING * np.maximum(high, -low)
    filled = np.bincount(column, minlength=width)
    centre = np.where(filled == len(x), low, 0.0)  # a full column may lie far from 0
    span = np.where(varies, high - low, np.inf)
    cells.data = (cells.data - centre[column]) / span[column]
    mean = np.bincount(column, cells.data, width) / len(x)
    squares = np.bincount(column, (cells.data - mean[column]) ** 2, width)
    spread = np.where(varies, np.sqrt((squares + (len(x) - filled) * mean**2) / len(x)), 1.0)
    spread = spread if standardise else np.ones(width)
    cells.data /= spread[column]
    return Standardised(cells, centre, 1 / (span * spread))


def _standardise(x: cb.Features) -> Standardised:
    low, high = x.values.min(axis=0), x.values.max(axis=0)
    varies = high - low > ROUNDING * np.maximum(high, -low)
    # Going by way of the unit interval keeps sums accurate and squares in range.
    span = np.where(varies, high - low, np.inf)
    values = x.values - low
    values /= span
    mean = values.mean(axis=0)
    values -= mean
    spread = np.where(varies, np.sqrt(np.einsum("rc,rc->c", values, values) / len(values)), 1.0)
    values /= spread
    return Standardised(values, low + mean * (high - low), 1 / (span * spread))
