"""Boosters, which decide what each round of a stagewise fit learns and how far it steps."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, cast

import attrs
import numpy as np

from combinator.arrays import Floats, one_hot
from combinator.contracts.abilities import votes_of
from combinator.contracts.exporting import Traced
from combinator.contracts.learner import Model
from combinator.contracts.loss import Loss
from combinator.contracts.recipe import Recipe
from combinator.data.dataset import Data, Problem
from combinator.data.features import Features
from combinator.data.targets import TASKS, Task
from combinator.stateful import Stateful


@attrs.frozen(eq=False)
class Stage(Stateful):
    """What one round adds to the scores, before the learning rate.

    models, steps : a model and its step β for each column of scores.
    voting : there is one model, a classifier, and its step goes to the class that it picks.
    last : nothing is left to learn, so the boost ends after this stage.
    """

    models: tuple[Model, ...] = attrs.field(converter=tuple[Model, ...])
    steps: tuple[float, ...] = attrs.field(converter=tuple[float, ...])
    voting: bool = False
    last: bool = False

    def predict(self, x: Features) -> Floats:
        """Shaped as the scores."""
        if self.voting:
            return self._marks(votes_of(self.models[0], x))
        moves = [
            step * model.predict(x) for model, step in zip(self.models, self.steps, strict=True)
        ]
        return moves[0] if len(moves) == 1 else np.column_stack(moves)

    def export(self, x: Traced) -> Floats:
        """`predict` for `to_onnx`."""
        if type(self).predict is not Stage.predict:
            return x.run(lambda: self.predict(cast(Features, x)))
        if self.voting:
            return self._marks(x.votes(self.models[0]))
        moves = [step * x.predict(m) for m, step in zip(self.models, self.steps, strict=True)]
        return moves[0] if len(moves) == 1 else np.column_stack(moves)

    def _marks(self, votes: Floats) -> Floats:
        picked, n_classes = votes.argmax(axis=1), votes.shape[1]
        marks: Floats = 2.0 * picked - 1 if n_classes == 2 else one_hot(picked, n_classes)
        return self.steps[0] * marks


@attrs.frozen(eq=False, slots=False)
class Round:
    """The state of a boost before one round.

    scores : (rows,) for values and for two classes; (rows, classes) for more.
    weight : the rows' weights at mean 1, with 0 for rows outside this round's subsample; or None.
    """

    data: Data
    loss: Loss
    scores: Floats
    stages: Sequence[Stage]
    weight: Floats | None = None

    @cached_property
    def gradients(self) -> Floats:
        """(columns of scores, rows)"""
        return _by_column(self.loss.gradient(self.data.y, self.scores))

    @cached_property
    def curvatures(self) -> Floats:
        """(columns of scores, rows): the loss's `step_curvature`."""
        return _by_column(self.loss.step_curvature(self.data.y, self.scores))


def _by_column(array: Floats) -> Floats:
    return array[None] if array.ndim == 1 else np.ascontiguousarray(array.T)


@attrs.frozen(kw_only=True)
class BoosterTraits:
    """
    classifies : its problems are to classify the rows, not to fit values.
    loss : the only loss that it serves, if there is just one.
    needs_curvature : it cannot serve a loss that is made of straight lines.
    starts_at_zero : `start="auto"` means zero, not the best constant.
    descent : it is exactly this rule, so a learner that `Descends` may run the rounds itself.
    """

    tasks: tuple[Task, ...] = TASKS
    classifies: bool = False
    loss: str | None = None
    needs_curvature: bool = False
    starts_at_zero: bool = False
    descent: Literal["gradient", "newton"] | None = None


class Booster(Recipe, ABC):
    """A recipe for the rounds of a boost. In each, it sees a `Round` and makes a `Stage`."""

    @property
    def traits(self) -> BoosterTraits:
        return BoosterTraits()

    @abstractmethod
    def pose(self, round: Round) -> Sequence[Problem]:
        """The problems to fit. Their weights must include `round.weight`."""

    @abstractmethod
    def step(self, round: Round, models: Sequence[Model]) -> Stage | None:
        """Size the models, one for each problem. None means that they are of no use."""
