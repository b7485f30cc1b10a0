"""Trees that were grown on one-hot levels and filled cells, made to read the table itself."""

from collections.abc import Sequence

import attrs
import numpy as np

from combinator.arrays import Floats, Ints, Mask
from combinator.contracts.forests.forest import Forest, packed_sets
from combinator.contracts.forests.traversal import COLUMN, LEFT, LEVEL_SET, MISSING, RIGHT
from combinator.data.column import Derived

RULES = ("copy", "fill", "level", "missing")


def encoding_as_array(derived: Sequence[Derived]) -> Floats:
    """(encoded columns, 3): each one's source, the position of its rule, and its value."""
    rows = [(column.source, RULES.index(column.rule), column.value) for column in derived]
    return np.array(rows, np.float64).reshape(-1, 3)


def decoded(forest: Forest, encoding: Floats) -> Forest:
    """A forest that gives on a table what this one gives on the table's `encoding`."""
    sources, rules, values = encoding.T
    if len(encoding) < forest.n_columns:
        raise ValueError("the trees read more columns than their learner was shown")
    if not rules.any():  # every column is a copy
        return forest
    read = forest.splits[:, COLUMN]
    splits, thresholds = forest.splits.copy(), forest.thresholds.copy()
    splits[:, COLUMN] = sources.astype(np.int32)[read]
    filled, levels, indicators = (
        np.flatnonzero((rules == RULES.index(rule))[read]) for rule in RULES[1:]
    )
    fill_goes_left = _goes_left(forest, filled, values[read[filled]])
    splits[filled, MISSING] = np.where(fill_goes_left, splits[filled, LEFT], splits[filled, RIGHT])

    # These columns hold 0 or 1. First turn each split so that every cell goes left, as a 0 does.
    marked = np.concatenate([levels, indicators])
    zero, one = (_goes_left(forest, marked, np.full(len(marked), cell)) for cell in (0.0, 1.0))
    turned = marked[~zero]
    splits[turned, LEFT], splits[turned, RIGHT] = splits[turned, RIGHT], splits[turned, LEFT]
    splits[marked, MISSING], splits[marked, LEVEL_SET] = splits[marked, LEFT], -1
    thresholds[marked] = np.inf

    # Then send the cells that make a 1 the other way, unless the split treats 0 and 1 alike.
    levels, indicators = (
        np.intersect1d(some, marked[zero != one]) for some in (levels, indicators)
    )
    splits[indicators, MISSING] = splits[indicators, RIGHT]
    splits[levels, LEFT], splits[levels, RIGHT] = splits[levels, RIGHT], splits[levels, LEFT]
    codes, own_set = np.unique(values[read[levels]].astype(int), return_inverse=True)
    splits[levels, LEVEL_SET] = len(forest.level_sets) + own_set
    sets = (forest.level_sets, packed_sets([[code] for code in codes.tolist()]))
    width = max(some.shape[1] for some in sets)
    return attrs.evolve(
        forest,
        splits=splits,
        thresholds=thresholds,
        level_sets=np.vstack([np.pad(s, ((0, 0), (0, width - s.shape[1]))) for s in sets]),
        n_columns=int(sources.max(initial=-1)) + 1,
    )


def _goes_left(forest: Forest, splits: Ints, cells: Floats) -> Mask:
    """Whether each of these splits sends its cell, which is not missing, to the left."""
    goes_left: Mask = cells <= forest.thresholds[splits]
    level_set = forest.splits[splits, LEVEL_SET]
    goes_left[level_set >= 0] = False
    coded = (level_set >= 0) & (cells >= 0) & (cells < 8 * forest.level_sets.shape[1])
    codes = cells[coded].astype(np.intp)
    goes_left[coded] = forest.level_sets[level_set[coded], codes >> 3] >> (codes & 7) & 1
    return goes_left
