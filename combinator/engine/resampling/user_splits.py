"""Splits that the user made: reading them, and refusing those that would leak."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from combinator.arrays import Ints
from combinator.contracts.abilities import Split
from combinator.data.dataset import Data
from combinator.errors import LeakWarning, SpecError, warn


def index_pairs(pairs: Iterable[Any]) -> tuple[Split, ...]:
    try:
        read = tuple(Split(_positions(train), _positions(test)) for train, test in pairs)
    except (TypeError, ValueError) as error:
        raise SpecError("expected pairs of non-empty (train, test) row positions.") from error
    if not read:
        raise SpecError("there are no index pairs.")
    return read


def _positions(rows: Any) -> Ints:
    positions = np.array(rows)
    if positions.dtype.kind == "b" and positions.ndim == 1:
        positions = np.flatnonzero(positions)
    if positions.dtype.kind not in "iu" or positions.ndim != 1:
        raise ValueError(rows)
    positions = positions.astype(np.intp)
    if positions.min() < 0:
        raise ValueError(rows)
    return positions


def check_range(pairs: Sequence[Split], n_rows: int) -> None:
    last = max(int(rows.max()) for pair in pairs for rows in pair)
    if last >= n_rows:
        raise SpecError(f"a pair names row {last}, but there are {n_rows} rows.", "cv")


def pairs_within(pairs: Sequence[Split], data: Data) -> list[Split]:
    """The pairs as positions in `data`, which may be a part of the table or a draw from it.

    A training row that is named twice is fitted twice.
    """
    size = int(data.origin.max()) + 1

    def times_named(rows: Ints) -> Ints:
        return np.bincount(rows[rows < size], minlength=size)[data.origin]

    within = (
        Split(np.arange(len(data)).repeat(times_named(train)), np.flatnonzero(times_named(test)))
        for train, test in pairs
    )
    return [split for split in within if len(split.train) and len(split.test)]


def check_user_splits(splits: list[Split], data: Data) -> list[Split]:
    if not splits:
        raise SpecError("no pair has both training rows and held-out rows here.", "cv")
    for number, (train, test) in enumerate(splits):
        if len(shared := np.intersect1d(train, test)):
            problem = f"both fits and holds out row {data.origin[shared[0]]}."
        elif data.time is not None:
            if data.time[train].max() + data.gap < data.time[test].min():
                continue
            problem = (
                "does not go forward in time: its training rows must end more than "
                f'{data.gap} period(s) before its held-out rows begin. Use cv="time".'
            )
        elif data.groups is not None and np.isin(data.groups[test], data.groups[train]).any():
            problem = "has a group on both sides. Use a number of folds, or a splitter by group."
        else:
            continue
        raise SpecError(f"fold {number} {problem}", "cv")
    copies = data.copies if data.time is None and data.groups is None else None
    if copies is not None and any(np.isin(copies[b], copies[a]).any() for a, b in splits):
        warn(
            "The index pairs put copies of a row on both sides, so held-out figures may flatter. "
            "Use a number of folds, or drop the copies.",
            LeakWarning,
        )
    return splits
