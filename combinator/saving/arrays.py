"""All arrays of a model as one run of bytes, with a list of their layouts."""

import math
import re
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from combinator.arrays import Array

Layout: TypeAlias = tuple[str, Sequence[int], Literal["C", "F"]]
_PLAIN_DTYPE = re.compile(r"[<>|][biufcMmSU][1-9]\d*(\[\w+\])?")


def is_plain(dtype: np.dtype[Any]) -> bool:
    return bool(_PLAIN_DTYPE.fullmatch(dtype.str))


def join_arrays(arrays: Sequence[Array]) -> tuple[list[Layout], bytes]:
    # The order in memory is kept, since a matrix product rounds by it.
    layouts: list[Layout] = [(a.dtype.str, a.shape, "F" if a.flags.fnc else "C") for a in arrays]
    pairs = zip(arrays, layouts, strict=True)
    return layouts, b"".join(array.tobytes(order) for array, (_, _, order) in pairs)


def split_arrays(layouts: Sequence[Layout], content: bytes) -> list[Array]:
    arrays, start = [], 0
    for dtype, shape, order in layouts:
        if not _PLAIN_DTYPE.fullmatch(dtype) or not all(type(n) is int and n >= 0 for n in shape):
            raise ValueError("an array has an impossible type or shape")
        flat = np.frombuffer(content, dtype, math.prod(shape), start)
        arrays.append(flat.copy().reshape(shape, order=order))
        start += flat.nbytes
    if start != len(content):
        raise ValueError("the arrays do not fill their entry")
    return arrays
