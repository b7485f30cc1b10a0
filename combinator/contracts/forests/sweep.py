"""Kernels for many rows and small trees: every row takes every split, as one byte of a vector.

Nothing depends on a row's path, so the loops over rows compile to vector instructions.

- A row carries a *label*, which is 0 at the root. One child of a split keeps its parent's label,
  and the other has a new one. So when the tree is done, the label names the leaf.
- A *step* gives the new label to the rows that have the old one and pass a test on one byte.
- Those bytes lie in *slots*. A slot of numbers holds each cell's rank among some thresholds of its
  column. A slot of codes has a bit for each of eight levels, and a split on categories takes a
  step for each slot in which it lists a level.
"""

from typing import NamedTuple

import numpy as np

from combinator.arrays import Array, Floats, Ints, Mask
from combinator.compiling import kernel
from combinator.contracts.forests.traversal import COLUMN, LEFT, LEVEL_SET, MISSING, RIGHT

# Beyond this, walking is quicker where a vector has only 16 bytes. A label allows at most 255.
MOST_STEPS = 127
# Ranks run from 0 to EDGES_A_SLOT, which leaves the last byte for a missing number.
EDGES_A_SLOT, NO_NUMBER = 254, 255
BLOCK = 1024
# A row passes if `(byte + shift) & mask > bound`. A shift of 1 wraps NO_NUMBER round to 0.
STEP = np.dtype(
    [("slot", np.uint32), *((name, np.uint8) for name in ("old", "new", "shift", "mask", "bound"))],
    align=True,
)


class _Labelled(NamedTuple):
    """The small trees one after another, with each split before those below it.

    starts : (trees + 1,) where each tree's splits begin in the next three.
    places, old, new : each split's place in the forest, and the labels of its two children.
    leaves : each tree's leaves by label. They begin at `starts[tree] + tree`.
    """

    is_small: Mask
    starts: Ints
    places: Ints
    old: Ints
    new: Ints
    leaves: Ints


def is_quicker(n_rows: int, n_columns: int, n_trees: int) -> bool:
    """Whether small trees make up for the layout and the ranks, and are worth compiling for."""
    return n_rows >= 16_000 and n_rows * n_trees >= 10**6 and n_trees >= max(8, n_columns / 2)


def are_small(splits: Ints, level_sets: Ints, roots: Ints) -> Mask:
    """Whether each tree takes few enough steps for `add_leaves`."""
    return _labelled(splits, level_sets, roots).is_small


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
    """As `traversal.add_leaves`, to the same bits, for trees that `are_small`."""
    trees = _labelled(splits, level_sets, roots)
    if not trees.is_small.all():
        raise ValueError(f"a tree takes more than {MOST_STEPS} steps")
    own = splits[trees.places]
    by_number, by_code = (
        np.flatnonzero(own[:, LEVEL_SET] < 0),
        np.flatnonzero(own[:, LEVEL_SET] >= 0),
    )
    on_ranks, columns, edges = _number_steps(own[by_number], thresholds[trees.places[by_number]])
    on_bits, owners, octets = _code_steps(own[by_code], level_sets)
    on_bits["slot"] += len(columns)
    turns = np.concatenate([by_number, by_code[owners]])
    order = np.argsort(turns, kind="stable")
    steps, turns = np.concatenate([on_ranks, on_bits], dtype=STEP)[order], turns[order]
    steps["old"], steps["new"] = trees.old[turns], trees.new[turns]
    first_steps = np.searchsorted(turns, trees.starts)
    first_leaves, by_label = trees.starts + np.arange(len(roots) + 1), values[trees.leaves]

    slots = np.zeros((len(columns) + len(octets), BLOCK), np.uint8)
    cells, ranks, labels = np.empty(BLOCK), np.empty(BLOCK, np.uint64), np.empty(BLOCK, np.uint8)
    for start in range(0, len(rows), BLOCK):
        some = slice(start, start + BLOCK)
        _fill_ranks(slots, matrix, rows[some], columns, edges, cells, ranks)
        if len(octets):
            n_codes = 8 * level_sets.shape[1]
            _fill_bits(slots[len(columns) :], matrix, rows[some], octets, n_codes, ranks)
        _add_trees(steps, first_steps, slots, labels, by_label, first_leaves, outputs, scores[some])


def _labelled(splits: Ints, level_sets: Ints, roots: Ints) -> _Labelled:
    room = min(len(splits), MOST_STEPS * len(roots))
    is_small, starts = np.ones(len(roots), bool), np.zeros(len(roots) + 1, np.int64)
    places, leaves = np.empty(room, np.int32), np.zeros(room + len(roots), np.int32)
    old, new = np.empty((2, room), np.uint8)
    # Missing cells may take one more step. The last entry is for the level set -1, a number.
    n_steps = np.append(np.count_nonzero(level_sets, axis=1) + 1, 1)
    _label(splits, roots, n_steps, is_small, starts, places, old, new, leaves)
    end = starts[-1]
    return _Labelled(is_small, starts, places[:end], old, new, leaves[: end + len(roots)])


def _number_steps(splits: Ints, thresholds: Floats) -> tuple[Array, Ints, Floats]:
    """A step for each split; and for each slot its column, and its edges padded with infinity."""
    distinct, which = np.unique(np.fmin(thresholds, np.inf), return_inverse=True)  # NaN as infinity
    pairs = splits[:, COLUMN].astype(np.int64) * len(distinct) + which
    pairs, pair = np.unique(pairs, return_inverse=True)
    columns, which = np.divmod(pairs, len(distinct))
    ranks = (np.arange(len(pairs)) - np.searchsorted(columns, columns)) % EDGES_A_SLOT
    slots = np.cumsum(ranks == 0) - 1
    edges = np.full((slots.max(initial=-1) + 1, EDGES_A_SLOT + 1), np.inf)
    edges[slots, ranks] = distinct[which]
    steps = np.zeros(len(splits), STEP)
    steps["slot"], steps["shift"] = slots[pair], splits[:, MISSING] == splits[:, LEFT]
    steps["mask"], steps["bound"] = 0xFF, ranks[pair] + steps["shift"]
    return steps, columns[ranks == 0], edges


def _code_steps(splits: Ints, level_sets: Ints) -> tuple[Array, Ints, Ints]:
    """The steps, the split that each belongs to, and each slot's column and eight of codes.

    A missing cell counts as the first code beyond the sets.
    """
    listed = np.column_stack(
        [level_sets[splits[:, LEVEL_SET]], splits[:, MISSING] == splits[:, LEFT]]
    )
    owners, octets = np.nonzero(listed)
    width = listed.shape[1]
    pairs, slots = np.unique(
        splits[owners, COLUMN].astype(np.int64) * width + octets, return_inverse=True
    )
    steps = np.zeros(len(owners), STEP)
    steps["slot"], steps["mask"] = slots, listed[owners, octets]
    return steps, owners, np.column_stack(np.divmod(pairs, width))


@kernel
def _label(
    splits: Ints,
    roots: Ints,
    n_steps: Ints,
    is_small: Mask,
    starts: Ints,
    places: Ints,
    old: Ints,
    new: Ints,
    leaves: Ints,
) -> None:
    """Fill the last six, which are the fields of `_Labelled`."""
    for tree in range(len(roots)):
        start = turn = end = starts[tree]
        taken = 0
        if roots[tree] < 0:
            leaves[start + tree] = ~roots[tree]
        else:
            places[end], old[end] = roots[tree], 0
            taken += n_steps[splits[roots[tree], LEVEL_SET]]
            end += 1
        while turn < end and taken <= MOST_STEPS:
            split, new[turn] = places[turn], turn - start + 1
            passing = RIGHT if splits[split, LEVEL_SET] < 0 else LEFT
            for side in range(2):
                child, label = splits[split, side], new[turn] if side == passing else old[turn]
                if child < 0:
                    leaves[start + tree + label] = ~child
                    continue
                taken += n_steps[splits[child, LEVEL_SET]]
                if taken <= MOST_STEPS:
                    places[end], old[end] = child, label
                    end += 1
            turn += 1
        is_small[tree] = taken <= MOST_STEPS
        starts[tree + 1] = end if is_small[tree] else start


@kernel
def _fill_ranks(
    slots: Ints,
    matrix: Floats,
    rows: Ints,
    columns: Ints,
    edges: Floats,
    cells: Floats,
    ranks: Ints,
) -> None:
    """Each halving of the search is done for all rows, so that none waits for another."""
    for slot in range(len(columns)):
        column = np.uint64(columns[slot])
        for row in range(len(rows)):
            cells[row], ranks[row] = matrix[np.uint64(rows[row]), column], 0
        half = np.uint64(128)
        while half:
            probe = half - np.uint64(1)
            if edges[slot, probe] < np.inf:
                for row in range(len(rows)):
                    ranks[row] += half * np.uint64(cells[row] > edges[slot, ranks[row] + probe])
            half >>= np.uint64(1)
        for row in range(len(rows)):
            slots[slot, row] = NO_NUMBER if np.isnan(cells[row]) else np.uint8(ranks[row])


@kernel
def _fill_bits(
    slots: Ints, matrix: Floats, rows: Ints, octets: Ints, n_codes: int, codes: Ints
) -> None:
    for slot in range(len(octets)):
        column, octet = octets[slot, 0], np.uint64(octets[slot, 1])
        if slot == 0 or column != octets[slot - 1, 0]:
            for row in range(len(rows)):
                cell = matrix[np.uint64(rows[row]), np.uint64(column)]
                codes[row] = int(cell) if 0 <= cell < n_codes else n_codes + 1 - np.isnan(cell)
        for row in range(len(rows)):
            is_here = np.uint64(codes[row] >> np.uint64(3) == octet)
            slots[slot, row] = is_here << (codes[row] & np.uint64(7))


@kernel
def _add_trees(
    steps: Array,
    first_steps: Ints,
    slots: Ints,
    labels: Ints,
    values: Floats,
    first_leaves: Ints,
    outputs: Ints,
    scores: Floats,
) -> None:
    """Spare rows of the last block keep older bytes, and their labels are not read."""
    for tree in range(len(outputs)):
        for row in range(BLOCK):
            labels[row] = 0
        for turn in range(first_steps[tree], first_steps[tree + 1]):
            step = steps[turn]
            slot, old, change = step["slot"], step["old"], np.uint8(step["old"] ^ step["new"])
            shift, mask, bound = step["shift"], step["mask"], step["bound"]
            for row in range(BLOCK):
                passes = np.uint8((slots[slot, row] + shift) & mask) > bound
                # Every label is stored, as few processors can store only some bytes of a vector.
                labels[row] ^= change if passes & (labels[row] == old) else np.uint8(0)
        output, first = np.uint64(outputs[tree]), np.uint64(first_leaves[tree])
        if values.shape[1] == 1:
            for row in range(len(scores)):
                scores[row, output] += values[first + labels[row], 0]
            continue
        for row in range(len(scores)):
            leaf = first + labels[row]
            for entry in range(values.shape[1]):
                scores[row, output + np.uint64(entry)] += values[leaf, entry]
