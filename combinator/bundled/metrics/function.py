"""A plain function as a metric."""

import inspect
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import attrs
import numpy as np
import pandas as pd

from combinator.arrays import Array, Floats, one_hot, softmax
from combinator.contracts.metric import Metric
from combinator.data.class_codes import ClassCodes, positive_code
from combinator.data.dataset import Data
from combinator.data.targets import EVERY_TASK
from combinator.errors import SpecError

# A second parameter with one of these in its name asks for probabilities.
OF_PROBABILITIES = ("prob", "score")


@attrs.frozen(eq=False)
class Function(Metric):
    """`function(y, predicted)`."""

    function: Any

    tasks = EVERY_TASK

    @property
    def name(self) -> str:
        named = getattr(self.function, "func", self.function)  # that of a `functools.partial`
        return str(getattr(named, "__name__", type(named).__name__))

    def measure(self, y: Array, predictions: Floats, weight: Floats) -> float:
        return self._called(y, predictions, weight)

    def tried_on(self, data: Data) -> "Function":
        self.measure(data.y, data.target.ideal(data.y), data.unit_weight)
        return self

    def _called(self, y: Array, predicted: Array, weight: Floats, **settings: Any) -> float:
        if "sample_weight" in _parameters(self.function):
            settings["sample_weight"] = weight / weight.mean()
        try:
            return float(self.function(y.copy(), predicted.copy(), **settings))
        except Exception as error:
            raise SpecError(
                f'"{self.name}" must take (y, predicted) and return one number, but that raised '
                f"{type(error).__name__}: {error}"
            ) from error


@attrs.frozen(eq=False)
class FunctionOfClasses(Function):
    """It sees the user's own labels.

    code : of two classes, the one whose probabilities it gets, and its `pos_label` if it has one.
    """

    classes: Any
    code: int | None
    takes_labels: bool = False

    @property
    def judges_labels(self) -> bool:
        return self.takes_labels

    @property
    def is_told_the_class(self) -> bool:
        return self.code is not None and "pos_label" in _parameters(self.function)

    def measure(self, y: Array, predictions: Floats, weight: Floats) -> float:
        if self.takes_labels:
            predictions = self.classes[predictions.argmax(axis=1)]
        elif self.code is not None:
            predictions = predictions[:, self.code]
        told = {"pos_label": self.classes.tolist()[self.code]} if self.is_told_the_class else {}
        return self._called(self.classes[y], predictions, weight, **told)

    def tried_on(self, data: Data) -> "FunctionOfClasses":
        metric = attrs.evolve(self, takes_labels=self._needs_labels(data))
        metric._on_made_up(data, data.y)
        return metric

    def _needs_labels(self, data: Data) -> bool:
        """By its second parameter's name, or because it refuses or ignores probabilities."""
        second = [*_parameters(self.function), "", ""][1]
        if second.split("_")[-1] == "labels":
            return True
        is_named = any(word in second for word in OF_PROBABILITIES)
        if (tells := self._tells_good_from_bad(data)) is None:
            return not is_named
        needs = not tells and bool(attrs.evolve(self, takes_labels=True)._tells_good_from_bad(data))
        if needs and is_named:
            raise SpecError(
                f'"{self.name}" asks for probabilities by the name "{second}", but its figure '
                'moves only with labels. Call that parameter "labels".'
            )
        return needs

    def _tells_good_from_bad(self, data: Data) -> bool | None:
        """Whether good and bad predictions get different figures; None if it refuses them."""
        trials = data.y, (data.y + 1) % data.n_classes, np.arange(len(data)) % data.n_classes
        try:
            figures = [self._on_made_up(data, favoured) for favoured in trials]
        except SpecError:
            return None
        return len(np.unique(figures)) > 1

    def _on_made_up(self, data: Data, favoured: Array) -> float:
        sureness = np.random.default_rng(0).uniform(0.1, 10, (len(data), 1))
        predicted = softmax(sureness * one_hot(favoured, data.n_classes))
        with warnings.catch_warnings(action="ignore"):  # they would be about made-up predictions
            return self.measure(data.y, predicted, data.unit_weight)


def as_metric(function: Callable[..., Any], data: Data, is_chosen: bool) -> Function:
    """It is tried on the targets at once, so that a mistake costs no fit.

    is_chosen : the user named the positive class.
    """
    metric = Function(function)
    if data.n_classes:
        classes = pd.Series(data.labels).to_numpy()
        metric = FunctionOfClasses(function, classes, _code_for(function, data, is_chosen))
    if data.is_weighted and "sample_weight" not in _parameters(function):
        raise SpecError(
            f'the rows have weights, but "{metric.name}" takes none. Give it a parameter '
            "sample_weight."
        )
    return metric.tried_on(data)


def _code_for(function: Callable[..., Any], data: Data, is_chosen: bool) -> int | None:
    """A function that cannot be told the class takes it for the second, as scikit-learn's do."""
    if data.n_classes != 2:
        return None
    parameters = _parameters(function)
    if "pos_label" not in parameters:
        return positive_code(data) if is_chosen and "y_true" not in parameters else 1
    own = parameters["pos_label"].default
    is_bound = "pos_label" in getattr(function, "keywords", {})  # by a `functools.partial`
    if own is not None and is_bound:
        return ClassCodes(data.labels).code_of(own)
    if not is_chosen and own in data.labels:
        return data.labels.index(own)
    return positive_code(data)


def _parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except ValueError:  # a compiled function may have no signature
        return {}
