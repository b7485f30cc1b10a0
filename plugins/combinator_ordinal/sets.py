"""Conformal sets of ordered classes, which have no holes."""

from typing import Any

import numpy as np

import combinator.plugin as cb
from combinator_ordinal.cumulative import median_class


def ranges_of_classes(
    model: Any, probabilities: cb.Floats, level: float, by_class: bool | None
) -> cb.Array:
    """(rows, classes). Bounds that differ by class can leave holes, and filling those only adds."""
    return _filled(cb.conformal_sets(model, probabilities, level, by_class, _plausibility))


def _plausibility(probabilities: cb.Floats) -> cb.Floats:
    """1 at the median; elsewhere, the greatest probability of this class or one further out."""
    is_median = median_class(probabilities)[:, None] == np.arange(probabilities.shape[1])
    return _filled(np.where(is_median, 1.0, probabilities))


def _filled(values: cb.Array) -> cb.Array:
    """Each row with its dips raised, so that it has one peak."""
    from_above = np.maximum.accumulate(values[:, ::-1], axis=1)[:, ::-1]
    filled: cb.Array = np.minimum(np.maximum.accumulate(values, axis=1), from_above)
    return filled
