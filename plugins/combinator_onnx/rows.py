"""The table that models are shown while they are exported."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from combinator.plugin import (
    Column,
    CombinatorError,
    Exports,
    Floats,
    Forest,
    HasForest,
    Ints,
    SpecError,
    Terms,
    Traced,
    Votes,
    ability,
    encoding,
    text_of,
)
from combinator_onnx.functions import lookup
from combinator_onnx.graph import Graph
from combinator_onnx.levels import by_hash, hashes_among, spellings, takes_text
from combinator_onnx.tensor import Tensor, Untraceable, empty
from combinator_onnx.terms import Texts
from combinator_onnx.trees import scores_of
from combinator_onnx.zones import clock_changes


class Rows(Traced):
    """texts : by name, the inputs that hold text, as they were at fit."""

    def __init__(self, cells: Tensor, columns: Sequence[Column], texts: Mapping[str, Column]):
        self.columns, self._cells, self._graph = tuple(columns), cells, cells.graph
        self._texts = {name: texts[name] for name in self.names if name in texts}

    @classmethod
    def of_inputs(cls, graph: Graph, columns: Sequence[Column]) -> "Rows":
        def cells(column: Column) -> str:
            if not takes_text(column):
                return column.name
            places = _places(graph, column, [text_of(level) for level in column.levels])
            codes = np.r_[np.arange(len(column.levels)), np.nan, np.nan]
            return graph.on_whole("Gather", graph.constant(codes), places)

        matrix = graph.on_whole("Concat", *map(cells, columns), axis=1)
        values: Any = in_block(graph, matrix, len(columns), np.float64)
        if any(is_empty := [column.kind == "empty" for column in columns]):
            values = np.where(is_empty, np.nan, values)
        return cls(values, columns, {c.name: c for c in columns if takes_text(c)})

    @property
    def values(self) -> Any:
        return self._cells.copy()

    def holding(self, values: Any, columns: Sequence[Column]) -> "Rows":
        if not isinstance(values, Tensor) or values.shape != (-1, len(columns)):
            raise Untraceable(f"a table that is not a traced matrix of {len(columns)} columns")
        return Rows(values.astype(np.float64), columns, self._texts)

    def select(self, positions: Sequence[int]) -> "Rows":
        return self.holding(self.values[:, list(positions)], [self.columns[p] for p in positions])

    def encoded(self, *, missing: bool = False, categories: bool = False) -> "Rows":
        derived = encoding(self.columns, missing=missing, categories=categories)
        rules, values = np.array([d.rule for d in derived]), np.array([d.value for d in derived])
        made = cells = self.values[:, np.array([d.source for d in derived], int)]
        if "fill" in rules:
            made = np.where(np.isnan(cells) & (rules == "fill"), values, made)
        if "level" in rules:
            made = np.where(rules == "level", cells == values, made)
        if "missing" in rules:
            made = np.where(rules == "missing", np.isnan(cells), made)
        return self.holding(made, [d.describe(self.columns[d.source]) for d in derived])

    def lookup(self, table: Any, places: Any) -> Any:
        return lookup(np.asarray(table), self._cells)(places)

    def by_level(self, position: int, texts: Sequence[str], table: Floats) -> Any:
        column = self.columns[position]
        if column.name in self._texts:
            graph, column = self._graph, self._texts[column.name]
            found = in_block(graph, _places(graph, column, texts), 1, np.int64)[:, 0]
            if hashes_among(texts) and not any(isinstance(level, str) for level in column.levels):
                numbers = Texts(graph, self._input(column))
                numbers.write_whole_numbers_plainly()
                found = Tensor(graph, numbers.places(texts, found.name), [], np.int64)
            return self.lookup(table, found)
        places = Column(column.name, "category", tuple(texts)).codes
        of_codes = [*(int(places.get(text_of(level), -1)) for level in column.levels), -2]
        return self.lookup(table[of_codes], self._codes(position))

    def by_terms(self, position: int, terms: Terms, table: Floats) -> Any:
        graph, column = self._graph, self.columns[position]
        if column.name in self._texts:
            column = self._texts[column.name]
            cells = self._input(column)
        else:
            written = [*map(text_of, column.levels), ""]
            levels = {"keys_int64s": range(len(written)), "values_strings": written}
            cells = graph.on_block("LabelEncoder", self._codes(position).name, **levels)
        texts = Texts(graph, cells)
        if column.levels and not any(isinstance(level, str) for level in column.levels):
            texts.write_whole_numbers_plainly()
        return Tensor(graph, texts.scores(terms, table), table.shape[1:], np.float64)

    def _input(self, column: Column) -> str:
        whole = self._graph.on_whole("Reshape", column.name, self._graph.integers(-1))
        return self._graph.on_block("Gather", whole, self._graph.rows)

    def _codes(self, position: int) -> Any:
        """A missing cell's comes after the levels'."""
        codes, n_levels = self.values[:, position], len(self.columns[position].levels)
        return np.where(np.isnan(codes), n_levels, codes).astype(np.int64)

    def local_days(self, position: int) -> Any:
        column, days = self.columns[position], self.values[:, position]
        if column.zoned is False or column.offsets == (0, 0):
            return days
        if (zone := column.time_zone) is None:
            raise SpecError(
                f'column "{column.name}" cannot be exported, for each of its dates goes by its own '
                "offset, which a number of days does not hold. Convert it to one named time zone, "
                "or to none, and fit again."
            )
        moments, offsets = clock_changes(zone)
        return days + self.lookup(offsets, np.searchsorted(moments, days, "right"))

    def repeated(self, value: Any) -> Any:
        graph, value = self._graph, np.asarray(value)
        shape = graph.on_block("Shape", graph.rows)
        if value.ndim:
            shape = graph.on_block("Concat", shape, graph.integers(*value.shape), axis=0)
        like = np.empty((0, *value.shape), value.dtype)
        return self._cells.node("Expand", [self._cells.name_of(value, value.dtype), shape], like)

    def totals(self, places: Ints, amounts: Floats, width: int) -> Any:
        zeros = self.repeated(np.zeros(width))
        names = [zeros.name, zeros.name_of(places, np.int64), zeros.name_of(amounts, np.float64)]
        return zeros.node("ScatterElements", names, empty(zeros), axis=1, reduction="add")

    def scores(self, forest: Forest) -> Any:
        if len(forest.roots):
            scores = scores_of(forest, self.values, self.repeated)
        else:
            scores = self.repeated(forest.bias)
        return scores[:, 0].copy() if len(forest.bias) == 1 else scores

    def run(self, work: Callable[[], Any]) -> Any:
        try:
            result = work()
            if not isinstance(result, Tensor):
                raise Untraceable("a result that does not come from the rows")
        except CombinatorError:
            raise
        except Untraceable as error:
            raise SpecError(f"it cannot be exported, for {error} has no form in ONNX.") from error
        except Exception as error:
            raise SpecError(f"it cannot be exported ({type(error).__name__}: {error}).") from error
        return result.astype(np.float64)

    def predict(self, model: Any) -> Any:
        if _exports(model, "export", "predict"):
            return self.run(lambda: model.export(self))
        trees = ability(model, HasForest)
        forest = model if isinstance(model, Forest) else trees.forest() if trees else None
        if forest is None:
            raise _refusal()
        scores = self.scores(forest)
        if forest.link == "logistic":
            return 1 / (1 + np.exp(np.column_stack([scores, -scores])))
        if forest.link == "softmax":
            powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
            return powers / powers.sum(axis=-1, keepdims=True)
        return np.exp(scores) if forest.link == "exp" else scores

    def votes(self, model: Any) -> Any:
        if ability(model, Votes) is None:
            return self.predict(model)
        if not _exports(model, "export_votes", "votes"):
            raise _refusal()
        votes = self.run(lambda: model.export_votes(self))
        return np.column_stack([-votes, votes]) if votes.ndim == 1 else votes


def in_block(graph: Graph, whole: str, width: int, dtype: Any) -> Tensor:
    """The current block of a matrix that covers all the rows."""
    return Tensor(graph, graph.on_block("Gather", whole, graph.rows), [width], dtype)


def _places(graph: Graph, column: Column, texts: Sequence[str]) -> str:
    keys, places = zip(*spellings(column, texts).items(), strict=True)
    table = {"keys_strings": keys, "values_int64s": places, "default_int64": len(texts) + 1}
    as_written = graph.on_whole("LabelEncoder", column.name, **table)
    return by_hash(graph, graph.on_whole, column.name, texts, as_written)


def _exports(model: Any, export: str, method: str) -> bool:
    """A subclass that predicts in its own way cannot be exported as its parent is."""
    if not isinstance(model, Exports):
        return False
    kinds = type(model).__mro__
    owner = next(kind for kind in kinds if export in vars(kind))
    is_changed = any(method in vars(kind) for kind in kinds[: kinds.index(owner)])
    return owner is Exports or not is_changed


def _refusal() -> SpecError:
    return SpecError(
        "this learner cannot be exported, for its model has no exact copy as trees and does not "
        "declare cb.Exports. Fit without it."
    )
