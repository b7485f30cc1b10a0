"""Conformal sets of classes, by the least ambiguous rule (Sadinle, Lei and Wasserman 2019)."""

from collections.abc import Callable
from typing import Annotated, Any

import attrs
import numpy as np

from combinator.arrays import Floats, Ints, Mask, weighted_quantile
from combinator.contracts.fields import Bounds, conform
from combinator.ensembles.record import Record, record_of
from combinator.ensembles.spread.conformal import check_support, effective_count
from combinator.errors import SpecError, located

# Probabilities this close, as a share of their size, differ only in the order of their sums.
ROUNDING = 1e-12


def conformal_sets(
    model: Any,
    probabilities: Floats,
    level: float,
    by_class: bool | None,
    plausibility: Callable[[Floats], Floats],
) -> Mask:
    """Sets of classes that hold a new row's true class with probability `level`.

    Parameters
    ----------
    model : Model
        An estimator's `model_`, whose held-out rows say how plausible a true class tends to be.
    probabilities : ndarray of shape (rows, classes)
        Its predictions for the new rows.
    level, by_class
        As for `Classifier.predict_set`.
    plausibility : callable
        From probabilities to numbers of the same shape, none negative, by which classes enter.

    Returns
    -------
    ndarray of bool, of shape (rows, classes)
        Each row's most plausible class is in its set.
    """
    record = record_for_sets(model, level, by_class)
    record = attrs.evolve(record, ensemble=plausibility(record.ensemble))
    least = least_probabilities(record, float(level), by_class is None or bool(by_class))
    plausible = plausibility(probabilities)
    return class_sets(plausible, least, plausible.argmax(axis=1))


def record_for_sets(model: Any, level: float, by_class: bool | None) -> Record:
    """The model's held-out rows, once the user's arguments are checked."""
    with located("level"):
        conform(level, Annotated[float, Bounds(0, 1, "both")])
    with located("by_class"):
        conform(by_class, bool | None)
    if (record := record_of(model)) is None:
        raise SpecError(
            "Sets come from held-out predictions, and this fit made none. Use a Bag, or a "
            "Stack with cv set, such as cv=5. The learner may be its only member."
        )
    return record


def least_probabilities(record: Record, level: float, by_class: bool) -> Floats:
    """(classes,) the probability that a new row's true class reaches with a chance of `level`."""
    rows, n_classes = record.judged_rows("sets"), record.ensemble.shape[1]
    check_support(level, record.weight[rows])
    if not by_class:
        return np.full(n_classes, _least(record, rows, level))
    return np.array([_least(record, rows[record.y[rows] == c], level) for c in range(n_classes)])


def class_sets(probabilities: Floats, least: Floats, predicted: Ints | None) -> Mask:
    """(rows, classes). The `predicted` class is always in, or with None the most probable."""
    if predicted is None:
        least = np.minimum(least, probabilities.max(axis=1, keepdims=True))
    sets: Mask = probabilities >= least * (1 - ROUNDING)
    if predicted is not None:
        sets[np.arange(len(sets)), predicted] = True
    return sets


def _least(record: Record, rows: Ints, level: float) -> float:
    """0 if these rows are too few for the level."""
    if not len(rows):
        return 0.0
    weight, of_truth = record.weight[rows], record.ensemble[rows, record.y[rows].astype(np.intp)]
    count = effective_count(weight)
    # A quantile of n independent rows falls short of its level by (level − 1/2) / n.
    for_clusters = max(0.0, level - 0.5) * (
        1 / record.independent_count(of_truth, rows) - 1 / count
    )
    share = level * (count + 1) / count + for_clusters
    return 0.0 if share > 1 + 1e-9 else -weighted_quantile(-of_truth, min(1.0, share), weight)
