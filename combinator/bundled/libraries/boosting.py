"""What gradient-boosting libraries share: preparing the target, and undoing that at predict."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal, Self

import attrs
import numpy as np

from combinator.arrays import Array, Floats, Ints, on_all_classes
from combinator.bundled.libraries.library import LibraryLearner
from combinator.contracts.context import Context
from combinator.contracts.exporting import Exports, Traced
from combinator.contracts.fields import Count
from combinator.contracts.forests.forest import Forest
from combinator.contracts.learner import Model, Traits
from combinator.contracts.recipe import Parameter
from combinator.data.dataset import Data
from combinator.data.features import Features, Table
from combinator.data.sparse_cells import filled
from combinator.data.targets import TASKS, Task
from combinator.engine.resampling.splits import hold_out_split
from combinator.errors import SpecError, located, warn

WATCHED_SHARE = 0.2
SAMPLED_ROWS = 200
CHECKED_ROWS = 32
# A library that adds thousands of leaves in float32 is this far from their exact sum.
COPY_TOLERANCE = 1e-4
_SIGN = Literal[-1, 0, 1]
_SHARED: dict[str, Any] = {
    "n_estimators": Count,
    "patience": Count,
    "random_state": int,
    "monotone_constraints": Sequence[_SIGN] | Mapping[str | int, _SIGN] | str,
    "interaction_constraints": Sequence[Sequence[str | int]] | str,
}


@attrs.frozen
class Objective:
    """What may be done to the target under one of a library's objectives.

    shifts : the target may be centred.
    powers : if it may be scaled too, the power of its unit in each parameter that has one.
    """

    task: Task = "regression"
    shifts: bool = False
    powers: Mapping[str, int] | None = None


@attrs.frozen(eq=False)
class BoostingModel(Model, Exports):
    """A library's booster, which predicts `(y - centre) / scale`, or the `classes` that it saw.

    stored : the booster in the library's own stable format, as bytes.
    trees : an exact copy of the booster, if there is one. The library is then not asked.
    """

    stored: Array = attrs.field(repr=False)
    centre: float
    scale: float
    classes: Ints
    n_classes: int
    trees: Forest | None = attrs.field(default=None, kw_only=True, repr=False)

    @abstractmethod
    def predict_native(self, x: Features) -> Array:
        """(rows,) values or probabilities of the second class; or (rows, classes seen)."""

    def checked(self, x: Features) -> Self:
        """This model, without its `trees` if they differ from the library on a few rows of `x`.

        Each row is tried as it is, and with a third of its cells missing.
        """
        if self.trees is None:
            return self
        cells = _sample(x, CHECKED_ROWS)
        holed = np.where(np.indices(cells.shape).sum(axis=0) % 3, cells, np.nan)
        rows = Features(Table(x.columns, np.vstack([cells, holed])))
        original = attrs.evolve(self, trees=None)  # so that this model holds no loaded booster
        theirs, ours = original.predict_native(rows), self._output(rows)
        # Rates and probabilities must agree even where they are tiny.
        floor = np.abs(theirs).max() / 10 if self.trees.link == "identity" else 1e-9
        agree = ours.size == theirs.size and np.allclose(
            ours.ravel(), theirs.ravel(), rtol=COPY_TOLERANCE, atol=COPY_TOLERANCE * floor
        )
        return self if agree else original

    def predict(self, x: Features) -> Floats:
        if self.n_classes:
            return self._probabilities(x) if len(x) else np.zeros((0, self.n_classes))
        return self.centre + self.scale * self._output(x).reshape(len(x)) if len(x) else np.zeros(0)

    def _probabilities(self, x: Features) -> Floats:
        if self.trees is not None and not self._lacks_a_class:
            return self.trees.predict(x)
        output = self._output(x)
        if output.ndim == 1:
            output = np.column_stack([1 - output, output])
        probabilities = np.zeros((len(x), self.n_classes))
        probabilities[:, self.classes] = output / output.sum(axis=1, keepdims=True)
        return probabilities

    def _output(self, x: Features) -> Floats:
        """What `predict_native` gives, from the copy of the trees if there is one."""
        if self.trees is None:
            return np.asarray(self.predict_native(x), dtype=np.float64)
        output = self.trees.predict(x)
        return output[:, 1] if self.trees.link == "logistic" else output

    @property
    def _lacks_a_class(self) -> bool:
        return len(self.classes) < self.n_classes

    def export(self, x: Traced) -> Floats:
        if self.trees is None:
            raise SpecError(
                "this learner cannot be exported, for its settings leave no exact copy of its "
                "trees, or it scores levels in its own way. Fit without it, or with plainer "
                "settings or columns."
            )
        output = x.predict(self.trees)
        if self.n_classes:
            return on_all_classes(output, self.classes, self.n_classes)
        return self.centre + self.scale * output

    def forest(self) -> Forest | None:
        trees = self.trees
        if trees is None or self._lacks_a_class:
            return None
        if trees.link == "identity":
            return Forest.weighted_sum([trees], [self.scale], bias=self.centre)
        is_unchanged = trees.link == "exp" and (self.centre, self.scale) == (0, 1)
        return trees if self.n_classes or is_unchanged else None


class BoostingLearner(LibraryLearner):
    """A gradient-boosting library, whose signature is made by `signature_of`.

    With `patience`, a fifth of the rows are only watched, and the model ends at its best round.

    objectives : the objectives that are served. Under None is the default for values.
    refused : parameters that cannot be honoured, each with the reason.
    """

    objectives: ClassVar[Mapping[str | None, Objective]]
    refused: ClassVar[Mapping[str, str]] = {}

    @classmethod
    def signature_of(
        cls, annotations: Mapping[str, Any], defaults: Mapping[str, Any]
    ) -> dict[str, Parameter]:
        """The library's own parameters, those that all such learners have, and the aliases.

        Each may be None, which leaves it to the library.
        """
        objectives = tuple(name for name in cls.objectives if name)
        shared = _SHARED | {"objective": Literal[objectives]} | dict.fromkeys(cls.refused, Any)
        signature = {
            name: Parameter(annotation | None, defaults.get(name))
            for name, annotation in (shared | dict(annotations)).items()
        }
        return signature | {alias: signature[name] for alias, name in cls.aliases.items()}

    def __init__(self, /, **parameters: Any) -> None:
        super().__init__(**parameters)
        for name in self.given():
            if name in self.refused:
                raise SpecError(self.refused[name], name)

    @property
    def traits(self) -> Traits:
        tasks = TASKS if self.objective is None else (self.objectives[self.objective].task,)
        return Traits(tasks=tasks, weights=True, missing=True, categories=True)

    def check(self, data: Data) -> None:
        self.by_column(data.x)
        x = data.x
        if x.is_sparse:  # no library rounds a 0, so only the fuller columns can be blurred
            x = x.select(tuple(np.flatnonzero(2 * filled(x.whole().sparse) > len(x)).tolist()))
        sample = _sample(x, SAMPLED_ROWS)
        for position in _blurred(sample, self.cells_as_seen(sample)):
            warn(
                f'{self.library} cannot tell most cells of column "{x.names[position]}" '
                "apart. Centre the column, or change its units."
            )

    def cells_as_seen(self, cells: Floats) -> Array:
        """The cells after any rounding by the library."""
        return cells

    def freedom(self) -> Objective:
        """What may be done to the target, given all the parameters."""
        return self.objectives[self.objective]

    def row_weights(self, data: Data) -> Floats | None:
        """At mean 1, since these libraries compare sums of weights with fixed penalties."""
        return None if data.weight is None else data.weight / data.weight.mean()

    def by_column(self, x: Features) -> dict[str, Any]:
        """The constraints that are set, with columns as positions, since no names are passed."""
        constraints: dict[str, Any] = {}
        for name, place in (
            ("monotone_constraints", _directions),
            ("interaction_constraints", _groups),
        ):
            value = getattr(self, name, None)
            # Text is in the library's own notation, which already counts by position.
            if value and not isinstance(value, str):
                with located(name):
                    constraints[name] = place(value, x)
        return constraints

    @abstractmethod
    def train(
        self, parameters: dict[str, Any], data: Data, watched: Data | None, context: Context
    ) -> bytes:
        """The stored booster. The target and `parameters` are in the same units.

        Classes are renumbered from 0 without those that the fold lacks.
        """

    def copy_trees(self, stored: bytes) -> Forest | None:
        """A forest that predicts as the stored booster does, or None if there is no exact copy."""
        return None

    def fit_state(self, data: Data, context: Context) -> dict[str, Any]:
        """The fields of a `BoostingModel` that is fitted on these rows, yet to be `checked`."""
        parameters = self.given() | self.by_column(data.x)
        centre, scale, classes = 0.0, 1.0, np.arange(0)
        y: Array
        if data.n_classes:
            classes, y = np.unique(data.y, return_inverse=True)
        else:
            freedom = self.freedom()
            if freedom.shifts:
                centre = float(np.average(data.y, weights=data.weight))
            if freedom.powers is not None:
                scale = float(np.abs(data.y - centre).mean()) or 1.0
                for name in freedom.powers.keys() & parameters.keys():
                    parameters[name] /= scale ** freedom.powers[name]
            y = (data.y - centre) / scale

        weight = self.row_weights(data)
        rows = data.replace(y=y, n_classes=len(classes), labels=(), weight=weight, weight_unit=1.0)
        watched = None
        if parameters.pop("patience", None):
            split = hold_out_split(data, WATCHED_SHARE, context.child("patience"))
            if split is not None:
                rows, watched = rows.take(split.train), rows.take(split.test)
        stored = self.train(parameters, rows, watched, context)
        trees = self.copy_trees(stored)
        if trees and not (np.isfinite(trees.values).all() and np.isfinite(trees.bias).all()):
            trees = None  # a sum of forests is not checked for NaN, but a member's own result is
        return {
            "trees": trees,
            "stored": np.frombuffer(stored, dtype=np.uint8),
            "centre": centre,
            "scale": scale,
            "classes": classes,
            "n_classes": data.n_classes,
        }


def _sample(x: Features, most: int) -> Floats:
    return x.take(np.arange(0, len(x), 1 + len(x) // most)).values


def _blurred(cells: Floats, seen: Array) -> Ints:
    """The columns in which most cells have moved by a good part of the column's range."""
    low, high = np.fmin.reduce(cells), np.fmax.reduce(cells)
    varies = high - low > 1e-14 * np.maximum(high, -low)
    moved = (np.abs(seen - cells) > (high - low) / 50).sum(axis=0)
    return np.flatnonzero(varies & (2 * moved > (~np.isnan(cells)).sum(axis=0)))


def _directions(constraints: Any, x: Features) -> list[int]:
    count = len(x.columns)
    if isinstance(constraints, Mapping):
        by_position = {x.position(column): sign for column, sign in constraints.items()}
        constraints = [by_position.get(position, 0) for position in range(count)]
    if len(constraints) != count:
        raise SpecError(f"has {len(constraints)} entries, but the table has {count} columns.")
    for column, sign in zip(x.columns, constraints, strict=True):
        if sign and column.kind == "category":
            raise SpecError(f'"{column.name}" holds categories, which have no direction.')
    return list(constraints)


def _groups(constraints: Any, x: Features) -> list[list[int]]:
    return [[x.position(column) for column in group] for group in constraints]
