"""Metrics of the classes that a model chooses."""

import attrs
import numpy as np

from combinator.arrays import Array, Floats, Mask
from combinator.bundled.metrics.by_class import ByClass
from combinator.contracts.metric import Metric


@attrs.frozen
class Accuracy(Metric):
    """The share of rows whose class is chosen rightly."""

    tasks = ("classification",)
    needs = "decision"

    def measure(self, y: Array, predictions: Floats, weight: Floats) -> float:
        return float(np.average(predictions.argmax(axis=1) == y, weights=weight))

    def influence(self, y: Array, predictions: Floats, weight: Floats) -> Floats:
        return np.asarray((predictions.argmax(axis=1) == y) - self.measure(y, predictions, weight))


@attrs.frozen
class Precision(ByClass):
    """The share of the rows chosen for a class that are in it; 0 if none is chosen.

    Parameters
    ----------
    positive : label, optional
        The class that it is about. By default, the estimator's `positive` of two classes, and
        with more the mean of each class against the rest.
    """

    needs = "decision"

    def is_defined(self, is_true: Mask, predicted: Floats) -> bool:
        return bool(is_true.any() or predicted.any())

    def of_class(self, is_true: Mask, predicted: Floats, weight: Floats) -> tuple[float, Floats]:
        chosen = weight @ predicted or 1.0
        precision = float(weight @ (is_true * predicted) / chosen)
        return precision, predicted * (is_true - precision) / chosen


@attrs.frozen
class RecallOfClass(ByClass):
    """The share of a class's rows that are found.

    Parameters
    ----------
    positive : label, optional
        The class that it is about. By default, the estimator's `positive` of two classes, and
        with more the mean of each class against the rest.
    """

    needs = "decision"

    def of_class(self, is_true: Mask, predicted: Floats, weight: Floats) -> tuple[float, Floats]:
        size = weight @ is_true
        recall = float(weight @ (is_true * predicted) / size)
        return recall, is_true * (predicted - recall) / size


@attrs.frozen
class BalancedAccuracy(RecallOfClass):
    """The share of each class's rows that are found, averaged over the classes.

    Parameters
    ----------
    positive : label, optional
        The class that it is about. By default, the estimator's `positive` of two classes, and
        with more it is about them all.
    """

    def classes(self, count: int) -> range:
        return range(count)


@attrs.frozen
class F1(ByClass):
    """The harmonic mean of precision and recall.

    Parameters
    ----------
    positive : label, optional
        The class that it is about. By default, the estimator's `positive` of two classes, and
        with more the mean of each class against the rest.
    """

    needs = "decision"

    def is_defined(self, is_true: Mask, predicted: Floats) -> bool:
        return bool(is_true.any() or predicted.any())

    def of_class(self, is_true: Mask, predicted: Floats, weight: Floats) -> tuple[float, Floats]:
        hits, mentions = 2 * is_true * predicted, is_true + predicted
        figure = float(weight @ hits / (weight @ mentions))
        return figure, (hits - figure * mentions) / (weight @ mentions)
