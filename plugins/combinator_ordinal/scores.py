"""The loss and the metric of ordered classes."""

import attrs
import numpy as np

import combinator.plugin as cb
from combinator_ordinal.cumulative import from_any_cuts, is_below


@attrs.frozen
class RankedProbability(cb.Loss):
    """The squared error of the chance of lying below a cut, averaged over the cuts.

    Its scores are the chances of each class or a lower one, of which the last is 1.
    """

    tasks = ("ordinal",)

    def value(self, y: cb.Array, scores: cb.Floats) -> cb.Floats:
        halves: cb.Floats = np.square(self.gradient(y, scores)).sum(axis=1) / 2
        return halves

    def gradient(self, y: cb.Array, scores: cb.Floats) -> cb.Floats:
        return scores - is_below(y, scores.shape[1])

    def curvature(self, y: cb.Array, scores: cb.Floats) -> cb.Floats:
        return np.ones_like(scores)

    def score_errors(self, y: cb.Array, scores: cb.Floats) -> cb.Floats:
        errors: cb.Floats = 2 * self.value(y, scores) / (scores.shape[1] - 1)
        return errors

    def best_constant(self, data: cb.Data) -> cb.Floats:
        below = is_below(data.y, data.n_classes)
        return np.asarray(np.average(below, axis=0, weights=data.weight))

    def link(self, predictions: cb.Floats) -> cb.Floats:
        return np.cumsum(predictions, axis=-1)

    def inverse_link(self, scores: cb.Floats) -> cb.Floats:
        return from_any_cuts(scores[..., :-1])


@attrs.frozen
class RankError(cb.Metric):
    """By how many classes the predicted one misses the true one, on average."""

    tasks = ("ordinal",)
    higher_is_better = False

    @property
    def judges_labels(self) -> bool:
        return True

    def measure(self, y: cb.Array, predictions: cb.Floats, weight: cb.Floats) -> float:
        return float(np.average(np.abs(predictions.argmax(axis=1) - y), weights=weight))

    def influence(self, y: cb.Array, predictions: cb.Floats, weight: cb.Floats) -> cb.Floats:
        misses: cb.Floats = np.abs(predictions.argmax(axis=1) - y)
        return misses - self.measure(y, predictions, weight)
