"""The arguments of `fit`, side by side in one frame for each partition."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import dask
import numpy as np
import pandas as pd

import combinator.plugin as cb
from combinator_dask.hooks import is_dask

ARGUMENTS = {"y": "y", "weight": "sample_weight", "groups": "groups", "time": "time"}
# A row's label is its partition's number, and then this many bits for its place there.
ROW_BITS = 36


@attrs.frozen(eq=False)
class Layout:
    """The columns of X are called "0", "1" and so on, and each other argument by its role.

    keys : the column of `y`, and of each role that is given.
    """

    header: pd.DataFrame
    keys: Mapping[str, str]

    @property
    def columns(self) -> list[str]:
        return [str(position) for position in range(self.header.shape[1])]

    def features(self, rows: pd.DataFrame) -> pd.DataFrame:
        table = rows[self.columns]
        for key, dtype in zip(self.columns, self.header.dtypes, strict=True):
            if isinstance(dtype, pd.CategoricalDtype):  # lost where partitions differ in them
                table = table.assign(**{key: table[key].astype("category")})
        return table.set_axis(self.header.columns, axis="columns")

    def cells(self, rows: pd.DataFrame, role: str) -> Any:
        return rows[self.keys[role]] if role in self.keys else None

    def weighed(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Without the rows of weight zero."""
        weight = self.cells(rows, "weight")
        return rows if weight is None else rows[~weight.isin([0])]


def partitions_of(X: Any, vectors: Mapping[str, Any]) -> list[Any]:
    """Delayed frames. Rows are paired by position, as they are in memory."""
    for role, values in vectors.items():
        name = ARGUMENTS[role]
        if (values.ndim if is_dask(values) else np.ndim(values)) != 1:
            problem = "must be one series on a table in parts. Fit several columns one by one."
            raise cb.SpecError(f"{name} {problem if role == 'y' else 'must be one column.'}")
        if is_dask(values) and values.npartitions != X.npartitions:
            raise _unlike(name, f"{values.npartitions} partitions", X.npartitions)
    tables, labels = _as_they_lie(X), ()
    if not all(map(is_dask, vectors.values())):
        labels = dask.compute(*(table.index for table in tables))
    pieces = {role: _pieces(ARGUMENTS[role], values, labels) for role, values in vectors.items()}
    return [
        dask.delayed(_joined)(number, table, **{role: own[number] for role, own in pieces.items()})
        for number, table in enumerate(tables)
    ]


def _as_they_lie(collection: Any) -> list[Any]:
    """Dask's optimiser would join the partitions of a narrow column, and not those of X."""
    return list(collection.to_delayed(optimize_graph=False))


def _pieces(name: str, values: Any, labels: Sequence[Any]) -> list[Any]:
    if is_dask(values):
        return _as_they_lie(values)
    ends = np.cumsum([*map(len, labels)])
    if len(cells := cb.as_series(values)) != ends[-1]:
        raise cb.DataError(f"{name} has {len(cells):,} rows, but X has {ends[-1]:,}.")
    _check_order(name, values, labels[0].append(list(labels[1:])))
    return [
        dask.delayed(cells.iloc[end - len(own) : end].set_axis(own))
        for own, end in zip(labels, ends, strict=True)
    ]


def _check_order(name: str, values: Any, rows: "pd.Index[Any]") -> None:
    """`from_pandas` sorts a table by its labels, and so parts it from a series that stays."""
    if not isinstance(values, pd.Series) or (own := values.index).equals(rows):
        return
    if own.nlevels == rows.nlevels and own.isin(rows).all() and rows.isin(own).all():
        raise cb.DataError(
            f"{name} has the row labels of X in another order, but rows are paired by position. "
            "Take both from one Dask frame."
        )


def _joined(number: int, table: pd.DataFrame, **vectors: Any) -> pd.DataFrame:
    labels = pd.RangeIndex(number << ROW_BITS, (number << ROW_BITS) + len(table))
    rows = table.set_axis(labels).set_axis(list(map(str, range(table.shape[1]))), axis="columns")
    for role, cells in vectors.items():
        if len(cells) != len(table):
            raise _unlike(ARGUMENTS[role], f"{len(cells):,} rows in partition {number}", len(table))
        _check_order(ARGUMENTS[role], cells, table.index)
        rows[role] = cb.as_series(cells).set_axis(labels)
    return rows


def _unlike(name: str, own: str, wanted: int) -> cb.DataError:
    return cb.DataError(f"{name} has {own}, but X has {wanted:,}. Take both from one Dask frame.")


def positions_of(labels: Any, lengths: Sequence[int]) -> cb.Ints:
    """In the whole table."""
    labels, starts = np.asarray(labels, np.int64), np.cumsum([0, *lengths])
    return np.asarray(starts[labels >> ROW_BITS] + (labels & (1 << ROW_BITS) - 1))


def chances(values: Any, seed: int) -> cb.Floats:
    """For each value a number from 0 to 1 that looks random, and is the same everywhere."""
    cells = pd.Series(values)
    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = pd.Series(np.asarray(cells))
    if cells.dtype.kind in "fiub":  # partitions may hold the same number in different types
        cells = cells.astype(np.float64) + 0.0
    hashed = pd.util.hash_pandas_object(cells, index=False).to_numpy()
    return np.asarray(pd.util.hash_array(hashed + np.uint64(seed)) / 2.0**64)


def stacked(frames: Sequence[Any]) -> Any:
    """An empty partition may have other types than the rest, so it is left out."""
    return pd.concat([frame for frame in frames if len(frame)] or frames[:1])
