"""Kernels for many rows: eight at a time go down each tree in step.

The trees are first laid out afresh, so that a step is one comparison of integers and one addition:

- A node's children stand side by side, and a leaf is its own left child.
- Cells and thresholds become *keys*: integers in the same order as the numbers.
- Nodes read *slots*. A column has one for each way in which it is read: as a number or a code,
  with missing cells going left or right. So missing cells need no test.
"""

import numpy as np

from combinator.arrays import Array, Floats, Ints
from combinator.compiling import kernel
from combinator.contracts.forests.traversal import COLUMN, LEFT, LEVEL_SET, MISSING, RIGHT

LANES = 8
LOWEST, HIGHEST = -(2**63), 2**63 - 1
# A way to read a column is a sum of these.
MISSING_LEFT, AS_CODE, WAYS = 1, 2, 4
# `cell` is where the node's slot begins in a block of rows, and `left` is its first child.
LINK = np.dtype([("cell", np.uint32), ("left", np.uint32)])
# A tree is shown this many cells, while it is in the cache, before the next has its turn.
CELLS_A_TURN = 160_000


def is_quicker(n_rows: int, n_columns: int, n_trees: int, n_splits: int) -> bool:
    """Whether the quicker steps make up for laying out the trees and the rows.

    Laying out one split costs as much as is saved on two or three walks down a tree.
    """
    return n_rows >= 8 * LANES and n_rows * n_trees >= 3 * n_splits and 4 * n_trees >= n_columns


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
    """As `traversal.add_leaves`, to the same bits."""
    n_codes = 8 * level_sets.shape[1]
    # Two more codes follow each set: the first is never listed, and the second always.
    listed = np.hstack([level_sets, np.full((len(level_sets), 1), 0b10, np.uint8)]).ravel()
    size = 2 * len(splits) + len(roots)
    links, keys, places = np.empty(size, LINK), np.empty(size, np.int64), np.empty(size, np.int32)
    trees = np.zeros((len(roots), 3), np.int64)
    slots = np.full(WAYS * matrix.shape[1], -1)
    has_missing = _has_missing(matrix, rows)
    _lay_out(splits, thresholds, roots, n_codes, has_missing, links, keys, places, trees, slots)
    used = np.flatnonzero(slots >= 0)
    ways = used[np.argsort(slots[used])]
    is_code = np.repeat(-(ways & AS_CODE > 0).astype(np.int64), LANES)

    width = LANES * max(1, len(ways))
    span = max(8, CELLS_A_TURN // width)
    blocks = np.zeros((min(span, -(-len(rows) // LANES)), width), np.int64)
    for start in range(0, len(rows), span * LANES):
        some = slice(start, start + span * LANES)
        ends = np.empty((-(-len(rows[some]) // LANES), LANES), np.uint64)
        _fill(blocks, matrix, rows[some], ways, n_codes)
        _add_trees(
            links, keys, places, trees, listed, is_code, blocks, ends, values, outputs, scores[some]
        )


@kernel
def _key(number: float) -> int:
    bits: int = np.float64(number + 0.0).view(np.int64)  # type: ignore[assignment]  # not -0
    return bits ^ (bits >> 63 & HIGHEST)


@kernel
def _has_missing(matrix: Floats, rows: Ints) -> Array:
    found = np.zeros(matrix.shape[1], np.bool_)
    for row in rows:
        for column in range(matrix.shape[1]):
            found[column] |= np.isnan(matrix[row, column])
    return found


@kernel
def _lay_out(
    splits: Ints,
    thresholds: Floats,
    roots: Ints,
    n_codes: int,
    has_missing: Array,
    links: Array,
    keys: Ints,
    places: Ints,
    trees: Ints,
    slots: Ints,
) -> None:
    """Fill the last five.

    keys : for a split on categories, the bit at which its set begins.
    places : each node's place in the forest.
    trees : each one's first node, its depth, and whether it splits on categories.
    slots : the slot for each column and way, where there is one.
    """
    node = n_nodes = n_slots = 0
    for tree in range(len(roots)):
        trees[tree, 0], places[node] = node, roots[tree]
        level_end = n_nodes = node + 1
        while node < n_nodes:
            if node == level_end:
                trees[tree, 1] += 1
                level_end = n_nodes
            split, link = places[node], links[node]
            if split < 0:
                link["cell"], link["left"], keys[node] = 0, node, HIGHEST
            else:
                column, level_set = splits[split, COLUMN], splits[split, LEVEL_SET]
                goes_left = splits[split, MISSING] == splits[split, LEFT]
                way = WAYS * column + MISSING_LEFT * (goes_left & has_missing[column])
                if level_set >= 0:
                    way += AS_CODE
                    keys[node], trees[tree, 2] = level_set * (n_codes + 8), 1
                else:
                    keys[node] = _key(np.inf if np.isnan(thresholds[split]) else thresholds[split])
                if slots[way] < 0:
                    slots[way] = n_slots
                    n_slots += 1
                link["cell"], link["left"] = LANES * slots[way], n_nodes
                places[n_nodes], places[n_nodes + 1] = splits[split, LEFT], splits[split, RIGHT]
                n_nodes += 2
            node += 1


@kernel
def _fill(blocks: Ints, matrix: Floats, rows: Ints, ways: Ints, n_codes: int) -> None:
    """Spare lanes of the last block keep older cells, which are as safe to walk as any."""
    for position in range(len(rows)):
        for slot in range(len(ways)):
            way = ways[slot]
            cell = matrix[rows[position], way // WAYS]
            if not way & AS_CODE:
                key = (LOWEST if way & MISSING_LEFT else HIGHEST) if np.isnan(cell) else _key(cell)
            elif 0 <= cell < n_codes:
                key = int(cell)
            else:
                key = n_codes + (way & MISSING_LEFT if np.isnan(cell) else 0)
            blocks[position // LANES, LANES * slot + position % LANES] = key


@kernel
def _step(links: Array, keys: Ints, cells: Ints, node: np.uint64, lane: np.uint64) -> np.uint64:
    goes_right = cells[lane + np.uint64(links[node]["cell"])] > keys[node]
    return np.uint64(links[node]["left"]) + np.uint64(goes_right)


@kernel
def _walk(links: Array, keys: Ints, root: np.uint64, depth: int, blocks: Ints, ends: Ints) -> None:
    """Leave each row's leaf in `ends`. The lanes are written out, to keep them in registers."""
    cells, one = blocks.reshape(-1), np.uint64(1)
    two, four = one + one, np.uint64(4)
    for block in range(len(ends)):
        low, before = np.uint64(block * blocks.shape[1]), np.uint64(0)
        high = low + four
        a = b = c = d = e = f = g = h = root
        for _ in range(depth):
            a = _step(links, keys, cells, a, low)
            b = _step(links, keys, cells, b, low + one)
            c = _step(links, keys, cells, c, low + two)
            d = _step(links, keys, cells, d, low + two + one)
            e = _step(links, keys, cells, e, high)
            f = _step(links, keys, cells, f, high + one)
            g = _step(links, keys, cells, g, high + two)
            h = _step(links, keys, cells, h, high + two + one)
            total = a + b + c + d + e + f + g + h
            if total == before:  # a step only ever leads to a later node
                break
            before = total
        ends[block, 0], ends[block, 1], ends[block, 2], ends[block, 3] = a, b, c, d
        ends[block, 4], ends[block, 5], ends[block, 6], ends[block, 7] = e, f, g, h


@kernel
def _walk_with_sets(
    links: Array,
    keys: Ints,
    listed: Ints,
    is_code: Ints,
    root: np.uint64,
    depth: int,
    blocks: Ints,
    ends: Ints,
) -> None:
    """is_code : for each cell of a block, all bits set if it holds a code."""
    for block in range(len(ends)):
        before = np.uint64(0)
        for lane in range(LANES):
            ends[block, lane] = root
        for _ in range(depth):
            total = np.uint64(0)
            for lane in range(LANES):
                node = ends[block, lane]
                at = np.uint64(links[node]["cell"]) + np.uint64(lane)
                cell, key = blocks[block, at], keys[node]
                mask = is_code[at] & -np.int64(key != HIGHEST)
                bit = (key & mask) + (cell & mask)
                unlisted = ~(listed[np.uint64(bit >> 3)] >> (bit & 7)) & 1
                side = unlisted & mask | np.int64(cell > key) & ~mask
                ends[block, lane] = np.uint64(links[node]["left"]) + np.uint64(side)
                total += ends[block, lane]
            if total == before:
                break
            before = total


@kernel
def _add_trees(
    links: Array,
    keys: Ints,
    places: Ints,
    trees: Ints,
    listed: Ints,
    is_code: Ints,
    blocks: Ints,
    ends: Ints,
    values: Floats,
    outputs: Ints,
    scores: Floats,
) -> None:
    nodes = ends.reshape(-1)
    for tree in range(len(trees)):
        root, depth = np.uint64(trees[tree, 0]), trees[tree, 1]
        if trees[tree, 2]:
            _walk_with_sets(links, keys, listed, is_code, root, depth, blocks, ends)
        else:
            _walk(links, keys, root, depth, blocks, ends)
        output = np.uint64(outputs[tree])
        if values.shape[1] == 1:
            for row in range(len(scores)):
                scores[row, output] += values[np.uint64(~places[nodes[row]]), 0]
            continue
        for row in range(len(scores)):
            leaf = np.uint64(~places[nodes[row]])
            for entry in range(values.shape[1]):
                scores[row, output + np.uint64(entry)] += values[leaf, entry]
