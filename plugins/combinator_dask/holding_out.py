"""Which rows no part may see, and which of those judge the members. Each row can tell alone."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

import combinator.plugin as cb
from combinator_dask.rows import Layout, chances, stacked

LARGEST_SHARE = 0.2
LATEST_SHARE = 0.1
# Intervals come from held-out periods whose combiner learnt from earlier ones, beyond the gap.
FEWEST_PERIODS = 3
# With this many rows of the sample before the gap, no part is empty.
FEWEST_EARLIER = 50
# Rows of one group err together, so the weights and the intervals need many groups.
ENOUGH_GROUPS = 500


@attrs.frozen(eq=False)
class AtRandom:
    """The rows whose chance is at most `share`. The share `judged` of them judge.

    keys : rows that agree in these columns have one chance. Without any, each has its own.
    """

    keys: Sequence[str]
    share: float
    judged: float
    seed: int

    @property
    def spares_rows(self) -> bool:
        return self.judged < 1

    def sides(self, rows: pd.DataFrame) -> tuple[Any, Any]:
        """Whether each row is for training, and whether it is held out."""
        is_held = _chances(rows, self.keys, self.seed) <= self.share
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


def _cells(rows: pd.DataFrame, key: str | None) -> Any:
    return rows.index.to_series() if key is None else rows[key]


def _chances(rows: pd.DataFrame, keys: Sequence[str], seed: int) -> cb.Floats:
    each = (chances(_cells(rows, key), seed + at) for at, key in enumerate(keys or [None]))
    return np.asarray(sum(each) % 1)


def _kept_together(sample: pd.DataFrame, data: cb.Data, layout: Layout) -> list[str]:
    """The column of the groups, or else all in which the copies of a row agree."""
    if "groups" in layout.keys:
        return [layout.keys["groups"]]
    if data.copies is None:
        return []
    first = np.searchsorted(data.origin, data.copies)
    each = {key: chances(sample[key], 0) for key in [*layout.columns, "y"]}
    return [key for key, own in each.items() if np.array_equal(own, own[first])]


def rule_for(
    sample: pd.DataFrame, data: cb.Data, layout: Layout, wanted: float, seed: int
) -> AtRandom | Latest:
    """From a sample and its reading. About the share `wanted` of all rows are to judge."""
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
        return Latest(key, marks, wanted / float(np.mean(codes >= first)))
    if not (keys := _kept_together(sample, data, layout)):
        return AtRandom(keys, wanted, 1.0, seed)
    own = _chances(sample, keys, seed)
    if len(groups := np.unique(own)) < 2:
        raise _too_few("one group")
    enough = groups[min(ENOUGH_GROUPS, max(1, round(LARGEST_SHARE * len(groups)))) - 1]
    share = float(min(max(enough, np.quantile(own, wanted, method="lower")), groups[-2]))
    judged = wanted / float(np.mean(own <= share))
    return AtRandom(keys, share, judged if judged < 0.9 else 1.0, seed)


def _too_few(what: str) -> cb.DataError:
    return cb.DataError(f"no rows can be held out from {what}. Give more.", "cv")
