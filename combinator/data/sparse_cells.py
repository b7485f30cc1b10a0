"""Cells that are held sparse: an absent cell is 0, and a missing one is a stored NaN."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from combinator.arrays import Floats, Ints
from combinator.data.column import Derived
from combinator.errors import DataError

Sparse: TypeAlias = Any  # a `scipy.sparse.csr_array` of 64-bit floats

# A table with no more cells is quicker dense, and is held so.
FEW_CELLS = 2**22
MOST_DENSE_CELLS = 500_000_000


def is_large(n_rows: int, n_columns: int) -> bool:
    return int(n_rows) * int(n_columns) > FEW_CELLS


def as_sparse(cells: Any) -> Sparse:
    """A copy with sorted cells, and neither repeats nor stored zeros."""
    held = sparse.csr_array(cells, dtype=np.float64, copy=True)
    held.sum_duplicates()
    held.eliminate_zeros()
    if max(held.nnz, *held.shape) < 2**31:  # many libraries take no wider positions
        held.indices, held.indptr = held.indices.astype(np.int32), held.indptr.astype(np.int32)
    return held


def stacked(blocks: Iterable[Floats]) -> Sparse:
    """The rows of these matrices, one under another."""
    parts = [as_sparse(block) for block in blocks]
    return parts[0] if len(parts) == 1 else sparse.vstack(parts, format="csr")


def as_dense(cells: Sparse) -> Floats:
    if np.prod(cells.shape, dtype=float) > MOST_DENSE_CELLS:
        raise DataError(
            f"a sparse table of shape {cells.shape} would have to be held dense, and the limit is "
            f"{MOST_DENSE_CELLS:,} cells. Use a learner that takes sparse tables, such as "
            '"linear", or wrap this one in cb.Encode.'
        )
    return np.asarray(cells.toarray())


def filled(cells: Sparse) -> Ints:
    """How many cells of each column are not 0."""
    return np.bincount(cells.indices, minlength=cells.shape[1])


def dense_columns(cells: Sparse) -> Iterator[Floats]:
    by_column = cells.tocsc()
    for start, stop in zip(by_column.indptr[:-1], by_column.indptr[1:], strict=True):
        column = np.zeros(cells.shape[0])
        column[by_column.indices[start:stop]] = by_column.data[start:stop]
        yield column


def sparse_encoding(sources: Iterator[Floats], derived: Sequence[Derived], n_rows: int) -> Sparse:
    """The derived columns. They must be in the order of their sources."""
    rows, values, position = [], [], -1
    for column in derived:
        while position < column.source:
            source, position = next(sources), position + 1
        made = column.compute(source)
        rows.append(np.flatnonzero(made != 0))
        values.append(made[rows[-1]])
    starts = np.cumsum([0, *map(len, rows)])
    parts = np.concatenate(values), np.concatenate(rows), starts
    return as_sparse(sparse.csc_array(parts, shape=(n_rows, len(derived))))
