"""The ability of a model to be written to a file that predicts without Python."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from combinator.arrays import Array, Floats, Ints
from combinator.contracts.forwarding import Ability, forwarded
from combinator.data.column import Column


class Terms(NamedTuple):
    """Terms of lower-cased text, hashed as scikit-learn's `HashingVectorizer` hashes them.

    Parameters
    ----------
    unit : {"words", "single words", "letters"}
        Words and pairs of words, words alone, or runs of 2 to 4 letters of a word with a space at
        each end.
    most_characters : int
        How much of a text is read.
    n_hashes : int
        The number of possible hashes.
    hashes, rarity : array
        Of each known term. No rarity is below 1.
    keeps_marks : bool, default False
        Whether a word goes on through combining marks and joiners, where `\\w+` ends it.
    """

    unit: Literal["words", "single words", "letters"]
    most_characters: int
    n_hashes: int
    hashes: Array
    rarity: Floats
    keeps_marks: bool = False

    @staticmethod
    def is_mark(character: str) -> bool:
        """Whether it belongs to the letter before it, as an accent or a joiner does."""
        return unicodedata.category(character)[0] == "M" or character in "\u200c\u200d"


class Traced(ABC):
    """The rows that an exported file will be given. It stands in for `Features` during an export.

    Its arrays hold no numbers. They record what NumPy is asked to do with them, and the record
    becomes the file. Their first axis is the rows, whose count is unknown and shows as -1.

    Attributes
    ----------
    columns : tuple of Column
        As those of `Features`.
    """

    columns: tuple[Column, ...]
    is_sparse = False

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    @abstractmethod
    def values(self) -> Floats:
        """(rows, columns); NaN where missing, codes for categories."""

    @abstractmethod
    def select(self, positions: Sequence[int]) -> "Traced":
        """The same rows with only these columns."""

    @abstractmethod
    def encoded(self, *, missing: bool = False, categories: bool = False) -> "Traced":
        """The same rows with one-hot levels and filled cells, as from `Features.encoded`."""

    @abstractmethod
    def holding(self, values: Floats, columns: Sequence[Column]) -> "Traced":
        """The same rows with other cells. A column that keeps its name keeps its text."""

    @abstractmethod
    def lookup(self, table: Array, places: Ints) -> Array:
        """`table[places]`, for a table of the model's own and places that come from the rows."""

    @abstractmethod
    def by_level(self, position: int, texts: Sequence[str], table: Floats) -> Floats:
        """Each row's entry in `table`, by the text of its cell in this column.

        The table has an entry for each of `texts`, then for a missing cell, then for any other.
        A hash among `texts`, as a column's levels hold them, stands for the text that it is of.
        """

    @abstractmethod
    def by_terms(self, position: int, terms: Terms, table: Floats) -> Floats:
        """The TF-IDF of the text in this column, times a `table` of shape (terms, scores).

        A term weighs its rarity times 1 + log(count), and a row's weights are scaled to length 1.
        """

    @abstractmethod
    def local_days(self, position: int) -> Floats:
        """(rows,) a column of dates as days since 1970 by the clock of its time zone at fit."""

    @abstractmethod
    def repeated(self, value: Floats | float) -> Floats:
        """The same number or array for every row."""

    @abstractmethod
    def totals(self, places: Ints, amounts: Floats, width: int) -> Floats:
        """(rows, width) the sum at each place, from (rows, entries) places and amounts."""

    @abstractmethod
    def scores(self, forest: Any) -> Floats:
        """What a `Forest` gives before its link."""

    @abstractmethod
    def run(self, work: Callable[[], Floats]) -> Floats:
        """The result of other people's code. If that cannot be recorded, the error is ours."""

    @abstractmethod
    def predict(self, model: Any) -> Floats:
        """What another model, or a `Forest`, predicts. It refuses one that cannot be exported."""

    @abstractmethod
    def votes(self, model: Any) -> Floats:
        """(rows, classes) another model's votes, or its probabilities if it has none."""


@forwarded(lost_by=["anything"])
class Exports(Ability):
    """A model that `to_onnx` can write. A `HasForest` needs nothing more.

    Inheriting is enough if `predict` only applies NumPy's common functions to `x.values`.
    """

    def export(self, x: Traced) -> Floats:
        """What `predict` gives."""
        model: Any = self
        predictions: Floats = model.predict(x)
        return predictions

    def export_votes(self, x: Traced) -> Floats:
        """What `votes` gives, if the model has them."""
        model: Any = self
        votes: Floats = model.votes(x)
        return votes


class Exportable(NamedTuple):
    """What an exporter is given to write: the inputs of a fitted model, and its way to a result.

    Parameters
    ----------
    columns : tuple of Column
        The columns that the model reads, as they were at fit.
    inputs : sequence of str
        The names of those columns and of any exposure, in the order of the user's table.
    predict : callable
        From the exporter's own `Traced` rows of `columns` to the predictions.
    exposure : str, optional
        The input that multiplies the predictions. Where it is 0, so are they.
    classes : sequence of str, optional
        The labels, if the predictions are their probabilities.
    decide : callable, optional
        From traced probabilities to each row's position in `classes`, if they alone decide it.
    """

    columns: tuple[Column, ...]
    inputs: Sequence[str]
    predict: Callable[[Traced], Floats]
    exposure: str | None = None
    classes: Sequence[str] | None = None
    decide: Callable[[Floats], Ints] | None = None


Exporter = Callable[[Exportable], bytes]
