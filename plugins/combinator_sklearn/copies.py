"""Models that predict from an exact copy of an estimator's trees or coefficients."""

from typing import Any

import attrs
import numpy as np
from scipy import special

import combinator.plugin as cb
from combinator.plugin import Decides


@attrs.frozen(eq=False, slots=False)
class Copy(cb.Model):
    """native : the fitted estimator. It is no part of the state, and None once restored."""

    native: Any = attrs.field(default=None, kw_only=True)

    def state(self) -> cb.State:
        return {name: value for name, value in super().state().items() if name != "native"}


@attrs.frozen(eq=False)
class ForestCopy(Copy):
    trees: cb.Forest

    def predict(self, x: cb.Features) -> cb.Floats:
        return self.trees.predict(x)

    def forest(self) -> cb.Forest:
        return self.trees


@attrs.frozen(eq=False, slots=False)
class TreeCopy(Copy, cb.TreeModel):
    """One tree of values, whose leaves a booster may change."""


@attrs.frozen(eq=False)
class LinearCopy(Copy, cb.Additive, cb.Exports):
    coefficients: cb.Floats
    intercept: float

    def predict(self, x: cb.Features) -> cb.Floats:
        return _times(x, self.coefficients) + self.intercept

    def by_column(self, x: cb.Features) -> cb.Floats:
        return x.values * self.coefficients


@attrs.frozen(eq=False)
class ScoringCopy(Copy, Decides, cb.Exports):
    """A classifier whose votes are a line, or a sum of trees.

    classes : the codes of the classes that it saw. Two of them share one score.
    sharpness : what the scores are multiplied by to give log odds; None if it only votes.
    scorer : the trees; or (columns + 1, scores) coefficients, with the intercepts last.
    decides : whether the best vote names the class, whatever calibration makes of the votes.
    """

    scorer: cb.Forest | cb.Floats
    sharpness: float | None
    classes: cb.Ints
    n_classes: int
    decides: bool = False

    def decide(self, x: cb.Features) -> cb.Ints | None:
        return self.classes[self._scores(x).argmax(axis=1)] if self.decides else None

    def predict(self, x: cb.Features) -> cb.Floats:
        return self._probabilities(self._scores(x))

    def export(self, x: cb.Traced) -> cb.Floats:
        return self._probabilities(self._traced_scores(x))

    def export_votes(self, x: cb.Traced) -> cb.Floats:
        return with_absent_votes(self._traced_scores(x), self.classes, self.n_classes)

    def votes(self, x: cb.Features) -> cb.Floats:
        return with_absent_votes(self._scores(x), self.classes, self.n_classes)

    def forest(self) -> cb.Forest | None:
        trees = self.scorer
        if not (self.sharpness and isinstance(trees, cb.Forest)):
            return None
        if len(self.classes) < self.n_classes:
            return None
        link: Any = "logistic" if self.n_classes == 2 else "softmax"
        return cb.Forest.weighted_sum([trees], [self.sharpness], link=link)

    def _scores(self, x: cb.Features) -> cb.Floats:
        """(rows, classes seen)"""
        if isinstance(self.scorer, cb.Forest):
            scores = self.scorer.scores(x)
        else:
            scores = _times(x, self.scorer[:-1]) + self.scorer[-1]
        return np.column_stack([-scores, scores]) if len(self.classes) == 2 else scores

    def _traced_scores(self, x: cb.Traced) -> cb.Floats:
        if isinstance(self.scorer, cb.Forest):
            scores = x.scores(self.scorer)
        else:
            scores = x.values @ self.scorer[:-1] + self.scorer[-1]
        return np.column_stack([-scores, scores]) if len(self.classes) == 2 else scores

    def _probabilities(self, scores: cb.Floats) -> cb.Floats:
        if self.sharpness is None:
            seen = scores.argmax(axis=1)[:, None] == np.arange(len(self.classes))
        elif len(self.classes) == 2:
            seen = special.expit(self.sharpness * scores)
        else:
            odds = np.exp(self.sharpness * (scores - scores.max(axis=1, keepdims=True)))
            seen = odds / odds.sum(axis=1, keepdims=True)
        return _spread_out(seen, self.classes, self.n_classes, 0.0)


def _times(x: cb.Features, coefficients: cb.Floats) -> cb.Floats:
    product: cb.Floats = (x.sparse if x.is_sparse else x.values) @ coefficients
    return product


def with_absent_votes(seen: cb.Floats, classes: cb.Ints, n_classes: int) -> cb.Floats:
    """A class that was not seen gets less than any that was."""
    return _spread_out(seen, classes, n_classes, seen.min(axis=1, keepdims=True) - 1)


def _spread_out(seen: cb.Array, classes: cb.Ints, n_classes: int, absent: Any) -> cb.Floats:
    places = np.full(n_classes, -1)
    places[classes] = np.arange(len(classes))
    return np.where(places < 0, absent, seen[:, places])


# Each kind of copy, by a field that no other model has.
BY_FIELD: dict[str, type[Copy]] = {
    "trees": ForestCopy,
    "tree": TreeCopy,
    "coefficients": LinearCopy,
    "scorer": ScoringCopy,
}
