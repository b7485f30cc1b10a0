"""The memory in which trees grow. It is set up once and serves one tree after another.

The sums over some rows form a *cell* of `lanes` floats: their weight; their count, unless it
equals the weight; then their weighted target, or the weight of each of three or more classes.
"""

from typing import NamedTuple

import numpy as np

import combinator as cb
from combinator_trees.binning import Bins
from combinator_trees.learners import Tree

MOST_BINS = 256
SET_WORDS = MOST_BINS // 64
LOOKAHEAD = 16  # rows; the loops that prefetch read this far past their end
HISTOGRAM_BYTES = 64 << 20

# A leaf holds `rows[start:stop]` and perhaps a slot among the histograms. The fields from `gain`
# on describe its best split, for as long as it waits to be split.
LEAF = np.dtype(
    [
        ("start", np.int32),
        ("stop", np.int32),
        ("depth", np.int32),
        ("parent", np.int32),
        ("slot", np.int32),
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
    # The layout of a cell.
    n_classes: int
    n_sums: int
    count_lane: int
    lanes: int
    # Rows.
    rows: cb.Ints  # each leaf's rows stand together, in rising order
    spare_rows: cb.Ints
    targets: cb.Floats
    row_cells: cb.Floats
    gathered: cb.Floats  # the cells of the rows of the leaf being searched
    # Histograms of all columns, for leaves of at least `histogram_rows` rows.
    histogram_rows: int
    n_slots: int
    histograms: cb.Floats
    free_slots: cb.Ints  # how many there are, then which
    # The leaf being searched.
    total: cb.Floats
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
    row_bins: cb.Array
    occupied: cb.Ints
    squares: cb.Floats
    level_cells: cb.Floats
    level_labels: cb.Array
    level_order: cb.Ints
    level_keys: cb.Floats
    direction: cb.Floats
    # The tree, with `splits` to `values` laid out as in `cb.Forest`.
    waiting: cb.Ints  # leaves that have a split; the last is next
    left_bins: cb.Ints  # for each of them, bits for the bins that go left
    splits: cb.Ints
    thresholds: cb.Floats
    level_sets: cb.Array
    values: cb.Floats


def workspace(tree: Tree, bins: Bins, n_classes: int, weighted: bool) -> Workspace:
    n_rows, n_columns = bins.n_rows, bins.n_columns
    max_depth = min(tree.max_depth or n_rows, n_rows)
    max_leaves = max(1, min(tree.max_leaves or n_rows, n_rows, 2 ** min(max_depth, 31)))
    max_features = tree.columns_per_split(n_columns)
    n_sums = n_classes if n_classes > 2 else 1
    used_lanes = 1 + weighted + n_sums
    lanes = 2 if used_lanes == 2 else -(-used_lanes // 4) * 4
    # Histograms of all columns pay only if a fair share of the columns is searched.
    n_slots = min(max_leaves, 256, HISTOGRAM_BYTES // (8 * lanes * max(1, bins.n_bins)))
    n_slots *= n_columns > 0 and 4 * max_features >= n_columns
    return Workspace(
        max_depth=max_depth,
        max_leaves=max_leaves,
        best_first=tree.max_leaves is not None and tree.max_leaves < n_rows,
        min_leaf=float(tree.min_leaf),
        max_features=max_features,
        random_splits=tree.random_splits,
        l2=float(tree.l2),
        n_classes=int(n_classes),
        n_sums=int(n_sums),
        count_lane=int(weighted),
        lanes=int(lanes),
        rows=np.zeros(n_rows + LOOKAHEAD, np.uint32),
        spare_rows=np.empty(n_rows, np.uint32),
        targets=np.empty(n_rows),
        row_cells=_aligned(n_rows * lanes),
        gathered=_aligned(n_rows * lanes),
        histogram_rows=max(16, bins.n_bins // max(1, max_features)),
        n_slots=int(n_slots),
        histograms=_aligned(n_slots * bins.n_bins * lanes),
        free_slots=np.empty(n_slots + 1, np.int64),
        total=_aligned(lanes),
        priors=np.zeros(lanes),
        means=np.zeros(lanes),
        live_lanes=np.empty(lanes + 1, np.int64),
        columns=np.empty(n_columns, np.int64),
        random_state=np.empty(1, np.uint64),
        cells=_aligned(2 * MOST_BINS * lanes),
        labels=np.empty(2 * MOST_BINS, np.uint8),
        scores=np.empty(2 * 2 * MOST_BINS),
        all_labels=np.arange(MOST_BINS, dtype=np.uint8),
        row_bins=np.empty(MOST_BINS, np.uint8),
        occupied=np.zeros(2 * SET_WORDS, np.int64),
        squares=np.zeros(MOST_BINS),
        level_cells=_aligned((MOST_BINS + 1) * lanes),
        level_labels=np.empty(MOST_BINS, np.uint8),
        level_order=np.empty(MOST_BINS, np.int64),
        level_keys=np.empty(MOST_BINS),
        direction=np.empty(2 * lanes),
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
