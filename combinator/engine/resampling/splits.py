"""Splits that follow the data's structure.

With time, every split goes forward by period and keeps the gap. Otherwise clusters (groups, or
copies of one row) stay whole.
"""

import heapq
from collections.abc import Sequence

import numpy as np

from combinator.arrays import Floats, Ints
from combinator.contracts.abilities import Split
from combinator.contracts.context import Context
from combinator.data.dataset import Data


def inner_splits(data: Data, count: int, context: Context) -> list[Split]:
    """Up to `count` folds; fewer, or none, if the rows are too few."""
    if data.time is not None:
        return forward_splits(data.time, count, data.gap)
    fold = _deal(data, count, context.rng())
    folds = np.unique(fold)
    return [_split(fold == each) for each in folds] if len(folds) > 1 else []


def splits_by_blocks(data: Data, count: int) -> list[Split]:
    """The folds that these rows share with other targets; none if one would be empty."""
    if data.blocks is None or data.time is not None:
        return []
    fold = data.blocks % count
    return [_split(fold == each) for each in range(count)] if len(np.unique(fold)) == count else []


def hold_out_split(data: Data, fraction: float, context: Context) -> Split | None:
    """One split that holds out about this fraction, or None if the rows are too few."""
    if data.time is not None:
        periods = np.unique(data.time)
        first = periods[-max(1, min(round(fraction * len(periods)), len(periods) - 1))]
        split = Split(
            np.flatnonzero(data.time < first - data.gap), np.flatnonzero(data.time >= first)
        )
        return split if len(split.train) else None
    clusters, order = _shuffled_clusters(data, context.rng())
    if len(order) < 2:
        return None
    held = min(max(1, round(fraction * len(order))), len(order) - 1)
    evenly_spaced = ((np.arange(held) + 0.5) * len(order) / held).astype(np.intp)
    return _split(np.isin(clusters, order[evenly_spaced]))


def forward_splits(
    time: Ints, count: int, gap: int = 0, window: int | None = None, start: int | None = None
) -> list[Split]:
    """Even runs of the latest periods, or of all from `start`, each predicted from those before."""
    periods = np.unique(time)
    testable = periods[periods >= max(periods[0] + gap + 1, start or 0)]
    count = min(count, len(testable))
    if count == 0:
        return []
    if start is None:
        length = max(1, min(len(periods) // (count + 1), len(testable) // count))
        testable = testable[-count * length :]
    splits = []
    for run in np.array_split(testable, count):
        earlier = time < run[0] - gap
        if window is not None:
            earlier &= time >= run[0] - gap - window
        if earlier.any():
            held = (time >= run[0]) & (time <= run[-1])
            splits.append(Split(np.flatnonzero(earlier), np.flatnonzero(held)))
    return splits


def average_over_folds(parts: Sequence[Floats], splits: Sequence[Split], n_rows: int) -> Floats:
    """Each row's mean over the folds that held it out; NaN if none did."""
    total, count = np.zeros((n_rows, *parts[0].shape[1:])), np.zeros(n_rows)
    for part, split in zip(parts, splits, strict=True):
        total[split.test] += part
        count[split.test] += 1
    return (total.T / np.where(count > 0, count, np.nan)).T


def last_folds(splits: Sequence[Split], n_rows: int) -> Ints | None:
    """The last fold that holds each row out; None without folds, or with one for each row."""
    if len(splits) in (0, n_rows):
        return None
    folds = np.zeros(n_rows, np.intp)
    for number, (_, test) in enumerate(splits):
        folds[test] = number
    return folds


def _split(held: np.typing.NDArray[np.bool_]) -> Split:
    return Split(np.flatnonzero(~held), np.flatnonzero(held))


def _shuffled_clusters(data: Data, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Each row's cluster, and the clusters in random order but stratum by stratum."""
    clusters = data.clusters
    if clusters is None:
        clusters = np.arange(len(data))
    order = rng.permutation(int(clusters.max()) + 1)
    if (strata := data.strata) is not None:
        order = order[np.argsort(_main_stratum(strata, clusters)[order], kind="stable")]
    return clusters, order


def _main_stratum(strata: Ints, clusters: Ints) -> Ints:
    counts = np.zeros((int(clusters.max()) + 1, int(strata.max()) + 1), dtype=np.int32)
    np.add.at(counts, (clusters, strata), 1)
    return np.asarray(counts.argmax(axis=1))


def _deal(data: Data, count: int, rng: np.random.Generator) -> Ints:
    """Each row's fold."""
    clusters, order = _shuffled_clusters(data, rng)
    sizes = np.bincount(clusters)
    fold = np.empty(len(order), dtype=np.intp)
    if data.groups is None or np.ptp(sizes) == 0:
        fold[order] = np.arange(len(order)) % count
        return fold[clusters]
    # Groups of unequal size each go to the fold with the fewest rows so far.
    loads = [(0, each) for each in range(min(count, len(order)))]
    for cluster in order.tolist():
        load, fold[cluster] = loads[0]
        heapq.heapreplace(loads, (load + int(sizes[cluster]), loads[0][1]))
    return fold[clusters]
