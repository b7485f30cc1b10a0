"""A column of text or many levels as sparse terms. Nothing here reads the target."""

import itertools
from typing import Any, TypeAlias

import attrs
import numpy as np
from scipy import sparse

from combinator.plugin import (
    Array,
    Column,
    Features,
    Floats,
    Ints,
    LevelHash,
    Stateful,
    Terms,
    Traced,
    text_columns,
    text_of,
)
from combinator_encode.counting import (
    FORMAT,
    MOST_CHARACTERS,
    N_HASHES,
    Counts,
    Unit,
    counts_of,
)

Sparse: TypeAlias = Any

PROSE_WORDS = 4  # in the average cell
MOST_TERMS = 100_000
# What is read of a text, from all of it to the least that a time limit leaves.
READINGS: tuple[tuple[Unit, ...], ...] = (("words", "letters"), ("words",), ("single words",))
# Microseconds a character, on an ordinary core: to count its terms, and to fit them once.
COSTS = {"single words": (0.05, 0.02), "words": (0.16, 0.04), "letters": (0.4, 0.3)}


@attrs.frozen(eq=False)
class Vocabulary(Stateful):
    """The terms of one column, as sorted hashes.

    rarity : each term's inverse document frequency.
    is_free : whether the column is pooled and holds sentences, which are not exported.
    format : the saved format whose terms these are. Up to 2, a combining mark ends a word, and a
        level has a hash that no exported file can make, so `levels` lists those of a pooled column.
    """

    stored_name = "combinator.Vocabulary"

    position: int
    unit: Unit
    hashes: Array
    rarity: Floats
    levels: tuple[str, ...] = ()
    is_free: bool = False
    format: int = 2

    @classmethod
    def of(cls, x: Features, position: int, unit: Unit) -> "Vocabulary":
        """Every level; or the commonest terms of those that several levels share."""
        cells, hashes = _counted(x, position, unit, FORMAT)
        counts = np.bincount(cells.indices, minlength=len(hashes))
        if unit != "level":
            kept = np.argsort(-counts, kind="stable")[:MOST_TERMS]
            kept = np.sort(kept[counts[kept] > 1])
            hashes, counts = hashes[kept], counts[kept]
        distinct = x.factorized(position)[1]
        is_free = x.columns[position].pooled and _is_prose(distinct)
        rarity = 1 + np.log((1 + len(distinct)) / counts)
        return cls(position, unit, hashes, rarity, is_free=is_free, format=FORMAT)

    def listed(self, column: Column) -> list[str]:
        """The column's levels for an export: as text where the column has that, else as hashes."""
        texts = [text_of(level) for level in column.levels]
        if self.unit != "level" or self.format < FORMAT:
            return list(self.levels) or texts
        readable = {LevelHash.of(text): text for text in ["", *texts]}
        return [readable.get(number, LevelHash.written(number)) for number in self.hashes.tolist()]

    def export(self, x: Traced, levels: list[str], table: Floats) -> Floats:
        """`terms(x) @ table`, given the column's `listed` levels."""
        if self.unit != "level":
            most, marks = MOST_CHARACTERS[self.unit], self.format == FORMAT
            terms = Terms(self.unit, most, N_HASHES, self.hashes, self.rarity, marks)
            is_given = x.by_level(self.position, levels, np.c_[np.r_[np.ones(len(levels)), 0, 1]])
            return is_given * x.by_terms(self.position, terms, table)
        if self.format == FORMAT:
            return x.by_level(self.position, levels, np.pad(table, [(0, 2), (0, 0)]))
        listed = Column("", "category", tuple(levels))
        rows = Features.of(np.c_[np.r_[: len(levels), np.nan, np.nan]], [listed])
        return x.by_level(self.position, levels, attrs.evolve(self, position=0).terms(rows) @ table)

    def terms(self, x: Features) -> Sparse:
        """(rows, terms) TF-IDF; a row has length 1, or 0 if it has no known term."""
        by_cell, codes = self.by_cell(x)
        return by_cell[codes]

    def scores(self, x: Features, coefficients: Floats) -> Floats:
        """`terms(x) @ coefficients`, for which a cell that recurs is read once."""
        by_cell, codes = self.by_cell(x)
        if len(codes) <= by_cell.shape[0]:
            return np.asarray(by_cell[codes] @ coefficients)
        return np.asarray(by_cell @ coefficients)[codes]

    def by_cell(self, x: Features) -> tuple[Sparse, Ints]:
        """The terms of the table's distinct cells, and which of those each row holds."""
        by_cell = x.prepared(("terms", id(self.hashes)), lambda x: (self, self._terms(x)))[1]
        codes = x.factorized(self.position)[0]
        return by_cell, codes if x.rows is None else codes[x.rows]

    def _terms(self, x: Features) -> Sparse:
        distinct = x.factorized(self.position)[1]
        cells, hashes = _counted(x, self.position, self.unit, self.format)
        places = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
        known = (self.hashes[places] == hashes)[cells.indices]
        rows = np.repeat(np.arange(len(distinct)), np.diff(cells.indptr))[known]
        columns = places[cells.indices[known]]
        values = (1 + np.log(cells.data[known])) * self.rarity[columns]
        values /= np.sqrt(np.bincount(rows, values**2))[rows]
        shape = len(distinct) + 1, len(self.hashes)  # the last row is for missing cells
        starts = np.searchsorted(rows, np.arange(shape[0] + 1))
        return sparse.csr_array((values, columns, starts), shape)


def seconds_for(x: Features, units: tuple[Unit, ...]) -> tuple[float, float]:
    """To count the table's terms, unless that is done, and to fit one score to these rows."""
    reading = fitting = 0.0
    for position, unit in itertools.product(text_columns(x), units):
        distinct = x.factorized(position)[1]
        some = distinct[:: 1 + len(distinct) // 1000]
        length = sum(min(len(cell), MOST_CHARACTERS[unit]) for cell in some) / max(len(some), 1)
        is_counted = (position, unit, FORMAT) in _already_counted(x)
        reading += COSTS[unit][0] * length * len(distinct) * (not is_counted)
        fitting += COSTS[unit][1] * length * len(x)
    return reading / 1e6, fitting / 1e6


def vocabularies(x: Features, of_text: tuple[Unit, ...]) -> list[list[Vocabulary]]:
    """One list for a column's levels, if any repeats, and one for its words and letters."""

    def of(x: Features, position: int) -> list[list[Vocabulary]]:
        codes, distinct = x.factorized(position)
        units: list[list[Unit]] = []
        if len(distinct) < np.count_nonzero(codes >= 0):
            units.append(["level"])
        if not all(cell.isdigit() for cell in distinct):
            units.append([*of_text])
        found = ([Vocabulary.of(x, position, unit) for unit in each] for each in units)
        return [kept for each in found if (kept := [own for own in each if len(own.hashes)])]

    return x.prepared(
        ("vocabularies", of_text), lambda x: [v for p in text_columns(x) for v in of(x, p)]
    )


def is_blank(x: Features, position: int) -> Array:
    """(rows,) where the user gave no cell. In `values`, a pooled level looks the same."""
    codes = x.factorized(position)[0]
    return (codes if x.rows is None else codes[x.rows]) < 0


def _is_prose(distinct: Array) -> bool:
    return sum(len(cell.split()) for cell in distinct[:1000]) > PROSE_WORDS * len(distinct[:1000])


def _counted(x: Features, position: int, unit: Unit, format: int) -> Counts:
    """The terms of each distinct cell."""
    known, key = _already_counted(x), (position, unit, format)

    def count(x: Features) -> Counts:
        counts = counts_of(x.factorized(position)[1], unit, format)
        known.add(key)
        return counts

    return x.prepared(("counted", *key), count)


def _already_counted(x: Features) -> set[tuple[int, Unit, int]]:
    return x.prepared("counted", lambda _: set())
