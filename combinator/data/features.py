"""`x`: some rows of one shared table."""

import threading
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from combinator.arrays import Array, Floats, Ints, columns_of, joined, read_only
from combinator.data import held_columns, sparse_cells, vector_cells
from combinator.data.column import Column, Level, encoding, text_of
from combinator.data.dictionaries import Lists
from combinator.data.held_columns import Held, HeldColumns, Step
from combinator.data.lineage import HAND_MADE, Encoding, Lineage, Selection
from combinator.data.original_cells import OriginalCells
from combinator.data.private_text import LevelHash
from combinator.data.sparse_cells import Sparse
from combinator.errors import SpecError, suggest, warning_once

Prepared = TypeVar("Prepared")

# Indicators that make a large table this many times as wide are held sparse.
THIN = 16


class Table:
    """Every row given to one call of fit or predict, and whatever was prepared from them.

    cells : (rows, columns), NaN where missing, codes for categories. They are a C-ordered matrix,
        sparse rows, or, if there are many, held by column as they came.
    frame : the user's own frame with the same rows and columns, if there was one; or a function
        that makes it, since few learners ask for it.
    lineage : how it was made from the user's table.
    originals : by position, the user's own cells of the columns that hold levels, text or dates.
    origin : each row's position in the user's table, or None if it is the same here.
    """

    def __init__(
        self,
        columns: tuple[Column, ...],
        matrix: Floats | Sparse | HeldColumns,
        frame: Any = None,
        lineage: Lineage = HAND_MADE,
        originals: Mapping[int, OriginalCells] | None = None,
        origin: Ints | None = None,
    ) -> None:
        self.columns = columns
        self.is_sparse = not isinstance(matrix, np.ndarray) and bool(issparse(matrix))
        self.cells: Any = matrix
        self.is_held = isinstance(matrix, HeldColumns)
        if not (self.is_sparse or self.is_held):
            cells = np.asarray(matrix)
            if cells.size > held_columns.MOST_CELLS and held_columns.is_large(*cells.shape):
                self.cells, self.is_held = HeldColumns.of(cells), True
            else:
                self.cells = read_only(np.ascontiguousarray(cells, dtype=np.float64))
        self.n_rows: int = self.cells.shape[0]
        self._frame, self.has_frame, self.lineage = frame, frame is not None, lineage
        self.originals, self.origin = originals or {}, origin
        self.prepared: dict[Hashable, Any] = {}
        self._lock = threading.RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Table, (
            self.columns,
            self.cells,
            self.frame,
            self.lineage,
            self.originals,
            self.origin,
        )

    @property
    def frame(self) -> Any:
        return self.once("frame", self._frame) if callable(self._frame) else self._frame

    @property
    def matrix(self) -> Floats:
        """The cells, made dense at first need."""
        if self.is_sparse:
            return self.once("dense", lambda: read_only(sparse_cells.as_dense(self.cells)))
        if self.is_held:
            return self.once("dense", lambda: read_only(self.cells.matrix()))
        return cast(Floats, self.cells)

    def once(self, key: Hashable, make: Callable[[], Prepared]) -> Prepared:
        if key not in self.prepared:
            with self._lock:
                if key not in self.prepared:
                    self.prepared[key] = make()
        return cast(Prepared, self.prepared[key])


class Features:
    """The columns that a learner sees. Taking rows copies nothing until `values` is read.

    rows : positions in `table`, or None for all of them.
    """

    def __init__(self, table: Table, rows: Ints | None = None) -> None:
        self.table = table
        self.rows = rows

    @classmethod
    def of(cls, values: Floats, names: Sequence[str | Column] | None = None) -> "Features":
        """Features over a plain matrix. A `Column` in place of a name may give it levels."""
        names = names or [f"x{position}" for position in range(values.shape[1])]
        return cls(Table(tuple(n if isinstance(n, Column) else Column(n) for n in names), values))

    def __reduce__(self) -> tuple[Any, ...]:
        return Features, (self.table, self.rows)

    def __len__(self) -> int:
        return self.table.n_rows if self.rows is None else len(self.rows)

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.table.columns

    @property
    def origin(self) -> Ints:
        """(rows,) each row's position in the user's table, by which a message names it."""
        rows = np.arange(len(self)) if self.rows is None else self.rows
        return rows if self.table.origin is None else self.table.origin[rows]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def categories(self) -> tuple[tuple[Level, ...] | None, ...]:
        """For each column its levels, in the order of their codes, or None if it holds numbers.

        A hash stands for text that may be private. `text` has the cells themselves.
        """
        return tuple(c.levels if c.kind == "category" else None for c in self.columns)

    @property
    def values(self) -> Floats:
        """(rows, columns), read-only; NaN where missing, codes for categories."""
        return self.table.matrix if self.rows is None else self._copied_rows

    @cached_property
    def _copied_rows(self) -> Floats:
        if self.table.is_held:
            return read_only(self.table.cells.matrix(self.rows))
        cells = self.table.cells[self.rows]
        return read_only(sparse_cells.as_dense(cells) if self.is_sparse else cells)

    @property
    def is_sparse(self) -> bool:
        """Whether the table is held sparse, so that `sparse` is cheap and `values` is not."""
        return self.table.is_sparse

    @property
    def sparse(self) -> Sparse:
        """A copy of `values` as a `scipy.sparse.csr_array`. An absent cell is 0, not missing."""
        if not self.is_sparse:
            return sparse_cells.stacked(block.values for _, block in self.blocks())
        return self.table.cells.copy() if self.rows is None else self.table.cells[self.rows]

    @property
    def is_large(self) -> bool:
        """Whether `values` would take so much memory that `column` or `blocks` should serve."""
        return self.table.is_held and held_columns.is_large(len(self), len(self.columns))

    @property
    def cells(self) -> Floats | Sparse | HeldColumns:
        """What a new table of these rows and columns is to hold. If large, nothing is copied."""
        if self.is_sparse:
            return self.sparse
        return self._held() if self.is_large else self.values

    def _held(self) -> HeldColumns:
        if self.table.is_held:
            return cast(HeldColumns, self.table.cells.take(self.rows))
        return HeldColumns.of(self.values)

    def column(self, position: int) -> Floats:
        """(rows,) a copy of one column of `values`, made without the others."""
        if self.table.is_held:
            return cast(Floats, self.table.cells.column(position, self.rows))
        cells: Floats = (
            self.table.cells[:, [position]].toarray()[:, 0]
            if self.is_sparse
            else self.table.cells[:, position]
        )
        return cells.copy() if self.rows is None else cells[self.rows]

    def blocks(self) -> Iterator[tuple[slice, "Features"]]:
        """The rows in order, a few megabytes at a time: where they stand, and a table of them.

        Unless `is_large`, the one block is these features themselves.
        """
        if not self.is_large:
            yield slice(0, len(self)), self
            return
        for rows in held_columns.spans(len(self), len(self.columns)):
            block = self.take(np.arange(rows.start, rows.stop)).alone()
            try:
                yield rows, block
            finally:  # what was prepared may point back at the block, and so keep it alive
                block.table.prepared.clear()

    def by_blocks(self, work: Callable[["Features"], Array]) -> Array:
        """What `work` gives for each of `blocks`, in one array. A warning is given only once."""
        if not self.is_large:
            return work(self)
        with warning_once():
            parts = ((rows, work(block)) for rows, block in self.blocks())
            return joined(parts, len(self))

    def replacing(self, changes: Mapping[int, Floats | Step]) -> "Features":
        """As `holding`, with other cells in these columns only. A large table shares the rest.

        A change is the new cells, or a function that maps any of the old ones, each by itself.
        """
        if self.is_large:
            columns = list(self._held().columns)
            for at, change in changes.items():
                columns[at] = (
                    columns[at].then(change)
                    if callable(change)
                    else Held.of(np.broadcast_to(change, len(self)))
                )
            return self.holding(HeldColumns(columns, len(self)))
        values = self.values.copy()
        for position, change in changes.items():
            values[:, position] = change(self.column(position)) if callable(change) else change
        return self.holding(values)

    def each_column(self) -> Iterator[Floats]:
        """A copy of each column of `values`, sooner than slicing gives it."""
        if self.is_sparse:
            return sparse_cells.dense_columns(self.sparse)
        if self.table.is_held:
            return (self.column(position) for position in range(len(self.columns)))
        return columns_of(self.values)

    def text(self, position: int) -> Array:
        """(rows,) a column of levels or free text as the user gave it: `str`, or None if missing.

        Pooled levels and those never seen are there too. Equal levels have equal text.
        """
        column, cells = self.columns[position], self._original_cells(position)
        if cells is not None and cells.dtype == object:
            return cells
        if column.kind not in ("category", "empty"):
            raise SpecError(f'column "{column.name}" holds {column.kind}s, so it has no text.')
        texts = np.array([*map(text_of, column.levels), None], dtype=object)
        codes = np.nan_to_num(self.column(position), nan=-1).astype(np.intp)
        return texts[codes if column.levels else np.full(len(self), -1)]

    def factorized(self, position: int) -> tuple[Ints, Array]:
        """Of the whole table's `text`: each row's code, −1 if missing, and the distinct texts."""
        return self.prepared(("factorized", position), lambda x: pd.factorize(x.text(position)))

    def vectors(self, position: int) -> Floats:
        """(rows, length) a column of vectors, read-only, with NaN for a missing one."""
        if not (column := self.columns[position]).length:
            raise SpecError(f'column "{column.name}" holds no vectors.')
        return vector_cells.from_text(self.text(position), column.length)

    def local_days(self, position: int) -> Floats:
        """(rows,) a column of dates as days since 1970 by the clock of its time zone at fit.

        Text with an offset, such as +02:00, goes by its own clock if the fit had no named zone.
        """
        column, cells = self.columns[position], self._original_cells(position)
        if column.kind not in ("date", "empty") or column.pooled:
            raise SpecError(f'column "{column.name}" holds no dates.')
        days = self.column(position)
        return days if cells is None else np.where(np.isnan(cells + days), days, cells)

    def _original_cells(self, position: int) -> Array | None:
        if (own := self.table.originals.get(position % len(self.columns))) is None:
            return None
        return read_only(own.cells if self.rows is None else own.cells[self.rows])

    def given(self, start: int = 0) -> dict[int, OriginalCells]:
        """What a new table of these rows keeps of the user's cells, from its column `start` on."""
        return {start + p: own.take(self.rows) for p, own in self.table.originals.items()}

    def take(self, rows: Ints) -> "Features":
        return Features(self.table, rows if self.rows is None else self.rows[rows])

    def whole(self) -> "Features":
        """Every row of the table. `rows` are positions in its `values`, which are not copied."""
        return self if self.rows is None else Features(self.table)

    def alone(self) -> "Features":
        """These rows as a table of their own, so that nothing is prepared for any others."""
        frame = None
        if self.has_frame:
            frame = self.frame if self.table.is_held else self.frame()
        return Features(
            Table(self.columns, self.cells, frame, self.table.lineage, self.given(), self.origin)
        )

    def prepared(self, key: Hashable, make: Callable[["Features"], Prepared]) -> Prepared:
        """`make(whole table)`, computed once and shared by every fold, draw and round.

        It cannot see the target, so it cannot leak. Index the result with `rows`.
        """
        return self.table.once(key, lambda: make(Features(self.table)))

    def position(self, column: str | int) -> int:
        """Where a column, given by name or by position, stands."""
        count = len(self.columns)
        if isinstance(column, int):
            if not -count <= column < count:
                raise SpecError(f"there is no column {column}: the table has {count} columns.")
            return column % count
        if column not in self.names:
            raise SpecError(f'the table has no column "{column}". {suggest(column, self.names)}')
        return self.names.index(column)

    def select(self, positions: tuple[int, ...]) -> "Features":
        """The same rows with only these columns."""

        step = Selection(tuple(positions))

        def narrow() -> Table:
            table, picked = self.table, list(positions)
            frame = (lambda: _cut(table.frame, slice(None), picked)) if table.has_frame else None
            columns = tuple(table.columns[position] for position in picked)
            originals = _originals_at(table, picked)
            return Table(
                columns,
                table.cells.select(picked) if table.is_held else table.cells[:, picked],
                frame,
                table.lineage.then(step),
                originals,
                table.origin,
            )

        return Features(self.table.once(step, narrow), self.rows)

    def encoded(self, *, missing: bool = False, categories: bool = False) -> "Features":
        """The same rows for a learner that lacks an ability: one-hot levels, filled cells."""
        if missing and categories:
            return self
        table = self.table.once(
            ("encoded", missing, categories), lambda: _encode(self.table, missing, categories)
        )
        return self if table is None else Features(table, self.rows)

    def holding(
        self, values: Floats | HeldColumns, columns: Sequence[Column] | None = None
    ) -> "Features":
        """The same rows with other cells. A column that keeps its place and name keeps its text.

        Without `columns` they stay as they are, and so does the user's frame.
        """
        if columns is None:
            frame = self.frame if self.has_frame else None
            return Features(Table(self.columns, values, frame, originals=self.given()))
        kept = [old.name == new.name for old, new in zip(self.columns, columns, strict=False)]
        originals = {p: cells for p, cells in self.given().items() if p < len(kept) and kept[p]}
        return Features(Table(tuple(columns), values, originals=originals))

    def recomputed(self, values: Floats) -> "Features":
        """The same rows and lineage, with other numbers in columns that a wrapper added."""
        frame = self.frame() if self.has_frame else None
        if frame is not None:
            is_same = (values == self.values) | np.isnan(values) & np.isnan(self.values)
            new = {self.names[p]: values[:, p] for p in np.flatnonzero(~is_same.all(axis=0))}
            is_pandas = isinstance(frame, pd.DataFrame)
            frame = frame.assign(**new) if is_pandas else frame.with_columns(**new)
        return Features(
            Table(self.columns, values, frame, self.table.lineage, self.given(), self.origin)
        )

    def beside(self, other: "Features") -> "Features":
        """These columns, then those of `other`."""
        matrix: Floats | HeldColumns
        if held_columns.is_large(len(self), len(self.columns) + len(other.columns)):
            if len(other) != len(self):
                raise SpecError(f"{len(other)} rows cannot stand beside {len(self)}.")
            matrix = HeldColumns(self._held().columns + other._held().columns, len(self))
        else:
            matrix = np.hstack([self.values, other.values])
        originals = self.given() | other.given(len(self.columns))
        return Features(Table(self.columns + other.columns, matrix, originals=originals))

    @property
    def has_frame(self) -> bool:
        """Whether `frame()` cuts the user's own frame, rather than making one from `values`."""
        return self.table.has_frame

    def frame(self) -> Any:
        """These rows as the user gave them: their own frame, or else a pandas frame."""
        if self.has_frame:
            rows = slice(None) if self.rows is None else self.rows
            frame = _cut(self.table.frame, rows, slice(None))
            return frame.to_pandas() if isinstance(frame, Lists) else frame
        cells: dict[int, Any] = dict(enumerate(self.values.T))
        for position, levels in enumerate(self.categories):
            if levels is not None:
                codes = np.nan_to_num(cells[position], nan=-1).astype(int)
                cells[position] = np.array([*levels, np.nan], dtype=object)[codes]
                if hashed := [
                    c for c, level in enumerate(levels) if LevelHash.read(level) is not None
                ]:
                    is_hashed = np.isin(codes, hashed)
                    cells[position][is_hashed] = self.text(position)[is_hashed]
        return pd.DataFrame(cells).set_axis(list(self.names), axis="columns")


def _cut(frame: Any, rows: Ints | slice, columns: list[int] | slice) -> Any:
    return getattr(frame, "iloc", frame)[rows, columns]


def _originals_at(table: Table, sources: Sequence[int | None]) -> dict[int, OriginalCells]:
    places = (-1 if source is None else source % len(table.columns) for source in sources)
    return {new: table.originals[old] for new, old in enumerate(places) if old in table.originals}


def _encode(table: Table, missing: bool, categories: bool) -> Table | None:
    """The encoded table, or None where it would equal the original."""
    columns, matrix = table.columns, table.cells
    widens = any(
        (column.kind == "category" and not categories) or (column.has_missing and not missing)
        for column in columns
    )
    if not widens and (missing or not _has_gaps(table)):
        return None
    derived = encoding(columns, missing=missing, categories=categories)
    described = tuple(column.describe(columns[column.source]) for column in derived)
    lineage = table.lineage.then(Encoding(missing, categories))
    is_thin = len(derived) > THIN * len(columns)
    if table.is_sparse or (is_thin and sparse_cells.is_large(table.n_rows, len(derived))):
        thin = sparse_cells.sparse_encoding(Features(table).each_column(), derived, table.n_rows)
        return Table(described, thin, None, lineage, origin=table.origin)
    originals = _originals_at(
        table, [c.source if c.rule in ("copy", "fill") else None for c in derived]
    )
    if table.is_held:
        held = HeldColumns(
            (matrix.columns[c.source].then(c.compute) for c in derived), table.n_rows
        )
        return Table(described, held, None, lineage, originals, table.origin)
    encoded = np.empty((len(derived), len(matrix)))
    by_column = np.ascontiguousarray(matrix.T)
    for cells, column in zip(encoded, derived, strict=True):
        cells[:] = column.compute(by_column[column.source])
    return Table(described, np.ascontiguousarray(encoded.T), None, lineage, originals, table.origin)


def _has_gaps(table: Table) -> bool:
    if table.is_held:
        return any(np.isnan(block).any() for _, block in table.cells.blocks())
    return bool(np.isnan(table.cells.data if table.is_sparse else table.cells).any())
