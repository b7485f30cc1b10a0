"""Restoring the base rate of a class that members overrate, as those with class weights do."""

from typing import cast

import attrs
import numpy as np

from combinator.arrays import Floats, floored, known_rows, one_hot
from combinator.contracts.combiner import Combination, HeldOut, Outputs, weights_of
from combinator.data.dataset import Data

TOO_MANY_TIMES = 1.5
STANDARD_ERRORS = 4
SCALING_ROUNDS = 200


@attrs.frozen(eq=False)
class Rescaled(Combination):
    """A combination whose probabilities are multiplied by one of the `factors` for each class."""

    combination: Combination
    weights: Floats
    factors: Floats

    def predict(self, outputs: Outputs) -> Floats:
        chances = self.combination.predict(outputs) * self.factors
        return cast(Floats, chances / chances.sum(axis=1, keepdims=True))


def at_base_rate(combination: Combination, held_out: HeldOut) -> Combination:
    """The combination, rescaled to the base rates if it overrates a class beyond doubt."""
    data, weights = held_out.data, weights_of(combination, held_out.names) or {}
    chances = floored(combination.predict(held_out))
    if overrated_class(chances, data) is None:
        return combination
    seen, factors = np.bincount(data.y, data.unit_weight, data.n_classes), np.ones(data.n_classes)
    for _ in range(SCALING_ROUNDS):
        said = factors * ((data.unit_weight / (chances @ factors)) @ chances)
        # A class with no held-out row keeps its share.
        factors *= np.where(seen > 0, seen / said * said[seen > 0].sum() / seen.sum(), 1.0)
    return Rescaled(combination, np.array(list(weights.values())), factors)


def overrated_class(chances: Floats, data: Data) -> tuple[int, float, float] | None:
    """Its code, its mean probability and its base rate.

    chances : (rows, classes), NaN where there are none.
    """
    rows = known_rows(chances)
    if not rows.any():
        return None
    weight, cases = data.unit_weight[rows], one_hot(data.y, data.n_classes)
    said, seen = (np.average(p[rows], axis=0, weights=weight) for p in (chances, cases))
    expected = seen
    if data.time is not None:  # a class that grows rarer is overrated by any honest forecast
        order = np.argsort(data.time, kind="stable")
        totals = np.cumsum((data.unit_weight[:, None] * cases)[order], axis=0)
        so_far = totals / totals.sum(axis=1, keepdims=True)
        expected = np.maximum(seen, so_far[rows[order]].max(axis=0))
    error = np.sqrt(said * (1 - said) * (weight @ weight)) / weight.sum()
    excess = said - np.maximum(TOO_MANY_TIMES * expected, expected + STANDARD_ERRORS * error)
    if excess[code := int(excess.argmax())] > 0 and seen[code] > 0:
        return code, float(said[code]), float(seen[code])
    return None
