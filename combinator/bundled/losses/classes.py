"""Losses for classes. Two classes have one score a row; more have one for each class."""

from typing import ClassVar, Literal, NamedTuple, cast

import attrs
import numpy as np

from combinator.arrays import PROBABILITY_FLOOR, Array, Floats, one_hot, softmax
from combinator.contracts.loss import Loss
from combinator.data.dataset import Data
from combinator.data.targets import Task

# Scores start no further out than this probability, from where a boost can still pull them back.
LINK_FLOOR = 1e-9


class ClassLoss(Loss):
    """Scores are log probabilities up to a constant; a lone score is log odds over `odds_scale`."""

    tasks: ClassVar[tuple[Task, ...]] = ("classification",)
    largest_step: ClassVar[float] = 10.0
    odds_scale: ClassVar[float] = 1.0

    def link(self, predictions: Floats) -> Floats:
        logs: Floats = np.log(np.maximum(predictions, LINK_FLOOR))
        if logs.shape[-1] == 2:
            return (logs[..., 1] - logs[..., 0]) / self.odds_scale
        return cast(Floats, logs - logs.mean(axis=-1, keepdims=True))

    def inverse_link(self, scores: Floats) -> Floats:
        return _read(scores).probabilities(self.odds_scale)

    def best_constant(self, data: Data) -> Floats:
        totals = np.bincount(data.y, data.weight, data.n_classes)
        return self.link(totals / totals.sum())


@attrs.frozen
class Log(ClassLoss):
    """Minus the log of the true class's probability."""

    form: ClassVar[Literal["log"]] = "log"

    def value(self, y: Array, scores: Floats) -> Floats:
        return _read(scores).log_loss(y)

    def gradient(self, y: Array, scores: Floats) -> Floats:
        own = _read(scores)
        return np.asarray(own.chances() - own.truth(y))

    def curvature(self, y: Array, scores: Floats) -> Floats:
        chance = _read(scores).chances()
        return chance * (1 - chance)

    def step_curvature(self, y: Array, scores: Floats) -> Floats:
        return _read(scores).step_factor() * self.curvature(y, scores)

    def errors(self, y: Array, predictions: Floats) -> Floats:
        return -np.log(np.maximum(_of_true_class(y, predictions), PROBABILITY_FLOOR))


@attrs.frozen
class Exponential(ClassLoss):
    """exp(−margin): AdaBoost's loss, and SAMME's for more classes (Zhu et al. 2009)."""

    odds_scale: ClassVar[float] = 2.0

    def value(self, y: Array, scores: Floats) -> Floats:
        return np.exp(np.minimum(-self.margins(y, scores), 600))

    def gradient(self, y: Array, scores: Floats) -> Floats:
        return -(self.value(y, scores) * _read(scores).signs(y).T).T

    def curvature(self, y: Array, scores: Floats) -> Floats:
        return (self.value(y, scores) * np.square(_read(scores).signs(y)).T).T

    def step_curvature(self, y: Array, scores: Floats) -> Floats:
        # A row's Hessian has rank one; its absolute row sums bound it when all classes step.
        return (2 - 2 / _read(scores).n_classes) * np.abs(self.gradient(y, scores))

    @staticmethod
    def margins(y: Array, scores: Floats) -> Floats:
        return _read(scores).margins(y)


class _ScoresByClass(NamedTuple):
    """(rows, classes) scores."""

    scores: Floats
    n_classes: int

    def probabilities(self, odds_scale: float) -> Floats:
        return softmax(self.scores)

    def chances(self) -> Floats:
        """The probability of each class that has a score."""
        return softmax(self.scores)

    def truth(self, y: Array) -> Array:
        """The `chances` that would be exactly right."""
        return one_hot(y, self.n_classes)

    def log_loss(self, y: Array) -> Floats:
        shifted = self.scores - self.scores.max(axis=1, keepdims=True)
        return np.asarray(np.log(np.exp(shifted).sum(axis=1)) - _of_true_class(y, shifted))

    def step_factor(self) -> float:
        """All classes step at once, hence this factor of Friedman (2001)."""
        return self.n_classes / (self.n_classes - 1)

    def signs(self, y: Array) -> Floats:
        """The derivative of the margin by each score."""
        return np.asarray(self.truth(y) - 1 / self.n_classes)

    def margins(self, y: Array) -> Floats:
        return np.asarray((self.signs(y) * self.scores).sum(axis=1))


class _LoneScore(_ScoresByClass):
    """(rows,) scores of the second of two classes."""

    def probabilities(self, odds_scale: float) -> Floats:
        odds = odds_scale * self.scores
        return np.column_stack([_logistic(-odds), _logistic(odds)])

    def chances(self) -> Floats:
        return _logistic(self.scores)

    def truth(self, y: Array) -> Array:
        return y

    def log_loss(self, y: Array) -> Floats:
        softplus = np.maximum(self.scores, 0) + np.log1p(np.exp(-np.abs(self.scores)))
        return np.asarray(softplus - y * self.scores)

    def step_factor(self) -> float:
        return 1.0

    def signs(self, y: Array) -> Floats:
        return 2.0 * y - 1

    def margins(self, y: Array) -> Floats:
        return self.signs(y) * self.scores


def _read(scores: Floats) -> _ScoresByClass:
    return _LoneScore(scores, 2) if scores.ndim == 1 else _ScoresByClass(scores, scores.shape[1])


def _logistic(scores: Floats) -> Floats:
    return cast(Floats, 1 / (1 + np.exp(np.minimum(-scores, 700))))


def _of_true_class(y: Array, by_class: Floats) -> Floats:
    return np.asarray(by_class[np.arange(len(y)), y])
