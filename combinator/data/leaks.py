"""Warnings of columns that tell the target in a way that new rows will not."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from combinator.arrays import Array, Floats
from combinator.data.column import Column
from combinator.data.dataset import Data
from combinator.data.row_numbers import FEWEST_ROWS, holds_row_numbers
from combinator.data.sparse_cells import dense_columns, filled
from combinator.data.targets import Target
from combinator.errors import LeakWarning, Worded, warn

FEWEST_UNUSUAL = 8  # rows away from the commonest target; fewer may match a column by chance
FINE_STEPS = 20
ROWS_IN_A_LEVEL = 10
FIRST_LOOK = 500
LEAST_LIKENESS, LEAST_Z = 0.1, 4.0
WITH_TIME = 0.9
SMALL_NUMBERS = 120  # a table may well have one row for each age, dose or temperature


def warn_of_leaks(data: Data) -> None:
    """Each column of the target is looked at by itself."""
    for y in data.y.reshape(len(data), -1).T:
        known = np.flatnonzero(~np.isnan(y))
        own = data.replace(y=y)
        _warn_of_leaks(own if len(known) == len(data) else own.take(known))


def _warn_of_leaks(data: Data) -> None:
    if not _is_varied(data.y):
        return
    # Rows from all over the target's range clear nearly every column.
    spread = np.linspace(0, len(data) - 1, min(len(data), FIRST_LOOK)).astype(np.intp)
    few = np.argsort(data.y)[spread]
    giving, numbering = [], []
    for column, cells in _suspects(data):
        is_target = np.array_equal(cells[few], data.y[few])
        if column.kind == "number" and not is_target and holds_row_numbers(cells):
            may_be_measured = cells.min() > 1 and cells.max() < SMALL_NUMBERS
            tells = not may_be_measured and _neighbours_are_alike(cells, data)
            if tells and not _runs_with_time(cells, data):
                numbering.append(column.name)
        elif column.kind != "date" or data.target.holds_labels:
            looks = (
                _gives_away(cells[rows], data.y[rows], column.kind == "category", data.target)
                for rows in (few, slice(None))
            )
            if all(looks) and (is_target or not _is_the_time(cells, data)):
                giving.append(column.name)
    if giving:
        _warn(
            giving,
            "gives the target away, so held-out figures may flatter. Unless it is known before "
            "the target is, {drop}.",
        )
    if numbering and len(data.x.columns) > 1:  # a lone column was chosen, as a curve's axis
        _warn(
            numbering,
            "looks like row numbers, yet tells the target, as in a sorted file, so held-out "
            "figures may flatter. If it counts periods, {time}; if it only numbers rows, {drop}.",
        )


def _suspects(data: Data) -> Iterator[tuple[Column, Floats]]:
    """A sparse column cannot tell the target if far more of its cells are 0 than targets agree."""
    x = data.x
    if not x.is_sparse:
        return zip(x.columns, x.each_column(), strict=True)
    cells, unusual = x.sparse, len(data) - np.bincount(pd.factorize(data.y)[0]).max()
    full = np.flatnonzero(2 * filled(cells) >= unusual)
    return zip((x.columns[p] for p in full), dense_columns(cells[:, full]), strict=True)


def _warn(names: list[str], problem: str) -> None:
    listed = ", ".join(f'"{name}"' for name in names[:10]) + (", ..." if names[10:] else "")
    subject = f"Each of the columns {listed} " if names[1:] else f"Column {listed} "
    python = problem.format(drop="drop it from X", time="pass it as time=")
    command_line = problem.format(drop="leave it out with --drop", time="give it as --time")
    warn(Worded(subject + python, subject + command_line), LeakWarning)


def _is_varied(y: Array) -> bool:
    commonest = np.bincount(pd.factorize(y)[0]).max(initial=0)
    return bool(len(y) >= FEWEST_ROWS and len(y) - commonest >= FEWEST_UNUSUAL)


def _gives_away(cells: Floats, y: Array, has_levels: bool, kind: Target) -> bool:
    """Whether the column recodes the target, or puts the rows in the target's own order."""
    known = ~np.isnan(cells)
    if not known.all():
        if _recodes(known, y, False):
            return True
        if known.mean() < 0.5 or not _is_varied(y[known]):
            return False
        cells, y = cells[known], y[known]
    # Any rare flag whose rows share one of two targets would pass for being in their order.
    if has_levels or kind.holds_labels or len(pd.unique(y)) == 2:
        return _recodes(cells, y, has_levels)
    if not (_never_falls(cells, y) or _never_falls(-cells, y)):
        return False
    coarser, finer = sorted((len(pd.unique(cells)), len(pd.unique(y))))
    return coarser >= min(finer, FINE_STEPS)


def _recodes(cells: Array, y: Array, may_be_finer: bool) -> bool:
    """Whether each of the column's few values goes with one target."""
    codes, values = pd.factorize(cells)
    if len(values) * (ROWS_IN_A_LEVEL if may_be_finer else 2) > len(y):
        return may_be_finer and _recodes(cells, y, False)
    told = np.empty(len(values), y.dtype)
    told[codes] = y
    return np.array_equal(told[codes], y) and (may_be_finer or len(pd.unique(told)) == len(told))


def _never_falls(cells: Array, other: Array) -> bool:
    return bool((np.diff(other[np.lexsort((other, cells))]) >= 0).all())


def _is_the_time(cells: Floats, data: Data) -> bool:
    time = data.time
    if time is None:
        return False
    is_in_step = _never_falls(cells, time) and len(pd.unique(cells)) == len(pd.unique(time))
    return is_in_step or _recodes(cells, time, False)


def _runs_with_time(cells: Floats, data: Data) -> bool:
    if data.time is None or np.ptp(data.time) == 0:
        return False
    return bool(abs(np.corrcoef(_ranks(cells), _ranks(data.time))[0, 1]) > WITH_TIME)


def _neighbours_are_alike(numbers: Floats, data: Data) -> bool:
    """Whether a row's target tells that of the next, among rows that a split may part."""
    order = np.argsort(numbers)
    parted = np.diff(data.units[order]) != 0
    before, after = order[:-1][parted], order[1:][parted]
    if not len(before):
        return False
    if data.target.holds_labels:
        by_chance = np.sum((np.bincount(data.y) / len(data)) ** 2)
        likeness = (np.mean(data.y[before] == data.y[after]) - by_chance) / (1 - by_chance)
    else:
        centred = _ranks(data.y) - (len(data) + 1) / 2
        likeness = np.mean(centred[before] * centred[after]) / centred.var()
    return bool(likeness > max(LEAST_LIKENESS, LEAST_Z / np.sqrt(len(before))))


def _ranks(values: Array) -> Floats:
    return np.asarray(pd.Series(values).rank(), dtype=np.float64)
