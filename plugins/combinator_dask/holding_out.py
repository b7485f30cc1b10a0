"""Which rows no part may see, and which of those judge the members. A partition can tell alone."""

import itertools
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import attrs
import numpy as np
import pandas as pd

import combinator.plugin as cb
from combinator_dask.rows import ROW_BITS, Layout, chances, stacked

LARGEST_SHARE = 0.2
LATEST_SHARE = 0.1
# Intervals come from held-out periods whose combiner learnt from earlier ones, beyond the gap.
FEWEST_PERIODS = 3
# With this many rows of the sample before the gap, no part is empty.
FEWEST_EARLIER = 50
# Rows of one group err together, so the weights and the intervals need many groups.
ENOUGH_GROUPS = 500
# Where one set would have fewer than this, several take turns, as folds do in memory.
FEWEST_GROUPS = 20


@attrs.frozen(eq=False)
class AtRandom:
    """The rows whose chance is above `start` and at most `end`. The share `judged` of them judge.

    keys : rows that agree in these columns have one chance. Without any, each has its own.
    """

    keys: Sequence[str]
    start: float
    end: float
    judged: float
    seed: int

    @property
    def spares_rows(self) -> bool:
        return self.judged < 1

    def sides(self, rows: pd.DataFrame) -> tuple[Any, Any]:
        """Whether each row is for training, and whether it is held out."""
        keys, seed = self.keys, self.seed
        own = joint_chances(rows, keys, seed) if keys else _own_chances(rows, seed)
        is_held = (self.start < own) & (own <= self.end)
        return ~is_held, is_held


@attrs.frozen(eq=False)
class Latest:
    """marks : the last period for training, and the first that is held out."""

    key: str | None
    marks: Any
    judged: float
    spares_rows = True

    def sides(self, rows: pd.DataFrame) -> tuple[Any, Any]:
        """Whether each row is for training, and whether it is held out."""
        cells = _cells(rows, self.key)
        # A row with no time goes to a part, whose reading names it.
        is_known = cells.notna().to_numpy()
        codes = cb.read_periods(stacked([self.marks, cells[is_known]]).reset_index(drop=True))[0]
        periods = np.full(len(rows), -1)
        periods[is_known] = codes[2:]
        return periods <= codes[0], periods >= codes[1]


Rule = AtRandom | Latest


def _cells(rows: pd.DataFrame, key: str | None) -> Any:
    return rows.index.to_series() if key is None else rows[key]


def joint_chances(rows: pd.DataFrame, keys: Sequence[str], seed: int) -> cb.Floats:
    return np.asarray(sum(chances(rows[key], seed + at) for at, key in enumerate(keys)) % 1)


def _own_chances(rows: pd.DataFrame, seed: int) -> cb.Floats:
    """By their cells. After a merge, each pass may find a partition's rows in another order."""
    total = chances(rows.index.to_numpy() >> ROW_BITS, seed)
    for at, (_, cells) in enumerate(rows.items(), 1):
        if pd.Index(total).is_unique:
            break
        with suppress(TypeError, NotImplementedError), np.errstate(over="ignore"):  # as for vectors
            # A sum that is taken in another order has other last digits.
            own = cells.to_numpy(np.float32, na_value=np.nan) if cells.dtype.kind == "f" else cells
            total += chances(own, seed + at)
    copy = pd.Series(total).groupby(total).cumcount()
    return chances(total + chances(copy, seed), seed)


def alike_in_copies(sample: pd.DataFrame, data: cb.Data, keys: Sequence[str]) -> list[str]:
    """Those of these columns in which the copies of a row agree; none if there are no copies."""
    if data.copies is None:
        return []
    first = np.searchsorted(data.origin, data.copies)
    each = {key: chances(sample[key], 0) for key in keys}
    return [key for key, own in each.items() if np.array_equal(own, own[first])]


def rules_for(
    sample: pd.DataFrame, data: cb.Data, layout: Layout, wanted: float, seed: int
) -> Sequence[Rule]:
    """One for each fold, from a sample and its reading. About the share `wanted` are to judge."""
    wanted = min(wanted, LARGEST_SHARE)
    if data.time is not None:
        periods, rows, codes = np.unique(data.time, return_index=True, return_inverse=True)
        latest = int(np.quantile(codes, 1 - LATEST_SHARE, method="higher"))
        earliest = int(np.sort(codes)[:FEWEST_EARLIER][-1]) + data.gap + 1
        first = max(min(latest, len(periods) - data.gap - FEWEST_PERIODS), earliest)
        if first >= len(periods):
            raise _too_few(
                f"these {len(periods)} period(s), with enough rows before a gap of {data.gap}"
            )
        marks = _cells(sample, key := layout.keys.get("time")).iloc[
            rows[[first - data.gap - 1, first]]
        ]
        return [Latest(key, marks, wanted / float(np.mean(codes >= first)))]
    if "groups" in layout.keys:
        keys = [layout.keys["groups"]]
    elif not (keys := alike_in_copies(sample, data, [*layout.columns, "y"])):
        return [AtRandom(keys, -1.0, wanted, 1.0, seed)]
    ends = _ends_of_folds(own := joint_chances(sample, keys, seed), wanted)
    judged = wanted / float(np.mean(own <= ends[-1]))
    judged = judged if judged < 0.9 else 1.0
    return [AtRandom(keys, *pair, judged, seed) for pair in itertools.pairwise([-1.0, *ends])]


def _ends_of_folds(own: cb.Floats, wanted: float) -> list[float]:
    """own : the chances of the sample's rows, which a group shares."""
    if len(groups := np.unique(own)) < 2:
        raise _too_few("one group")
    folds = np.array_split(groups, min(len(groups), round(1 / LARGEST_SHARE)))
    if len(folds[0]) < FEWEST_GROUPS:
        count = 1 + int(np.sum(np.cumsum([*map(len, folds)]) < FEWEST_GROUPS))
        return [float(fold[-1]) for fold in folds[:count]]
    enough = folds[0][:ENOUGH_GROUPS][-1]
    return [float(min(max(enough, np.quantile(own, wanted, method="lower")), groups[-2]))]


def _too_few(what: str) -> cb.DataError:
    return cb.DataError(f"no rows can be held out from {what}. Give more.", "cv")
