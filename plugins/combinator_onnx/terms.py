"""The words and letters of a text, counted in the graph as `HashingVectorizer` counts them.

A row has any number of terms, which no `Tensor` can hold, so values go by their names here.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from combinator.plugin import Floats, Terms
from combinator_onnx import characters
from combinator_onnx.graph import TYPE_CODES, Graph
from combinator_onnx.levels import by_hash

INTEGER, DOUBLE = TYPE_CODES["int64"], TYPE_CODES["float64"]
END = np.iinfo(np.int64).max
# Joins each block as a first row, for the tokenizer fails where it finds no token at all.
FILLER = "a b c"
# A block is as wide as its longest text, so it should have few rows.
TEXT_CELLS = 1024
PIECE = 100


class Texts:
    """cells : the name of a block of texts, of shape (rows,)."""

    def __init__(self, graph: Graph, cells: str) -> None:
        self._graph, self._node = graph, graph.on_block
        self._cells = self._node("Concat", self._text([FILLER]), cells, axis=0)
        graph.widest = max(graph.widest, TEXT_CELLS)

    def write_whole_numbers_plainly(self) -> None:
        """As `text_of` does: "3.0" becomes "3"."""
        before_point = self._tokens(
            self._node("StringConcat", self._cells, self._text(" ")), "[^.]+"
        )
        plain = self._node("Gather", before_point, self._number(0), axis=1)
        is_whole = self._node("RegexFullMatch", self._cells, pattern=r"-?[0-9]+\.0")
        self._cells = self._node("Where", is_whole, plain, self._cells)

    def places(self, texts: Sequence[str], otherwise: str) -> str:
        """(rows,) as `by_hash` gives them."""
        cells = self._slice(self._cells, 1, axis=0)
        return by_hash(self._graph, self._node, cells, texts, otherwise)

    def scores(self, terms: Terms, table: Floats) -> str:
        """(rows, scores) each row's TF-IDF, of length 1, times the table."""
        node, constant = self._node, self._graph.constant
        rows, places, counts = self._counted(terms)
        often = node("Add", node("Log", node("Cast", counts, to=DOUBLE)), self._number(1.0))
        values = node("Mul", often, node("Gather", constant(terms.rarity), places))
        values, rows = (node("Unsqueeze", each, self._graph.integers(1)) for each in (values, rows))
        squares = self._row_sums(rows, node("Mul", values, values), 1)
        amounts = node("Mul", values, node("Gather", constant(table), places))
        lengths = node("Max", node("Sqrt", squares), self._number(1.0))  # no value is below 1
        scores = node("Div", self._row_sums(rows, amounts, table.shape[1]), lengths)
        return self._slice(scores, 1, axis=0)

    def _counted(self, terms: Terms) -> tuple[str, str, str]:
        """For each known term in each row: that row, the term's place and its count."""
        node, lowered = self._node, self._lowered(terms.most_characters)
        texts, are_terms = (
            self._letters(lowered) if terms.unit == "letters" else self._words(lowered, terms)
        )
        signed = node("Cast", node("MurmurHash3", texts, positive=0, seed=0), to=INTEGER)
        hashes = node("Mod", node("Abs", signed), self._number(terms.n_hashes))
        count = len(terms.hashes)
        table = {"keys_int64s": terms.hashes.tolist(), "values_int64s": range(count)}
        places = node("LabelEncoder", hashes, default_int64=-1, **table)
        are_known = node("And", are_terms, node("GreaterOrEqual", places, self._number(0)))
        found = node("Transpose", node("NonZero", are_known))
        starts = node("Mul", node("Gather", found, self._number(0), axis=1), self._number(count))
        keys = node("Unique", node("Add", starts, node("GatherND", places, found)))
        rows, places = (node(operator, keys, self._number(count)) for operator in ("Div", "Mod"))
        return rows, places, f"{keys} counts"

    def _words(self, lowered: str, terms: Terms) -> tuple[str, str]:
        """Words and pairs of words, and which of them are not padding."""
        node, words = self._node, self._tokens(lowered, characters.word_pattern(terms.keeps_marks))
        are_words = node("Not", node("Equal", words, self._text("")))
        if terms.unit == "single words":
            return words, are_words
        firsts = node("StringConcat", self._slice(words, 0, -1), self._text(" "))
        pairs = node("StringConcat", firsts, self._slice(words, 1))
        return self._beside(words, pairs), self._beside(are_words, self._slice(are_words, 1))

    def _letters(self, lowered: str) -> tuple[str, str]:
        """Runs of 2 to 4 characters, and which of them lie within a word and its two spaces."""
        node, space = self._node, self._text(" ")
        cells = self._tokens(node("StringConcat", lowered, space))
        spaces = ["", *characters.spaces()]
        table = {"keys_strings": spaces, "values_int64s": [0] * len(spaces)}
        are_letters = node("LabelEncoder", cells, default_int64=1, **table)
        are_letters = node("Cast", are_letters, to=TYPE_CODES["bool"])
        runs = [cells := node("Where", are_letters, cells, space)]
        for last in (1, 2, 3):
            runs.append(
                node("StringConcat", self._slice(runs[-1], 0, -1), self._slice(cells, last))
            )
        return self._beside(*runs[1:]), self._beside(
            node("Or", self._slice(are_letters, 0, -1), self._slice(are_letters, 1)),
            self._slice(are_letters, 1, -1),
            node("And", self._slice(are_letters, 1, -2), self._slice(are_letters, 2, -1)),
        )

    def _lowered(self, most: int) -> str:
        """A space and the beginning of each text, as `str.lower` gives it."""
        node, cases = self._node, characters.lower_cases()
        spaced = node("StringConcat", self._text(" "), self._cells)
        # Cut in pieces first, so that the rest of a long text is never split into characters.
        pieces = self._slice(self._tokens(spaced, f"(?s).{{1,{PIECE}}}"), 0, most // PIECE + 1)
        cells = self._slice(node("Flatten", self._tokens(pieces)), 0, most + 1)
        table = {"keys_strings": [*cases], "values_strings": [*cases.values()]}
        lower = node("LabelEncoder", cells, default_string="", **table)
        lower = node("Where", node("Equal", lower, self._text("")), cells, lower)
        is_final = node("And", node("Equal", cells, self._text("Σ")), self._end_words(cells))
        lower = node("Where", is_final, self._text("ς"), lower)
        shape = node("Concat", node("Shape", self._cells), self._graph.integers(1), axis=0)
        padding = node("Expand", self._text(""), shape)
        for _ in range(most.bit_length()):  # joins neighbours until one is left
            even = self._beside(lower, padding)
            lower = node("StringConcat", self._slice(even, 0, -1, 2), self._slice(even, 1, END, 2))
        return node("Reshape", lower, self._graph.integers(-1))

    def _end_words(self, cells: str) -> str:
        """Where a cased letter comes before and none after, which is Unicode's rule for sigma."""
        node, one = self._node, self._number(1)
        are_cased, are_skipped = (
            node("Cast", node("RegexFullMatch", cells, pattern=pattern), to=INTEGER)
            for pattern in (characters.cased_pattern(), characters.skipped_pattern())
        )
        ranks = node("CumSum", node("Sub", one, are_skipped), one)
        shape = node("Add", node("Shape", cells), self._graph.integers(0, 2))
        zeros = node("Expand", self._number(0), shape)
        by_rank = node("ScatterElements", zeros, ranks, are_cased, axis=1, reduction="add")
        before, after = (
            node("GatherElements", by_rank, node(step, ranks, one), axis=1)
            for step in ("Sub", "Add")
        )
        return node("Greater", before, after)

    def _row_sums(self, rows: str, amounts: str, width: int) -> str:
        node = self._node
        shape = node("Concat", node("Shape", self._cells), self._graph.integers(width), axis=0)
        zeros = node("Expand", self._number(0.0), shape)
        places = node("Expand", rows, node("Shape", amounts))
        return node("ScatterElements", zeros, places, amounts, reduction="add")

    def _tokens(self, cells: str, pattern: str | None = None) -> str:
        """The matches, or else the characters, on a new last axis that empty text fills up."""
        rule = {"tokenexp": pattern} if pattern else {"separators": [""]}
        return self._node("Tokenizer", cells, mark=0, mincharnum=1, pad_value="", **rule)

    def _slice(self, cells: str, start: int, stop: int = END, step: int = 1, axis: int = 1) -> str:
        return self._node("Slice", cells, *map(self._graph.integers, (start, stop, axis, step)))

    def _beside(self, *parts: str) -> str:
        return self._node("Concat", *parts, axis=1)

    def _number(self, value: float) -> str:
        return self._graph.constant(np.array(value))

    def _text(self, value: Any) -> str:
        return self._graph.constant(np.array(value, str))
