"""Rows whose cells come partly from one table and partly from another with the same columns."""

from typing import Any

import numpy as np
import pandas as pd

from combinator.arrays import Ints, Mask
from combinator.data.features import Features, Table
from combinator.data.source import Source


def mixed(x: Features, rows: Ints, other: Features, other_rows: Ints, from_x: Mask) -> Features:
    """Row i has the cells of `x`'s `rows[i]` where `from_x`, and else of `other`'s `other_rows[i]`.

    from_x : (rows, columns), or (columns,) if it is the same for every row.
    """
    from_x = np.broadcast_to(from_x, (len(rows), len(x.columns)))
    cells = np.where(from_x, x.take(rows).values, other.take(other_rows).values)
    originals, others = x.given(), other.given()
    for position, own in originals.items():
        pair = own.cells[rows], others[position].cells[other_rows]
        originals[position] = own.with_cells(np.where(from_x[:, position], *pair))
    frame = _mixed_frame(x, rows, other, other_rows, from_x) if x.has_frame else None
    return Features(Table(x.columns, cells, frame, x.table.lineage, originals))


def differing(x: Features, other: Features) -> Mask:
    """(rows of x, rows of other, columns): where two rows are not alike."""
    own, others = x.values[:, None], other.values[None]
    differs: Mask = (own != others) & ~(np.isnan(own) & np.isnan(others))
    originals = other.given()
    for position, column in x.given().items():
        codes = pd.factorize(np.concatenate([column.cells, originals[position].cells]))[0]
        differs[:, :, position] |= codes[: len(x), None] != codes[len(x) :]
    return differs


def _mixed_frame(x: Features, rows: Ints, other: Features, other_rows: Ints, from_x: Mask) -> Any:
    """For learners that take the user's own frame."""
    own, others = Source(x.frame()), Source(other.frame())
    columns = {}
    for position, name in enumerate(own.frame.columns):
        both = pd.concat([own.column(position), others.column(position)], ignore_index=True)
        picked = np.where(from_x[:, position], rows, len(x) + other_rows)
        columns[name] = both.take(picked).reset_index(drop=True)
    if isinstance(own.frame, pd.DataFrame):
        return pd.DataFrame(columns, copy=False)
    cells = {name: c.astype(object).where(c.notna(), None).tolist() for name, c in columns.items()}
    return type(own.frame)(cells, schema=own.frame.schema, strict=False)
