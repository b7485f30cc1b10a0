"""How much a model leans on each column, judged with no target and no training table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from combinator.arrays import Floats, Ints
from combinator.data.features import Features, Table
from combinator.data.mixing import mixed
from combinator.data.profile import MOST_CELLS, Profile, sampled_rows
from combinator.estimators.profiling import as_columns
from combinator.estimators.result import Result

MOST_ROWS, FEWEST_ROWS = 200, 20


def reliance(result: Result, profile: Profile, x: Features, chosen: Sequence[int]) -> Floats:
    """Each chosen column's share of how far predictions move between two draws of its cells.

    The cells are drawn as they were at fit: a shuffle of a broken column might move nothing.
    `chosen` are places among the profile's `positions`.
    """
    if not chosen:
        return np.empty(0)
    count = max(FEWEST_ROWS, min(MOST_ROWS, MOST_CELLS // len(x.columns)))
    x = x.take(np.resize(sampled_rows(len(x), count), count)).alone()
    rng, by_level, moves = np.random.default_rng(0), profile.by_level(x.columns), []
    orders = rng.permutation(count), rng.permutation(count)
    for at in chosen:
        position, cells = (
            int(profile.positions[at]),
            _like_the_fit(profile, at, by_level[at], count),
        )
        if cells is None or x.columns[position].pooled:
            others = np.arange(len(x.columns)) != position
            pair = (mixed(x, np.arange(count), x, order, others) for order in orders)
        else:
            pair = (_holding(x, position, cells[order]) for order in orders)
        first, second = (as_columns(result.kind, result.fitted.predict(own)).values for own in pair)
        moves.append(np.nansum(np.abs(first - second), axis=0))
    # Entries such as several targets have units of their own, so each counts alike.
    totals = np.sum(moves, axis=0)
    shares: Floats = (moves / np.where(totals > 0, totals, 1)).sum(axis=1)
    return shares / (np.count_nonzero(totals) or 1)


def _like_the_fit(profile: Profile, at: int, by_level: Ints, count: int) -> Floats | None:
    """Cells in the shares that the profile has; None if it knows fewer than two values."""
    if by_level.any():
        values, rows = np.arange(len(by_level), dtype=float), by_level
    else:
        values = profile.cuts[at]
        rows = np.full(len(values), (profile.n_rows - profile.missing[at]) / len(values))
    if np.isnan(values[0] if len(values) else np.nan) or not np.ptp(values[rows > 0]):
        return None
    ends = np.cumsum([*rows, profile.missing[at]])
    picks = np.searchsorted(ends, (np.arange(count) + 0.5) / count * ends[-1])
    cells: Floats = np.append(values, np.nan)[picks]
    return cells


def _holding(x: Features, position: int, cells: Floats) -> Features:
    values, column = x.values.copy(), x.columns[position]
    values[:, position] = cells
    originals = {p: own for p, own in x.given().items() if p != position}
    frame = x.frame() if x.has_frame else None
    if frame is not None and column.kind in ("number", "category") and not column.order:
        own = Features.of(cells[:, None], [column]).frame().iloc[:, 0].infer_objects()
        if isinstance(frame, pd.DataFrame):
            dtype, frame = frame.dtypes.iloc[position], frame.copy()
            own = own.astype("category") if isinstance(dtype, pd.CategoricalDtype) else own
            frame.isetitem(position, own.array)
        else:
            listed = own.astype(object).where(own.notna(), None).tolist()
            frame = frame.with_columns(type(frame)({frame.columns[position]: listed}, strict=False))
    return Features(Table(x.columns, values, frame, x.table.lineage, originals))
