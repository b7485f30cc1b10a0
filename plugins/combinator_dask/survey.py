"""The one pass that settles a table's size, columns, levels and classes."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import attrs
import numpy as np
import pandas as pd

import combinator.plugin as cb
from combinator_dask.rows import Layout, chances, stacked

SAMPLE_ROWS = 50_000
SAMPLE_CELLS = 4_000_000
# Enough cells at each end of a column to tell a long tail from a wild cell.
EXTREMES = 100
COUNTED_LEVELS = 10_000
# A fit keeps at most a thousand levels, and of many only those with ten rows.
SHOWN_LEVELS = 1001
SHOWN_COPIES = 10


def sample_size(layout: Layout) -> int:
    return min(SAMPLE_ROWS, max(SAMPLE_ROWS // 10, SAMPLE_CELLS // len(layout.columns)))


@attrs.frozen(eq=False)
class Survey:
    """What is known of some partitions. Only `lengths` counts the rows of weight zero.

    extremes : by column, its lowest and highest cells and one that is missing.
    levels : by column, the `count` of each common level and the label of its `first` row.
    """

    lengths: tuple[int, ...]
    n_rows: int
    n_bytes: int
    weight: float
    sample: pd.DataFrame
    extremes: dict[str, Any]
    levels: dict[str, pd.DataFrame]


@attrs.frozen(eq=False)
class Surveyor:
    """labelled : the columns that hold levels even if those are numbers."""

    layout: Layout
    labelled: Collection[str]
    sample_size: int
    seed: int

    def of(self, partition: pd.DataFrame) -> Survey:
        rows = self.layout.weighed(partition)
        extremes, levels = {}, {}
        for key in [*self.layout.columns, "y"]:
            cells = rows[key]
            extremes[key] = _extremes(cells)
            if key in self.labelled or not _is_ordered(cells):
                with suppress(TypeError, NotImplementedError):  # vectors are no levels
                    levels[key] = _commonest(key, _counted(cells))
        weight = self.layout.cells(rows, "weight")
        total = len(rows) if weight is None else pd.to_numeric(weight, "coerce").astype(float).sum()
        size = int(rows.memory_usage(index=False, deep=True).sum())
        sample = self._sampled(rows)
        return Survey((len(partition),), len(rows), size, float(total), sample, extremes, levels)

    def merged(self, surveys: Sequence[Survey]) -> Survey:
        levels = {}
        for key in dict.fromkeys(key for survey in surveys for key in survey.levels):
            every = stacked([own.levels[key] for own in surveys if key in own.levels])
            totals = every.groupby(level=0, sort=False).agg({"count": "sum", "first": "min"})
            levels[key] = _commonest(key, totals)
        return Survey(
            tuple(length for survey in surveys for length in survey.lengths),
            sum(survey.n_rows for survey in surveys),
            sum(survey.n_bytes for survey in surveys),
            sum(survey.weight for survey in surveys),
            self._sampled(stacked([survey.sample for survey in surveys])),
            {
                key: _extremes(stacked([survey.extremes[key] for survey in surveys]))
                for key in surveys[0].extremes
            },
            levels,
        )

    def _sampled(self, rows: pd.DataFrame) -> pd.DataFrame:
        if len(rows) <= (size := self.sample_size):
            return rows
        return rows.iloc[np.sort(np.argpartition(chances(rows.index, self.seed), size)[:size])]


def _is_ordered(cells: Any) -> bool:
    return bool(cells.dtype.kind in "fiumM")


def _extremes(cells: Any) -> Any:
    is_missing = cells.isna().to_numpy()
    kept = [np.flatnonzero(is_missing)[:1]]
    if _is_ordered(cells):
        known = np.flatnonzero(~is_missing)
        if len(known) > 2 * EXTREMES:
            order = np.argpartition(cells.iloc[known].to_numpy(), [EXTREMES, -EXTREMES])
            known = known[np.r_[order[:EXTREMES], order[-EXTREMES:]]]
        kept.append(known)
    return cells.iloc[np.sort(np.concatenate(kept))]


def _counted(cells: Any) -> pd.DataFrame:
    codes, values = pd.factorize(cells)
    labels = pd.Series(cells.index[codes >= 0]).groupby(codes[codes >= 0])
    counts = pd.DataFrame({"count": labels.size(), "first": labels.min()})
    return counts.set_axis(pd.Index(values.tolist(), dtype=object, tupleize_cols=False))


def _commonest(key: str, levels: pd.DataFrame) -> pd.DataFrame:
    ranked = levels.sort_values(["count", "first"], ascending=[False, True])
    return ranked if key == "y" else ranked.iloc[:COUNTED_LEVELS]


def outline_of(survey: Survey) -> tuple[pd.DataFrame, dict[str, cb.Ints]]:
    """The sample, with what it lacks of each column below it; and the labels of the cells' rows."""
    columns = {key: _with_rare_cells(survey, key) for key in survey.extremes}
    length = max(map(len, columns.values()))
    for key, cells in columns.items():
        # A column is lengthened with its middle or commonest cell, which then stays that.
        usual = np.full(length - len(cells), _usual(survey, key, cells))
        columns[key] = cells.iloc[np.r_[np.arange(len(cells)), usual]]
    outline = pd.DataFrame({key: cells.reset_index(drop=True) for key, cells in columns.items()})
    return outline, {key: cells.index.to_numpy() for key, cells in columns.items()}


def _with_rare_cells(survey: Survey, key: str) -> Any:
    sample, extremes = survey.sample[key], survey.extremes[key]
    if key not in survey.levels:
        return stacked([sample, extremes[~extremes.index.isin(sample.index)]])
    levels = survey.levels[key] if key == "y" else survey.levels[key].iloc[:SHOWN_LEVELS]
    seen = _counted(sample)["count"].reindex(levels.index, fill_value=0)
    lacking = np.maximum(np.minimum(levels["count"], SHOWN_COPIES) - seen, 0).to_numpy(np.intp)
    rare = pd.Series(levels.index.repeat(lacking), np.repeat(levels["first"].to_numpy(), lacking))
    dtype = sample.dtype
    if not isinstance(dtype, pd.CategoricalDtype) or rare.isin(dtype.categories).all():
        rare = rare.astype(dtype)
    return stacked([sample, rare, extremes[extremes.isna()]])


def _usual(survey: Survey, key: str, cells: Any) -> int:
    """Where it stands among the cells."""
    if len(levels := survey.levels.get(key, ())):
        return int(cells.isin(pd.DataFrame(levels).index[:1]).to_numpy().argmax())
    known = np.flatnonzero(cells.notna())
    if not (len(known) and _is_ordered(cells)):
        return 0
    return int(known[np.argsort(cells.iloc[known].to_numpy(), kind="stable")[len(known) // 2]])
