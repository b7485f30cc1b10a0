"""Telling when a row to predict is unlike the rows of the fit."""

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

    def warn(self, source: Source, matrix: Floats, *, expects_gaps: bool) -> None:
        """At most one warning of each kind."""
        far, gaps = (matrix < self.lowest) | (matrix > self.highest), np.isnan(matrix)
        new = gaps & self.closed
        for position in np.flatnonzero(new.any(axis=0)):
            new[:, position] &= source.column(int(position)).notna().to_numpy()
        if found := _first(far):
            column = self.columns[found[1]]
            low, high = (written(column, end) for end in column.span or ())
            self._say(
                RangeWarning,
                far,
                f"{written(column, matrix[found])} is far outside the range at fit, {low} to "
                f"{high}, so its prediction is a guess. Check its units, and whether it marks a "
                "missing cell.",
            )
        if found := _first(unknown := new & self.by_code):
            self._say(
                NewLevelWarning,
                unknown,
                f"{shown(source.column(found[1]), found[0])} is no level that the model knows, so "
                "it counts as missing. Check its spelling, or fit on rows that have it.",
            )
        if not expects_gaps and (gaps := gaps & self.complete & ~new).any():
            self._say(
                MissingWarning,
                gaps,
                "the cell is missing, but none was at fit, so its prediction is a guess. Fill it "
                "in, or fit on rows with such gaps.",
            )

    def warn_of_zones(self, source: Source, matrix: Floats) -> None:
        for position in self.dated:
            cells, column = source.column(position), self.columns[position]
            odd = (have_zones(cells) != column.zoned) & ~np.isnan(matrix[:, position])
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
                marked = np.outer(odd, np.arange(len(self.columns)) == position)
                self._say(NewRowWarning, marked, f"{shown(cells, int(odd.argmax()))} {problem}")

    def _say(self, kind: type[NewRowWarning], marked: Array, problem: str) -> None:
        row, position = _first(marked) or (0, 0)
        if (count := np.count_nonzero(marked)) > 1:
            names = [f'"{self.columns[p].name}"' for p in np.flatnonzero(marked.any(axis=0))]
            listed = ", ".join(names[:MOST_NAMED]) + ", ..." * (len(names) > MOST_NAMED)
            problem += f" There are {count:,} such cells, in {listed}."
        warn_at(Place(column=self.columns[position].name, row=row), problem, kind)


def place_of_row(x: Features, row: int) -> Place:
    """The user's own row, and its column that lies furthest outside its range at fit, if any."""
    cells = x.take(np.array([row])).values[0].tolist()
    furthest, name = 0.0, None
    for column, cell in zip(x.columns, cells, strict=True):
        low, high = column.span or (cell, cell)
        if (beyond := max(low - cell, cell - high) / (high - low or 1.0)) > furthest:
            furthest, name = beyond, column.name
    return Place("X", name, int(x.origin[row]))


def _first(marked: Array) -> tuple[int, int] | None:
    return divmod(int(marked.argmax()), marked.shape[1]) if np.count_nonzero(marked) else None


def written(column: Column, value: float) -> str:
    if column.kind == "date":
        return str(np.datetime64(round(value * 86_400), "s")).removesuffix("T00:00:00")
    return f"{value:.10g}{' days' * (column.kind == 'duration')}"
