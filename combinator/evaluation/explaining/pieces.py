"""A model taken apart into a weighted sum of pieces, of which as many as possible are exact."""

from collections.abc import Callable, Iterator
from typing import Any

import attrs
import numpy as np

from combinator.arrays import Floats, Ints
from combinator.contracts.abilities import HasTerms, ability
from combinator.contracts.explaining import Explains
from combinator.data.features import Features
from combinator.data.ranges import within
from combinator.engine.members.guards import guarded
from combinator.engine.members.proxy import Proxy
from combinator.ensembles.stack.model import StackModel
from combinator.ensembles.summing import plain_forest
from combinator.errors import FitError
from combinator.evaluation.explaining.trees import tree_values

TOLERANCE = 1e-6


@attrs.frozen(eq=False)
class Piece:
    """A model within another, and its weight there.

    x, background : the rows as this model is shown them.
    sources : for each of their columns, the user's column that it was made from, or −1.
    views : what leads from the user's columns to these.
    is_term : whether it is one of a sum, and not the whole model.
    """

    model: Any
    x: Features
    background: Features
    sources: Ints
    weight: float = 1.0
    views: tuple[Callable[[Features], Features], ...] = ()
    is_term: bool = False

    def predict(self, x: Features) -> Floats:
        """Its share of the prediction for rows in the user's columns."""
        for view in self.views:
            x = view(x)
        with guarded("predicting"):
            return self.weight * np.asarray(self.model.predict(x), np.float64)

    def add_exact(self, values: Floats, entry: int | None) -> Iterator["Piece"]:
        """Add what is exact to the (rows, user's columns) values, and yield the other pieces."""
        if (found := self._exact(entry)) is not None:
            np.add.at(values.T, found[0], self.weight * found[1].T)
        elif (parts := self._within()) is None:
            yield self
        else:
            for piece in parts:
                yield from piece.add_exact(values, entry)

    def _exact(self, entry: int | None) -> tuple[Ints, Floats] | None:
        rows = self.x, self.background, self.sources
        if (forest := plain_forest(self.model)) and (
            found := tree_values(forest, entry or 0, *rows)
        ):
            return found
        if (offer := ability(self.model, Explains)) is None or (self.sources < 0).any():
            return None
        with guarded("explaining"):
            own = offer.contributions(*rows)
        if own is None:
            return None
        with guarded("predicting"):
            found, base = self.model.predict(self.x), self.model.predict(self.background).mean(0)
        shape = len(self.x), len(self.sources), *found.shape[1:]
        if np.shape(own) != shape:
            raise FitError(f"its contributions have shape {np.shape(own)}, but must have {shape}.")
        if not np.allclose(base + own.sum(axis=1), found, TOLERANCE, TOLERANCE * np.abs(own).max()):
            return None  # as in a subclass that predicts in another way
        return self.sources, own if entry is None else own[..., entry]

    def _within(self) -> list["Piece"] | None:
        if isinstance(proxy := self.model, Proxy):
            if (shown := proxy.shown_sources(self.x)) is None:
                return None
            sources = np.append(self.sources, -1)[shown]
            rows = proxy.view(self.x), proxy.view(self.background), sources
            return [Piece(proxy.model, *rows, self.weight, (*self.views, proxy.view), self.is_term)]
        if isinstance(stack := self.model, StackModel) and stack.limits and stack.unlimited.terms():
            cut = _CutOff(stack)
            pieces = [attrs.evolve(self, model=model) for model in (stack.unlimited, cut)]
            is_cut = self.is_term or any(cut.predict(x).any() for x in (self.x, self.background))
            return pieces if is_cut else pieces[:1]
        if (offer := ability(self.model, HasTerms)) and (terms := offer.terms()):
            return [
                attrs.evolve(self, model=model, weight=self.weight * weight, is_term=True)
                for _, model, weight in terms[0]
            ]
        return None


@attrs.frozen(eq=False)
class _CutOff:
    """What a stack's limits add to the sum of its members. It is 0 on most rows."""

    stack: StackModel

    def predict(self, x: Features) -> Floats:
        total = self.stack.unlimited.predict(x)
        return within(total, self.stack.limits) - total
