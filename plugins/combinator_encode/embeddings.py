"""Columns of numbers for vectors: those that the user gave, and a sentence model's of free text."""

import attrs
import numpy as np

from combinator.plugin import Change, Features, Floats, SpecError, Traced, free_text_columns
from combinator_encode.sentence_model import revision_of, sentence_model


@attrs.frozen(eq=False)
class Embeddings(Change):
    """vectors, texts : the positions of the columns that are spread out, and of those read.

    model, revision : the sentence model that reads the texts.
    """

    vectors: tuple[int, ...]
    texts: tuple[int, ...] = ()
    model: str = ""
    revision: str = ""

    def features(self, x: Features) -> Features:
        blocks = self._blocks(x)
        names = [_name(x, p, k) for p, own in blocks.items() for k in range(own.shape[1])]
        added = Features.of(np.hstack(list(blocks.values())), names)
        return x.beside(added if x.rows is None else added.take(x.rows))

    def export_features(self, x: Traced) -> Floats:
        raise SpecError("columns of vectors and embedded text cannot be exported. Fit without.")

    def column_sources(self, x: Features) -> list[int]:
        added = (p for p, own in self._blocks(x).items() for _ in range(own.shape[1]))
        return [*range(len(x.columns)), *added]

    def _blocks(self, x: Features) -> dict[int, Floats]:
        """By position, for the whole table."""

        def make(x: Features) -> dict[int, Floats]:
            given = {position: x.vectors(position) for position in self.vectors}
            return given | {position: self._read(x, position) for position in self.texts}

        return x.prepared(("embedded", *attrs.astuple(self)), make)

    def _read(self, x: Features, position: int) -> Floats:
        """A missing cell, whose code is −1, is read as an empty text."""
        model, (codes, distinct) = sentence_model(self.model, self.revision), x.factorized(position)
        return np.array([model.vector(text) for text in (*distinct, "")])[codes]


def embeddings_of(x: Features, model: str | None) -> Embeddings:
    def find(x: Features) -> Embeddings:
        if model and (texts := unread_columns(x)):
            return Embeddings(vector_columns(x), texts, model, revision_of(model))
        return Embeddings(vector_columns(x))

    return x.prepared(("embeddings", model), find)


def vector_columns(x: Features) -> tuple[int, ...]:
    """Those that have not been spread out yet."""
    return tuple(p for p, column in enumerate(x.columns) if column.length and _is_new(x, p))


def unread_columns(x: Features) -> tuple[int, ...]:
    """The columns of free text that have not been embedded yet."""
    return tuple(position for position in free_text_columns(x) if _is_new(x, position))


def _name(x: Features, position: int, dimension: int) -> str:
    return f"{x.columns[position].name}: dimension {dimension}"


def _is_new(x: Features, position: int) -> bool:
    return _name(x, position, 0) not in x.names
