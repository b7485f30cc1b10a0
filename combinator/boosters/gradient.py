"""Gradient boosting (Friedman 2001)."""

from collections.abc import Sequence

import attrs
import numpy as np

from combinator.arrays import Floats
from combinator.contracts.abilities import Leaves, ability
from combinator.contracts.booster import Booster, Round, Stage
from combinator.contracts.learner import Model
from combinator.data.dataset import Problem

TINY = 1e-300


@attrs.frozen
class Gradient(Booster):
    """Fits the negative gradient, then takes one Newton step along it; per leaf for trees.

    A penalised learner falls short of its target on purpose. The step is therefore sized for what
    the learner fitted, never stretched to what it left.
    """

    def pose(self, round: Round) -> Sequence[Problem]:
        return [Problem(-gradient, round.weight) for gradient in round.gradients]

    def step(self, round: Round, models: Sequence[Model]) -> Stage:
        sized = [_size(round, column, model) for column, model in enumerate(models)]
        return Stage([model for model, _ in sized], [step for _, step in sized])


def _size(round: Round, column: int, model: Model) -> tuple[Model, float]:
    x, leafy = round.data.x, ability(model, Leaves)
    if leafy is None:
        return model, newton_step(round, column, model.predict(x))
    if round.loss.form == "squared":  # the leaves already hold the step
        return model, 1.0
    leaves, values = leafy.leaves(x), leafy.leaf_values()
    mass = np.bincount(leaves, round.weight, len(values))
    bend = np.bincount(leaves, weighted(round, round.curvatures[column]), len(values))
    largest = round.loss.largest_step
    steps = np.clip(values * mass / np.maximum(bend, 1e-100), -largest, largest)
    return leafy.with_leaf_values(steps), 1.0


def newton_step(
    round: Round, column: int, direction: Floats, fitted_with: Floats | None = None
) -> float:
    """One Newton step along a direction that was fitted with these curvatures as weights."""
    pull = weighted(round, direction)
    slope = -pull @ round.gradients[column]
    fitted = pull @ (direction if fitted_with is None else direction * fitted_with)
    bend = pull @ (direction * round.curvatures[column])
    step = max(0.0, min(slope, fitted)) / max(bend, TINY)
    return float(min(step, round.loss.largest_step / max(np.abs(direction).max(), 1e-100)))


def weighted(round: Round, values: Floats) -> Floats:
    return values if round.weight is None else values * round.weight
