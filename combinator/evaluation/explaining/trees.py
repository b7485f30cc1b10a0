"""Exact Shapley values of a forest without a link."""

import math

import numpy as np
from scipy.special import beta

from combinator.arrays import Floats, Ints
from combinator.contracts.forests.forest import Forest
from combinator.contracts.forests.traversal import COLUMN
from combinator.data.features import Features
from combinator.data.sparse_cells import as_dense
from combinator.evaluation.explaining.tree_kernels import (
    CHILD,
    MASK_ROWS,
    MOST_SLOTS,
    SLOTS,
    TABLE_SLOTS,
    add_by_masks,
    add_by_tables,
    list_edges,
)

_COUNTS = np.arange(1, MOST_SLOTS + 2)
ODDS = beta(_COUNTS[:, None], _COUNTS)


def tree_values(
    forest: Forest, score: int, x: Features, background: Features, sources: Ints
) -> tuple[Ints, Floats] | None:
    """The sources that the trees read, and their (rows, sources) values for one score.

    None if some column that they read has no single source, or a path reads too many.
    """
    splits = forest.splits.copy()
    read, splits[:, COLUMN] = np.unique(splits[:, COLUMN], return_inverse=True)
    players, places = np.unique(sources[read], return_inverse=True)
    if (players < 0).any():
        return None
    both = [
        as_dense(f.sparse[:, read]) if f.is_sparse else f.values[:, read] for f in (x, background)
    ]
    cells = np.ascontiguousarray(np.vstack(both).T)
    runs = np.array_split(cells[:, len(x) :], math.ceil(len(background) / MASK_ROWS), axis=1)
    runs = [np.ascontiguousarray(run) for run in runs]
    values = np.zeros((len(players), len(x)))
    room = np.empty((2 * len(splits), CHILD + 1), np.int64)
    for entry, leaves in enumerate(forest.values.T):
        roots = forest.roots[(forest.outputs + entry == score) & (forest.roots >= 0)]
        shares = leaves / len(background) if len(roots) else leaves
        for root in roots.tolist():
            edges = list_edges(splits, root, places, room)
            tree = splits, forest.thresholds, forest.level_sets, edges, shares, cells
            if (n_slots := edges[:, SLOTS].max()) > MOST_SLOTS:
                return None
            if n_slots <= TABLE_SLOTS and 2**n_slots <= len(x):
                add_by_tables(*tree, ODDS, values)
            else:
                for others in runs:
                    add_by_masks(*tree, others, ODDS, values)
    return players, values.T
