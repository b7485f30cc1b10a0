"""The pairs of levels that recur in a table. Nothing here reads the target."""

import itertools
import math
from typing import Any

import attrs
import numpy as np

from combinator.plugin import Features, Floats, Ints, Stateful, Traced, text_columns
from combinator_encode.terms import Vocabulary

# Columns are paired up to this many, and while rows times pairs stay within so many cells.
FEWEST_COLUMNS, MOST_COLUMNS, MOST_CELLS = 3, 24, 2_000_000


@attrs.frozen(eq=False)
class LevelPairs(Stateful):
    """Gives each pair of levels a key. A column paired with itself stands for its own levels.

    positions, sizes : of each paired column, and its number of codes. A missing cell has code 0.
    vocabularies : of the pooled columns among them, whose rare levels have no code in the table.
    pairs : (pairs, 2) places in `positions`.
    keys : sorted, of the pairs of levels that several rows have.
    """

    stored_name = "combinator.LevelPairs"

    positions: tuple[int, ...]
    sizes: Ints
    vocabularies: tuple[Vocabulary, ...]
    pairs: Ints
    keys: Floats

    def places(self, x: Features) -> Ints:
        """(rows, pairs) positions in `keys`, or their number for a pair that is not there."""

        def of(x: Features) -> tuple["LevelPairs", Ints]:
            return self, self._places(self._keys(self._codes(x)), np.take)

        whole = x.prepared(("pair places", id(self.keys)), of)[1]
        return whole if x.rows is None else whole[x.rows]

    def export_places(self, x: Traced) -> Ints:
        own = {
            v.position: v.export(x, v.listed(x.columns[v.position]), _numbers(v))
            for v in self.vocabularies
        }
        return self._places(self._keys(self._beside(x, own)), x.lookup)

    def counts(self) -> Ints:
        """(pairs,) how many of the keys belong to each."""
        return np.diff(np.searchsorted(self.keys, self._starts()))

    def _codes(self, x: Features) -> Floats:
        return self._beside(x, {v.position: v.terms(x) @ _numbers(v) for v in self.vocabularies})

    def _beside(self, x: Features | Traced, pooled: dict[int, Floats]) -> Floats:
        codes = np.where(np.isnan(x.values), 0.0, x.values + 1)
        return np.column_stack([pooled[p] if p in pooled else codes[:, p] for p in self.positions])

    def _starts(self) -> Floats:
        return np.append(0.0, np.cumsum(self.sizes[self.pairs].prod(axis=1)))

    def _keys(self, codes: Floats) -> Floats:
        first, second = self.pairs.T
        keys: Floats = codes[:, first] * self.sizes[second] + codes[:, second] + self._starts()[:-1]
        return keys

    def _places(self, keys: Floats, lookup: Any) -> Ints:
        places = np.searchsorted(self.keys, keys)
        return np.where(lookup(np.r_[self.keys, -1.0], places) == keys, places, len(self.keys))


def level_pairs(x: Features) -> LevelPairs | None:
    """Of the columns with the most levels. None unless there are two."""
    return x.prepared("level pairs", _level_pairs)


def _level_pairs(x: Features) -> LevelPairs | None:
    pooled = [Vocabulary.of(x, p, "level") for p in text_columns(x) if x.columns[p].pooled]
    pooled = [own for own in pooled if not own.is_free]
    sizes = {p: 1 + len(c.levels) for p, c in enumerate(x.columns) if len(c.levels) > 1}
    sizes |= {own.position: 1 + len(own.hashes) for own in pooled}
    most = min(max(FEWEST_COLUMNS, math.isqrt(2 * MOST_CELLS // len(x))), MOST_COLUMNS)
    positions = tuple(sorted(sorted(sizes, key=lambda position: -sizes[position])[:most]))
    if len(positions) < 2:
        return None
    found = LevelPairs(
        positions,
        np.array([sizes[position] for position in positions]),
        tuple(own for own in pooled if own.position in positions),
        np.array(list(itertools.combinations_with_replacement(range(len(positions)), 2))),
        np.empty(0),
    )
    keys, counts = np.unique(found._keys(found._codes(x)), return_counts=True)
    return attrs.evolve(found, keys=keys[counts > 1]) if counts.max() > 1 else None


def _numbers(vocabulary: Vocabulary) -> Floats:
    return np.arange(1.0, len(vocabulary.hashes) + 1)[:, None]
