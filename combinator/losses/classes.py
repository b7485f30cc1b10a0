"""Losses for classes. Two classes have one score a row; more have one for each class."""

from typing import ClassVar, Literal, cast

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
        if scores.ndim == 1:
            odds = self.odds_scale * scores
            return np.column_stack([_logistic(-odds), _logistic(odds)])
        return softmax(scores)

    def best_constant(self, data: Data) -> Floats:
        totals = np.bincount(data.y, data.weight, data.n_classes)
        return self.link(totals / totals.sum())


@attrs.frozen
class Log(ClassLoss):
    """Minus the log of the true class's probability."""

    form: ClassVar[Literal["log"]] = "log"

    def value(self, y: Array, scores: Floats) -> Floats:
        if scores.ndim == 1:
            softplus = np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores)))
            return np.asarray(softplus - y * scores)
        shifted = scores - scores.max(axis=1, keepdims=True)
        return np.asarray(np.log(np.exp(shifted).sum(axis=1)) - _of_true_class(y, shifted))

    def gradient(self, y: Array, scores: Floats) -> Floats:
        if scores.ndim == 1:
            return np.asarray(_logistic(scores) - y)
        return softmax(scores) - one_hot(y, scores.shape[1])

    def curvature(self, y: Array, scores: Floats) -> Floats:
        chance = _logistic(scores) if scores.ndim == 1 else softmax(scores)
        return chance * (1 - chance)

    def step_curvature(self, y: Array, scores: Floats) -> Floats:
        # All classes step at once, hence the factor of Friedman (2001).
        factor = 1 if scores.ndim == 1 else scores.shape[1] / (scores.shape[1] - 1)
        return factor * self.curvature(y, scores)

    def errors(self, y: Array, predictions: Floats) -> Floats:
        return -np.log(np.maximum(_of_true_class(y, predictions), PROBABILITY_FLOOR))


@attrs.frozen
class Exponential(ClassLoss):
    """exp(−margin): AdaBoost's loss, and SAMME's for more classes (Zhu et al. 2009)."""

    odds_scale: ClassVar[float] = 2.0

    def value(self, y: Array, scores: Floats) -> Floats:
        return np.exp(np.minimum(-self.margins(y, scores), 600))

    def gradient(self, y: Array, scores: Floats) -> Floats:
        return -(self.value(y, scores) * _signs(y, scores).T).T

    def curvature(self, y: Array, scores: Floats) -> Floats:
        return (self.value(y, scores) * np.square(_signs(y, scores)).T).T

    def step_curvature(self, y: Array, scores: Floats) -> Floats:
        # A row's Hessian has rank one; its absolute row sums bound it when all classes step.
        total = 1 if scores.ndim == 1 else 2 - 2 / scores.shape[1]
        return total * np.abs(self.gradient(y, scores))

    @staticmethod
    def margins(y: Array, scores: Floats) -> Floats:
        signed = _signs(y, scores) * scores
        return signed if scores.ndim == 1 else np.asarray(signed.sum(axis=1))


def _signs(y: Array, scores: Floats) -> Floats:
    """The derivative of the margin by each score."""
    if scores.ndim == 1:
        return 2.0 * y - 1
    return np.asarray(one_hot(y, scores.shape[1]) - 1 / scores.shape[1])


def _logistic(scores: Floats) -> Floats:
    return cast(Floats, 1 / (1 + np.exp(np.minimum(-scores, 700))))


def _of_true_class(y: Array, by_class: Floats) -> Floats:
    return np.asarray(by_class[np.arange(len(y)), y])
