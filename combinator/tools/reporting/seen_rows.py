"""Telling the rows of a fit from new ones. A model keeps no cells, so it goes by the targets."""

from typing import Any

import numpy as np

from combinator.arrays import Array, Ints, known_rows
from combinator.ensembles.record import Record
from combinator.estimators.result import Result

# Targets that other rows would repeat less often than this are taken to be the fit's own.
COINCIDENCE = 1e-6
LONGEST_CYCLE = 24


def count_seen(result: Result, fit: Record, y: Array, origin: Ints, labels: Any) -> int:
    """How many rows are the fit's: by their position, by their label, or in any order."""
    known = fit.on_all_rows(fit.y, result.n_rows).reshape(result.n_rows, -1)
    y = y.reshape(len(y), -1)
    if known.shape[1] != y.shape[1]:
        return 0
    places = [np.where(origin < len(known), origin, -1)]
    if result.index is not None and labels is not None and result.index.is_unique:
        places.append(result.index.get_indexer(labels)[origin])
    counts = [_count_repeated(known, y, own) for own in places]
    if len(y) == len(fit.y) and len(np.unique(y)) > np.sqrt(len(y)) + 10:
        ordered = np.sort(y, axis=0), np.sort(fit.y.reshape(y.shape), axis=0)
        counts.append(len(y) if np.array_equal(*ordered) else 0)
    return max(counts)


def _count_repeated(known: Array, y: Array, places: Ints) -> int:
    """All the rows that have a place in the fit if each has the target there, and else none."""
    rows = (places >= 0) & known_rows(known[places])
    if not rows.any() or not np.array_equal(known[places[rows]], own := y[rows]):
        return 0
    # Sorted or cyclic classes repeat in any such table, so only breaks in the pattern tell.
    lags = range(1, min(LONGEST_CYCLE, len(own) // 2) + 1)
    breaks = min((np.count_nonzero((own[n:] != own[:-n]).any(axis=1)) for n in lags), default=0)
    distinct = max(2, len(np.unique(own, axis=0)))
    return len(own) if breaks * np.log(distinct) > -np.log(COINCIDENCE) else 0
