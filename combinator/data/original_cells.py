"""What the matrix loses of a column: the text of its cells, or the hour on its own clock."""

from functools import cached_property
from typing import NamedTuple

import attrs
import numpy as np

from combinator.arrays import Array, Ints
from combinator.data.cells import read_local_days, read_text
from combinator.data.column import Column
from combinator.data.source import Source


class _Read(NamedTuple):
    cells: Array


@attrs.frozen(eq=False, slots=False)
class OriginalCells:
    """The column at `position` of the user's table. Nothing is read until `cells` is asked for.

    rows : positions in the user's table, or None for all of them.
    whole : the same column with all of its rows, which is read once for every part of it.
    """

    column: Column
    source: Source
    position: int
    rows: Ints | None = None
    whole: "OriginalCells | _Read | None" = None

    @cached_property
    def cells(self) -> Array:
        """Local days for dates, and otherwise text."""
        if self.whole is not None:
            return self.whole.cells[self.rows]
        read = read_local_days if self.column.kind == "date" else read_text
        return read(self.column, self.source.column(self.position))

    def take(self, rows: Ints | None) -> "OriginalCells":
        if rows is None:
            return self
        rows = rows if self.rows is None else self.rows[rows]
        return attrs.evolve(self, rows=rows, whole=self.whole or self)

    def with_cells(self, cells: Array) -> "OriginalCells":
        """The same column with other cells, which are already read."""
        return attrs.evolve(self, rows=np.arange(len(cells)), whole=_Read(cells))


def loses_detail(column: Column) -> bool:
    """Whether the user's cells may say more than the column's floats."""
    return column.kind in ("category", "date") or column.pooled or column.length > 0
