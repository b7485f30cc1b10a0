"""Many fits of one learner on the same rows: the draws of a bag, the rounds of a boost."""

import numpy as np

from combinator.arrays import Ints
from combinator.contracts.context import Context
from combinator.contracts.learner import Learner
from combinator.data.dataset import Data, Problem
from combinator.engine.members.fitted import Fitted
from combinator.engine.resampling.draws import draw_by_weight


class Refits:
    """Uses the learner's `Prepares` ability where it has one, and plain fits otherwise."""

    def __init__(self, learner: Learner, data: Data, context: Context) -> None:
        self.learner, self.data = learner, data
        self.prepared = context.prepare(learner, data.x)
        self.unit_weight = None if data.weight is None else data.unit_weight

    def fit_draw(self, counts: Ints, context: Context) -> Fitted:
        """The data's own target, on a bootstrap draw."""
        if self.prepared is None:
            return self._fit_plainly(self.data, counts, context, calibrated=True)
        data = self.data
        problem = Problem(data.y, self.unit_weight, counts, data.n_classes, target=data.target)
        fitted: Fitted = self.prepared.fit(problem, context.seed)
        context.report(1.0)
        return fitted

    def fit_problem(self, problem: Problem, context: Context) -> tuple[Fitted, Ints | None]:
        """The model, and every row's leaf if that comes for free."""
        if self.prepared is not None:
            return self.prepared.fit(problem, context.seed), self.prepared.last_leaves()
        counts = np.ones(len(self.data), np.intp) if problem.counts is None else problem.counts
        weight, mean = problem.weight, 1.0
        if weight is not None:
            counts = counts * (weight > 0)
            mean = float(np.average(weight, weights=counts))
        posed = self.data.posed(problem.y, problem.target).replace(
            weight=None if weight is None else weight / mean,
            weight_unit=1 / mean,
        )
        return self._fit_plainly(posed, counts, context, calibrated=False), None

    def _fit_plainly(self, data: Data, counts: Ints, context: Context, calibrated: bool) -> Fitted:
        if data.weight is not None and not self.learner.traits.weights:
            rng = context.child("resample").rng()
            counts = draw_by_weight(counts * data.weight, int(counts.sum()), rng)
            data = data.replace(weight=None)
        if not counts.all():
            drawn = np.flatnonzero(counts)
            data, counts = data.take(drawn), counts[drawn]
        if counts.max() > 1:
            data = data.replace(counts=counts)
        fitted: Fitted = context.fit(self.learner, data, calibrated=calibrated)
        return fitted
