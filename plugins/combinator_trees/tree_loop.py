"""The kernel that grows one tree after another: a bag's draws, a boost's rounds, or just one.

One kernel serves them all, since each further one would compile the whole of `grow` again. In
its parts, the arrays of every named tuple are flat pointers.
"""

from typing import NamedTuple

import numpy as np

import combinator.plugin as cb
from combinator_trees.bins import Bins
from combinator_trees.boost_round import Boosting, pose_log, set_chances, take_step
from combinator_trees.cells import subtract
from combinator_trees.grower import grow, load_rows
from combinator_trees.intrinsics import Pointer, at, pointers, prefetch
from combinator_trees.kernel_parts import hot_part, part
from combinator_trees.workspace import WALKERS, Workspace

MOST_LINES = 8  # of the cache, that are fetched ahead for a row


class Rows(NamedTuple):
    """An empty array means that there is no such thing.

    y : one target after another, if there are several.
    counts : (rounds, rows) how often each row is drawn.
    positions : of the rows in `matrix`.
    """

    y: cb.Floats
    weight: cb.Floats
    counts: cb.Ints
    matrix: cb.Floats
    positions: cb.Ints


class Trees(NamedTuple):
    """Room for the trees, each with places of its own unless they are a boost's.

    ends : (trees, 2) how many leaves and level sets there are up to and including each tree.
    left_out : the leaf, as a position in `values`, of each row that a tree did not draw, tree by
        tree. A boost writes over it each time. Empty if nobody asks.
    """

    splits: cb.Ints
    thresholds: cb.Floats
    level_sets: cb.Array
    values: cb.Floats
    ends: cb.Ints
    left_out: cb.Ints


@cb.kernel
def grow_trees(
    binned: Bins,
    space: Workspace,
    leaves: cb.Array,
    given: Rows,
    boosting: Boosting,
    centred: bool,
    seeds: cb.Ints,
    room: Trees,
) -> bool:
    """Grow a tree for each seed. False if one of them has no row."""
    bins, work, rows = pointers(binned), pointers(space), pointers(given)
    boost, trees = pointers(boosting), pointers(room)
    n_rows, n_scores, boosts = bins.n_rows, max(1, boost.n_scores), boost.n_scores > 0
    is_weighted, is_counted = len(given.weight) > 0, len(given.counts) > 0
    weight = boost.curvatures if boost.is_log and boost.newton else rows.weight
    first_leaf = first_set = n_routed = 0
    for tree in range(len(seeds)):
        column, counts = tree % n_scores, at(rows.counts, tree // n_scores * n_rows)
        scores, found = at(boost.scores, column * n_rows), at(trees.left_out, n_routed)
        if boost.is_log:
            if not column:
                set_chances(boost, n_rows)
            pose_log(boost, column, n_rows, rows.y, rows.weight, is_weighted, work.targets)
        elif boosts:
            subtract(work.targets, rows.y, scores, n_rows)
        elif not tree:
            for row in range(n_rows):
                work.targets[row] = rows.y[row]
        n_loaded, centre = load_rows(work, n_rows, rows.y, weight, counts, is_counted, centred)
        if not n_loaded:
            return False
        n_leaves, n_sets = grow(bins, work, leaves, n_loaded, centre, seeds[tree])
        n_left_out = 0
        if len(room.left_out):
            n_left_out = _route_left_out(bins, work, rows, counts, n_leaves, first_leaf, found)
        if boosts:
            for number in range(n_leaves):
                mean = work.values[number]
                work.values[number] = take_step(boost, work, leaves[number], mean, scores)
            for place in range(n_left_out):
                value = work.values[found[place] - first_leaf]
                scores[work.spare_rows[place]] += boost.learning_rate * value
        else:
            n_routed += n_left_out
        _append(bins, work, n_leaves, n_sets, trees, tree, first_leaf, first_set, boosts)
        first_leaf += n_leaves
        first_set += n_sets
        trees.ends[2 * tree], trees.ends[2 * tree + 1] = first_leaf, first_set
    return True


@part
def _append(
    bins: Bins,
    work: Workspace,
    n_leaves: int,
    n_sets: int,
    trees: Trees,
    tree: int,
    first_leaf: int,
    first_set: int,
    renumber: bool,
) -> None:
    first_split = first_leaf - tree
    for number in range(n_leaves - 1):
        own, moved = at(work.splits, 5 * number), at(trees.splits, 5 * (first_split + number))
        for side in range(3):
            moved[side] = own[side] + renumber * (-first_leaf if own[side] < 0 else first_split)
        moved[3], moved[4] = own[3], own[4] + renumber * first_set * (own[4] >= 0)
        trees.thresholds[first_split + number] = work.thresholds[number]
    set_bytes, width = bins.set_bytes, max(1, work.n_classes)
    for byte in range(n_sets * set_bytes):
        trees.level_sets[first_set * set_bytes + byte] = work.level_sets[byte]
    for position in range(n_leaves * width):
        trees.values[first_leaf * width + position] = work.values[position]


@hot_part
def _route_left_out(
    bins: Bins,
    work: Workspace,
    rows: Rows,
    counts: Pointer,
    n_leaves: int,
    first_leaf: int,
    found: Pointer,
) -> int:
    """List the rows that were not drawn in `spare_rows`, and their leaves in `found`.

    Many rows go down a level at a time, so that none waits for another. Returns their number.
    """
    n_left_out = 0
    for row in range(bins.n_rows):
        work.spare_rows[n_left_out] = row
        n_left_out += counts[row] == 0
    walking, places, starts = work.walkers, at(work.walkers, WALKERS), at(work.walkers, 2 * WALKERS)
    for first in range(0, n_left_out, WALKERS):
        n_walking = min(WALKERS, n_left_out - first)
        for turn in range(n_walking):
            walking[turn], places[turn], found[first + turn] = first + turn, 0, first_leaf
            starts[turn] = rows.positions[work.spare_rows[first + turn]] * bins.n_columns
        later, n_lines = first + n_walking, min(MOST_LINES, (bins.n_columns + 14) // 8)
        while n_walking and n_leaves > 1:
            for _ in range(min(WALKERS // 8, min(first + 2 * WALKERS, n_left_out) - later)):
                cells = at(rows.matrix, rows.positions[work.spare_rows[later]] * bins.n_columns)
                for line in range(n_lines):
                    prefetch(at(cells, 8 * line))
                later += 1
            for turn in range(n_walking):
                split = at(work.splits, 5 * places[turn])
                cell = rows.matrix[starts[turn] + split[3]]
                side = np.int64(cell > work.thresholds[places[turn]])
                if bins.set_bytes:
                    is_code = (split[4] >= 0) & (cell >= 0) & (cell < 8 * bins.set_bytes)
                    code = int(cell if is_code else 0.0)
                    byte = work.level_sets[max(split[4], 0) * bins.set_bytes + (code >> 3)]
                    is_listed = np.int64(byte) >> (code & 7) & is_code
                    side += (split[4] >= 0) * (1 - is_listed - side)
                places[turn] = split[side + np.isnan(cell) * (2 - side)]
            n_before, n_walking = n_walking, 0
            for turn in range(n_before):
                place, own = places[turn], walking[turn]
                found[own] = first_leaf + ~place
                walking[n_walking], places[n_walking], starts[n_walking] = own, place, starts[turn]
                n_walking += place >= 0
    return n_left_out
