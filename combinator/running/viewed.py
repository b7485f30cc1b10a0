"""A model that is shown a changed view of the table, with all of its abilities passed on."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol, Self, TypeAlias

import attrs
import pandas as pd

from combinator.arrays import Floats, Ints
from combinator.contracts.abilities import Evidence, Forwarding
from combinator.contracts.learner import Model
from combinator.data.features import Features

# A model's place (for errors), the model, and its weight.
Term: TypeAlias = tuple[tuple[str, ...], Model, float]


class HasTerms(Protocol):
    """A model that may be a weighted sum of others."""

    def terms(self) -> tuple[list[Term], float] | None:
        """The terms and an intercept, whose sum is its prediction; or else None."""


@attrs.frozen(eq=False)
class Viewed(Model, Forwarding):
    model: Any

    @abstractmethod
    def view(self, x: Features) -> Features: ...

    @property
    def inner(self) -> Any:
        return self.model

    def predict(self, x: Features) -> Floats:
        predictions: Floats = self.model.predict(self.view(x))
        return predictions

    def votes(self, x: Features) -> Floats:
        votes: Floats = self.model.votes(self.view(x))
        return votes

    def leaves(self, x: Features) -> Ints:
        leaves: Ints = self.model.leaves(self.view(x))
        return leaves

    def leaf_values(self) -> Floats:
        values: Floats = self.model.leaf_values()
        return values

    def with_leaf_values(self, values: Floats) -> Self:
        return attrs.evolve(self, model=self.model.with_leaf_values(values))

    def weighted_sum(self, models: Sequence[Self], weights: Floats, constant: float) -> Self:
        inner = [viewed.model for viewed in models]
        return attrs.evolve(self, model=self.model.weighted_sum(inner, weights, constant))

    def terms(self) -> tuple[list[Term], float] | None:
        """Each term is shown the same view."""
        if (inner := self.model.terms()) is None:
            return None
        terms, intercept = inner
        return [
            (place, attrs.evolve(self, model=m), weight) for place, m, weight in terms
        ], intercept

    def evidence(self) -> Evidence:
        evidence: Evidence = self.model.evidence()
        return evidence

    def summary(self) -> pd.DataFrame:
        summary: pd.DataFrame = self.model.summary()
        return summary

    def interval(self, x: Features, level: float) -> Floats:
        bounds: Floats = self.model.interval(self.view(x), level)
        return bounds

    def predict_members(self, x: Features) -> Mapping[str, Floats]:
        return dict(self.model.predict_members(self.view(x)))

    def staged_predict(self, x: Features) -> Iterator[Floats]:
        yield from self.model.staged_predict(self.view(x))
