"""Shapley values of any function, from walks between a background row and the row itself.

A walk takes over the row's cells one column at a time, and credits each column with the change.
Each background row has an order of its own, walked in both directions, so only interactions of
three or more columns leave an error.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from combinator.arrays import Floats, Ints
from combinator.data.features import Features
from combinator.data.mixing import differing, mixed

BLOCK_CELLS = 2**20


class Walks(NamedTuple):
    """starts : (walks,) background rows. ranks : (walks, columns) when each column is taken."""

    starts: Ints
    ranks: Ints

    @classmethod
    def drawn(cls, starts: Ints, n_columns: int, rng: np.random.Generator) -> "Walks":
        """Two for each start. In a run of starts, each column takes each place once."""
        runs, shifts = np.divmod(rng.permutation(len(starts)), n_columns)
        orders = np.array([rng.permutation(n_columns) for _ in range(runs.max() + 1)])
        ranks = (orders[runs] + shifts[:, None]) % n_columns
        return cls(np.tile(starts, 2), np.vstack([ranks, n_columns - 1 - ranks]))


def walked(
    predict: Callable[[Features], Floats], x: Features, background: Features, walks: Walks
) -> Floats:
    """(rows, starts, columns): each column's change, as the mean of the two directions."""
    orders, width = walks.ranks.argsort(axis=1), len(x.columns)
    moves = differing(x, background)[:, walks.starts[:, None], orders]
    made = moves.cumsum(axis=2)
    # A step to an equal cell changes nothing, and the last real step arrives at the row itself.
    is_new = moves & (made < made[..., -1:])
    rows, walk, step = np.nonzero(is_new)
    found, size = np.empty(len(rows)), max(1, BLOCK_CELLS // width)
    for first in range(0, len(rows), size):
        run = slice(first, first + size)
        from_x = walks.ranks[walk[run]] <= step[run, None]
        found[run] = predict(mixed(x, rows[run], background, walks.starts[walk[run]], from_x))
    levels = np.empty((*moves.shape[:2], width + 1))
    levels[..., 0], levels[..., 1:] = predict(background)[walks.starts], predict(x)[:, None, None]
    levels[rows, walk, made[is_new]] = found
    changes = np.diff(np.take_along_axis(levels, made, 2), prepend=levels[..., :1])
    forth, back = np.split(np.take_along_axis(changes, walks.ranks[None], 2), 2, axis=1)
    return np.asarray(forth + back) / 2
