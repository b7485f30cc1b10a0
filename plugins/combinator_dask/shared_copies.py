"""Held-out groups that cannot judge, since a copy of one of their rows is in another group."""

import functools
from collections.abc import Sequence
from typing import Any

import dask
import numpy as np
import pandas as pd

import combinator.plugin as cb
from combinator_dask.holding_out import FEWEST_GROUPS, Rule, alike_in_copies, joint_chances
from combinator_dask.merging import gathered
from combinator_dask.rows import Layout


def keys_across_groups(sample: pd.DataFrame, data: cb.Data, layout: Layout) -> list[str]:
    """The columns in which copies agree, if the sample has copies that lie in different groups."""
    if (groups := layout.keys.get("groups")) is None or data.time is not None:
        return []
    keys = alike_in_copies(sample, data, [*layout.columns, "y", groups])
    return [] if groups in keys else keys


def without_shared(
    held: pd.DataFrame,
    keys: Sequence[str],
    rules: Sequence[Rule],
    layout: Layout,
    partitions: Sequence[Any],
) -> pd.DataFrame:
    """It takes one more pass."""
    marks, folds = joint_chances(held, keys, 0), held["fold"].to_numpy()
    find = dask.delayed(functools.partial(_seen, keys, rules, layout))
    shared = dask.delayed((marks, folds), traverse=False)
    is_seen = gathered([find(shared, own) for own in partitions], np.logical_or.reduce)
    groups = layout.cells(held, "groups")
    kept = held[~groups.isin(groups[is_seen])]
    if layout.cells(kept, "groups").nunique() >= min(FEWEST_GROUPS, groups.nunique() / 2):
        return pd.DataFrame(kept)
    cb.warn(
        "Copies of a row lie in so many different groups that they cannot be held out together, "
        "so held-out figures may flatter. Drop the copies, or give them one group.",
        cb.LeakWarning,
    )
    return held


def _seen(
    keys: Sequence[str],
    rules: Sequence[Rule],
    layout: Layout,
    held: tuple[cb.Floats, cb.Ints],
    partition: pd.DataFrame,
) -> Any:
    """For each held-out row, whether its fold would learn from a copy in this partition."""
    (marks, folds), rows = held, layout.weighed(partition)
    own = joint_chances(rows, keys, 0)
    by_fold = np.array([np.isin(marks, own[rule.sides(rows)[0]]) for rule in rules])
    return by_fold[folds, np.arange(len(marks))]
