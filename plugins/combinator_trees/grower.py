"""Rows in, leaves out: the growth of one tree."""

import numpy as np

import combinator.plugin as cb
from combinator_trees.best_split import search
from combinator_trees.bins import POOLED, Bins
from combinator_trees.cells import clear, copy_cell
from combinator_trees.cut_scores import TIE
from combinator_trees.histograms import (
    bins_in,
    cached_rows,
    fetch_rows,
    histogram_of,
    release_histogram,
    share_histogram,
)
from combinator_trees.intrinsics import Pointer, at, count_bits
from combinator_trees.kernel_parts import hot_part, part
from combinator_trees.monotone_cuts import hold_value, open_range, part_range
from combinator_trees.vectors import copy_in_order, eight_bits, four, load_four, store, two
from combinator_trees.workspace import NONE, SET_WORDS, Leaf, Workspace

LONG_LEAF = 256  # rows
HEAVY_LEAF = 1e-4  # of the tree's weight


@hot_part
def load_rows(
    work: Workspace,
    size: int,
    y: Pointer,
    weight: Pointer,
    counts: Pointer,
    is_counted: bool,
    centred: bool,
) -> tuple[int, float]:
    """List the rows that take part and fill their cells from `targets`, or from several in `y`.

    Returns how many they are, and the centre from which their targets are measured.
    """
    lanes, first_sum, is_weighted = work.lanes, work.count_lane + 1, work.count_lane > 0
    n_rows, total_weight, total = 0, 0.0, 0.0
    for row in range(size):
        mass = (counts[row] if is_counted else 1) * (weight[row] if is_weighted else 1.0)
        work.rows[n_rows] = row
        n_rows += mass > 0
        total_weight += mass
        total += mass * work.targets[row] if mass > 0 else 0.0
    centre = total / total_weight if centred else 0.0
    work.tree_weight[0] = total_weight
    clear(work.priors, lanes)
    for position in range(n_rows):
        kept = work.rows[position]
        count = counts[kept] if is_counted else 1
        mass = count * (weight[kept] if is_weighted else 1.0)
        cell, target = at(work.row_cells, kept * lanes), work.targets[kept]
        if lanes == 2:
            store(cell, two(mass, mass * (target - centre)))
        elif work.n_sums == 1:
            store(cell, four(mass, count, mass * (target - centre), 0.0))
        else:
            copy_cell(cell, work.no_rows, lanes)
            cell[work.count_lane] = count
            cell[0] = mass
            if work.n_classes:
                cell[first_sum + int(target)] = mass
                work.priors[first_sum + int(target)] += mass / total_weight
            else:
                for number in range(work.n_sums):
                    cell[first_sum + number] = mass * y[number * size + kept]
    return n_rows, centre


@part
def grow(
    bins: Bins, work: Workspace, leaves: cb.Array, n_rows: int, centre: float, seed: int
) -> tuple[int, int]:
    """Grow a tree on the loaded rows. Returns the numbers of leaves and of level sets.

    When a leaf is split, its left child takes its number and its right child the next free one.
    """
    work.random_state[0] = np.uint64(seed)
    for column in range(bins.n_columns):
        work.columns[column] = column
    work.free_slots[0] = work.n_slots
    for slot in range(work.n_slots):
        work.free_slots[work.n_slots - slot] = slot
    root = leaves[0]
    root.start, root.stop, root.depth, root.parent, root.slot = 0, n_rows, 0, NONE, NONE
    root.has_value = False
    open_range(work.directions, root)

    n_leaves, n_sets, n_waiting = 1, 0, 0
    smaller, larger = 0, NONE
    while n_leaves < work.max_leaves:
        if leaves[smaller].depth < work.max_depth:
            share_histogram(bins, work, leaves[smaller], leaves[max(larger, 0)], larger == NONE)
        for number in (larger, smaller):
            if number == NONE:
                continue
            leaf = leaves[number]
            left_bins = at(work.left_bins, number * SET_WORDS)
            may_split = leaf.depth < work.max_depth and leaf.stop - leaf.start > 1
            if may_split and search(bins, work, leaf, left_bins, centre):
                place = n_waiting
                while work.best_first and place:
                    if leaf.gain > leaves[work.waiting[place - 1]].gain * (1 + TIE):
                        break
                    work.waiting[place] = work.waiting[place - 1]
                    place -= 1
                work.waiting[place] = number
                n_waiting += 1
            else:
                release_histogram(work, leaf)
                _write_value(bins, work, leaf, number, centre)  # while its rows are in the cache
                leaf.has_value = True
        if not n_waiting:
            break
        n_waiting -= 1
        number = np.int64(work.waiting[n_waiting])  # type: ignore[assignment]
        left, right = leaves[number], leaves[n_leaves]
        n_sets += _write_split(bins, work, left, number, n_leaves, n_sets)
        middle = _partition(bins, work, left, at(work.left_bins, number * SET_WORDS))
        right.start, right.stop, left.stop = middle, left.stop, middle
        left.depth = right.depth = left.depth + 1
        left.parent = right.parent = n_leaves - 1
        right.has_value = False
        part_range(work.directions, work, left, right)
        if right.stop - left.start > cached_rows(bins) and not work.best_first:
            fetch_rows(bins, work, left)
            fetch_rows(bins, work, right)
        left_is_smaller = left.stop - left.start < right.stop - right.start
        smaller, larger = (number, n_leaves) if left_is_smaller else (n_leaves, number)
        leaves[larger].slot, leaves[smaller].slot = left.slot, NONE
        n_leaves += 1

    if larger != NONE and n_leaves == work.max_leaves:
        leaves[larger].slot = NONE  # that histogram is still its parent's
    for number in range(n_leaves):
        if not leaves[number].has_value:
            _write_value(bins, work, leaves[number], number, centre)
        hold_value(work.directions, work, leaves[number], number, centre)
    return n_leaves, n_sets


@cb.kernel
def mark_leaves(leaves: cb.Array, rows: cb.Ints, found: cb.Ints) -> None:
    for number in range(len(leaves)):
        for row in rows[leaves[number].start : leaves[number].stop]:
            found[row] = number


@hot_part
def _partition(bins: Bins, work: Workspace, leaf: Leaf, left_bins: Pointer) -> int:
    """Move the rows that go left to the front, keeping their order. Returns where they end."""
    rows, size = at(work.rows, leaf.start), leaf.stop - leaf.start
    column_bins, stride = bins_in(bins, leaf.column, size)
    n_left, spare, orders, whole = 0, work.spare_rows, work.set_bits_first, size & ~7
    for start in range(0, whole, 64):  # many reads, which overlap, and only then the writes
        stop, sides = min(start + 64, whole), 0
        for first in range(start, stop, 8):
            sides |= eight_bits(left_bins, column_bins, stride, at(rows, first)) << (first - start)
        for first in range(start, stop, 8):
            eight, lefts = at(rows, first), sides >> (first - start) & 255
            copy_in_order(at(spare, first - n_left), eight, at(orders, 8 * (255 - lefts)))
            copy_in_order(at(rows, n_left), eight, at(orders, 8 * lefts))
            n_left += count_bits(lefts)
    sides = eight_bits(left_bins, column_bins, stride, at(rows, whole))
    for position in range(whole, size):
        row = rows[position]
        rows[n_left] = spare[position - n_left] = row
        n_left += sides >> (position - whole) & 1
    for position in range(0, (size - n_left) & ~7, 8):  # eight rows are as long as four floats
        store(at(rows, n_left + position), load_four(at(spare, position)))
    for position in range((size - n_left) & ~7, size - n_left):
        rows[n_left + position] = spare[position]
    return int(leaf.start + n_left)


@part
def _write_split(
    bins: Bins, work: Workspace, leaf: Leaf, left: int, right: int, n_sets: int
) -> int:
    """Put a split in the place of leaf number `left`. Returns how many level sets that took."""
    number = right - 1
    if leaf.parent != NONE:
        parent = at(work.splits, 5 * leaf.parent)
        for side in range(3):
            parent[side] = number if parent[side] == ~left else parent[side]
    split = at(work.splits, 5 * number)
    split[0], split[1], split[2] = ~left, ~right, ~left if leaf.missing_left else ~right
    split[3], split[4] = leaf.column, NONE
    work.thresholds[number] = leaf.threshold
    if not bins.is_category[leaf.column]:
        return 0
    split[4] = n_sets
    listed = at(work.level_sets, n_sets * bins.set_bytes)
    for byte in range(bins.set_bytes):
        listed[byte] = 0
    for word in range(SET_WORDS):
        bits = work.left_bins[left * SET_WORDS + word]
        while bits:
            label = 64 * word + count_bits(~bits & (bits - 1))
            bits &= ~(1 << (label & 63))
            code = int(bins.lows[bins.starts[leaf.column] + label])
            if code == POOLED:
                for byte in range(bins.set_bytes):
                    listed[byte] |= bins.pools[leaf.column * bins.set_bytes + byte]
            else:
                listed[code >> 3] |= 1 << (code & 7)
    return 1


@hot_part
def _write_value(bins: Bins, work: Workspace, leaf: Leaf, number: int, centre: float) -> None:
    weight = 0.0
    if work.n_classes:
        shares = at(work.values, number * work.n_classes)
        for code in range(work.n_classes):
            shares[code] = work.l2 * work.priors[work.count_lane + 1 + code * (work.n_sums > 1)]
        if work.n_classes == 2:
            shares[0], shares[1] = work.l2 * (1 - centre), work.l2 * centre
        for position in range(leaf.start, leaf.stop):
            row = work.rows[position]
            weight += work.row_cells[row * work.lanes]
            shares[int(work.targets[row])] += work.row_cells[row * work.lanes]
        for code in range(work.n_classes):
            shares[code] /= weight + work.l2
        return
    weight, mean = _weight_and_mean(bins, work, leaf, centre)
    work.values[number] = (
        centre + (mean - centre) * weight / (weight + work.l2) if work.l2 else mean
    )


@part
def _weight_and_mean(bins: Bins, work: Workspace, leaf: Leaf, centre: float) -> tuple[float, float]:
    """From a histogram, if the leaf is too heavy for its rounding to matter. Else from the rows."""
    weight = excess = 0.0
    if leaf.slot != NONE and leaf.stop - leaf.start > LONG_LEAF:
        cells = histogram_of(bins, work, leaf)
        for label in range(bins.starts[1]):
            weight += cells[label * work.lanes]
            excess += cells[label * work.lanes + work.count_lane + 1]
        if weight > HEAVY_LEAF * work.tree_weight[0] and work.n_sums == 1:
            return weight, centre + excess / weight
    first, weight, excess = work.targets[work.rows[leaf.start]], 0.0, 0.0
    for position in range(leaf.start, leaf.stop):
        row = work.rows[position]
        weight += work.row_cells[row * work.lanes]
        excess += work.row_cells[row * work.lanes] * (work.targets[row] - first)
    return weight, first + excess / weight
