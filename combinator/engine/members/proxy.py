"""The one way in which a model that stands around another passes its abilities on."""

import functools
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np

from combinator.arrays import Floats, Ints
from combinator.contracts.abilities import ability, ability_with
from combinator.contracts.forests.forest import Forest
from combinator.contracts.forwarding import RULES, Aspect, Forwarding, Predicts, Rule, survives
from combinator.contracts.learner import Model
from combinator.data.features import Features


@attrs.frozen(eq=False)
class Proxy(Model, Forwarding):
    """Has each ability of `model` that survives its `changes`, and answers for its attributes."""

    model: Any

    @abstractmethod
    def view(self, x: Any) -> Features:
        """What the model is shown."""

    @property
    def inner(self) -> Any:
        return self.model

    @property
    def changes(self) -> frozenset[Aspect]:
        return frozenset()

    def output(self, predictions: Floats) -> Floats:
        return predictions

    def output_quantiles(self, quantiles: Floats) -> Floats:
        return quantiles

    def for_rows(self, x: Any) -> "Proxy":
        """The proxy whose `output` serves these rows."""
        return self

    def trees(self, forest: Forest) -> Forest:
        """The model's trees, made to read what this proxy is shown."""
        return forest

    def shown_sources(self, x: Features) -> Ints | None:
        """For each column of `view(x)`, the one column of `x` that it is made from, or else −1.

        None if the predictions are not just the model's own.
        """
        return None

    def around(self, model: Any) -> "Proxy":
        return attrs.evolve(self, model=model)

    def offers(self, protocol: type) -> bool:
        return survives(protocol, self.changes) and ability(self.model, protocol) is not None

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "model":
            raise AttributeError(name)
        if (protocol := ability_with(self.model, name)) is None:
            return getattr(self.inner, name)
        if not survives(protocol, self.changes):
            raise AttributeError(f"{name} does not hold behind this wrapper's change")
        return functools.partial(self._forward, RULES[protocol], name)

    def _forward(self, rule: Rule, name: str, /, *arguments: Any, **named: Any) -> Any:
        """Rows are changed on the way in, and the result on the way out."""
        own = self
        if name in rule.row_methods:
            x, *others = (named.pop("x"), *arguments) if "x" in named else arguments
            own = self.for_rows(x) if rule.predicts is True else self
            arguments = self.view(x), *others
        result = getattr(self.model, name)(*map(self._unwrapped, arguments), **named)
        return own._carried(result, rule.predicts)

    def _unwrapped(self, argument: Any) -> Any:
        """A list of its like, as for a sum of them, becomes the models inside."""
        if isinstance(argument, list | tuple) and argument and type(argument[0]) is type(self):
            return [proxy.model for proxy in argument]
        return argument

    def _carried(self, result: Any, predicts: Predicts) -> Any:
        """A result of the model, as a result of this proxy."""
        if isinstance(result, np.ndarray):
            if predicts == "quantiles":
                return self.output_quantiles(result)
            return self.output(result) if predicts else result
        if isinstance(result, Forest):
            return self.trees(result)
        if callable(getattr(result, "predict", None)):
            return self.around(result)
        if type(result) in (list, tuple):
            return type(result)(self._carried(item, predicts) for item in result)
        if isinstance(result, Mapping):
            return {key: self._carried(item, predicts) for key, item in result.items()}
        if isinstance(result, Iterator):
            return (self._carried(item, predicts) for item in result)
        return result
