"""A weighted sum of models, with all of their trees walked in one pass."""

from collections.abc import Iterable, Iterator
from typing import cast

import numpy as np

from combinator.arrays import Floats
from combinator.contracts.abilities import HasTerms, Term, ability
from combinator.contracts.exporting import Traced
from combinator.contracts.forests.forest import Forest, HasForest
from combinator.contracts.learner import Model
from combinator.data.features import Features
from combinator.errors import located


def plain_forest(model: Model) -> Forest | None:
    """The model as trees whose sum is its prediction."""
    offer = ability(model, HasForest)
    forest = offer.forest() if offer else None
    return forest if forest is not None and forest.link == "identity" else None


class Sum:
    """The terms of sums within it become its own."""

    def __init__(self, terms: Iterable[Term], intercept: float = 0.0) -> None:
        forests, weights = [], []
        self._others = []
        self._intercept = intercept
        for place, model, weight in self._opened(terms):
            if (forest := plain_forest(model)) is None:
                self._others.append((located(*place), model, weight))
            else:
                forests.append(forest)
                weights.append(weight)
        bias = self._intercept
        self._trees = Forest.weighted_sum(forests, weights, bias=bias) if forests else None

    def _opened(self, terms: Iterable[Term]) -> Iterator[Term]:
        for place, model, weight in terms:
            offer = ability(model, HasTerms)
            if (inner := offer.terms() if offer else None) is None:
                yield place, model, weight
            else:
                self._intercept += weight * inner[1]
                yield from self._opened((place + p, m, weight * w) for p, m, w in inner[0])

    def forest(self) -> Forest | None:
        return None if self._others else self._trees

    def export(self, x: Traced) -> Floats:
        if not (self._trees or self._others):
            return x.repeated(np.array(self._intercept))
        total = x.predict(self._trees) if self._trees else self._intercept
        for place, model, weight in self._others:
            with place:
                total = total + weight * x.predict(model)
        return cast(Floats, total)

    def predict(self, x: Features) -> Floats:
        if not (self._trees or self._others):  # as when its only term is a boost of no rounds
            return np.full(len(x), self._intercept)
        total = self._trees.predict(x) if self._trees else self._intercept
        for place, model, weight in self._others:
            with place:
                total = total + weight * model.predict(x)
        return np.asarray(total)
