"""A small summary of columns, with no rare cell in it, with which later rows are compared."""

from collections.abc import Sequence

import attrs
import numpy as np
import pandas as pd

from combinator.arrays import Array, Floats, Ints
from combinator.data.cells import read_text
from combinator.data.column import Column
from combinator.data.features import Features
from combinator.data.private_text import COMMON_ROWS
from combinator.data.sparse_cells import filled

MOST_ROWS, FEWEST_ROWS, MOST_CELLS = 5_000, 200, 1_000_000
MOST_SPARSE_ROWS, MOST_SPARSE_COLUMNS = 1_000, 1_000
FEWEST_CELLS = 2 * COMMON_ROWS
CUT_LEVELS = np.arange(1, 20) / 20
SIZE_LEVELS = np.array([0.02, 0.25, 0.5, 0.75])
# A cell this near a cut is at it, so that a change from 64 to 32 bits moves nothing.
ROUNDING = 2e-7


@attrs.frozen(eq=False)
class Profile:
    """Counts over a sample of rows. Each array but the last has an entry for each of `positions`.

    positions : the columns that it covers, which are all but the emptiest of a sparse table.
    missing : how many cells were missing.
    novel : how many held text that a fit on the other rows would not have known as a level.
    cuts : round numbers near the quantiles at `CUT_LEVELS`; NaN for levels or too few cells.
    counts : (positions, 2, cuts) the cells below each cut, and those up to it.
    sizes : like `cuts`, at `SIZE_LEVELS`, of the absolute values that are not 0.
    level_counts : for the levels of each column in turn, their rows; 0 for a rare level.
    """

    n_rows: int
    positions: Ints
    missing: Ints
    novel: Ints
    cuts: Floats
    counts: Ints
    sizes: Floats
    level_counts: Ints

    @classmethod
    def of(cls, x: Features, positions: Ints | None = None) -> "Profile":
        positions = np.arange(len(x.columns)) if positions is None else positions
        if x.is_sparse:
            fullness = filled(sample_of(x, MOST_SPARSE_ROWS, 1).sparse)[positions]
            fullest = np.argsort(-fullness, kind="stable")[:MOST_SPARSE_COLUMNS]
            positions = positions[np.sort(fullest)]
        sample = sample_of(x, MOST_ROWS, len(positions))
        cells = cells_of(sample, positions)
        missing, novel = np.isnan(cells).sum(axis=0), np.zeros(len(positions), np.intp)
        level_counts = [np.zeros(0, np.intp)]
        for at, position in enumerate(positions.tolist()):
            if holds_text(column := x.columns[position]):
                pooled = len(unknown_text(sample, position, cells[:, at]))
                rows = rows_by_level(column, cells[:, at])
                missing[at] -= pooled
                novel[at] = pooled + np.count_nonzero(rows == 1)
                level_counts.append(np.where(rows < COMMON_ROWS, 0, rows))
                cells[:, at] = np.nan
        cuts = _round_quantiles(cells, CUT_LEVELS)
        sizes = _round_quantiles(np.where(cells == 0, np.nan, np.abs(cells)), SIZE_LEVELS)
        counts, levels = counts_at(cuts, cells), np.concatenate(level_counts)
        return cls(len(sample), positions, missing, novel, cuts, counts, sizes, levels)

    def is_whole(self) -> bool:
        """Whether its arrays agree with one another."""
        count, cuts = len(self.positions), len(CUT_LEVELS)
        arrays = self.positions, self.missing, self.novel, self.cuts, self.counts, self.sizes
        shapes = [(count,)] * 3 + [(count, cuts), (count, 2, cuts), (count, len(SIZE_LEVELS))]
        wholes = self.positions, self.missing, self.novel, self.counts, self.level_counts
        return (
            self.n_rows > 0
            and [own.shape for own in arrays] == shapes
            and all(own.dtype.kind == "i" and not (own < 0).any() for own in wholes)
        )

    def suits(self, columns: Sequence[Column]) -> bool:
        """Whether it may be a profile of these columns."""
        if (self.positions >= len(columns)).any():
            return False
        return self.level_counts.shape == (sum(len(columns[p].levels) for p in self.positions),)

    def by_level(self, columns: Sequence[Column]) -> list[Ints]:
        """`level_counts`, for each of `positions`."""
        ends = np.cumsum([len(columns[position].levels) for position in self.positions])
        return np.split(self.level_counts, ends[:-1])


def holds_text(column: Column) -> bool:
    return column.kind == "category" or column.pooled or column.length > 0


def sample_of(x: Features, most_rows: int, width: int) -> Features:
    """The same random rows at every call, and fewer of them the more columns are to be read."""
    count = min(most_rows, max(FEWEST_ROWS, MOST_CELLS // max(width, 1)))
    return x.take(sampled_rows(len(x), count))


def sampled_rows(n_rows: int, count: int) -> Ints:
    if n_rows <= count:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, count, replace=False))


def cells_of(sample: Features, positions: Ints) -> Floats:
    """A copy of these columns."""
    if sample.is_sparse:
        return np.asarray(sample.sparse[:, positions].toarray(), np.float64)
    return sample.values[:, positions]


def rows_by_level(column: Column, codes: Floats) -> Ints:
    return np.bincount(codes[~np.isnan(codes)].astype(np.intp), minlength=len(column.levels))


def unknown_text(sample: Features, position: int, codes: Floats) -> Array:
    """The cells that have text but no code. Only their own rows of the user's table are read."""
    own = sample.table.originals.get(position)
    rows: Array = np.flatnonzero(np.isnan(codes))
    if own is None or not len(rows):
        return np.empty(0, object)
    for within in (sample.rows, own.rows):
        rows = rows if within is None else within[rows]
    text = read_text(own.column, own.source.cut(rows, [own.position]).column(0))
    present: Array = text[pd.notna(text)]
    return present


def counts_at(cuts: Floats, cells: Floats) -> Ints:
    """(columns, 2, cuts) how many cells are below each cut, and how many are up to it."""
    slack = ROUNDING * np.abs(cuts)
    below = [np.count_nonzero(cells < cut, axis=0) for cut in (cuts - slack).T]
    up_to = [np.count_nonzero(cells <= cut, axis=0) for cut in (cuts + slack).T]
    return np.ascontiguousarray(np.transpose([below, up_to], (2, 0, 1)))


def _round_quantiles(cells: Floats, levels: Floats) -> Floats:
    """(columns, levels) a round number among the cells that are nearest to each quantile.

    It is a value that `COMMON_ROWS` rows share, or has only the digits that such a run of cells
    leaves certain. The outermost cells are in no run.
    """
    ordered, known = np.sort(cells.T, axis=1), (~np.isnan(cells)).sum(axis=0)[:, None]
    half = COMMON_ROWS // 2
    middle = np.clip((levels * known).astype(np.intp), half + 2, known - half - 3)
    low, high = (
        np.take_along_axis(ordered, np.clip(middle + side, 0, len(cells) - 1), axis=1)
        for side in (-half, half)
    )
    step = 10 ** np.floor(np.log10(np.where(high > low, high - low, 1.0)))
    rounded = np.where(high > low, np.round((low + high) / 2 / step) * step, low)
    return np.where(known >= FEWEST_CELLS, np.sort(rounded, axis=1), np.nan)
