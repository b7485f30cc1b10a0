"""Guards for combiners that may give a member a negative weight.

A model fitted without a fold leans away from that fold's mean target. Such a combiner can read the
mean off that, which explains about 1/m of pure noise when a fold holds m independent units.
Averaging over r repeats thins out the other units' part, and raises that to r / (r + m − 1).
"""

from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from combinator.contracts.abilities import Split
from combinator.data.dataset import Data
from combinator.errors import SpecError, warn

FEWEST_UNITS_IN_FOLD = 3
USUAL_FOLDS = 10
MOST_EXPLAINED_BY_REPEATS = 0.1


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
    units, word = data.units, "rows" if data.groups is None else "groups"
    held = [np.unique(units[test]) for _, test in splits]
    in_fold = np.mean([len(each) for each in held])
    repeats = in_fold * len(held) / len(np.unique(np.concatenate(held)))
    explained = repeats / (repeats + in_fold - 1)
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
