"""Whatever the user passed as X, seen as columns of cells."""

import re
from collections import Counter
from functools import cached_property
from importlib import import_module
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from combinator.arrays import Array, Ints
from combinator.data import held_columns
from combinator.data.column import zone_named
from combinator.data.dictionaries import Lists, as_lists, is_dictionaries
from combinator.data.sparse_cells import as_dense, as_sparse, is_large
from combinator.errors import DataError


class Source:
    """A two-dimensional array, a frame, or dictionaries.

    names : the frame's column names as text; None for an array.
    """

    def __init__(self, table: Any) -> None:
        self.frame: Any = None
        self.array: Any = None
        self.names: list[str] | None = None
        self.is_sparse = False
        if isinstance(table, np.ndarray):
            self.array = _checked_array(table)
        elif is_dictionaries(table) and not sparse.issparse(table):
            self.frame = _frame_of(as_lists(table))
            self.names = [str(name) for name in self.frame.columns]
        elif isinstance(table, pd.DataFrame | Lists) or nw.dependencies.is_polars_dataframe(table):
            self.frame = _without_views(table)
            names = table.columns if isinstance(table.columns, list) else table.columns.tolist()
            self.names = [str(name) for name in names]
        elif nw.dependencies.is_polars_lazyframe(table):
            raise DataError("X is a lazy frame. Call .collect() on it first.")
        elif (frame := _gathered(table)) is not None:
            self.frame, self.names = frame, [str(name) for name in frame.columns]
        elif _stays_sparse(table):
            self.array, self.is_sparse = as_sparse(table), True
        else:
            self.array = _checked_array(_as_array(table))
        self.n_rows, self.n_columns = (self.array if self.frame is None else self.frame).shape

    def names_or_numbered(self) -> list[str]:
        return self.names or [f"x{position}" for position in range(self.n_columns)]

    def cut(self, rows: Ints | slice, columns: list[int] | slice) -> "Source":
        if isinstance(columns, list) and held_columns.is_large(self.n_rows, len(columns)):
            runs = _runs(columns)  # slices share the memory that a list would copy
            if isinstance(self.frame, pd.DataFrame):
                return Source(pd.concat([self.frame.iloc[rows, run] for run in runs], axis=1))
            columns = runs[0] if len(runs) == 1 else columns
        if self.frame is None:
            return Source(self.array[rows][:, columns])
        return Source(getattr(self.frame, "iloc", self.frame)[rows, columns])

    def refuse_repeated(self, wanted: list[str]) -> None:
        counts = Counter(self.names)
        for name in wanted:
            if counts[name] > 1:
                raise DataError(f'{counts[name]} columns are named "{name}". Rename them.')

    def holds_only_numbers(self) -> bool:
        if self.frame is None:
            return bool(self.array.dtype.kind in "fiub")
        return isinstance(self.frame, pd.DataFrame) and all(
            isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in self.frame.dtypes
        )

    def numbers(self) -> Array:
        if self.is_sparse:
            return as_dense(self.array)
        cells = self.array if self.frame is None else self.frame.to_numpy(dtype=np.float64)
        return np.ascontiguousarray(cells, dtype=np.float64)

    def cells(self) -> list[Any] | None:
        """Each row as Python objects; None for an array whose dates would turn into numbers."""
        if self.is_sparse:
            return None
        if self.frame is None:
            return None if self.array.dtype.kind in "mM" else list(self.array.tolist())
        if isinstance(self.frame, pd.DataFrame):
            return list(self.frame.to_numpy(dtype=object).tolist())
        if isinstance(self.frame, Lists):
            return list(zip(*self.frame.cells, strict=True))
        # Polars panics on a date that Python cannot hold, so a placeholder stands for each.
        columns = (
            [...] * len(column) if column.dtype.is_temporal() else column.to_list()
            for column in self.frame.get_columns()
        )
        return list(zip(*columns, strict=True))

    def column(self, position: int) -> "pd.Series[Any]":
        if self.is_sparse:
            return as_series(as_dense(self.array[:, [position]])[:, 0])
        if self.frame is None:
            return as_series(self.array[:, position])
        if isinstance(self.frame, Lists):
            return as_series(self.frame.cells[position])
        return as_series(getattr(self.frame, "iloc", self.frame)[:, position])


class SomeRows(Source):
    """Rows of a large table, which are cut from each column only as it is read."""

    def __init__(self, whole: Source, rows: Ints) -> None:
        self.whole, self.rows = whole, rows
        self.names, self.is_sparse = whole.names, False
        self.n_rows, self.n_columns = len(rows), whole.n_columns

    def cut(self, rows: Ints | slice, columns: list[int] | slice) -> Source:
        return self.whole.cut(slice(None), columns).cut(self.rows[rows], slice(None))

    def holds_only_numbers(self) -> bool:
        return self.whole.holds_only_numbers()

    def column(self, position: int) -> "pd.Series[Any]":
        return self.cut(slice(None), slice(position, position + 1)).column(0)

    def own_frame(self) -> Any:
        return self.cut(slice(None), slice(None)).frame


class FrameColumn:
    """Gives any rows of a column of plain numbers. A pickle holds its cells once, in the source."""

    def __init__(self, source: Source, position: int) -> None:
        self.source, self.position = source, position

    def __reduce__(self) -> tuple[Any, ...]:
        return FrameColumn, (self.source, self.position)

    def __call__(self, rows: Ints | slice) -> Array:
        if self._view is not None:
            return self._view[rows]
        if isinstance(rows, slice) or not len(rows):
            return as_series(self._by_position[rows]).to_numpy()
        # To take any rows, Arrow would first join all the chunks of the column.
        first = int(rows.min())
        return self(slice(first, int(rows.max()) + 1))[rows - first]

    @cached_property
    def _by_position(self) -> Any:
        cells = getattr(self.source.frame, "iloc", self.source.frame)[:, self.position]
        return getattr(cells, "iloc", cells)

    @cached_property
    def _view(self) -> Array | None:
        """None if each reading of a frame makes a copy, as of a column that lies in chunks."""
        first: Array = self.source.column(self.position).to_numpy()
        if self.source.frame is None or isinstance(self.source.frame, Lists):
            return first
        second = self.source.column(self.position).to_numpy()
        return first if np.may_share_memory(first, second) else None


def _runs(positions: list[int]) -> list[slice]:
    """The stretches of positions that follow one another."""
    parts = np.split(np.array(positions), np.flatnonzero(np.diff(positions) != 1) + 1)
    return [slice(int(part[0]), int(part[-1]) + 1) for part in parts]


def rows_of(table: Any, rows: Ints) -> Any:
    """These rows, by position, of any table that `fit` takes, in a form that it takes too."""
    taken = Source(table).cut(rows, slice(None))
    return taken.array if taken.frame is None else taken.frame


def as_series(cells: Any) -> "pd.Series[Any]":
    """One column from any library as a pandas series."""
    if isinstance(cells, pd.Series):
        if not isinstance(cells.dtype, pd.ArrowDtype):
            return cells
        return _from_arrow(import_module("pyarrow").array(cells)).set_axis(cells.index)
    if _is_from(cells, "pyarrow"):
        return _from_arrow(cells)
    if _is_from(cells, "dask"):
        return as_series(cells.compute())
    if isinstance(cells, pd.MultiIndex):
        cells = cells.to_flat_index()
    if nw.dependencies.is_polars_series(cells):
        series = nw.from_native(cells, series_only=True)
        if series.dtype == nw.Enum:
            levels = list(series.dtype.categories)  # type: ignore[attr-defined]
            return pd.Series(pd.Categorical(series.to_list(), levels, ordered=True))
        if series.dtype == nw.Categorical:
            return pd.Series(pd.Categorical(series.to_list()))
        if zone := getattr(series.dtype, "time_zone", None):
            return pd.Series(
                pd.DatetimeIndex(cells.to_numpy(), tz="UTC").tz_convert(zone_named(zone))
            )
        exact = series.dtype.is_numeric() or series.dtype in (nw.Datetime, nw.Date, nw.Duration)
        exact = exact and series.dtype not in (nw.Int128, nw.UInt128)
        cells = series.to_numpy() if exact else series.to_list()
    if isinstance(cells, np.ndarray) and not cells.dtype.isnative:
        cells = cells.astype(cells.dtype.newbyteorder("="))
    return pd.Series(cells, copy=False)


def is_series(values: Any) -> bool:
    """Whether it is one column with a type of its own, which an array might lose."""
    if _is_from(values, "pyarrow"):
        return hasattr(values, "type")
    if _is_from(values, "dask"):
        return bool(values.ndim == 1)
    kinds = pd.Series | pd.Index | pd.Categorical
    return isinstance(values, kinds) or nw.dependencies.is_polars_series(values)


def _is_from(value: Any, library: str) -> bool:
    return type(value).__module__.partition(".")[0] == library


def _from_arrow(cells: Any) -> "pd.Series[Any]":
    series: pd.Series[Any] = cells.to_pandas()
    zone = getattr(cells.type, "tz", None)
    return series.dt.tz_convert(zone_named(zone)) if zone else series


def _sharing_numbers(cells: Any) -> "pd.Series[Any]":
    """Numbers in several chunks stay in Arrow's memory, where NumPy would need a copy."""
    types = import_module("pyarrow").types
    is_plain = not cells.null_count and (
        types.is_integer(cells.type) or types.is_floating(cells.type)
    )
    if is_plain and getattr(cells, "num_chunks", 1) > 1:
        return pd.Series(pd.arrays.ArrowExtensionArray(cells), copy=False)
    return _from_arrow(cells)


def _without_views(frame: Any) -> Any:
    """Arrow cannot take rows from its views of text. A single row is spared the search."""
    if isinstance(frame, pd.DataFrame) and len(frame) > 1:
        for position, dtype in enumerate(frame.dtypes):
            if isinstance(dtype, pd.ArrowDtype) and dtype.name == "string_view[pyarrow]":
                frame = frame.copy(deep=False)
                frame.isetitem(position, as_series(frame.iloc[:, position]).array)
    return frame


def _gathered(table: Any) -> pd.DataFrame | None:
    """Another library's frame as one of pandas; None for what is no frame."""
    if _is_from(table, "pyarrow") and hasattr(table, "column_names"):
        # The unnamed row labels of a pandas frame are stored as columns.
        names = {
            position: name
            for position, name in enumerate(table.column_names)
            if not re.fullmatch(r"__index_level_\d+__", name)
        }
        is_large = held_columns.is_large(table.num_rows, len(names))
        read = _sharing_numbers if is_large else _from_arrow
        columns = {position: read(table.column(position)) for position in names}
        frame = pd.DataFrame(columns, pd.RangeIndex(table.num_rows), copy=False)
        return frame.set_axis(list(names.values()), axis="columns")
    if _is_from(table, "dask") and hasattr(table, "columns") and table.ndim == 2:
        raise DataError(
            "X is a Dask DataFrame, which only the fit of a Regressor or a Classifier and the "
            "predict methods take. If it fits in memory, give X.compute(), or else a sample."
        )
    if not hasattr(table, "columns"):
        return None
    other = nw.from_native(table, pass_through=True)
    other = other.collect() if isinstance(other, nw.LazyFrame) else other
    return other.to_pandas() if isinstance(other, nw.DataFrame) else None


def unmasked(values: Any) -> Array:
    """A plain array, in which masked cells are missing."""
    array = np.asarray(values)
    if not np.ma.is_masked(values):
        return array
    if array.dtype.kind in "mM":
        return np.where(values.mask, np.array("NaT", dtype=array.dtype), array)
    return np.where(
        values.mask, np.nan, array if array.dtype.kind in "fiub" else array.astype(object)
    )


def _frame_of(lists: Lists) -> Lists | pd.DataFrame:
    """Arrays and series have types of their own, which only a frame keeps."""
    if all(isinstance(cells, list) for cells in lists.cells):
        return lists
    columns = [as_series(cells).reset_index(drop=True) for cells in lists.cells]
    return Lists(lists.columns, columns, lists.shape[0]).to_pandas()


def _stays_sparse(table: Any) -> bool:
    is_table = sparse.issparse(table) and table.ndim == 2 and table.dtype.kind in "fiub"
    return bool(is_table and is_large(*table.shape))


def _as_array(table: Any) -> Array:
    if sparse.issparse(table):
        return as_dense(table)
    try:
        array = np.asarray(table)
    except ValueError as error:
        raise DataError("The rows of X differ in length.") from error
    # NumPy turns the numbers of a mixed list into text.
    return np.asarray(table, dtype=object) if array.dtype.kind == "U" else array


def _checked_array(array: Array) -> Array:
    if array.ndim != 2:
        raise DataError(
            f"X must be a table of rows and columns, but has shape {array.shape}. Reshape your "
            "data with X.reshape(-1, 1) for one column, or X.reshape(1, -1) for one row."
        )
    return unmasked(array)
