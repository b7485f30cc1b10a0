"""Kinds of target. Whatever depends on what is predicted is asked of one of these."""

import functools
from collections.abc import Collection, Mapping
from typing import Any, ClassVar, Self, TypeAlias

import attrs
import numpy as np
import pandas as pd

from combinator.arrays import Array, Floats, Ints, one_hot
from combinator.data import vectors
from combinator.data.predictions import Prediction, Probabilities, Readout
from combinator.stateful import Stateful

Task: TypeAlias = str
"""The name of a kind of target, such as "regression"."""
TASKS: tuple[Task, ...] = ("regression", "classification")


class _EveryTask(tuple[Task, ...]):
    def __contains__(self, task: object) -> bool:
        return True


EVERY_TASK: tuple[Task, ...] = _EveryTask(TASKS)
"""The `tasks` of a recipe that serves any kind of target, a plugin's included."""


@attrs.frozen(eq=False)
class Target(Stateful):
    """A kind of target. The hook `combinator_targets` returns its subclasses by name.

    Made without arguments, it can `read` a user's `y`. That gives a copy whose fields hold what was
    found there, such as the classes. The copy is `data.target`, and is saved with the model.

    Attributes
    ----------
    task : str
        Its name in the hook, in specs and in the `tasks` of recipes.
    estimator : str
        Where its estimator class is, as "module:Class".
    report : str
        Where its part of the report is: a subclass of `TargetReport`, named in the same way.
    loss, combiner : str
        The registry names of its default loss and combiner. The combiner may be a spec's table.
    boost_loss : str or None
        The default loss of a boost, if that is another.
    metrics : tuple of str
        The registry names of the metrics that are shown when none are asked for.
    judged_as : tuple of str
        Other tasks whose metrics serve it, since its `y` and predictions have their form.
    n_columns : int or None
        How many columns `y` has; None for any number.
    is_number : bool
        Whether a target and its prediction are one number on one scale. Only then are there
        errors, from which intervals are learnt, and an exposure.
    holds_labels : bool
        Whether `y` holds labels of classes, which a data file then gives just as they are written.
    stand_in : str
        For a kind that `combinator_claim` returns, its subclass of `StandIn`, as "module:Class".
    """

    task: ClassVar[Task]
    estimator: ClassVar[str]
    report: ClassVar[str] = "combinator.tools.reporting.kinds:TargetReport"
    loss: ClassVar[str]
    boost_loss: ClassVar[str | None] = None
    combiner: ClassVar[str | Mapping[str, Any]] = "simplex"
    metrics: ClassVar[tuple[str, ...]] = ()
    judged_as: ClassVar[tuple[Task, ...]] = ()
    n_columns: ClassVar[int | None] = 1
    is_number: ClassVar[bool] = False
    holds_labels: ClassVar[bool] = False
    stand_in: ClassVar[str] = ""

    def read(self, y: Any) -> tuple[Self, Array]:
        """The kind as fitted, and `data.y`. As it stands, this takes finite numbers.

        `y` is a pandas series, or a frame if there may be several columns. Its index holds each
        row's position in the user's table, for a `DataError` to name. The fitted copy reads the
        targets of new rows, and must code them as it did those of the fit.
        """
        if isinstance(y, pd.Series):
            return self, vectors.read_target(y)
        return self, np.column_stack([vectors.read_target(own) for _, own in y.items()])

    @property
    def prediction(self) -> Prediction:
        """The kind of prediction that its models give."""
        return Prediction()

    @property
    def names(self) -> Any:
        """What users call each entry of a prediction, as a sequence."""
        return self.prediction.names

    @property
    def n_classes(self) -> int:
        """How many classes there are, if `data.y` holds their codes; otherwise 0."""
        return 0

    def ideal(self, y: Array) -> Floats:
        """For each row, the prediction that would be exactly right."""
        return y

    def constant(self, y: Array, weight: Floats) -> tuple[Floats, float, int]:
        """One prediction for all rows, its log likelihood (or NaN) and its count of parameters.

        The weights have a mean of 1.
        """
        mean = np.asarray(np.average(self.ideal(y), axis=0, weights=weight))
        return self.prediction.repair(mean), np.nan, mean.size

    def strata(self, y: Array) -> Ints | None:
        """(rows,) codes from 0, of which every fold and sample should get its share; or None."""
        return None

    def taught(self, y: Array) -> tuple[int, ...] | None:
        """The entries of a prediction that these rows can teach, if there are others.

        A model may predict just these. With only one of them, the constant is fitted instead.
        """
        return None

    def reduction(self, tasks: Collection[Task]) -> str | None:
        """The registry name of a wrapper through which a learner of these tasks can serve it."""
        return None

    def preset(self, name: str) -> Any:
        """Its recipe for "fast", "default" or "full", or a spec's table for one.

        With None, it is the bundled preset of that name for a task that it has a `reduction` to.
        """
        return None

    def decide(self, predictions: Floats) -> Array:
        """What `predict` gives, in the user's own terms."""
        return self.prediction.decide(predictions)

    def columns(self, decisions: Array, predictions: Floats) -> dict[str, Array]:
        """What `combinator predict` writes, by heading: the decision, and then each entry."""
        entries = predictions.T if self.prediction.shape else ()
        headings = (f"{self.prediction.part}_{name}" for name in self.names)
        decided = {"prediction": decisions} if decisions.ndim == 1 else {}
        return decided | dict(zip(headings, entries, strict=True))

    def readout(self, of: Any) -> Readout | None:
        """What `explain`, `effect` and `predict --at` mean by `of`, which may be None or text.

        With None, `of` is the name of one entry of a prediction.
        """
        return None

    def example(self, values: Floats) -> Any:
        """For the plugin kit, a user's `y` that follows these numbers, which lie from 1 to 9."""
        return values


@attrs.frozen(eq=False)
class Values(Target):
    """One number for each row."""

    task = "regression"
    estimator = "combinator:Regressor"
    report = "combinator.tools.reporting.kinds:ValuesReport"
    loss = "squared"
    metrics = ("mae", "r2")
    is_number = True

    def constant(self, y: Array, weight: Floats) -> tuple[Floats, float, int]:
        mean = np.average(y, weights=weight)
        variance = max(np.average((y - mean) ** 2, weights=weight), np.finfo(float).tiny)
        return np.asarray(mean), float(-len(y) / 2 * (np.log(2 * np.pi * variance) + 1)), 2


@attrs.frozen(eq=False)
class Classes(Target):
    """One of `count` classes for each row, held as a code from 0.

    labels : the user's own for each code, in their own type. By default they are the codes.
    """

    task = "classification"
    estimator = "combinator:Classifier"
    report = "combinator.tools.reporting.kinds:ClassesReport"
    loss = "log"
    metrics = ("accuracy", "auc")
    holds_labels = True

    count: int = 0
    labels: Array = attrs.field(default=attrs.Factory(lambda own: np.arange(own.count), True))

    def read(self, y: Any) -> tuple[Self, Array]:
        labels, codes = vectors.read_labels(y)
        return attrs.evolve(self, count=len(labels), labels=labels), codes

    @property
    def prediction(self) -> Probabilities:
        return _probabilities(self.count)

    @property
    def names(self) -> Any:
        return self.labels

    @property
    def n_classes(self) -> int:
        return self.count

    def ideal(self, y: Array) -> Floats:
        return one_hot(y, self.count)

    def constant(self, y: Array, weight: Floats) -> tuple[Floats, float, int]:
        shares = np.bincount(y, weight, self.count) / len(y)
        return shares, float(weight @ np.log(shares[y])), self.count - 1

    def strata(self, y: Array) -> Ints:
        return y

    def taught(self, y: Array) -> tuple[int, ...] | None:
        present = np.flatnonzero(np.bincount(y))
        return tuple(present.tolist()) if len(present) < self.count else None

    def decide(self, predictions: Floats) -> Array:
        decided: Array = self.labels[self.prediction.decide(predictions)]
        return decided

    def columns(self, decisions: Array, predictions: Floats) -> dict[str, Array]:
        by_class = zip(self.names, predictions.T, strict=True)
        return {"prediction": decisions} | {f"probability_{name}": p for name, p in by_class}


_probabilities = functools.cache(Probabilities)


def values_or_classes(n_classes: int, labels: tuple[Any, ...] = ()) -> Target:
    """The kind of target of rows that are described by their number of classes alone."""
    if not n_classes:
        return Values()
    return Classes(n_classes, np.fromiter(labels, object) if labels else np.arange(n_classes))
