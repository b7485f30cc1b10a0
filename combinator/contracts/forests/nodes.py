"""`Nodes`: another library's tree, and the `Forest` that is made of such trees."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from combinator.arrays import Array, Floats, Ints
from combinator.contracts.forests.forest import Forest, Link, packed_sets


class Nodes(NamedTuple):
    """One tree as most libraries hold it: an entry for each node, and children after parents.

    left, right : the children's positions; negative at a leaf.
    threshold : a number goes left if `x <= threshold`, in float64.
    missing_left : whether NaN goes left.
    value : (nodes,) or (nodes, width); read at the leaves only.
    levels : for each node that splits categories, its position and the codes that go left.
    output : the first score to which the tree adds.
    """

    left: Ints
    right: Ints
    column: Ints
    threshold: Floats
    missing_left: Array
    value: Floats
    levels: Sequence[tuple[int, Collection[int]]] = ()
    output: int = 0


def forest_from_nodes(
    trees: Sequence[Nodes], n_columns: int, bias: Floats, link: Link = "identity"
) -> Forest:
    """A `Forest` that predicts `bias` plus the sum of one or more trees, through `link`."""
    sizes = [len(tree.left) for tree in trees]
    starts = np.cumsum([0, *sizes[:-1]])
    left, right, column, threshold, missing_left, value = (
        np.concatenate(field) for field in zip(*(tree[:6] for tree in trees), strict=True)
    )
    is_split = left >= 0
    places = np.where(is_split, np.cumsum(is_split) - 1, -np.cumsum(~is_split, dtype=int)).astype(
        np.int32
    )
    level_set = np.full(len(left), -1, np.int32)
    sets: dict[frozenset[int], int] = {}
    for start, tree in zip(starts, trees, strict=True):
        for node, codes in tree.levels:
            level_set[start + node] = sets.setdefault(frozenset(codes), len(sets))

    inner = np.flatnonzero(is_split)
    first = np.repeat(starts, sizes)[inner]
    left, right = places[first + left[inner]], places[first + right[inner]]
    missing = np.where(missing_left[inner], left, right)
    return Forest(
        np.stack([left, right, missing, column[inner], level_set[inner]], axis=1, dtype=np.int32),
        np.asarray(threshold[inner], np.float64),
        packed_sets(list(sets)),
        places[starts],
        np.ascontiguousarray(value.reshape(len(value), -1)[~is_split], np.float64),
        np.array([tree.output for tree in trees], np.int32),
        np.array(bias, np.float64),
        n_columns,
        link,
    )


def float32_threshold(threshold: Array) -> Floats:
    """The bound for which `x <= bound` holds just when `float32(x) <= threshold` does."""
    with np.errstate(over="ignore"):
        nearest = threshold.astype(np.float32)
        below = np.where(nearest > threshold, np.nextafter(nearest, -np.inf), nearest)
        halfway = (below.astype(np.float64) + np.nextafter(below, np.inf)) / 2
        # A tie rounds to the even neighbour, which may be either.
        rounds_down = halfway.astype(np.float32) == below
    return np.where(rounds_down, halfway, np.nextafter(halfway, -np.inf))
