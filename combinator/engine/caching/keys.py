"""The key under which a result is cached: a digest of all that it depends on."""

from typing import Any

import attrs
import narwhals as nw
import pandas as pd
import sklearn

from combinator.arrays import Array
from combinator.contracts.context import Context
from combinator.data.dataset import Data
from combinator.data.features import Table
from combinator.engine.caching.fingerprint import fingerprint
from combinator.engine.caching.releases import release_of

# Any fit may rest on these. A recipe's fingerprint adds the libraries that it names.
LIBRARIES = ("combinator", "numpy", "pandas", "scipy", "sklearn")


def key_of(work: Any, data: Data, context: Context) -> str:
    table = data.x.table.once("digest", lambda: _digest(data.x.table))
    rows = attrs.asdict(data, recurse=False) | {"x": (table, data.x.rows)}
    setting = [release_of(library) for library in LIBRARIES], sklearn.get_config()
    place = context.seed, context.is_outermost, context.is_kept
    return fingerprint(work, rows, place, setting).digest


def _digest(table: Table) -> str:
    """A pipeline is shown the user's own frame, which holds more than the matrix does."""
    frame, given = table.frame, None
    if frame is not None and any(column.length for column in table.columns):
        others = [p for p, column in enumerate(table.columns) if not column.length]
        frame = getattr(frame, "iloc", frame)[:, others] if others else None  # lists have no hash
    if isinstance(frame, pd.DataFrame):
        cells = fingerprint(pd.util.hash_pandas_object(frame).to_numpy()).digest
        levels = [list(getattr(kind, "categories", ())) for kind in frame.dtypes]
        given = repr((list(frame.columns), list(frame.dtypes), levels)), [cells]
    elif frame is not None:
        columns = nw.from_native(frame, eager_only=True).iter_columns()
        given = repr(frame.schema), [_digest_of(column.to_numpy()) for column in columns]
    beyond_matrix = {
        position: _digest_of(own.cells)
        for position, own in table.originals.items()
        if own.column.pooled
        or own.column.length
        or (own.column.kind == "date" and own.column.zoned is not False)
    }
    parts = table.columns, _cells(table), table.lineage, type(frame), given, beyond_matrix
    return fingerprint(*parts).digest


def _cells(table: Table) -> Any:
    """Neither a large table nor a sparse one is made dense."""
    if table.is_held:
        return [fingerprint(block).digest for _, block in table.cells.blocks()]
    cells = table.cells
    return (cells.shape, cells.data, cells.indices, cells.indptr) if table.is_sparse else cells


def _digest_of(cells: Array) -> str:
    return fingerprint(pd.util.hash_array(cells)).digest
