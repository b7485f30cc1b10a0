"""The kernels that grow a tree. They call each other, so numba's cache needs them in one module.

With a = W_left + l2, b = W_right + l2 and m = G / (a + b), a split is worth

    G_left² / a + G_right² / b  =  G² / (a + b)  +  (a + b) · (G_left − a m)² / (a b).

Cuts are compared by their *score*, (G_left − a m)² / (a b), which loses no digits when the mean
is far from zero. Summed over classes, it is the fall in Gini impurity.

A large leaf keeps a histogram of all columns, and hands it on to its larger child, less the rows
of the smaller. A small leaf tallies one column at a time, and only the bins that it occupies.

Below `grow`, the arrays of `bins` and `work` are flat pointers.
"""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numba.extending import register_jitable

import combinator as cb
from combinator_trees.binning import POOLED, Bins
from combinator_trees.intrinsics import add_lanes, at, count_bits, pointers, prefetch
from combinator_trees.workspace import LOOKAHEAD, MOST_BINS, SET_WORDS, Workspace

Pointer: TypeAlias = Any
Leaf: TypeAlias = Any  # a record of the type `workspace.LEAF`
Function = TypeVar("Function", bound=Callable[..., Any])

NONE = -1
NO_CUT = -1.0  # the score of a cut that leaves too few rows on one side
TIE = 1e-7  # scores this close, relatively, are equal, and the first of them wins
ROUNDING = 1e-12  # the relative error allowed for in a sum over rows
RARE_LEVEL = 10.0  # with l2, levels with fewer rows in a leaf go with the missing values ...
FEW_LEVELS = 4  # ... unless the column has no more levels than this
CACHED_ROWS = 256  # up to this many rows are read from the row-major bins, a cache line each

BIT_OF_BIN = np.packbits(np.eye(MOST_BINS, dtype=bool), axis=1, bitorder="little").view("<i8")


def _part(function: Function) -> Function:
    """A part of a kernel, compiled into its caller."""
    return cast(Function, register_jitable(error_model="numpy", forceinline=True)(function))


# Rows in, leaves out


@cb.kernel
def load_rows(
    rows: cb.Ints,
    targets: cb.Floats,
    row_cells: cb.Floats,
    priors: cb.Floats,
    count_lane: int,
    n_sums: int,
    y: cb.Floats,
    weight: cb.Floats,
    counts: cb.Ints,
    centred: bool,
) -> tuple[int, float]:
    """List the rows that take part and fill their cells. Empty weights or counts mean ones.

    Returns how many they are, and the centre from which their targets are measured.
    """
    lanes, first_sum = len(priors), count_lane + 1
    n_rows, total_weight, total = 0, 0.0, 0.0
    for row in range(len(y)):
        mass = (counts[row] if len(counts) else 1) * (weight[row] if len(weight) else 1.0)
        rows[np.uint64(n_rows)] = row
        n_rows += mass > 0
        total_weight += mass
        total += mass * y[row] if mass > 0 else 0.0
    centre = total / total_weight if centred else 0.0
    for lane in range(lanes):
        priors[lane] = 0.0
    for position in range(n_rows):
        kept = rows[position]
        count = counts[kept] if len(counts) else 1
        mass = count * (weight[kept] if len(weight) else 1.0)
        cell = kept * lanes
        targets[kept] = y[kept]
        if n_sums == 1:
            row_cells[np.uint64(cell + lanes - 1)] = 0.0
            row_cells[np.uint64(cell + first_sum)] = mass * (y[kept] - centre)
        else:
            for lane in range(lanes):
                row_cells[np.uint64(cell + lane)] = 0.0
            row_cells[np.uint64(cell + first_sum + int(y[kept]))] = mass
            priors[first_sum + int(y[kept])] += mass / total_weight
        row_cells[np.uint64(cell + count_lane)] = count
        row_cells[np.uint64(cell)] = mass
    return n_rows, centre


@cb.kernel
def grow(
    binned: Bins, space: Workspace, leaves: cb.Array, n_rows: int, centre: float, seed: int
) -> tuple[int, int]:
    """Grow a tree on the loaded rows. Returns the numbers of leaves and of level sets.

    When a leaf is split, its left child takes its number and its right child the next free one.
    """
    bins, work = pointers(binned), pointers(space)
    work.random_state[0] = np.uint64(seed)
    for column in range(bins.n_columns):
        work.columns[column] = column
    work.free_slots[0] = work.n_slots
    for slot in range(work.n_slots):
        work.free_slots[work.n_slots - slot] = slot
    root = leaves[0]
    root.start, root.stop, root.depth, root.parent, root.slot = 0, n_rows, 0, NONE, NONE

    n_leaves, n_sets, n_waiting = 1, 0, 0
    smaller, larger = 0, NONE
    while n_leaves < work.max_leaves:
        if leaves[smaller].depth < work.max_depth:
            _share_histogram(bins, work, leaves[smaller], leaves[max(larger, 0)], larger == NONE)
        for number in (larger, smaller):
            if number == NONE:
                continue
            leaf = leaves[number]
            if _search(bins, work, leaf, at(work.left_bins, number * SET_WORDS), centre):
                place = n_waiting
                while work.best_first and place:
                    if leaf.gain > leaves[work.waiting[place - 1]].gain * (1 + TIE):
                        break
                    work.waiting[place] = work.waiting[place - 1]
                    place -= 1
                work.waiting[place] = number
                n_waiting += 1
            else:
                _release_histogram(work, leaf)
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
        left_is_smaller = left.stop - left.start < right.stop - right.start
        smaller, larger = (number, n_leaves) if left_is_smaller else (n_leaves, number)
        leaves[larger].slot, leaves[smaller].slot = left.slot, NONE
        n_leaves += 1

    for number in range(n_leaves):
        _write_value(work, leaves[number], number, centre)
    return n_leaves, n_sets


@cb.kernel
def mark_leaves(leaves: cb.Array, rows: cb.Ints, found: cb.Ints) -> None:
    for number in range(len(leaves)):
        for row in rows[leaves[number].start : leaves[number].stop]:
            found[row] = number


@_part
def _partition(bins: Bins, work: Workspace, leaf: Leaf, left_bins: Pointer) -> int:
    """Move the rows that go left to the front, keeping their order. Returns where they end."""
    rows, size = at(work.rows, leaf.start), leaf.stop - leaf.start
    column_bins, stride = _column_bins(bins, leaf.column, size)
    n_left = 0
    for position in range(size):
        row = rows[position]
        label = np.int64(column_bins[row * stride])
        rows[n_left] = row
        work.spare_rows[position - n_left] = row
        n_left += left_bins[label >> 6] >> (label & 63) & 1
    for position in range(size - n_left):
        rows[n_left + position] = work.spare_rows[position]
    return int(leaf.start + n_left)


@_part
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


@_part
def _write_value(work: Workspace, leaf: Leaf, number: int, centre: float) -> None:
    """The leaf's value comes from its own rows, free of the rounding in the histograms."""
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
    first, excess = work.targets[work.rows[leaf.start]], 0.0
    for position in range(leaf.start, leaf.stop):
        row = work.rows[position]
        weight += work.row_cells[row * work.lanes]
        excess += work.row_cells[row * work.lanes] * (work.targets[row] - first)
    mean = first + excess / weight
    work.values[number] = (
        centre + (mean - centre) * weight / (weight + work.l2) if work.l2 else mean
    )


# Cells and histograms


@_part
def _clear(floats: Pointer, size: int) -> None:
    for position in range(size):
        floats[position] = 0.0


@_part
def _add_cell(target: Pointer, cell: Pointer, lanes: int) -> None:
    if lanes == 2:
        add_lanes(target, (cell[0], cell[1]))
        return
    add_lanes(target, (cell[0], cell[1], cell[2], cell[3]))
    lane = 4
    while lane < lanes:
        add_lanes(at(target, lane), (cell[lane], cell[lane + 1], cell[lane + 2], cell[lane + 3]))
        lane += 4


@_part
def _column_bins(bins: Bins, column: int, n_rows: int) -> tuple[Pointer, int]:
    """The bin of a column's first row, and the distance from one row to the next."""
    if n_rows <= CACHED_ROWS:
        return at(bins.by_row, column), bins.n_columns
    return at(bins.by_column, column * bins.n_rows), 1


@_part
def _histogram(bins: Bins, work: Workspace, leaf: Leaf) -> Pointer:
    return at(work.histograms, leaf.slot * bins.n_bins * work.lanes)


@_part
def _release_histogram(work: Workspace, leaf: Leaf) -> None:
    if leaf.slot != NONE:
        work.free_slots[0] += 1
        work.free_slots[work.free_slots[0]] = leaf.slot
        leaf.slot = NONE


@_part
def _share_histogram(
    bins: Bins, work: Workspace, smaller: Leaf, larger: Leaf, is_root: bool
) -> None:
    """Turn the parent's histogram, held by the larger child, into those of the children."""
    if larger.stop - larger.start < work.histogram_rows:
        _release_histogram(work, larger)
    if larger.slot == NONE and not is_root:
        return
    size = bins.n_bins * work.lanes
    if smaller.stop - smaller.start >= work.histogram_rows and work.free_slots[0]:
        smaller.slot = work.free_slots[work.free_slots[0]]
        work.free_slots[0] -= 1
        target, sign = _histogram(bins, work, smaller), 1.0
        _clear(target, size)
    elif is_root:
        return
    else:
        target, sign = _histogram(bins, work, larger), -1.0
    _add_rows(bins, work, smaller, target, sign)
    if smaller.slot != NONE and not is_root:
        remainder = _histogram(bins, work, larger)
        for position in range(size):
            remainder[position] -= target[position]


@_part
def _add_rows(bins: Bins, work: Workspace, leaf: Leaf, histogram: Pointer, sign: float) -> None:
    lanes = work.lanes
    for position in range(leaf.start, leaf.stop):
        row, later = work.rows[position], work.rows[position + LOOKAHEAD]
        prefetch(at(bins.by_row, later * bins.n_columns))
        prefetch(at(work.row_cells, later * lanes))
        labels, cell = at(bins.by_row, row * bins.n_columns), at(work.row_cells, row * lanes)
        if lanes == 2:
            pair = sign * cell[0], sign * cell[1]
            for column in range(bins.n_columns):
                add_lanes(at(histogram, 2 * (bins.starts[column] + labels[column])), pair)
            continue
        for lane in range(0, lanes, 4):
            part, target = at(cell, lane), at(histogram, lane)
            four = sign * part[0], sign * part[1], sign * part[2], sign * part[3]
            if four[0] + four[1] + four[2] + four[3] or not lane:  # most classes have no weight
                for column in range(bins.n_columns):
                    add_lanes(at(target, lanes * (bins.starts[column] + labels[column])), four)


@_part
def _tally(
    bins: Bins, work: Workspace, leaf: Leaf, column: int, cells: Pointer, labels: Pointer
) -> tuple[Pointer, Pointer, int]:
    """One column's cells in rising order, their bins, and how many there are. Some may be empty.

    `cells` and `labels` are room to write in, if that is needed.
    """
    lanes, size, rows = work.lanes, leaf.stop - leaf.start, at(work.rows, leaf.start)
    n_bins = bins.starts[column + 1] - bins.starts[column]
    if leaf.slot != NONE:
        whole = at(_histogram(bins, work, leaf), bins.starts[column] * lanes)
        return whole, work.all_labels, n_bins
    column_bins, stride = _column_bins(bins, column, size)
    if 3 * size >= 2 * n_bins:
        _clear(cells, n_bins * lanes)
        for position in range(size):
            label = column_bins[rows[position] * stride]
            _add_cell(at(cells, label * lanes), at(work.gathered, position * lanes), lanes)
        return cells, work.all_labels, n_bins

    # Mark the occupied bins. The number of marks below a bin is then the position of its cell.
    first = second = third = fourth = 0
    for position in range(size):
        label = work.row_bins[position] = column_bins[rows[position] * stride]
        first |= BIT_OF_BIN[label, 0]
        second |= BIT_OF_BIN[label, 1]
        third |= BIT_OF_BIN[label, 2]
        fourth |= BIT_OF_BIN[label, 3]
    marks, before = work.occupied, at(work.occupied, SET_WORDS)
    marks[0], marks[1], marks[2], marks[3] = first, second, third, fourth
    before[1] = count_bits(first)
    before[2] = before[1] + count_bits(second)
    before[3] = before[2] + count_bits(third)
    _clear(cells, size * lanes)
    for position in range(size):
        label = np.int64(work.row_bins[position])
        rank = before[label >> 6] + count_bits(marks[label >> 6] & ~(-1 << (label & 63)))
        labels[rank] = label
        _add_cell(at(cells, rank * lanes), at(work.gathered, position * lanes), lanes)
    return cells, labels, before[3] + count_bits(fourth)


# The search for a leaf's best split


@_part
def _search(bins: Bins, work: Workspace, leaf: Leaf, left_bins: Pointer, centre: float) -> bool:
    """Note the leaf's best split in the leaf and in `left_bins`, if it has one."""
    if leaf.depth >= work.max_depth:
        return False
    scale = _target_scale(work, leaf, centre)
    if scale == 0:
        return False
    _sum_leaf(bins, work, leaf)
    if work.total[work.count_lane] < 2 * work.min_leaf:
        return False
    cost = _set_means(work)
    noise = (ROUNDING * scale) ** 2

    bank, to_beat = 0, NO_CUT / 2
    best = NO_CUT, NONE, work.cells, work.labels, work.scores, 0, False
    for n_tried in range(bins.n_columns):
        # Every split of two rows is the same split.
        if best[1] != NONE and (n_tried >= work.max_features or leaf.stop - leaf.start == 2):
            break
        column = _draw_column(bins, work, n_tried)
        missing_bin = bins.starts[column + 1] - bins.starts[column] - 1
        own_cells = at(work.cells, bank * MOST_BINS * work.lanes)
        own_labels = at(work.labels, bank * MOST_BINS)
        is_category = bins.is_category[column]
        room = (work.level_cells, work.level_labels) if is_category else (own_cells, own_labels)
        cells, labels, n_cells = _tally(bins, work, leaf, column, room[0], room[1])
        last = at(cells, (n_cells - 1) * work.lanes)
        n_sides = 1
        if is_category:
            n_cells = _order_levels(
                work, cells, labels, n_cells, missing_bin, own_cells, own_labels, scale
            )
            cells, labels = own_cells, own_labels
        elif labels[n_cells - 1] == missing_bin and last[work.count_lane] > 0:
            n_sides = 2
        luck = _random(work) if work.random_splits else 0.0
        next_bank = bank
        for side in range(n_sides):
            scores = at(work.scores, (2 * bank + side) * MOST_BINS)
            score = _score_cuts(work, cells, n_cells - 1, last, side == 1, scores)
            if work.random_splits:
                score = _keep_one_cut(work, cells, n_cells - 1, scores, luck)
            if score > to_beat:
                best = score, column, cells, labels, scores, n_cells, side == 1
                to_beat, next_bank = score * (1 + TIE) + noise, 1 - bank
        bank = next_bank

    score, column, cells, labels, scores, n_cells, missing_left = best
    if column == NONE:
        return False
    leaf.column = column
    leaf.gain = (score if score > noise else 0.0) * (work.total[0] + 2 * work.l2) - cost
    # Without a penalty even a split that gains nothing is taken: the next ones may, as in XOR.
    if work.l2 > 0 and leaf.gain <= TIE * cost:
        return False
    cut, good_enough = 0, max(0.0, score * (1 - TIE) - noise)
    while cut < n_cells - 2 and not scores[cut] >= good_enough:
        cut += 1
    if bins.is_category[column]:
        _note_level_split(bins, work, leaf, left_bins, cells, labels, n_cells, cut)
    else:
        _note_number_split(bins, work, leaf, left_bins, cells, labels, n_cells, cut, missing_left)
    return True


@_part
def _target_scale(work: Workspace, leaf: Leaf, centre: float) -> float:
    """The rough size of the leaf's targets, to judge rounding by; 0 if they are all the same."""
    first = work.targets[work.rows[leaf.start]]
    for position in range(leaf.start + 1, leaf.stop):
        other = work.targets[work.rows[position]]
        if other != first:
            return 1.0 if work.n_classes else float(abs(first - centre) + abs(other - first))
    return 0.0


@_part
def _sum_leaf(bins: Bins, work: Workspace, leaf: Leaf) -> None:
    """Fill `total`; and `gathered`, if the leaf has no histogram."""
    lanes = work.lanes
    if leaf.slot == NONE:
        cells, n_cells = work.gathered, leaf.stop - leaf.start
        _clear(cells, n_cells * lanes)
        for position in range(n_cells):
            row = work.rows[leaf.start + position]
            _add_cell(at(cells, position * lanes), at(work.row_cells, row * lanes), lanes)
    else:
        cells, n_cells = _histogram(bins, work, leaf), bins.starts[1]
    for lane in range(0, lanes, 2):
        even = odd = 0.0
        for position in range(n_cells):
            even += cells[position * lanes + lane]
            odd += cells[position * lanes + lane + 1]
        work.total[lane], work.total[lane + 1] = even, odd


@_part
def _set_means(work: Workspace) -> float:
    """Fill `means` and `live_lanes`. Returns what it costs to pay the penalty twice."""
    weight, cost, n_live = work.total[0], 0.0, 0
    for lane in range(work.count_lane + 1, work.count_lane + 1 + work.n_sums):
        excess = work.total[lane] - weight * work.priors[lane]
        work.means[lane] = excess / (weight + 2 * work.l2)
        if work.l2:
            cost += excess * work.means[lane] * work.l2 / (weight + work.l2)
        work.live_lanes[n_live + 1] = lane
        n_live += work.total[lane] != 0 or work.l2 > 0
    work.live_lanes[0] = max(n_live, 1)
    return cost


@_part
def _random(work: Workspace) -> float:
    """Uniform on [0, 1), by SplitMix64 (Steele, Lea and Flood 2014)."""
    work.random_state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = work.random_state[0]
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return float(np.int64(bits >> np.uint64(11)) * 2.0**-53)


@_part
def _draw_column(bins: Bins, work: Workspace, n_tried: int) -> int:
    if work.max_features >= bins.n_columns:
        return n_tried
    drawn = n_tried + int(_random(work) * (bins.n_columns - n_tried))
    work.columns[n_tried], work.columns[drawn] = work.columns[drawn], work.columns[n_tried]
    return int(work.columns[n_tried])


@_part
def _score_cuts(
    work: Workspace,
    cells: Pointer,
    n_cuts: int,
    missing: Pointer,
    missing_left: bool,
    scores: Pointer,
) -> float:
    """Score the cut after each of the first `n_cuts` cells. Returns the best score."""
    lanes, count_lane, n_live = work.lanes, work.count_lane, work.live_lanes[0]
    # `squares` collects all classes but one, and stays zero for a single sum.
    if work.n_sums > 1:
        _clear(work.squares, n_cuts)
    for position in range(2, n_live + 1):
        lane = work.live_lanes[position]
        slope, excess = _start_excess(work, lane, missing, missing_left)
        for cut in range(n_cuts):
            excess += cells[cut * lanes + lane] - cells[cut * lanes] * slope
            work.squares[cut] += excess * excess

    lane = work.live_lanes[1]
    slope, excess = _start_excess(work, lane, missing, missing_left)
    padding = work.l2 + ROUNDING * work.total[0]
    both, most_rows = work.total[0] + 2 * padding, work.total[count_lane] - work.min_leaf
    weight = padding + (missing[0] if missing_left else 0.0)
    count = missing[count_lane] if missing_left else 0.0
    best = NO_CUT
    for cut in range(n_cuts):
        cell = at(cells, cut * lanes)
        weight += cell[0]
        count += cell[count_lane]
        excess += cell[lane] - cell[0] * slope
        score = NO_CUT
        if work.min_leaf <= count <= most_rows:
            score = (work.squares[cut] + excess * excess) / (weight * (both - weight))
        scores[cut] = score
        best = score if score > best else best
    return best


@_part
def _start_excess(
    work: Workspace, lane: int, missing: Pointer, missing_left: bool
) -> tuple[float, float]:
    """How G_left − a m falls with each unit of weight, and what it is before the first cell."""
    slope, excess = work.priors[lane] + work.means[lane], -work.l2 * work.means[lane]
    return slope, excess + (missing[lane] - missing[0] * slope if missing_left else 0.0)


@_part
def _keep_one_cut(
    work: Workspace, cells: Pointer, n_cuts: int, scores: Pointer, luck: float
) -> float:
    """Strike out all but one of the distinct cuts that are allowed. Returns its score."""
    n_allowed = 0
    for cut in range(n_cuts):
        work.level_order[n_allowed] = cut
        n_allowed += (scores[cut] >= 0) & (cells[cut * work.lanes + work.count_lane] > 0)
    if not n_allowed:
        return NO_CUT
    kept = work.level_order[int(luck * n_allowed)]
    for cut in range(kept):
        scores[cut] = NO_CUT
    return float(scores[kept])


@_part
def _left_is_heavier(work: Workspace, cells: Pointer, cut: int) -> bool:
    weight = 0.0
    for position in range(cut + 1):
        weight += cells[position * work.lanes]
    return bool(2 * weight > work.total[0] * (1 + TIE))


@_part
def _note_number_split(
    bins: Bins,
    work: Workspace,
    leaf: Leaf,
    left_bins: Pointer,
    cells: Pointer,
    labels: Pointer,
    n_cells: int,
    cut: int,
    missing_left: bool,
) -> None:
    start, counts = bins.starts[leaf.column], at(cells, work.count_lane)
    missing_bin = bins.starts[leaf.column + 1] - start - 1
    while cut and counts[cut * work.lanes] == 0:
        cut -= 1
    after = cut + 1
    while counts[after * work.lanes] == 0:
        after += 1
    if labels[after] == missing_bin:
        leaf.threshold = np.inf
    else:
        below, above = bins.highs[start + labels[cut]], bins.lows[start + labels[after]]
        middle = below / 2 + above / 2
        leaf.threshold = middle if below <= middle < above else below
    if labels[n_cells - 1] != missing_bin or counts[(n_cells - 1) * work.lanes] == 0:
        missing_left = _left_is_heavier(work, cells, cut)
    leaf.missing_left = missing_left
    for word in range(SET_WORDS):
        n_bits = labels[cut] + 1 - 64 * word
        left_bins[word] = -1 if n_bits >= 64 else ~(-1 << max(n_bits, 0))
    left_bins[missing_bin >> 6] |= np.int64(missing_left) << (missing_bin & 63)


# Categories


@_part
def _order_levels(
    work: Workspace,
    cells: Pointer,
    labels: Pointer,
    n_cells: int,
    missing_bin: int,
    ordered_cells: Pointer,
    ordered_labels: Pointer,
    scale: float,
) -> int:
    """Copy the occupied cells in the order of their means. Returns how many there are.

    For one sum, the best subset is a cut in that order (Fisher 1958). Missing values are a level.
    """
    lanes, order, keys = work.lanes, work.level_order, work.level_keys
    fewest_rows = RARE_LEVEL if work.l2 > 0 and missing_bin > FEW_LEVELS else 0.0
    rest = at(work.level_cells, MOST_BINS * lanes)
    _clear(rest, lanes)
    n_levels = 0
    for position in range(n_cells):
        cell = at(cells, position * lanes)
        if cell[work.count_lane] > 0:
            if labels[position] == missing_bin or cell[work.count_lane] < fewest_rows:
                _add_cell(rest, cell, lanes)
            else:
                order[n_levels] = position
                n_levels += 1
    if rest[work.count_lane] > 0:
        order[n_levels] = NONE
        n_levels += 1

    smoothing = fewest_rows * work.total[0] / work.total[work.count_lane]
    _set_keys(work, cells, rest, n_levels, smoothing)
    for gap in (57, 23, 10, 4, 1):  # Shell's sort
        for position in range(gap, n_levels):
            key, level, place = keys[position], order[position], position
            while place >= gap and keys[place - gap] > key + ROUNDING * scale:
                keys[place], order[place] = keys[place - gap], order[place - gap]
                place -= gap
            keys[place], order[place] = key, level

    _clear(ordered_cells, n_levels * lanes)
    for position in range(n_levels):
        level = order[position]
        cell = rest if level == NONE else at(cells, level * lanes)
        _add_cell(at(ordered_cells, position * lanes), cell, lanes)
        ordered_labels[position] = missing_bin if level == NONE else labels[level]
    return n_levels


@_part
def _set_keys(
    work: Workspace, cells: Pointer, rest: Pointer, n_levels: int, smoothing: float
) -> None:
    """Each level's distance from the leaf's mean, shrunk by `smoothing`.

    Class shares are projected on their first principal axis (Coppersmith, Hong and Hosking 1999),
    which a few power iterations find well enough.
    """
    live, n_live, direction = at(work.live_lanes, 1), work.live_lanes[0], work.direction
    for position in range(n_live):
        direction[position] = np.sqrt(live[position] - work.count_lane)  # uneven, to break ties
    for iterations_left in range(12 if n_live > 2 else 0, -1, -1):
        update = at(direction, work.lanes)
        _clear(update, n_live)
        for place in range(n_levels):
            level = work.level_order[place]
            cell = rest if level == NONE else at(cells, level * work.lanes)
            share, key = cell[0] / work.total[0], 0.0
            for position in range(n_live):
                lane = live[position]
                key += direction[position] * (cell[lane] - share * work.total[lane])
            key = work.level_keys[place] = key / (cell[0] + smoothing)
            for position in range(n_live if iterations_left else 0):
                lane = live[position]
                update[position] += key * (cell[lane] - share * work.total[lane])
        length = 0.0
        for position in range(n_live):
            length += abs(update[position])
        if length <= ROUNDING**2 * work.total[0]:
            return
        for position in range(n_live):
            direction[position] = update[position] / length


@_part
def _note_level_split(
    bins: Bins,
    work: Workspace,
    leaf: Leaf,
    left_bins: Pointer,
    cells: Pointer,
    labels: Pointer,
    n_cells: int,
    cut: int,
) -> None:
    """The side without the missing values goes left, so levels not seen here go with them."""
    missing_bin = bins.starts[leaf.column + 1] - bins.starts[leaf.column] - 1
    missing_first = _left_is_heavier(work, cells, cut)
    for position in range(n_cells):
        if labels[position] == missing_bin:
            missing_first = position <= cut
    for word in range(SET_WORDS):
        left_bins[word] = 0
    start, stop = (cut + 1, n_cells) if missing_first else (0, cut + 1)
    for position in range(start, stop):
        label = np.int64(labels[position])
        left_bins[label >> 6] |= 1 << (label & 63)
    leaf.threshold, leaf.missing_left = 0.0, False
