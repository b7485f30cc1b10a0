"""The columns whose text says more than their codes do."""

import re

import numpy as np

from combinator.data.features import Features
from combinator.data.identifiers import are_identifiers
from combinator.data.private_text import MOST_WORDS, word_count

SOME_LEVELS, MANY_LEVELS = 40, 100
PHRASE_WORDS = 3
# Letters that are no part of a code such as AB12 or AB-12.
_WORD = re.compile(r"(?<!\w)[^\W\d_]{2,}(?!\w|-\d)")


def text_columns(x: Features) -> list[int]:
    """The positions of the columns that are pooled or have over 40 levels, but for identifiers."""

    def is_text(x: Features, position: int) -> bool:
        column = x.columns[position]
        if not column.pooled and len(column.levels) <= SOME_LEVELS:
            return False
        return not are_identifiers(*x.factorized(position))

    return x.prepared("text", lambda x: [p for p in range(len(x.columns)) if is_text(x, p)])


def has_rich_text(x: Features) -> bool:
    """Whether one of `text_columns` is pooled, has over 100 levels or holds sentences."""

    def is_rich(x: Features, position: int) -> bool:
        distinct = x.factorized(position)[1]
        if x.columns[position].pooled or len(distinct) > MANY_LEVELS:
            return True
        return sum(map(word_count, distinct)) > MOST_WORDS * len(distinct)

    return x.prepared("rich text", lambda x: any(is_rich(x, p) for p in text_columns(x)))


def free_text_columns(x: Features) -> list[int]:
    """The positions of those that hold phrases, and of `text_columns` that mostly hold a word."""

    def is_free(x: Features, position: int) -> bool:
        if not (x.columns[position].pooled or x.columns[position].levels):
            return False
        words = np.array([len(_WORD.findall(text)) for text in x.factorized(position)[1]] or [0])
        has_many = position in text_columns(x)
        return bool(words.mean() >= PHRASE_WORDS or (has_many and np.median(words) >= 1))

    return x.prepared("free text", lambda x: [p for p in range(len(x.columns)) if is_free(x, p)])
