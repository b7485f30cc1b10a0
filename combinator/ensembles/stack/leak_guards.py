"""Guards for combiners, and second layers, that may give a member a negative weight.

A model fitted without a fold leans away from that fold's mean target. Such a combiner can read the
mean off that, which explains about 1/m of pure noise when a fold holds m independent units.
Averaging over r repeats thins out the other units' part, and raises that to r / (r + m − 1).
"""

from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from combinator.arrays import Floats, known_rows
from combinator.contracts.abilities import Split
from combinator.contracts.loss import Loss
from combinator.data.dataset import Data
from combinator.errors import SpecError, warn

FEWEST_UNITS_IN_FOLD = 3
USUAL_FOLDS = 10
MOST_EXPLAINED_BY_REPEATS = 0.1
MOST_EXPLAINED_BY_LAYER = 0.05
STANDARD_ERRORS = 3.0


def refuse_leave_one_out(combiner: str) -> NoReturn:
    raise SpecError(
        "leave-one-out predictions lean away from their own row's target, and "
        f'"{combiner}" could read the answer off that. Use cv=10, or a non-negative combiner '
        'such as "simplex".',
        "cv",
    )


def safe_count(data: Data, usual: int) -> int:
    """The number of folds, lowered until each holds enough units, but to no fewer than two."""
    if data.time is not None:
        return usual
    return max(2, min(usual, len(np.unique(data.units)) // FEWEST_UNITS_IN_FOLD))


def check_fold_sizes(splits: Sequence[Split], data: Data, combiner: str) -> None:
    if data.time is not None or len(splits) == 1:
        return
    rows = data.origin if data.copies is None else data.copies
    if len(splits) > USUAL_FOLDS and all(np.ptp(rows[test]) == 0 for _, test in splits):
        refuse_leave_one_out(combiner)
    word = "rows" if data.groups is None else "groups"
    in_fold, repeats, explained = _lean(splits, data)
    if in_fold < FEWEST_UNITS_IN_FOLD:
        warn(
            f'The folds hold out fewer than {FEWEST_UNITS_IN_FOLD} {word} each, so "{combiner}" '
            "can read their targets off the held-out predictions and will look better than it "
            'is. Use a non-negative combiner such as "simplex", or larger folds.'
        )
    elif repeats > 1 + 1e-9 and explained > MOST_EXPLAINED_BY_REPEATS:
        warn(
            f'The mean over repeated folds comes close to leave-one-out, so "{combiner}" '
            f"can seem to explain about {explained:.0%} of pure noise. Use fewer repeats, or a "
            'non-negative combiner such as "simplex".'
        )


def folds_are_large(splits: Sequence[Split], data: Data) -> bool:
    """Whether a fold's mean target would tell a second layer little."""
    return _lean(splits, data)[2] <= MOST_EXPLAINED_BY_LAYER


def beats_constant(predictions: Floats, data: Data, loss: Loss) -> bool:
    """Beyond doubt. A member that has found nothing differs between folds only by its lean."""
    rows = np.flatnonzero(known_rows(predictions))
    held = data.take(rows)
    best = np.asarray(loss.best_constant(held))
    constant = loss.inverse_link(np.repeat(best[None], len(held), axis=0))
    gains = loss.errors(held.y, constant) - loss.errors(held.y, predictions[rows])
    units = np.unique(held.units, return_inverse=True)[1]
    mean = np.average(gains, weights=held.unit_weight)
    deviations = np.bincount(units, held.unit_weight * (gains - mean)) / held.unit_weight.sum()
    return bool(mean > STANDARD_ERRORS * np.hypot.reduce(deviations))


def _lean(splits: Sequence[Split], data: Data) -> tuple[float, float, float]:
    """The units in a fold, the repeats, and the share of pure noise that can then be explained."""
    units = data.units
    held = [np.unique(units[test]) for _, test in splits]
    in_fold = float(np.mean([len(each) for each in held]))
    repeats = in_fold * len(held) / len(np.unique(np.concatenate(held)))
    return in_fold, repeats, repeats / (repeats + in_fold - 1)
