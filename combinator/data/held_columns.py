"""The cells of a large table, column by column, in the type and memory that they came in."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from combinator.arrays import Array, Floats, Ints, read_only

# A table of more cells than this is never made into one matrix unless a learner asks for it.
MOST_CELLS = 2**22
BLOCK_CELLS = 2**20
# In a shorter block, the work for each column would outweigh that for its cells.
FEWEST_ROWS = 64

Step = Callable[[Floats], Floats]


def is_large(n_rows: int, n_columns: int) -> bool:
    return n_rows > FEWEST_ROWS and n_rows * n_columns > MOST_CELLS


def spans(n_rows: int, n_columns: int) -> Iterator[slice]:
    """The rows of each block."""
    step = max(FEWEST_ROWS, min(BLOCK_CELLS, MOST_CELLS) // max(n_columns, 1))
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


class Held(NamedTuple):
    """The column at `position` of a two-dimensional array, which other columns may share.

    store : that array, or a function that gives any rows of a single column.
    rows : positions in that array, or None for all of them.
    steps : what is done to its cells, each by itself, as they are read.
    """

    store: Array | Callable[[Ints | slice], Array]
    position: int = 0
    rows: Ints | None = None
    steps: tuple[Step, ...] = ()

    @classmethod
    def of(cls, cells: Array) -> "Held":
        return cls(read_only(cells)[:, None])

    @classmethod
    def narrowed(cls, cells: Floats) -> "Held":
        """In the narrowest floats that hold every cell exactly."""
        with np.errstate(over="ignore", under="ignore"):
            for kind in np.float16, np.float32:
                looks = cells[:100], cells
                if all(np.array_equal(own.astype(kind), own, equal_nan=True) for own in looks):
                    return cls.of(cells.astype(kind))
        return cls.of(cells)

    def then(self, step: Step) -> "Held":
        return self._replace(steps=(*self.steps, step))

    def stored(self, rows: Ints | slice, width: int = 1) -> Array:
        """(rows, width) from this column on, before any step. It may be a view."""
        rows = rows if self.rows is None else self.rows[rows]
        if callable(self.store):
            return self.store(rows)[:, None]
        if width == 1:
            return self.store[:, self.position][rows][:, None]
        return self.store[rows, self.position : self.position + width]

    def after_steps(self, cells: Floats) -> Floats:
        for step in self.steps:
            cells = step(cells)
        return cells


class HeldColumns:
    """Stands for a matrix of 64-bit floats, of which only the parts that are read are made."""

    def __init__(self, columns: Iterable[Held], n_rows: int) -> None:
        self.columns = tuple(columns)
        self.shape = n_rows, len(self.columns)

    @classmethod
    def of(cls, matrix: Array) -> "HeldColumns":
        store = read_only(np.asarray(matrix))
        return cls((Held(store, position) for position in range(store.shape[1])), len(store))

    def __reduce__(self) -> tuple[Any, ...]:
        return HeldColumns, (self.columns, self.shape[0])

    def select(self, positions: Sequence[int]) -> "HeldColumns":
        return HeldColumns((self.columns[position] for position in positions), self.shape[0])

    def take(self, rows: Ints | None) -> "HeldColumns":
        if rows is None:
            return self
        distinct = {id(column.rows): column.rows for column in self.columns}
        taken = {key: rows if own is None else own[rows] for key, own in distinct.items()}
        return HeldColumns((c._replace(rows=taken[id(c.rows)]) for c in self.columns), len(rows))

    def column(self, position: int, rows: Ints | None = None) -> Floats:
        """A copy."""
        own = self.columns[position]
        cells = own.stored(slice(None) if rows is None else rows)[:, 0]
        return own.after_steps(cells.astype(np.float64))

    def each_column(self, rows: Ints | None = None) -> Iterator[Floats]:
        return (self.column(position, rows) for position in range(self.shape[1]))

    def blocks(self) -> Iterator[tuple[slice, Floats]]:
        return ((rows, self._block(rows)) for rows in spans(*self.shape))

    def matrix(self, rows: Ints | None = None) -> Floats:
        """C-ordered. It is the stored array itself if that is such a matrix."""
        if rows is None and (stored := self._stored_matrix()) is not None:
            return stored
        matrix = np.empty((self.shape[0] if rows is None else len(rows), self.shape[1]))
        for span in spans(*matrix.shape):
            self._fill(matrix[span], span if rows is None else rows[span])
        return matrix

    def _stored_matrix(self) -> Floats | None:
        if len(self._runs) != 1 or any(column.steps for column in self.columns):
            return None
        store, rows = self.columns[0].store, self.columns[0].rows
        if callable(store) or rows is not None or store.shape != self.shape:
            return None
        return store if store.dtype == np.float64 and store.flags.c_contiguous else None

    @cached_property
    def _runs(self) -> list[slice]:
        """Columns that lie side by side in one array, and so are read together."""
        keys = [(id(c.store), id(c.rows), c.position - at) for at, c in enumerate(self.columns)]
        starts = [at for at, key in enumerate(keys) if not at or key != keys[at - 1]]
        return [slice(*ends) for ends in zip(starts, [*starts[1:], len(keys)], strict=False)]

    def _block(self, rows: slice) -> Floats:
        block = np.empty((rows.stop - rows.start, self.shape[1]))
        self._fill(block, rows)
        return block

    def _fill(self, block: Floats, rows: Ints | slice) -> None:
        for run in self._runs:
            block[:, run] = self.columns[run.start].stored(rows, run.stop - run.start)
        for position, column in enumerate(self.columns):
            if column.steps:
                block[:, position] = column.after_steps(block[:, position])
