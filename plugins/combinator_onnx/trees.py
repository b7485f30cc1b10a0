"""A forest as lookups in flat tables, by which all rows go down all trees a level at a time.

ONNX has operators for trees, but they spell out each set of levels, and either round their sums to
32 bits or hold one number in a leaf.
"""

from typing import Any, NamedTuple

import numpy as np

from combinator.plugin import Array, Floats, Forest, Ints
from combinator_onnx.functions import lookup

# The columns of `Forest.splits`.
LEFT, RIGHT, MISSING, COLUMN, LEVEL_SET = range(5)
LARGEST = np.finfo(np.float64).max
# A set's first two entries send a cell left and right. Those for the levels follow.
GOES_LEFT, GOES_RIGHT, FIRST_LEVEL = range(3)


class _Layout(NamedTuple):
    """Nodes level by level, so that a right child stands after its left one.

    places : each node's place in the forest. The roots come first.
    left : each node's left child. A leaf is its own.
    depths : of each tree.
    """

    places: Ints
    left: Ints
    depths: Ints


def scores_of(forest: Forest, values: Any, repeated: Any) -> Any:
    """(rows, scores) for traced `values`. `repeated` gives every row the same array."""
    layout = _layout_of(forest)
    order = np.argsort(-layout.depths, kind="stable").astype(np.int32)
    depths = layout.depths[order]
    nodes = repeated(order[depths == depths[0]])
    if depths[0]:
        step = _stepper(forest, layout, values)
        # Shallow trees join late, so that all end together.
        for depth in range(depths[0] - 1, -1, -1):
            nodes = step(nodes)
            if len(joining := order[depths == depth]):
                nodes = np.hstack([nodes, repeated(joining)])
    return _sums(forest, layout.places, nodes, forest.outputs[order], repeated) + forest.bias


def _layout_of(forest: Forest) -> _Layout:
    levels, trees = [forest.roots], np.arange(len(forest.roots))
    depths = np.zeros(len(trees), int)
    while (is_split := levels[-1] >= 0).any():
        trees = np.repeat(trees[is_split], 2)
        depths[trees] = len(levels)
        levels.append(forest.splits[levels[-1][is_split]][:, [LEFT, RIGHT]].ravel())
    places = np.concatenate(levels)
    children = len(forest.roots) + 2 * (np.cumsum(places >= 0) - 1)
    left = np.where(places >= 0, children, np.arange(len(places)))
    return _Layout(places, left.astype(np.int32), depths)


def _stepper(forest: Forest, layout: _Layout, values: Any) -> Any:
    """From each row's node in each tree to the next."""

    def by_node(of_splits: Array, of_leaves: float) -> Any:
        table = np.append(of_splits, np.array(of_leaves, of_splits.dtype))
        return lookup(table[np.maximum(layout.places, -1)], values)

    splits, is_by_level = forest.splits, forest.splits[:, LEVEL_SET] >= 0
    read, columns = np.unique(splits[:, COLUMN], return_inverse=True)
    cells = values[:, read]
    # Each column stands twice: with missing cells that go left, and with those that go right.
    is_missing, sends_right = np.isnan(cells), splits[:, MISSING] != splits[:, LEFT]
    numbers = np.hstack([np.where(is_missing, end, cells) for end in (-np.inf, np.inf)])
    column_of = by_node((columns + len(read) * sends_right).astype(np.int32), 0)
    thresholds = np.where(is_by_level, np.inf, np.fmin(forest.thresholds, LARGEST))
    threshold_of, left_of = by_node(thresholds, np.inf), lookup(layout.left, values)
    if is_by_level.any():
        table, starts, counts = _sets(forest, columns, len(read))
        known = np.where((cells >= 0) & (cells < counts), cells + FIRST_LEVEL, GOES_RIGHT)
        codes = np.hstack([np.where(is_missing, GOES_LEFT, known), known]).astype(np.int32)
        start_of, is_outside = by_node(starts, 0), lookup(table, values)

    def step(nodes: Any) -> Any:
        column = column_of(nodes)
        goes_right = np.take_along_axis(numbers, column, 1) > threshold_of(nodes)
        if is_by_level.any():
            goes_right |= is_outside(start_of(nodes) + np.take_along_axis(codes, column, 1))
        return left_of(nodes) + goes_right

    return step


def _sets(forest: Forest, columns: Ints, n_columns: int) -> tuple[Array, Ints, Floats]:
    """Whether each code goes right, set after set; each split's start in that; each column's codes.

    A split on a number starts at 0, where no code goes right.
    """
    own_sets = forest.splits[:, LEVEL_SET]
    starts, counts = np.zeros(len(columns), np.int32), np.zeros(n_columns)
    parts = [np.zeros(FIRST_LEVEL + 8 * forest.level_sets.shape[1], bool)]
    for column in np.unique(columns[own_sets >= 0]):
        here = (columns == column) & (own_sets >= 0)
        packed, which = _distinct_rows(forest.level_sets[own_sets[here]])
        listed = np.unpackbits(packed, axis=1, bitorder="little").astype(bool)
        counts[column] = count = np.flatnonzero(listed.any(axis=0)).max(initial=-1) + 1
        table = np.hstack([np.tile([False, True], (len(listed), 1)), ~listed[:, :count]])
        starts[here] = sum(map(len, parts)) + which * table.shape[1]
        parts.append(table.ravel())
    return np.concatenate(parts), starts, counts


def _sums(forest: Forest, places: Ints, nodes: Any, outputs: Ints, repeated: Any) -> Any:
    leaves, width = forest.values, forest.values.shape[1]
    if width > 2:  # the leaves of many classes are most of the file
        leaves = leaves.astype(np.float32)
    distinct, which = _distinct_rows(leaves)
    leaf = lookup(np.r_[which, 0][np.maximum(~places, -1)].astype(np.int32), nodes)(nodes)
    value_of = lookup(distinct if width > 1 else distinct[:, 0], nodes)
    total = repeated(np.zeros(len(forest.bias)))
    for output in np.unique(outputs):
        own = value_of(leaf[:, outputs == output]).sum(axis=1).reshape(-1, width)
        is_all = width == len(forest.bias)
        total = total + (own if is_all else own @ np.eye(width, len(forest.bias), output))
    return total


def _distinct_rows(rows: Array) -> tuple[Array, Ints]:
    if not rows.shape[1]:
        return rows[:1], np.zeros(len(rows), int)
    as_bytes = np.ascontiguousarray(rows).view(f"V{rows[0].nbytes}")[:, 0]
    _, first, which = np.unique(as_bytes, return_index=True, return_inverse=True)
    return rows[first], which
