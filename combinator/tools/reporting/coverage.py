"""How often intervals and sets hold on held-out rows: by fifth of the prediction, or by class."""

import warnings

import numpy as np

from combinator.arrays import Floats, Mask, weighted_quantile
from combinator.ensembles.record import Record
from combinator.ensembles.spread.amounts import AmountSpread
from combinator.ensembles.spread.conformal import effective_count
from combinator.ensembles.spread.pending import settled
from combinator.errors import CombinatorWarning
from combinator.estimators.class_sets import class_sets, least_probabilities
from combinator.estimators.costs import decisions
from combinator.tools.reporting import scores

LEVEL = 0.9
LEAST_ROWS = 100
FIFTHS = ("lowest", "second", "middle", "fourth", "highest")


def by_fifth(record: Record, amounts: AmountSpread | None = None) -> dict[str, float]:
    """Empty for few rows."""
    y, predicted, weight = scores.held_out(record)
    weight = amounts.spread.weight if amounts else weight
    if not len(y) or effective_count(weight) < LEAST_ROWS:
        return {}
    if amounts:
        errors, predicted = amounts.spread.errors, amounts.spread.predictions
        down, up = amounts.ranges(predicted, LEVEL).T
    elif spread := settled(record.spread):  # its errors are in units of each row's own scale
        errors, predicted, weight = spread.errors, spread.predictions, spread.weight
        down, up = spread.ends(LEVEL)
    else:
        errors = y - predicted
        with warnings.catch_warnings(action="ignore", category=CombinatorWarning):
            down, up = record.margins(LEVEL)  # the page has its own cautions
    return shares_by_fifth((down <= errors) & (errors <= up), predicted, weight)


def shares_by_fifth(is_inside: Mask, predicted: Floats, weight: Floats) -> dict[str, float]:
    edges = [weighted_quantile(predicted, share, weight) for share in (0.2, 0.4, 0.6, 0.8)]
    fifths = np.searchsorted(edges, predicted)
    inside, total = np.bincount(fifths, weight * is_inside), np.bincount(fifths, weight)
    return {FIFTHS[fifth]: float(inside[fifth] / total[fifth]) for fifth in np.unique(fifths)}


def by_class(record: Record, costs: Floats | None) -> tuple[dict[int, float], float] | None:
    """Each class's share of rows whose set holds it, and the mean size of a set; None if few."""
    y, probabilities, weight = scores.held_out(record)
    if not len(y) or effective_count(weight) < LEAST_ROWS:
        return None
    with warnings.catch_warnings(action="ignore", category=CombinatorWarning):
        least = least_probabilities(record, LEVEL, by_class=not record.keeps_older_rules)
    predicted = None if record.keeps_older_rules else decisions(probabilities, costs)
    return shares_by_class(class_sets(probabilities, least, predicted), y, weight)


def shares_by_class(sets: Mask, y: Floats, weight: Floats) -> tuple[dict[int, float], float]:
    shares = {
        code: float(np.average(sets[y == code, code], weights=weight[y == code]))
        for code in np.unique(y).astype(int).tolist()
    }
    return shares, float(np.average(sets.sum(axis=1), weights=weight))
