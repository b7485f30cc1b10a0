"""Runs of unsigned words in fewer bytes, with every bit kept. `decoding` is the inverse.

A coding is a list: a name, and then counts and the codings of parts. See docs/file-format.md.
"""

import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from combinator.arrays import Array
from combinator.saving.decoding import complements, rows_within

# On fewer bytes than this, a coding would cost more than it saves.
FEWEST_BYTES = 512
# Deflate is tried on this many bytes, and is worth its time if it leaves at most this share.
TRIAL_BYTES, WORTH_DEFLATING = 1 << 15, 0.9
# The greatest share of words that may be distinct in a "listed" run, or not 0 in a "sparse" one.
MOST_DISTINCT, MOST_FILLED = 0.75, 0.3


class Coded(NamedTuple):
    coding: list[Any]
    content: bytes


def encode(words: Array, like: Array, lengths: Sequence[int]) -> Coded:
    """The words of some arrays, each with the type and width of `like`, and of these lengths."""
    if words.nbytes < FEWEST_BYTES:
        return _raw(words)
    width = like.shape[-1] if like.ndim > 1 and like.flags.c_contiguous else 1
    if (like.dtype.str, width) == ("<i4", 5) and (coded := _splits(words, lengths)):
        return coded
    if like.dtype.kind != "f":
        return _whole_numbers(words)
    if (like.dtype.str, width) == ("<f8", 2):
        return _smallest(_floats(words), _pairs(words))
    return _floats(words)


def _floats(words: Array) -> Coded:
    if words.itemsize >= 4 and np.count_nonzero(words) <= MOST_FILLED * len(words):
        places = np.flatnonzero(words)
        gaps = np.diff(places, prepend=0).astype("<u8")
        return _of("sparse", len(places), _planes(gaps), _dense_floats(words[places]))
    return _dense_floats(words)


def _dense_floats(words: Array) -> Coded:
    ordered = np.sort(words)
    is_new = ordered[1:] != ordered[:-1]
    if np.count_nonzero(is_new) >= MOST_DISTINCT * len(words):
        return _planes(words)
    # np.unique would need five times the memory to give the codes.
    distinct = np.concatenate([ordered[:1], ordered[1:][is_new]])
    codes = np.searchsorted(distinct, words).astype("<u8")
    listed = _of("listed", len(distinct), _steps(distinct), _planes(codes))
    return _smallest(_planes(words), listed)


def _whole_numbers(words: Array) -> Coded:
    return _planes(words) if words.itemsize == 1 else _smallest(_planes(words), _steps(words))


def _pairs(words: Array) -> Coded:
    """The probabilities of two classes sum to 1, but for their last bits."""
    first, second = words[::2], words[1::2]
    return _of("pairs", _dense_floats(first), _planes(_folded(second - complements(first))))


def _splits(words: Array, lengths: Sequence[int]) -> Coded | None:
    """A split's children stand near it, and each leaf near the one before."""
    splits = words.view("<i4").reshape(-1, 5)
    left, right, missing, column, level_set = splits.T
    if not np.all((missing == left) | (missing == right)):
        return None
    sides = (left < 0) + 2 * (right < 0) + 4 * (missing != left)
    is_leaf = splits[:, :2] < 0
    ahead = splits[:, :2] - rows_within(lengths)[:, None]
    return _of(
        "splits",
        _planes(sides.astype("u1")),
        _planes(ahead[~is_leaf].view("<u4")),
        _steps((~splits[:, :2][is_leaf]).view("<u4")),
        _planes(column.astype("<u4")),
        _whole_numbers((level_set + 1).view("<u4")),
    )


def _steps(words: Array) -> Coded:
    return _of("steps", _planes(_folded(np.diff(words, prepend=np.zeros(1, words.dtype)))))


def _folded(words: Array) -> Array:
    """Read as signed, 0, -1, 1, -2 and so on become 0, 1, 2, 3."""
    return (words << 1) ^ -(words >> (8 * words.itemsize - 1))


def _planes(words: Array) -> Coded:
    """The first byte of every word, then the second, and so on: like bytes deflate better."""
    planes = np.ascontiguousarray(words).view("u1").reshape(-1, words.itemsize).T
    stored = [_deflated(plane.tobytes()) if plane.any() else b"" for plane in planes]
    if sum(map(len, stored)) == words.nbytes:
        return _raw(words)
    return Coded(["planes", *map(len, stored)], b"".join(stored))


def _deflated(content: bytes) -> bytes:
    """It comes back unchanged, or shorter."""

    def deflate(part: bytes, strategy: int) -> bytes:
        deflater = zlib.compressobj(wbits=-zlib.MAX_WBITS, strategy=strategy)
        return deflater.compress(part) + deflater.flush()

    start = max(0, len(content) - TRIAL_BYTES) // 2
    trial = content[start : start + TRIAL_BYTES]
    size, best = min(
        (len(deflate(trial, way)), way) for way in (zlib.Z_DEFAULT_STRATEGY, zlib.Z_HUFFMAN_ONLY)
    )
    if size > WORTH_DEFLATING * len(trial):
        return content
    return min(content, deflate(content, best), key=len)


def _raw(words: Array) -> Coded:
    return Coded(["raw"], words.tobytes())


def _of(name: str, *parts: int | Coded) -> Coded:
    coding = [name, *(part.coding if isinstance(part, Coded) else part for part in parts)]
    return Coded(coding, b"".join(part.content for part in parts if isinstance(part, Coded)))


def _smallest(*ways: Coded) -> Coded:
    return min(ways, key=lambda way: len(way.content))
