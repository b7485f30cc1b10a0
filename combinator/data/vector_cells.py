"""A column whose cells are lists or arrays of numbers, all of one length.

Each cell is kept as text that spells its bytes, so that rows are compared, mixed and cached as
those of any other column are.
"""

from typing import Any

import numpy as np

from combinator.arrays import Array, Floats


def is_vector(cell: Any) -> bool:
    if not isinstance(cell, list | np.ndarray):
        return False
    try:
        numbers = np.asarray(cell)
    except ValueError:
        return False
    return numbers.ndim == 1 and numbers.size > 0 and numbers.dtype.kind in "fiub"


def as_text(cell: Any) -> str:
    """The space keeps it from passing for an identifier."""
    return " " + np.asarray(cell, "<f8").tobytes().hex()


def from_text(texts: Array, length: int) -> Floats:
    """(rows, length), with NaN throughout for a missing cell."""
    missing = as_text([np.nan] * length)
    content = b"".join(bytes.fromhex(text or missing) for text in texts)
    return np.frombuffer(content, "<f8").reshape(len(texts), length)
