"""Quantiles of errors, for a model whose posterior takes them to be independent and normal."""

import numpy as np
from scipy import stats

from combinator.arrays import Floats, Ints
from combinator.contracts.abilities import ends_of
from combinator.ensembles.spread.conformal import central_range, independent_count

LEAST_ROWS = 20
SIGNIFICANCE = 0.001


def error_quantiles(
    errors: Floats, weight: Floats, levels: Floats, clusters: Ints | None = None
) -> Floats | None:
    """Find the quantiles of a new row's error, unless a normal posterior would serve.

    Parameters
    ----------
    errors, weight : (rows,) floats
        Errors such as new rows would have, in any unit, and their rows' weights.
    levels : floats
        Probabilities above 0 and below 1.
    clusters : (rows,) ints, optional
        Codes from 0, shared by rows that may err together.

    Returns
    -------
    floats or None
        A quantile for each level. None if the rows are few, or if they have no clusters and show
        no skew beyond chance.
    """
    if len(errors) < LEAST_ROWS or not np.ptp(errors):
        return None
    if clusters is None and stats.skewtest(errors / np.abs(errors).max()).pvalue > SIGNIFICANCE:
        return None
    order, count = np.argsort(errors), independent_count(errors, weight, clusters)
    errors, weight = errors[order], weight[order]
    return ends_of(lambda level: central_range(errors, weight, count, level), levels)
