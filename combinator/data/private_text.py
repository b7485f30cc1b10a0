"""Text that may be about one person, and the hash that a model keeps in its place."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils import murmurhash3_32

from combinator.arrays import Ints

COMMON_ROWS = 10
# In a column of few levels, fewer rows make a level common: one for every so many levels.
LEVELS_PER_ROW = 5
MOST_WORDS = 4

_HASH = re.compile(r"#[0-7][0-9a-f]{15}")
_ADDRESS = re.compile(r"[^\s@]@[^\s@]+\.\w")
# Scripts without spaces. A word is about two Chinese or Japanese characters, or four of Thai, Lao,
# Tibetan, Burmese or Khmer.
_UNSPACED_WORD = re.compile(
    r"[\u3040-\u30ff\u3400-\u9fff\U00020000-\U000323af]{2}|[\u0e00-\u109f\u1780-\u17ff]{4}"
)


class LevelHash:
    """The number that stands among a column's levels for text that may be private.

    It is made of two unsigned MurmurHash3 values of the text's UTF-8 bytes, one for each of
    `SEEDS`, as `first % HIGH * LOW + second`. An exported file can therefore make it too.
    """

    SEEDS, HIGH, LOW = (1, 2), 2**31, 2**32

    @classmethod
    def of(cls, text: str) -> int:
        """The hash of this text."""
        content = text.encode(errors="surrogatepass")
        high, low = (int(murmurhash3_32(content, seed, positive=True)) for seed in cls.SEEDS)
        return high % cls.HIGH * cls.LOW + low

    @staticmethod
    def written(number: int) -> str:
        """A hash as it stands among levels."""
        return f"#{number:016x}"

    @staticmethod
    def read(level: Any) -> int | None:
        """The hash that a level is, or None for a readable level."""
        return int(level[1:], 16) if isinstance(level, str) and _HASH.fullmatch(level) else None


def word_count(text: str) -> int:
    return len(text.split()) + len(_UNSPACED_WORD.findall(text))


def concealed(levels: Sequence[Any], counts: Ints, *, pooled: bool = False) -> tuple[Any, ...]:
    """The levels, with a hash for each text that is rare, an e-mail address or a sentence.

    counts : the rows of each level.
    pooled : the column has more levels than these, all of them rare.
    """
    least = min(COMMON_ROWS, len(levels) / LEVELS_PER_ROW)
    # Among common levels a long one is a name, such as "Some college but no degree".
    is_free_text = pooled or 2 * np.count_nonzero(counts < COMMON_ROWS) > len(levels)

    def is_private(level: Any, count: int) -> bool:
        if not isinstance(level, str) or not level or LevelHash.read(level) is not None:
            return False
        if count < least or _ADDRESS.search(level):
            return True
        return bool(is_free_text or count < COMMON_ROWS) and word_count(level) > MOST_WORDS

    return tuple(
        LevelHash.written(LevelHash.of(level)) if is_private(level, count) else level
        for level, count in zip(levels, counts.tolist(), strict=True)
    )
