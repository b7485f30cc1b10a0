"""The terms of some texts, hashed and counted. An exported file finds the same: see `Terms`."""

import functools
import hashlib
import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from combinator.plugin import Array, LevelHash, Terms

Unit: TypeAlias = Literal["level", "words", "single words", "letters"]

# The saved format since which terms are made as they are now.
FORMAT = 3
# Only the beginning of a long text is read, so that a cell's cost has a bound.
MOST_CHARACTERS = {"words": 10_000, "single words": 10_000, "letters": 2_000}
N_HASHES = 2**30
# With fewer texts, too few pieces recur to repay finding them.
WORTH_SPLITTING = 20
# Unicode's other planes hold no marks.
PLANES = range(0x20000), range(0xE0000, 0xE1000)


class Counts(NamedTuple):
    """cells : (texts, terms) sparse counts, with the terms in the order of their `hashes`."""

    cells: Any
    hashes: Array


def counts_of(texts: Array, unit: Unit, format: int) -> Counts:
    if unit == "level" or not len(texts):
        numbers = np.fromiter(map(LevelHash.of if format == FORMAT else _blake, texts), np.int64)
        return _compact(np.ones(len(texts)), numbers, np.arange(len(texts) + 1))
    # A lone surrogate is text to Python, but has no bytes to hash.
    cut = [
        text[: MOST_CHARACTERS[unit]].encode(errors="replace").decode().lower() for text in texts
    ]
    if unit == "words" or len(cut) < WORTH_SPLITTING:
        return _hashed(cut, unit, format)
    # No other term crosses a space, so each distinct piece between spaces is read once.
    pieces: dict[str, int] = defaultdict(itertools.count().__next__)
    found = [np.fromiter(map(pieces.__getitem__, text.split()), np.int32) for text in cut]
    starts = np.cumsum([0, *map(len, found)])
    in_texts = sparse.csr_array(
        (np.ones(starts[-1]), np.concatenate(found), starts), (len(cut), len(pieces) + 1)
    )
    in_pieces, hashes = _hashed([*pieces, ""], unit, format)
    # Made by term and then turned, which leaves each text's terms in order.
    return Counts((in_pieces.T.tocsr() @ in_texts.T.tocsr()).T.tocsr(), hashes)


def _hashed(texts: Sequence[str], unit: Unit, format: int) -> Counts:
    counts = _vectoriser(unit, format).transform(texts)
    return _compact(counts.data, counts.indices, counts.indptr)


def _compact(counts: Array, hashes: Array, starts: Array) -> Counts:
    distinct, places = np.unique(hashes, return_inverse=True)
    shape = len(starts) - 1, len(distinct)
    return Counts(sparse.csr_array((counts, places, starts), shape), distinct)


@functools.cache
def _vectoriser(unit: Unit, format: int) -> Any:
    from sklearn.feature_extraction.text import HashingVectorizer  # slow to import

    shared = {"n_features": N_HASHES, "alternate_sign": False, "norm": None, "lowercase": False}
    if unit == "letters":
        return HashingVectorizer(analyzer="char_wb", ngram_range=(2, 4), **shared)
    pattern = _word_pattern() if format == FORMAT else r"\w+"
    return HashingVectorizer(
        token_pattern=pattern, ngram_range=(1, 1 + (unit == "words")), **shared
    )


@functools.cache
def _word_pattern() -> str:
    """For Python's `re`, whose own class of letters leaves the marks out."""
    codes = {code for plane in PLANES for code in plane if Terms.is_mark(chr(code))}
    firsts, lasts = (sorted(c for c in codes if c + step not in codes) for step in (-1, 1))
    marks = "".join(f"{chr(a)}-{chr(b)}" for a, b in zip(firsts, lasts, strict=True))
    # Looking ahead spares the long class its test at each plain space or stop.
    return rf"\w+(?:(?![ -~])[{marks}]\w*)*"


def _blake(text: str) -> int:
    digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)
