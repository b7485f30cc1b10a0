"""Boosting by the loss's derivatives: `gradient` (Friedman 2001) and `newton`."""

from abc import abstractmethod
from collections.abc import Sequence

import attrs
import numpy as np

from combinator.arrays import Floats
from combinator.bundled.boosters import steps
from combinator.contracts.abilities import Leaves, ability
from combinator.contracts.booster import Booster, BoosterTraits, Round, Stage
from combinator.contracts.learner import Model
from combinator.data.dataset import Problem
from combinator.data.targets import EVERY_TASK


class _ByColumn(Booster):
    """Fits one model for each column of scores."""

    def step(self, round: Round, models: Sequence[Model]) -> Stage:
        sized = [self._size(round, column, model) for column, model in enumerate(models)]
        return Stage([model for model, _ in sized], [step for _, step in sized])

    @abstractmethod
    def _size(self, round: Round, column: int, model: Model) -> tuple[Model, float]: ...


@attrs.frozen
class Gradient(_ByColumn):
    """Fits the negative gradient, then sizes the step along it; per leaf for trees."""

    traits = BoosterTraits(tasks=EVERY_TASK, descent="gradient")

    def pose(self, round: Round) -> Sequence[Problem]:
        return [Problem(-gradient, round.weight) for gradient in round.gradients]

    def _size(self, round: Round, column: int, model: Model) -> tuple[Model, float]:
        x, form, leafy = round.data.x, round.loss.form, ability(model, Leaves)
        if leafy is None and form == "pinball":
            return model, steps.quantile_step(round, column, model.predict(x))
        if leafy is None:
            return model, steps.newton_step(round, column, model.predict(x))
        if form == "squared":  # the leaves already hold the step
            return model, 1.0
        leaves, values = leafy.leaves(x), leafy.leaf_values()
        if form == "pinball":
            quantiles = steps.quantile_leaf_steps(round, column, leaves, values)
            return leafy.with_leaf_values(quantiles), 1.0
        return leafy.with_leaf_values(steps.newton_leaf_steps(round, column, leaves, values)), 1.0


@attrs.frozen
class Newton(_ByColumn):
    """Fits −gradient / curvature, with the curvatures as weights."""

    traits = BoosterTraits(tasks=EVERY_TASK, needs_curvature=True, descent="newton")

    def pose(self, round: Round) -> Sequence[Problem]:
        if round.loss.form == "squared":
            return Gradient().pose(round)
        curvatures = (_bounded_curvature(round, column) for column in range(len(round.gradients)))
        return [
            Problem(-gradient / curvature, steps.weighted(round, curvature))
            for gradient, curvature in zip(round.gradients, curvatures, strict=True)
        ]

    def _size(self, round: Round, column: int, model: Model) -> tuple[Model, float]:
        leafy, largest = ability(model, Leaves), round.loss.largest_step
        if leafy is None:
            direction, fitted_with = model.predict(round.data.x), _bounded_curvature(round, column)
            return model, steps.newton_step(round, column, direction, fitted_with)
        values = leafy.leaf_values()
        if np.abs(values).max() <= largest:
            return model, 1.0
        return leafy.with_leaf_values(np.clip(values, -largest, largest)), 1.0


def _bounded_curvature(round: Round, column: int) -> Floats:
    """Raised where it vanishes, so that no row's target lies beyond ten of the largest steps."""
    least = np.abs(round.gradients[column]) / (10 * round.loss.largest_step) + 1e-30
    return np.asarray(np.maximum(round.curvatures[column], least))
