"""The loss under which any learner of values boosts proportional hazards."""

import attrs
import numpy as np

import combinator.plugin as cb
from combinator_survival.baseline import Baseline
from combinator_survival.partial_likelihood import RiskSets


@attrs.frozen
class CoxLoss(cb.RelativeLoss):
    """Minus Cox's log partial likelihood, with Efron's rule for ties. It serves boosts only.

    A score is the logarithm of a row's hazard ratio, so any learner of values can be boosted.
    The curves come from Breslow's baseline hazard on the training rows.
    """

    tasks = ("survival",)
    largest_step = 3.0

    def among(self, y: cb.Array, weight: cb.Floats | None) -> cb.Loss:
        return _AmongRows(RiskSets(y, weight))

    def value(self, y: cb.Array, scores: cb.Floats) -> cb.Floats:
        return self._sets(y).under(scores).by_row()

    def gradient(self, y: cb.Array, scores: cb.Floats) -> cb.Floats:
        sets = self._sets(y)
        return sets.under(scores).expected() - sets.happened

    def curvature(self, y: cb.Array, scores: cb.Floats) -> cb.Floats:
        return self._sets(y).under(scores).curvature()

    def step_curvature(self, y: cb.Array, scores: cb.Floats) -> cb.Floats:
        """The curvature with the baseline held still, which bounds it in every direction."""
        return self._sets(y).under(scores).expected()

    def score_errors(self, y: cb.Array, scores: cb.Floats) -> cb.Floats:
        """Less that of equal scores, so that many rows and few can be compared."""
        return self.value(y, scores) - self._sets(y).indifferent

    def best_constant(self, data: cb.Data) -> cb.Floats:
        return np.zeros(())

    def link(self, predictions: cb.Floats) -> cb.Floats:
        """The logarithm of the mean cumulative hazard, from which a boost can start."""
        hazards = -np.log(np.maximum(predictions, np.finfo(float).tiny)).mean(axis=1)
        return np.asarray(np.log(np.maximum(hazards, 1e-12)))

    def fit_link(self, data: cb.Data, scores: cb.Floats) -> Baseline:
        return Baseline.of(data, scores)

    def _sets(self, y: cb.Array) -> RiskSets:
        return RiskSets(y)


@attrs.frozen(eq=False)
class _AmongRows(CoxLoss):
    sets: RiskSets

    def _sets(self, y: cb.Array) -> RiskSets:
        return self.sets
