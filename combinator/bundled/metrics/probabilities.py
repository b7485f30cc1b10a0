"""Metrics of predicted probabilities."""

from typing import NamedTuple

import attrs
import numpy as np

from combinator.arrays import Array, Floats, Ints, Mask, one_hot
from combinator.bundled.losses.classes import Log
from combinator.bundled.metrics.by_class import AboutClass, ByClass
from combinator.contracts.metric import Metric


class Ranking(NamedTuple):
    """The distinct probabilities of one class, from the highest down.

    place : (rows,) where each row stands among them.
    true, false : the weight at each, of the rows in the class and of the others.
    """

    place: Ints
    true: Floats
    false: Floats

    @classmethod
    def of(cls, is_true: Mask, predicted: Floats, weight: Floats) -> "Ranking":
        place = np.unique(-predicted, return_inverse=True)[1]
        true, false = (np.bincount(place, weight * side) for side in (is_true, ~is_true))
        return cls(place, np.asarray(true, np.float64), np.asarray(false, np.float64))

    @property
    def recall(self) -> Floats:
        return np.asarray(self.true.cumsum() / self.true.sum())

    @property
    def false_alarms(self) -> Floats:
        return np.asarray(self.false.cumsum() / self.false.sum())

    @property
    def flagged(self) -> Floats:
        return np.asarray((self.true + self.false).cumsum())

    @property
    def precision(self) -> Floats:
        return np.asarray(self.true.cumsum() / self.flagged)


@attrs.frozen
class Auc(ByClass):
    """The area under the ROC curve: the chance that a row of a class outranks one of another.

    Parameters
    ----------
    positive : label, optional
        The class that it is about. By default, the estimator's `positive` of two classes, and
        with more the mean of each class against the rest.
    """

    def is_defined(self, is_true: Mask, predicted: Floats) -> bool:
        return bool(is_true.any() and not is_true.all())

    def of_class(self, is_true: Mask, predicted: Floats, weight: Floats) -> tuple[float, Floats]:
        ranking = Ranking.of(is_true, predicted, weight)
        place, true, false = ranking
        outranks = 1 - ranking.false_alarms + false / (2 * false.sum())
        outranked = ranking.recall - true / (2 * true.sum())
        area = float(true @ outranks / true.sum())
        of_true = (outranks - area) / true.sum() * _small_class_factor(is_true)
        of_false = (outranked - area) / false.sum() * _small_class_factor(~is_true)
        return area, np.where(is_true, of_true[place], of_false[place])


def _small_class_factor(is_in: Mask) -> float:
    """DeLong et al. (1988) lose a degree of freedom in each class, and a mean only one."""
    size = int(is_in.sum())
    return float(np.sqrt((1 - 1 / len(is_in)) / (1 - 1 / size))) if size > 1 else np.nan


@attrs.frozen
class AveragePrecision(ByClass):
    """The precision at each row of a class, averaged: the area under the precision-recall curve.

    Parameters
    ----------
    positive : label, optional
        The class that it is about. By default, the estimator's `positive` of two classes, and
        with more the mean of each class against the rest.
    """

    def of_class(self, is_true: Mask, predicted: Floats, weight: Floats) -> tuple[float, Floats]:
        ranking = Ranking.of(is_true, predicted, weight)
        place, true, precision = ranking.place, ranking.true, ranking.precision
        area = float(true @ precision / true.sum())
        # A row also moves the precision of every row of the class that is ranked no higher.
        pull = true / ranking.flagged
        raised, diluted = (each[::-1].cumsum()[::-1] for each in (pull, pull * precision))
        return area, (is_true * (precision - area + raised)[place] - diluted[place]) / true.sum()


@attrs.frozen
class LogLoss(Metric):
    """Minus the mean natural logarithm of the true class's probability. Lower is better."""

    tasks = ("classification",)
    higher_is_better = False

    def measure(self, y: Array, predictions: Floats, weight: Floats) -> float:
        return float(np.average(Log().errors(y, predictions), weights=weight))

    def influence(self, y: Array, predictions: Floats, weight: Floats) -> Floats:
        return Log().errors(y, predictions) - self.measure(y, predictions, weight)


@attrs.frozen
class Brier(AboutClass):
    """The mean squared error of the probabilities. Lower is better.

    Parameters
    ----------
    positive : label, optional
        The class that it is about. By default, the estimator's `positive` of two classes, and
        with more the sum over the classes.
    """

    higher_is_better = False

    def measure(self, y: Array, predictions: Floats, weight: Floats) -> float:
        return float(np.average(_squares(y, predictions), weights=weight))

    def influence(self, y: Array, predictions: Floats, weight: Floats) -> Floats:
        return _squares(y, predictions) - self.measure(y, predictions, weight)


def _squares(y: Array, predictions: Floats) -> Floats:
    count = predictions.shape[1]
    return np.asarray(np.square(predictions - one_hot(y, count)).sum(axis=1) / (1 + (count == 2)))
