"""Telling when a row to predict is unlike the rows of the fit."""

from collections.abc import Callable, Iterable
from functools import cache

import numpy as np

from combinator.arrays import Array, Floats
from combinator.data.cells import SUMMER_TIME, have_zones, hours_ahead, shown
from combinator.data.column import Column
from combinator.data.features import Features
from combinator.data.ranges import LARGEST
from combinator.data.source import Source
from combinator.data.sparse_cells import Sparse
from combinator.errors import (
    MissingWarning,
    NewLevelWarning,
    NewRowWarning,
    Place,
    RangeWarning,
    warn_at,
)

MOST_NAMED = 5


class _Marks:
    """The cells that share one fault: how many, in which columns, and the first of them."""

    def __init__(self, n_columns: int) -> None:
        self.count, self.in_column = 0, np.zeros(n_columns, np.int64)
        self.row, self.position, self.cell = 0, 0, np.nan

    def add(self, marked: Array, block: Floats, start: int) -> None:
        if not (count := int(np.count_nonzero(marked))):
            return
        if not self.count:
            row, self.position = divmod(int(marked.argmax()), marked.shape[1])
            self.row, self.cell = start + row, block[row, self.position]
        self.count += count
        self.in_column += marked.sum(axis=0)


class NewRowCheck:
    """Compares new rows with what the columns held at fit."""

    def __init__(self, columns: tuple[Column, ...], read_as_text: tuple[int, ...] = ()) -> None:
        self.columns = columns
        self.by_code = ~np.isin(np.arange(len(columns)), read_as_text)
        reaches = [column.reach or (-LARGEST, LARGEST) for column in columns]
        # Shaped as one row, which NumPy then compares without broadcasting.
        self.lowest, self.highest = np.array(reaches).T[:, None].copy()
        self.complete = np.array([not column.has_missing for column in columns])
        self.closed = np.array([bool(column.levels) and not column.pooled for column in columns])
        self.dated = [p for p, column in enumerate(columns) if column.zoned is not None]

    def is_ordinary(self, matrix: Floats) -> bool:
        """Whether every cell is present, finite and within reach."""
        within = (matrix >= self.lowest) & (matrix <= self.highest)
        return int(np.count_nonzero(within)) == matrix.size

    def odd_columns(self, cells: Sparse) -> list[int]:
        """The columns of a sparse table that may hold a cell that is not ordinary."""
        lowest, highest = self.lowest[0], self.highest[0]
        is_odd = (lowest > 0) | (highest < 0)
        within = (cells.data >= lowest[cells.indices]) & (cells.data <= highest[cells.indices])
        is_odd[cells.indices[~within]] = True
        return list(np.flatnonzero(is_odd).tolist())

    def warn(self, source: Source, blocks: Iterable[Floats], *, expects_gaps: bool) -> None:
        """At most one warning of each kind. The `blocks` hold all the rows, in order."""
        far, unknown, missing = (_Marks(len(self.columns)) for _ in range(3))
        present = cache(lambda position: source.column(position).notna().to_numpy())
        start = 0
        for block in blocks:
            gaps = np.isnan(block)
            new = gaps & self.closed
            for position in np.flatnonzero(new.any(axis=0)).tolist():
                new[:, position] &= present(position)[start : start + len(block)]
            far.add((block < self.lowest) | (block > self.highest), block, start)
            unknown.add(new & self.by_code, block, start)
            if not expects_gaps:
                missing.add(gaps & self.complete & ~new, block, start)
            start += len(block)
        if far.count:
            column = self.columns[far.position]
            low, high = (written(column, end) for end in column.span or ())
            self._say(
                RangeWarning,
                far,
                f"{written(column, far.cell)} is far outside the range at fit, {low} to "
                f"{high}, so its prediction is a guess. Check its units, and whether it marks a "
                "missing cell.",
            )
        if unknown.count:
            self._say(
                NewLevelWarning,
                unknown,
                f"{shown(source.column(unknown.position), unknown.row)} is no level that the model "
                "knows, so it counts as missing. Check its spelling, or fit on rows that have it.",
            )
        if missing.count:
            self._say(
                MissingWarning,
                missing,
                "the cell is missing, but none was at fit, so its prediction is a guess. Fill it "
                "in, or fit on rows with such gaps.",
            )

    def warn_of_zones(self, source: Source, days_at: Callable[[int], Floats]) -> None:
        for position in self.dated:
            cells, column = source.column(position), self.columns[position]
            odd = (have_zones(cells) != column.zoned) & ~np.isnan(days_at(position))
            problem = (
                f"has {'no' if column.zoned else 'a'} time zone, unlike this column at fit, and a "
                "time without one counts as UTC. Give both a zone, or neither."
            )
            if column.offsets and column.zone is None and not odd.any():
                (low, high), hours = column.offsets, hours_ahead(cells)
                odd = (hours < low - SUMMER_TIME) | (hours > high + SUMMER_TIME)
                seen = f"{low:+g}" + f" to {high:+g}" * (high > low)
                problem = (
                    f"has an offset from UTC unlike the fit's, {seen} hours. A model that reads "
                    "hours or weekdays takes them from this clock. Give local times, or fit on "
                    "dates in one named time zone."
                )
            if odd.any():
                marks = _Marks(len(self.columns))
                marks.row, marks.position, marks.count = int(odd.argmax()), position, int(odd.sum())
                marks.in_column[position] = marks.count
                self._say(NewRowWarning, marks, f"{shown(cells, marks.row)} {problem}")

    def _say(self, kind: type[NewRowWarning], marks: _Marks, problem: str) -> None:
        names = (column.name for column in self.columns)
        cells = dict(zip(names, marks.in_column.tolist(), strict=True))
        place = Place(column=self.columns[marks.position].name, row=marks.row)
        warn_at(place, problem + such_cells(cells), kind, cells)


def such_cells(cells: dict[str, int]) -> str:
    """The sentence that ends a warning of several cells, from their number in each column."""
    names, count = [f'"{name}"' for name in cells if cells[name]], sum(cells.values())
    listed = ", ".join(names[:MOST_NAMED]) + ", ..." * (len(names) > MOST_NAMED)
    return f" There are {count:,} such cells, in {listed}." if count > 1 else ""


def place_of_row(x: Features, row: int) -> Place:
    """The user's own row, and its column that lies furthest outside its range at fit, if any."""
    cells = x.take(np.array([row])).values[0].tolist()
    furthest, name = 0.0, None
    for column, cell in zip(x.columns, cells, strict=True):
        low, high = column.span or (cell, cell)
        if (beyond := max(low - cell, cell - high) / (high - low or 1.0)) > furthest:
            furthest, name = beyond, column.name
    return Place("X", name, int(x.origin[row]))


def written(column: Column, value: float) -> str:
    if column.kind == "date":
        return str(np.datetime64(round(value * 86_400), "s")).removesuffix("T00:00:00")
    return f"{value:.10g}{' days' * (column.kind == 'duration')}"
