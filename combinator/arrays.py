"""Array types, and the few numerical helpers that every layer needs."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
"""A NumPy array of 64-bit floats."""
Ints: TypeAlias = NDArray[np.integer[Any]]
"""A NumPy array of integers of any width."""
Mask: TypeAlias = NDArray[np.bool_]
"""A NumPy array of booleans."""
Array: TypeAlias = NDArray[Any]
"""A NumPy array of any type."""

PROBABILITY_FLOOR = 1e-15


def read_only(array: Array) -> Array:
    """A view that cannot be written to; the array itself stays as it is."""
    view = array.view()
    view.flags.writeable = False
    return view


def columns_of(matrix: Floats) -> Iterator[Floats]:
    """A copy of each column. They are made in tiles, so that a cache line is read once."""
    for first in range(0, matrix.shape[1], 8):
        some = matrix[:, first : first + 8]
        copies = np.empty(some.shape[::-1])
        for start in range(0, len(some), 2048):
            copies[:, start : start + 2048] = some[start : start + 2048].T
        yield from copies


def joined(parts: Iterable[tuple[slice, Array]], n_rows: int) -> Array:
    """One array from parts that each say which rows they are. Only one part is held at a time."""
    whole = np.empty(0)
    for rows, part in parts:
        if not rows.start:
            whole = np.empty((n_rows, *part.shape[1:]), part.dtype)
        whole[rows] = part
    return whole


def floored(probabilities: Floats) -> Floats:
    """Probabilities raised above zero and renormalised along the last axis."""
    raised = np.maximum(probabilities, PROBABILITY_FLOOR)
    normalised: Floats = raised / raised.sum(axis=-1, keepdims=True)
    return normalised


def one_hot(codes: Array, n_classes: int) -> Floats:
    return (codes[..., None] == np.arange(n_classes)).astype(np.float64)  # type: ignore[no-any-return]


def on_all_classes(seen: Floats, classes: Any, n_classes: int, absent: float | None = 0) -> Floats:
    """A column for every class. An absent one holds `absent`, or with None less than any other."""
    places = np.full(n_classes, -1)
    places[list(classes)] = np.arange(len(classes))
    lowest = seen.min(axis=1, keepdims=True) - 1 if absent is None else absent
    return np.where(places < 0, lowest, seen[:, places])


def softmax(scores: Floats) -> Floats:
    """Along the last axis."""
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    normalised: Floats = powers / powers.sum(axis=-1, keepdims=True)
    return normalised


def known_rows(predictions: Floats) -> Mask:
    """The rows that hold no NaN."""
    return np.asarray(~np.isnan(predictions).any(axis=tuple(range(1, predictions.ndim))))


def weighted_quantile(values: Floats, level: float, weight: Floats | None = None) -> float:
    """The smallest value with at least `level` of the weight at or below it."""
    order = np.argsort(values, kind="stable")
    below = np.cumsum(np.ones(len(values)) if weight is None else weight[order])
    # The slack keeps an exact tie on one side, however the weights are scaled.
    position = np.searchsorted(below, level * below[-1] * (1 - 1e-12))
    return float(values[order[position]])


def first_least(losses: Sequence[float] | Floats) -> int:
    """The position of the least loss. Rounding, and so a change of units, cannot break a tie."""
    least = np.min(losses)
    return int(np.argmax(np.asarray(losses) <= least + 1e-10 * abs(least)))
