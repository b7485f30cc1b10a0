"""Turn every cell into one byte: its bin. The target is never read."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

import combinator.plugin as cb

POOLED = -1  # stands for the code of the bin that holds a column's rarest levels
# The bins of a table with more cells are not kept beside those of a fold, but found for each fit.
MOST_KEPT_CELLS = 2**24

Ranges: TypeAlias = tuple[cb.Floats, cb.Floats]


class Bins(NamedTuple):
    """The binned table. A column's bins rise with its values, and its last bin is for NaN.

    by_row, by_column : (rows, columns) and (columns, rows) uint8.
    starts : (columns + 1,) where each column's bins begin among all `n_bins`.
    lows, highs : (n_bins,) the least and greatest value in each bin; for a category, its code.
    is_category : (columns,)
    pools : (columns, set_bytes) bits for the codes in each column's pooled bin.
    """

    by_row: cb.Array
    by_column: cb.Array
    starts: cb.Ints
    lows: cb.Floats
    highs: cb.Floats
    is_category: cb.Array
    pools: cb.Array
    n_rows: int
    n_columns: int
    n_bins: int
    set_bytes: int


def bins_of(x: cb.Features, max_bins: int) -> Bins:
    """The bins of these rows. Their ranges are those of the whole table, and are found once."""
    if len(x.whole()) * len(x.columns) > MOST_KEPT_CELLS and not x.is_sparse:
        ranges = x.prepared(("tree ranges", max_bins), lambda whole: _all_ranges(whole, max_bins))
        return _bin_table(x, max_bins, ranges)
    bins = x.prepared(("tree bins", max_bins), lambda whole: _bin_table(whole, max_bins))
    if x.rows is None:
        return bins
    by_row, by_column = bins.by_row.take(x.rows, axis=0), bins.by_column.take(x.rows, axis=1)
    return bins._replace(by_row=by_row, by_column=by_column, n_rows=len(x))


def _bin_table(x: cb.Features, max_bins: int, ranges: Sequence[Ranges] = ()) -> Bins:
    # Bins are dense, so a sparse table must meet the limit that `values` sets.
    n_rows, n_columns = x.values.shape if x.is_sparse else (len(x), len(x.columns))
    most_levels = max((len(levels) for levels in x.categories if levels), default=0)
    pools = np.zeros((n_columns, -(-most_levels // 8) * 8), bool)
    by_column = np.empty((n_columns, n_rows), np.uint8)
    starts, all_lows, all_highs = [0], [], []
    for column, (levels, cells) in enumerate(zip(x.categories, x.each_column(), strict=True)):
        lows, highs = ranges[column] if ranges else _ranges(cells, levels, max_bins)
        if levels is None:
            _find_bins(cells, highs, by_column[column])
        else:
            _bin_levels(cells, len(levels), lows, by_column[column])
            if POOLED in lows:
                pools[column, : len(levels)] = ~np.isin(np.arange(len(levels)), lows)
        all_lows += [lows, [np.nan]]
        all_highs += [highs, [np.nan]]
        starts.append(starts[-1] + len(lows) + 1)
    return Bins(
        by_row=np.ascontiguousarray(by_column.T),
        by_column=by_column,
        starts=np.array(starts, np.int64),
        lows=np.concatenate([[], *all_lows]),
        highs=np.concatenate([[], *all_highs]),
        is_category=np.array([levels is not None for levels in x.categories], np.uint8),
        pools=np.packbits(pools, axis=1, bitorder="little"),
        n_rows=n_rows,
        n_columns=n_columns,
        n_bins=starts[-1],
        set_bytes=pools.shape[1] // 8,
    )


def _all_ranges(x: cb.Features, max_bins: int) -> list[Ranges]:
    columns = zip(x.each_column(), x.categories, strict=True)
    return [_ranges(cells, levels, max_bins) for cells, levels in columns]


def _ranges(cells: cb.Floats, levels: Sequence[object] | None, max_bins: int) -> Ranges:
    """The least and greatest value of each bin; for a category, its code."""
    if levels is None:
        return _number_ranges(cells, max_bins)
    kept = np.arange(n_levels := len(levels))
    if n_levels > max_bins:
        counts = np.bincount(_codes(cells, n_levels), minlength=n_levels)[:n_levels]
        kept = np.append(np.sort(np.argsort(-counts, kind="stable")[: max_bins - 1]), POOLED)
    codes = kept.astype(np.float64)
    return codes, codes


def _number_ranges(cells: cb.Floats, max_bins: int) -> Ranges:
    ordered = np.sort(cells)
    distinct, counts = _runs(ordered[: np.searchsorted(ordered, np.nan)])
    if len(distinct) <= max_bins:
        own = distinct.copy()  # a view would keep the whole sorted column alive
        return own, own
    # A common value fills one bin and no more, which leaves the other bins to the other values.
    capacity = counts.sum() / max_bins
    while counts.max() > 1.01 * capacity:
        np.minimum(counts, capacity, out=counts)
        capacity = counts.sum() / max_bins
    middles = np.cumsum(counts)
    middles -= counts / 2
    firsts = np.unique(np.searchsorted(middles, np.arange(max_bins) * capacity))
    firsts = firsts[firsts < len(distinct)]
    return distinct[firsts], distinct[np.append(firsts[1:], len(distinct)) - 1]


def _codes(cells: cb.Floats, n_levels: int) -> cb.Ints:
    return np.where((cells >= 0) & (cells < n_levels), cells, n_levels).astype(np.intp)


def _bin_levels(cells: cb.Floats, n_levels: int, code_of_bin: cb.Floats, out: cb.Array) -> None:
    kept = code_of_bin[code_of_bin != POOLED].astype(np.intp)
    bin_of_code = np.full(n_levels + 1, len(kept), np.uint8)
    bin_of_code[kept] = np.arange(len(kept))
    bin_of_code[n_levels] = len(code_of_bin)
    out[:] = bin_of_code[_codes(cells, n_levels)]


@cb.kernel
def _runs(ordered: cb.Floats) -> tuple[cb.Floats, cb.Floats]:
    """The distinct values, written over the sorted ones, and how often each occurs."""
    counts = np.empty(len(ordered))
    n_distinct = 0
    for value in ordered:
        if n_distinct and value == ordered[n_distinct - 1]:
            counts[n_distinct - 1] += 1
        else:
            ordered[n_distinct], counts[n_distinct] = value, 1
            n_distinct += 1
    return ordered[:n_distinct], counts[:n_distinct]


@cb.kernel
def _find_bins(cells: cb.Floats, highs: cb.Floats, out: cb.Array) -> None:
    padded = np.empty(256)
    for position in range(256):
        padded[position] = highs[position] if position < len(highs) else np.inf
    for row, cell in enumerate(cells):
        found = np.uint64(0)
        for power in range(7, -1, -1):  # a binary search without branches
            below = padded[found + np.uint64((1 << power) - 1)] < cell
            found += np.uint64(below) << np.uint64(power)
        out[row] = len(highs) if np.isnan(cell) else np.int64(found)
