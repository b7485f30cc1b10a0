"""The memory in which trees grow. It is set up once and serves one tree after another.

The sums over some rows form a *cell* of `lanes` floats: their weight; their count, unless it
equals the weight; then their weighted target or targets, or the weight of each of three or more
classes.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

import combinator.plugin as cb
from combinator_trees.bins import Bins
from combinator_trees.settings import Settings
from combinator_trees.sorting_networks import all_networks

Leaf: TypeAlias = Any  # a record of the type `LEAF`

NONE = -1
MOST_BINS = 256
SET_WORDS = MOST_BINS // 64
LOOKAHEAD = 32  # rows; some loops read this far past their end
WALKERS = 128  # left-out rows go down a tree this many at a time
HISTOGRAM_BYTES = 64 << 20
BLOCK_ROWS = 4096  # rows are added to a histogram in blocks of this many
BLOCK_STRIDE = BLOCK_ROWS + 16  # not a power of two, which would crowd a few cache sets
SORTED_ROWS = 96  # no leaf with more rows is searched by sorting them ...
BATCH = 8  # ... in this many columns at once
# For each byte, the places of its set bits and then those of the others.
SET_BITS_FIRST = np.argsort(~np.arange(256)[:, None] >> np.arange(8) & 1, stable=True).astype("u1")

# A leaf holds `rows[start:stop]` and perhaps a slot among the histograms. The fields from `gain`
# on describe its best split, for as long as it waits to be split. In a monotone tree, its value
# lies from `least` to `most`.
LEAF = np.dtype(
    [
        ("start", np.int32),
        ("stop", np.int32),
        ("depth", np.int32),
        ("parent", np.int32),
        ("slot", np.int32),
        ("has_value", np.int32),
        ("least", np.float64),
        ("most", np.float64),
        ("gain", np.float64),
        ("threshold", np.float64),
        ("column", np.int32),
        ("missing_left", np.int32),
    ],
    align=True,
)


class Workspace(NamedTuple):
    # The tree's settings.
    max_depth: int
    max_leaves: int
    best_first: bool
    min_leaf: float
    max_features: int
    random_splits: bool
    l2: float
    level_cost: float
    splits_pairs: bool  # two rows are parted by any column in which they differ, at any gain
    sweep_decides: bool  # nothing changes a small leaf's scores after its sweep
    directions: cb.Ints | None  # with None, numba compiles a kernel without `monotone_cuts`
    # The layout of a cell.
    n_classes: int
    n_sums: int
    count_lane: int
    lanes: int
    # Rows.
    rows: cb.Ints  # each leaf's rows stand together, in rising order
    spare_rows: cb.Ints
    set_bits_first: cb.Array
    targets: cb.Floats
    row_cells: cb.Floats
    gathered: cb.Floats  # the cells of the rows of the leaf being searched
    walkers: cb.Ints
    # Histograms of all columns, for leaves of at least `histogram_rows` rows.
    histogram_rows: int
    n_slots: int
    histograms: cb.Floats
    free_slots: cb.Ints  # how many there are, then which
    block_bins: cb.Array  # (columns / 4, rows, 4) for a block of rows
    surplus: cb.Floats  # stands in for the columns that the last four lack
    # The leaf being searched.
    total: cb.Floats
    tree_weight: cb.Floats  # one number: that of all rows
    priors: cb.Floats  # by lane: the overall share of each class
    means: cb.Floats  # by lane: G / (W + 2 l2), where G is measured from the prior
    live_lanes: cb.Ints  # the sums that matter here: how many, then which
    columns: cb.Ints
    random_state: cb.Array
    # One column of it. There are two banks, of which one keeps the best column so far.
    cells: cb.Floats
    labels: cb.Array  # the bin of each cell
    scores: cb.Floats  # of the cut after each cell; then the same with missing values on the left
    all_labels: cb.Array
    no_rows: cb.Floats  # an empty cell
    squares: cb.Floats
    level_cells: cb.Floats
    level_labels: cb.Array
    level_order: cb.Ints
    level_keys: cb.Floats
    direction: cb.Floats
    # A batch of its columns, if it has at most `sorted_rows` rows. Again there are two banks.
    sorted_rows: int
    network: cb.Array
    network_starts: cb.Ints
    keys: cb.Array
    swept: cb.Floats
    best_scores: cb.Floats
    lucks: cb.Floats
    # The tree, with `splits` to `values` laid out as in `cb.Forest`.
    waiting: cb.Ints  # leaves that have a split; the last is next
    left_bins: cb.Ints  # for each of them, bits for the bins that go left
    splits: cb.Ints
    thresholds: cb.Floats
    level_sets: cb.Array
    values: cb.Floats


def workspace(
    settings: Settings, bins: Bins, n_classes: int, weighted: bool, n_targets: int = 1
) -> Workspace:
    n_rows, n_columns = bins.n_rows, bins.n_columns
    max_depth = min(settings.max_depth or n_rows, n_rows)
    max_leaves = max(1, min(settings.max_leaves or n_rows, n_rows, 2 ** min(max_depth, 31)))
    max_features = settings.max_features
    n_sums = n_classes if n_classes > 2 else n_targets
    used_lanes = 1 + weighted + n_sums
    lanes = 2 if used_lanes == 2 else -(-used_lanes // 4) * 4
    best_first = settings.max_leaves is not None and settings.max_leaves < n_rows
    most_waiting = 256 if best_first else n_rows.bit_length() + 2  # the smaller child goes first
    # Histograms of all columns pay only if a fair share of the columns is searched.
    n_slots = min(max_leaves, most_waiting, HISTOGRAM_BYTES // (8 * lanes * max(1, bins.n_bins)))
    n_slots *= n_columns > 0 and 4 * max_features >= n_columns
    is_free = not (best_first or settings.l2 or settings.directions)
    network, network_starts = all_networks(SORTED_ROWS, BATCH)
    return Workspace(
        max_depth=max_depth,
        max_leaves=max_leaves,
        best_first=best_first,
        min_leaf=float(settings.min_leaf),
        max_features=max_features,
        random_splits=settings.random_splits,
        l2=float(settings.l2),
        level_cost=float(settings.level_cost),
        splits_pairs=is_free and settings.min_leaf == 1,
        sweep_decides=not (settings.random_splits or settings.directions or bins.is_category.any()),
        directions=None if settings.directions is None else np.array(settings.directions, np.int64),
        n_classes=int(n_classes),
        n_sums=int(n_sums),
        count_lane=int(weighted),
        lanes=int(lanes),
        rows=np.zeros(n_rows + LOOKAHEAD, np.uint32),
        spare_rows=np.empty(n_rows, np.uint32),
        set_bits_first=SET_BITS_FIRST,
        targets=np.empty(n_rows),
        row_cells=_aligned(n_rows * lanes),
        gathered=_aligned((n_rows + 1) * lanes),
        walkers=np.empty(3 * WALKERS, np.int64),
        histogram_rows=max(16, bins.n_bins * n_columns // max(1, 2 * max_features**2)),
        n_slots=int(n_slots),
        histograms=_aligned(n_slots * bins.n_bins * lanes),
        free_slots=np.empty(n_slots + 1, np.int64),
        block_bins=np.zeros((n_columns + 3) * BLOCK_STRIDE * bool(n_slots), np.uint8),
        surplus=np.zeros(4 * MOST_BINS * lanes),
        total=_aligned(lanes),
        tree_weight=np.zeros(1),
        priors=np.zeros(lanes),
        means=np.zeros(lanes),
        live_lanes=np.empty(lanes + 1, np.int64),
        columns=np.empty(n_columns, np.int64),
        random_state=np.empty(1, np.uint64),
        cells=_aligned(2 * MOST_BINS * lanes),
        labels=np.empty(2 * MOST_BINS, np.uint8),
        scores=np.empty(2 * 2 * MOST_BINS),
        all_labels=np.arange(MOST_BINS, dtype=np.uint8),
        no_rows=np.zeros(lanes),
        squares=np.zeros(MOST_BINS),
        level_cells=_aligned((MOST_BINS + 1) * lanes),
        level_labels=np.empty(MOST_BINS, np.uint8),
        level_order=np.empty(MOST_BINS, np.int64),
        level_keys=np.empty(MOST_BINS),
        direction=np.empty(2 * lanes),
        sorted_rows=min(SORTED_ROWS, 16 + bins.n_bins // max(1, 2 * n_columns)),
        network=network,
        network_starts=network_starts,
        keys=_aligned(2 * SORTED_ROWS * BATCH // 4).view(np.uint16),
        swept=_aligned(2 * 3 * SORTED_ROWS * BATCH),
        best_scores=_aligned(2 * BATCH),
        lucks=np.empty(BATCH),
        waiting=np.empty(max_leaves, np.int32),
        left_bins=np.empty(max_leaves * SET_WORDS, np.int64),
        splits=np.empty((max_leaves, 5), np.int32),
        thresholds=np.empty(max_leaves),
        level_sets=np.empty((max_leaves, bins.set_bytes), np.uint8),
        values=np.empty((max_leaves, max(1, n_classes))),
    )


def _aligned(size: int) -> cb.Floats:
    """Floats that begin on a cache line, so that no vector straddles two."""
    padded = np.empty(size + 8)
    start = -padded.ctypes.data % 64 // 8
    return padded[start : start + size]
