"""Fewer folds for a long table, where some of the rows judge a model as well as all of them."""

from collections.abc import Sequence

import numpy as np

from combinator.arrays import Ints
from combinator.contracts.abilities import Split
from combinator.contracts.context import Context
from combinator.data.dataset import Data
from combinator.engine.resampling.splits import hold_out_split

# Rows of one group or period err together, and the combiner is itself judged on folds of them.
FEWEST_UNITS = 20


def fewer_folds(
    rows: int, splits: Sequence[Split], data: Data, context: Context
) -> Sequence[Split]:
    """The last folds that hold out no more than so many rows, or else one set of about so many.

    The limit gives way where it would leave too few groups or periods.
    """
    tests = [test for _, test in reversed(splits)]
    held = np.cumsum([len(test) for test in tests])
    if held[-1] <= rows:
        return splits
    unit = data.units if data.time is None else data.time
    units = np.cumsum([_count(unit[test]) for test in tests])
    count = max(int(np.sum(held <= rows)), 1 + int(np.sum(units < FEWEST_UNITS)))
    if count > 1:
        return splits[-count:]
    split = splits[-1]
    if held[0] > rows:
        wanted = max(FEWEST_UNITS, units[0] * rows / held[0])
        split = hold_out_split(data, wanted / _count(unit), context) or split
    return [_teaching_every_class(split, data)]


def _count(codes: Ints) -> int:
    """On millions of distinct codes, `np.unique` takes seconds and many times their memory."""
    return int(np.count_nonzero(np.diff(np.sort(codes)))) + bool(len(codes))


def _teaching_every_class(split: Split, data: Data) -> Split:
    """Without time, a model of the training side may be the final one, so it needs each class."""
    if (strata := data.strata) is None or data.time is not None:
        return split
    train, test = split
    unlearnt = test[~np.isin(strata[test], strata[train])]
    is_moved = np.isin(data.units[test], data.units[unlearnt])
    if is_moved.all() or not is_moved.any():
        return split
    return Split(np.union1d(train, test[is_moved]), test[~is_moved])
