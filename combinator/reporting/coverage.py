"""How often the intervals hold on held-out rows, from the lowest predictions to the highest."""

import warnings

import numpy as np

from combinator.arrays import weighted_quantile
from combinator.ensembles.record import Record
from combinator.ensembles.spread.conformal import effective_count
from combinator.ensembles.spread.pending import settled
from combinator.errors import CombinatorWarning
from combinator.reporting import scores

LEVEL = 0.9
LEAST_ROWS = 100
FIFTHS = ("lowest", "second", "middle", "fourth", "highest")


def by_fifth(record: Record) -> dict[str, float]:
    """Empty for classes or few rows."""
    y, predicted, weight = scores.judged(record)
    if predicted.ndim > 1 or not len(y) or effective_count(weight) < LEAST_ROWS:
        return {}
    if spread := settled(record.spread):  # its errors are in units of each row's own scale
        errors, predicted, weight = spread.errors, spread.predictions, spread.weight
        down, up = spread.ends(LEVEL)
    else:
        errors = y - predicted
        with warnings.catch_warnings(action="ignore", category=CombinatorWarning):
            down, up = record.margins(LEVEL)  # the page has its own cautions
    is_inside = (down <= errors) & (errors <= up)
    edges = [weighted_quantile(predicted, share, weight) for share in (0.2, 0.4, 0.6, 0.8)]
    fifths = np.searchsorted(edges, predicted)
    inside, total = np.bincount(fifths, weight * is_inside), np.bincount(fifths, weight)
    return {FIFTHS[fifth]: float(inside[fifth] / total[fifth]) for fifth in np.unique(fifths)}
