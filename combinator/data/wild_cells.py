"""The few training cells and targets that lie wildly far from the rest, and warnings of them."""

from typing import NamedTuple

import numpy as np

from combinator.arrays import Floats, Ints
from combinator.data.column import Column
from combinator.data.dataset import Data
from combinator.data.exposure import Exposed
from combinator.data.features import Features
from combinator.data.new_rows import MOST_NAMED, written
from combinator.data.ranges import MOST_WILD, without_wild
from combinator.data.sparse_cells import dense_columns
from combinator.errors import Place, warn_at

LARGEST_OMITTED_SHARE = 0.05


class WildCells(NamedTuple):
    """Those of the column at `position`, and their rows in the whole table."""

    position: int
    rows: Ints
    cells: Floats


def wild_cells(x: Features) -> list[WildCells]:
    """Of the whole training table. They are the cells that their column's span leaves out."""
    return x.prepared("wild cells", _outside_spans)


def _outside_spans(x: Features) -> list[WildCells]:
    measured = [position for position, column in enumerate(x.columns) if column.reach]
    columns = dense_columns(x.sparse[:, measured]) if x.is_sparse else x.each_column()
    found = []
    for position, cells in zip(
        measured if x.is_sparse else range(len(x.columns)), columns, strict=True
    ):
        if span := x.columns[position].span:
            rows = np.flatnonzero((cells < span[0]) | (cells > span[1]))
            if len(rows):
                found.append(WildCells(position, rows, cells[rows]))
    return found


def without_wild_rows(data: Data) -> tuple[Data, Ints]:
    """The rows that hold no wild cell, and their positions. Many such cells are kept, to learn."""
    x, rows = data.x, np.arange(len(data))
    rare = [wild.rows for wild in wild_cells(x) if len(wild.rows) <= MOST_WILD]
    is_wild = np.isin(rows if x.rows is None else x.rows, np.concatenate([rows[:0], *rare]))
    # No class may lose many of its rows.
    strata = np.zeros(len(data), np.intp) if data.strata is None else data.strata
    if not is_wild.any() or any(
        np.bincount(strata, is_wild) > LARGEST_OMITTED_SHARE * np.bincount(strata)
    ):
        return data, rows
    kept = data.take(rows := rows[~is_wild])
    if x.rows is None and np.array_equal(kept.origin, rows):  # then folds need not copy both
        kept = kept.replace(origin=rows)
    # No cell of a sparse table is blanked, so its scales must be learnt without those rows.
    return kept.replace(x=kept.x.alone()) if x.is_sparse else kept, rows


def warn_of_wild_values(data: Data, exposed: Exposed | None) -> None:
    """At most one warning for the table, and one for the target. `data` holds all of its rows."""
    if found := wild_cells(data.x):
        warn_of_wild_cells(found, data)
    if data.target.is_number:
        warn_of_wild_targets(data, exposed)


def warn_of_wild_cells(found: list[WildCells], data: Data) -> None:
    first, columns = found[0], data.x.columns
    column = columns[first.position]
    problem = (
        f"{_far_from(column, first.cells[0])}. The presets read it as missing, and may leave its "
        "row out, but other learners may be misled. Correct it, or make it missing."
    )
    if (count := sum(len(wild.rows) for wild in found)) > 1:
        names = [f'"{columns[wild.position].name}"' for wild in found]
        listed = ", ".join(names[:MOST_NAMED]) + ", ..." * (len(names) > MOST_NAMED)
        problem += f" There are {count:,} such cells, in {listed}."
    warn_at(Place(column=column.name, row=int(data.origin[first.rows[0]])), problem)


def warn_of_wild_targets(data: Data, exposed: Exposed | None) -> None:
    # A large amount may come of a large exposure, and a large rate of a small one.
    y = data.y if exposed is None else exposed.amounts[data.origin]
    is_wild = np.ones(len(data), bool)
    for values in (data.y,) if exposed is None else (data.y, y):
        low, high = without_wild(np.sort(values))[[0, -1]]
        is_wild &= (values < low) | (values > high)
    if len(rows := np.flatnonzero(is_wild)):
        problem = (
            f"{_far_from(Column('y', span=(low, high)), y[rows[0]])}, so it may pull every "
            "prediction. If it is a slip, correct it or drop the row."
        )
        if len(rows) > 1:
            problem += f" There are {len(rows):,} such targets."
        warn_at(Place("y", row=int(data.origin[rows[0]])), problem)


def _far_from(column: Column, value: float) -> str:
    low, high = (written(column, end) for end in column.span or ())
    return f"{written(column, value)} is far from the other values, {low} to {high}"
