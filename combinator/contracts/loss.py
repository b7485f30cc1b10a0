"""Losses."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal, Self

import numpy as np

from combinator.arrays import Array, Floats
from combinator.contracts.recipe import Recipe
from combinator.data.dataset import Data
from combinator.data.targets import Task
from combinator.stateful import Stateful


class Loss(Recipe, ABC):
    """A loss on raw scores, with a link between scores and predictions.

    y : (rows,) floats, or class codes.
    scores : (rows,) for values and for two classes; (rows, classes) for more.
    predictions : (rows,) values, or (rows, classes) probabilities.
    """

    tasks: ClassVar[tuple[Task, ...]] = ("regression",)
    # Exact solvers exist for half the squared error, minus the log of the true class's
    # probability, and the pinball loss at `pinball_level`. Others are minimised numerically.
    form: ClassVar[Literal["squared", "log", "pinball", "smooth"]] = "smooth"
    # A Newton step may not move a score further, since the curvature can vanish.
    largest_step: ClassVar[float] = np.inf
    # Whether a score is the logarithm of a positive prediction, as in a log-linear model.
    has_log_link: ClassVar[bool] = False

    @abstractmethod
    def value(self, y: Array, scores: Floats) -> Floats:
        """(rows,)"""

    @abstractmethod
    def gradient(self, y: Array, scores: Floats) -> Floats:
        """The derivative of `value` by each score."""

    @abstractmethod
    def curvature(self, y: Array, scores: Floats) -> Floats:
        """The second derivative of `value` by each score."""

    @abstractmethod
    def best_constant(self, data: Data) -> Floats:
        """The scores with the least loss for all rows: one number, or (classes,) for 3 or more."""

    def step_curvature(self, y: Array, scores: Floats) -> Floats:
        """The curvature that sizes steps: larger than the true one where that would overshoot."""
        return self.curvature(y, scores)

    def link(self, predictions: Floats) -> Floats:
        """Scores from predictions."""
        return predictions

    def least_start(self, data: Data, scores: Floats) -> float:
        """The score to which a boost raises lower ones, given its start's training scores."""
        return -np.inf

    def inverse_link(self, scores: Floats) -> Floats:
        return scores

    def check_targets(self, data: Data) -> None:
        """Raise a DataError for a target on which the loss is not defined."""

    def for_data(self, data: Data) -> Self:
        """The loss with any setting that depends on the target's scale filled in."""
        return self

    def among(self, y: Array, weight: Floats | None) -> "Loss":
        """The loss for just these rows. It differs only if a row's loss depends on the others."""
        return self

    @property
    def pinball_level(self) -> float | Floats:
        """One level, or one for each entry of a prediction."""
        return 0.5

    def score_errors(self, y: Array, scores: Floats) -> Floats:
        """(rows,) losses in the form that people average, if that is a multiple of `value`."""
        return self.value(y, scores)

    def errors(self, y: Array, predictions: Floats) -> Floats:
        """`score_errors` of predictions."""
        return self.score_errors(y, self.link(predictions))

    def residuals(self, y: Array, predictions: Floats) -> Floats | None:
        """(rows, any), linear in the predictions, if `errors` are the sums of their squares.

        A stack then finds its weights exactly, and far sooner than by a numerical search.
        """
        return None

    def reported(self, mean_error: float) -> float:
        """The figure shown for a mean of `errors`."""
        return mean_error

    def measure(self, y: Array, predictions: Floats, weight: Floats | None = None) -> float:
        return self.reported(float(np.average(self.errors(y, predictions), weights=weight)))


class Link(Stateful, ABC):
    """What a `RelativeLoss` learnt about the meaning of some scores."""

    @abstractmethod
    def predictions(self, scores: Floats) -> Floats:
        """Those of the target's kind, one for each row of scores."""


class RelativeLoss(Loss):
    """A loss that judges the rows' scores only against one another, as Cox's does.

    A boost asks it `among` the rows that it fits or watches. There, `gradient` and `curvature` are
    the derivatives of the weighted sum of `value`, divided by the row's weight. Such a loss cannot
    judge predictions, so it serves only boosts, and `fit_link` takes the place of `inverse_link`.
    """

    @abstractmethod
    def fit_link(self, data: Data, scores: Floats) -> Link:
        """Learn what scores predict, from those that the training rows ended with."""
