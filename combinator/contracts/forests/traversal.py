"""Kernels that walk rows down the trees of a `Forest`.

A batch of walkers, each one row in one tree, goes down a level at a time. Their steps do not
depend on each other and pick a child by indexing, so the processor neither waits nor guesses.
Indices are unsigned, which spares numba's test for negative ones.
"""

import numpy as np

from combinator.arrays import Floats, Ints
from combinator.compiling import kernel

LEFT, RIGHT, MISSING, COLUMN, LEVEL_SET = range(5)
SPLIT_FIELDS = 5
WALKERS = 256


@kernel
def _descend(
    splits: Ints,
    thresholds: Floats,
    level_sets: Ints,
    roots: Ints,
    matrix: Floats,
    rows: Ints,
    scratch: Ints,
) -> None:
    """Leave the end of the walk of row r down tree t in `scratch[0, t * len(rows) + r]`."""
    places, starts, walking = scratch[0], scratch[1], scratch[2]
    cells, fields = matrix.reshape(-1), splits.reshape(-1)
    n_codes = 8 * level_sets.shape[1]
    n_walking = np.uint64(0)
    for tree in range(len(roots)):
        for position in range(len(rows)):
            walker = np.uint64(tree * len(rows) + position)
            places[walker] = roots[tree]
            starts[walker] = rows[position] * matrix.shape[1]
            walking[n_walking] = walker
            n_walking += np.uint64(roots[tree] >= 0)
    while n_walking:
        for turn in range(n_walking):
            walker = np.uint64(walking[turn])
            split = places[walker]
            first = split * SPLIT_FIELDS
            cell = cells[np.uint64(starts[walker] + fields[np.uint64(first + COLUMN)])]
            side = np.int64(cell > thresholds[np.uint64(split)])
            level_set = fields[np.uint64(first + LEVEL_SET)]
            if level_set >= 0:
                side = np.int64(0 if np.isnan(cell) else RIGHT)
                if 0 <= cell < n_codes:
                    code = np.int64(cell)
                    side -= level_sets[np.uint64(level_set), np.uint64(code >> 3)] >> (code & 7) & 1
            places[walker] = fields[np.uint64(first + side + MISSING * np.isnan(cell))]
        # In the loop above, each step would wait to learn where the one before it had written.
        n_left = np.uint64(0)
        for turn in range(n_walking):
            walker = np.uint64(walking[turn])
            walking[n_left] = walker
            n_left += np.uint64(places[walker] >= 0)
        n_walking = n_left


@kernel
def find_leaves(
    splits: Ints, thresholds: Floats, level_sets: Ints, roots: Ints, matrix: Floats, rows: Ints
) -> Ints:
    """(rows, trees)"""
    leaves = np.empty((len(rows), len(roots)), np.int64)
    scratch = np.empty((3, WALKERS), np.int64)
    for start in range(0, len(rows), WALKERS):
        block = rows[start : start + WALKERS]
        for tree in range(len(roots)):
            _descend(splits, thresholds, level_sets, roots[tree : tree + 1], matrix, block, scratch)
            for position in range(len(block)):
                leaves[start + position, tree] = ~scratch[0, position]
    return leaves


@kernel
def add_leaves(
    splits: Ints,
    thresholds: Floats,
    level_sets: Ints,
    roots: Ints,
    matrix: Floats,
    rows: Ints,
    values: Floats,
    outputs: Ints,
    scores: Floats,
) -> None:
    """Add each row's leaves to its scores, tree by tree, so that no sum depends on the batch."""
    scratch = np.empty((3, WALKERS), np.int64)
    block_size = max(1, min(len(rows), WALKERS))
    group_size = WALKERS // block_size
    # Small trees all stay in the cache while a block of rows visits them. Large ones do not, so
    # each is shown many blocks before the next has its turn.
    span = WALKERS * (1 if len(splits) < 16_384 else 64)
    for span_start in range(0, len(rows), span):
        for first_tree in range(0, len(roots), group_size):
            group = roots[first_tree : first_tree + group_size]
            for start in range(span_start, min(span_start + span, len(rows)), block_size):
                block = rows[start : start + block_size]
                _descend(splits, thresholds, level_sets, group, matrix, block, scratch)
                for tree in range(len(group)):
                    output = np.uint64(outputs[first_tree + tree])
                    for position in range(len(block)):
                        leaf = np.uint64(~scratch[0, np.uint64(tree * len(block) + position)])
                        row = np.uint64(start + position)
                        scores[row, output] += values[leaf, 0]
                        for entry in range(1, values.shape[1]):
                            scores[row, output + np.uint64(entry)] += values[leaf, entry]
