"""The one reading of a table: columns are fixed at fit and matched by name at predict."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from combinator.arrays import Floats, Ints, Mask, columns_of
from combinator.data.cells import (
    CellError,
    Cells,
    describe_column,
    read_cells,
    read_plain_cell,
    readable,
)
from combinator.data.column import Column
from combinator.data.dictionaries import Lists
from combinator.data.features import Features, Table
from combinator.data.held_columns import Held, HeldColumns, is_large
from combinator.data.lineage import HAND_MADE, Lineage
from combinator.data.new_rows import NewRowCheck
from combinator.data.original_cells import OriginalCells, loses_detail
from combinator.data.ranges import reach_of, resumes, without_wild
from combinator.data.source import FrameColumn, SomeRows, Source
from combinator.data.sparse_cells import Sparse, as_dense, dense_columns, filled
from combinator.errors import DataError, Place, warn

# Up to here, a loop over the cells costs less than asking pandas about each column.
FEW_ROWS = 50
# And up to here, less than asking for a frame's types.
FEW_CELLS = 50
# Between these, a column's range and a slope per unit of it are still floats.
SMALLEST_CELL, LARGEST_CELL = 1e-200, 1e300


@attrs.frozen
class Schema:
    """
    named : the table at fit was a frame, so later frames are matched by name.
    read_as_text : the positions of unpooled columns in which the model can read a new level.
    """

    columns: tuple[Column, ...]
    named: bool
    read_as_text: tuple[int, ...] = ()

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def _all_numbers(self) -> bool:
        return all(column.kind == "number" and not column.order for column in self.columns)

    @cached_property
    def _losing_detail(self) -> list[int]:
        return [position for position, column in enumerate(self.columns) if loses_detail(column)]

    def originals(self, source: Source) -> dict[int, OriginalCells]:
        return {p: OriginalCells(self.columns[p], source, p) for p in self._losing_detail}

    @cached_property
    def _new_row_check(self) -> NewRowCheck:
        return NewRowCheck(self.columns, self.read_as_text)

    def matches_by_name(self, source: Source) -> bool:
        """Keys often come sorted, so those that number an array's columns are taken as names."""
        if source.names is None:
            return False
        return self.named or (isinstance(source.frame, Lists) and {*self.names} <= {*source.names})

    def read(
        self,
        table: Any,
        reader: str = "the model",
        *,
        warns: bool = False,
        expects_gaps: bool = False,
    ) -> Features:
        """A table at predict. `reader` names the estimator in errors.

        With `warns`, it says when a row is unlike those of the fit.
        """
        source = table if isinstance(table, Source) else Source(table)
        if self.matches_by_name(source):
            if source.names != self.names:
                source = source.cut(slice(None), self._positions_in(source))
        elif source.n_columns != len(self.columns):
            raise DataError(
                f"X has {source.n_columns} features, but {reader} is expecting "
                f"{len(self.columns)} features as input."
            )
        if source.is_sparse and all(column.kind in ("number", "empty") for column in self.columns):
            return self._read_sparse(source, warns, expects_gaps)
        if is_large(source.n_rows, source.n_columns):
            return self._read_large(source, warns, expects_gaps)
        is_small_frame = source.frame is not None and source.n_rows * source.n_columns <= FEW_CELLS
        if not is_small_frame and self._all_numbers and source.holds_only_numbers():
            matrix = source.numbers()
        elif source.n_rows <= FEW_ROWS:
            matrix = _read_cell_by_cell(self.columns, source)
        else:
            matrix = _read_columns(self.columns, source, None)
        if warns and self._new_row_check.dated:
            self._new_row_check.warn_of_zones(source, matrix.T.__getitem__)
        if not self._new_row_check.is_ordinary(matrix):
            _refuse_infinity(self.columns, matrix, None)
            if warns:
                self._new_row_check.warn(source, [matrix], expects_gaps=expects_gaps)
        frame = source.frame if self.named else None
        return Features(
            Table(self.columns, matrix, frame, HAND_MADE, originals=self.originals(source))
        )

    def _read_large(self, source: Source, warns: bool, expects_gaps: bool) -> Features:
        check, is_ordinary = self._new_row_check, True
        if self._all_numbers and source.holds_only_numbers() and _is_an_array(source):
            cells = HeldColumns.of(source.array)
        else:
            held = (_held(c, source, position, None) for position, c in enumerate(self.columns))
            cells = HeldColumns(held, source.n_rows)
        if warns:
            check.warn_of_zones(source, cells.column)
        for rows, block in cells.blocks():
            if not check.is_ordinary(block):
                is_ordinary = False
                _refuse_infinity(self.columns, block, np.arange(rows.start, rows.stop))
        if warns and not is_ordinary:
            check.warn(source, (block for _, block in cells.blocks()), expects_gaps=expects_gaps)
        frame = source.frame if self.named else None
        return Features(Table(self.columns, cells, frame, originals=self.originals(source)))

    def _read_sparse(self, source: Source, warns: bool, expects_gaps: bool) -> Features:
        cells = source.array
        if odd := self._new_row_check.odd_columns(cells):
            columns = tuple(self.columns[position] for position in odd)
            matrix = as_dense(cells[:, odd])
            _refuse_infinity(columns, matrix, None)
            if warns:
                NewRowCheck(columns).warn(Source(matrix), [matrix], expects_gaps=expects_gaps)
        return Features(Table(self.columns, cells))

    def _positions_in(self, source: Source) -> list[int]:
        positions = {name: position for position, name in enumerate(source.names or ())}
        if absent := [f'"{name}"' for name in self.names if name not in positions]:
            raise DataError(f"X lacks columns that it had at fit: {', '.join(absent[:10])}.")
        source.refuse_repeated(self.names)
        return [positions[name] for name in self.names]


def read_training_table(
    source: Source,
    kept: Ints | None = None,
    names: list[str] | None = None,
    describers: Mapping[str, Callable[[str, Cells], Column]] | None = None,
    time: Ints | None = None,
) -> tuple[Schema, Features]:
    """Learn the schema from the `kept` rows (None for all), and read them.

    names : for columns that were cut from a wider array, what they were called there.
    describers : by name, for columns whose role decides how they are read.
    time : each kept row's period.
    """
    if source.n_columns == 0:
        raise DataError(
            f"X has 0 feature(s) (shape=({source.n_rows}, 0)) while a minimum of 1 is required."
        )
    if isinstance(source.frame, Lists):
        source = Source(source.frame.to_pandas())
    names = names or source.names_or_numbered()
    source.refuse_repeated(names)
    frame = source.frame
    if kept is not None and is_large(len(kept), source.n_columns) and not source.is_sparse:
        source = SomeRows(source, kept)
        frame = None if frame is None else source.own_frame
    elif kept is not None:
        source = source.cut(kept, slice(None))
        frame = source.frame
    if source.is_sparse:
        cells = _sparse_within_range(names, source.array, kept)
        schema = Schema(_measure_sparse(names, cells), named=False)
        return schema, Features(Table(schema.columns, cells, None, Lineage(schema), origin=kept))
    columns = tuple(Column(name) for name in names)
    if not (is_plain := source.holds_only_numbers() and not describers):
        described = []
        for position, name in enumerate(names):
            with _cell_errors(name, kept):
                describe = (describers or {}).get(name, describe_column)
                described.append(describe(name, source.column(position)))
        columns = tuple(described)
    read = _read_by_column if is_large(source.n_rows, source.n_columns) else _read_matrix
    columns, matrix = read(columns, source, is_plain, kept, time)
    schema = Schema(columns, named=source.names is not None)
    return schema, Features(
        Table(columns, matrix, frame, Lineage(schema), schema.originals(source), kept)
    )


def _read_matrix(
    columns: tuple[Column, ...],
    source: Source,
    is_plain: bool,
    kept: Ints | None,
    time: Ints | None,
) -> tuple[tuple[Column, ...], Floats]:
    """The measured columns and their cells. A table `is_plain` if it holds only numbers."""
    matrix = source.numbers() if is_plain else _read_columns(columns, source, kept)
    _refuse_infinity(columns, matrix, kept)
    matrix = _within_range(columns, matrix, kept)
    pairs = zip(columns, columns_of(matrix), strict=True)
    return tuple(_settled(*pair, time) for pair in pairs), matrix


def _read_by_column(
    columns: tuple[Column, ...],
    source: Source,
    is_plain: bool,
    kept: Ints | None,
    time: Ints | None,
) -> tuple[tuple[Column, ...], HeldColumns]:
    """As `_read_matrix`, with one column of 64-bit floats at a time."""
    whole = source.whole if isinstance(source, SomeRows) else source
    if is_plain and _is_an_array(whole):
        given = HeldColumns.of(whole.array).take(kept)
    else:
        read = (_held(column, source, position, kept) for position, column in enumerate(columns))
        given = HeldColumns(read, source.n_rows)
    measured, held = [], []
    for column, own, cells in zip(columns, given.columns, given.each_column(), strict=True):
        _refuse_infinity((column,), matrix := cells[:, None], kept)
        usable = _within_range((column,), matrix, kept)
        held.append(own if usable is matrix else own.then(_without_tiny))
        measured.append(_settled(column, usable[:, 0], time))
    return tuple(measured), HeldColumns(held, source.n_rows)


def _is_an_array(source: Source) -> bool:
    return source.frame is None and not source.is_sparse


def _held(column: Column, source: Source, position: int, kept: Ints | None) -> Held:
    """Plain numbers stay where they are."""
    with _cell_errors(column.name, kept):
        whole = source.whole if isinstance(source, SomeRows) else source
        cells = whole.column(position)
        is_plain = isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "fiub"
        if is_plain and column.kind == "number" and not (column.order or column.spelling):
            return Held(FrameColumn(whole, position), rows=kept)
        return Held.narrowed(read_cells(column, cells if kept is None else source.column(position)))


def _settled(column: Column, cells: Floats, time: Ints | None) -> Column:
    return _measure(column.without_private_text(cells, pooled=column.pooled), cells, time)


def _is_tiny(cells: Floats) -> Mask:
    tiny: Mask = (cells < SMALLEST_CELL) & (cells > -SMALLEST_CELL) & (cells != 0)
    return tiny


def _without_tiny(cells: Floats) -> Floats:
    return np.where(_is_tiny(cells), 0.0, cells)


def lineage_of(x: Features) -> Lineage:
    """Columns that a learner made by hand are read from a table that has their names."""
    if x.table.lineage.schema is not None:
        return x.table.lineage
    return x.table.once("lineage", lambda: Lineage(Schema(x.columns, named=True)))


def measured_columns(x: Features) -> tuple[Column, ...]:
    """The columns, with the fills and ranges that these rows give them."""
    return tuple(map(_measure, x.columns, x.each_column()))


def _read_columns(columns: tuple[Column, ...], source: Source, kept: Ints | None) -> Floats:
    matrix = np.empty((source.n_rows, len(columns)))
    for position, column in enumerate(columns):
        with _cell_errors(column.name, kept):
            matrix[:, position] = read_cells(column, source.column(position))
    return matrix


def _read_cell_by_cell(columns: tuple[Column, ...], source: Source) -> Floats:
    """A column with any unusual cell is left to `read_cells`, which knows every rule."""
    if not (rows := source.cells()):
        return _read_columns(columns, source, None)
    read = [list(map(read_plain_cell, columns, row)) for row in rows]
    matrix = np.array(read, dtype=np.float64)
    for position in sorted({p for row in read for p, cell in enumerate(row) if cell is None}):
        with _cell_errors(columns[position].name, None):
            matrix[:, position] = read_cells(columns[position], source.column(position))
    return matrix


def _measure(column: Column, cells: Floats, time: Ints | None = None) -> Column:
    known = cells[~np.isnan(cells)]
    if not len(known):
        return Column(
            column.name, "empty", has_missing=True, pooled=column.pooled, length=column.length
        )
    column = attrs.evolve(column, has_missing=len(known) < len(cells))
    if column.kind == "category":
        return attrs.evolve(column, fill=float(np.bincount(known.astype(np.intp)).argmax()))
    known.sort()
    half = len(known) // 2
    median = float(known[half] if len(known) % 2 else (known[half - 1] + known[half]) / 2)
    ordinary = without_wild(known)
    if time is not None and len(ordinary) < len(known) and resumes(cells, time, ordinary):
        ordinary = known
    span = float(ordinary[0]), float(ordinary[-1])
    return attrs.evolve(column, fill=median, span=span, reach=reach_of(ordinary))


def _measure_sparse(names: list[str], cells: Sparse) -> tuple[Column, ...]:
    """A column that is mostly 0 gets no reach: its few other cells say little of those to come."""
    lows, highs = (end(axis=0).toarray().ravel().tolist() for end in (cells.min, cells.max))
    columns = [Column(name, span=(a, b)) for name, a, b in zip(names, lows, highs, strict=True)]
    is_full = 2 * filled(cells) >= cells.shape[0]
    is_full[cells.indices[np.isnan(cells.data)]] = True
    full = np.flatnonzero(is_full)
    for position, column in zip(full, dense_columns(cells[:, full]), strict=True):
        columns[position] = _measure(columns[position], column)
    return tuple(columns)


def _sparse_within_range(names: list[str], cells: Sparse, kept: Ints | None) -> Sparse:
    sizes = np.abs(cells.data)
    if len(odd := np.unique(cells.indices[(sizes > LARGEST_CELL) | (sizes < SMALLEST_CELL)])):
        columns, matrix = tuple(Column(names[p]) for p in odd), as_dense(cells[:, odd])
        _refuse_infinity(columns, matrix, kept)
        _within_range(columns, matrix, kept)
        cells.data[sizes < SMALLEST_CELL] = 0.0
        cells.eliminate_zeros()
    return cells


def _refuse_infinity(columns: tuple[Column, ...], matrix: Floats, kept: Ints | None) -> None:
    if np.count_nonzero(np.isinf(matrix)):
        row, position = np.argwhere(np.isinf(matrix))[0]
        with _cell_errors(columns[position].name, kept):
            raise CellError("the cell is infinite. Make it a number, or NaN if it is missing.", row)


def _within_range(columns: tuple[Column, ...], matrix: Floats, kept: Ints | None) -> Floats:
    if (huge := (matrix > LARGEST_CELL) | (matrix < -LARGEST_CELL)).any():
        row, position = np.argwhere(huge)[0]
        with _cell_errors(columns[position].name, kept):
            raise CellError(
                f"{matrix[row, position]:.3g} is beyond {LARGEST_CELL}. Use larger units, or NaN "
                "if it marks a missing cell.",
                row,
            )
    tiny = _is_tiny(matrix)
    if not tiny.any():
        return matrix
    matrix = np.where(tiny, 0.0, matrix)
    for position in np.flatnonzero(tiny.any(axis=0) & ~(np.abs(matrix) > 0).any(axis=0)):
        warn(
            f'Column "{columns[position].name}" counts as 0 throughout, since no cell reaches '
            f"{SMALLEST_CELL}. Use smaller units."
        )
    return matrix


@contextmanager
def _cell_errors(name: str, kept: Ints | None) -> Iterator[None]:
    try:
        with readable(Place(column=name)):
            yield
    except CellError as error:
        row = error.row if kept is None else kept[error.row]
        error.prepend(Place(column=name, row=int(row)), ": ")
        raise
