"""Many fits of one learner on the same rows: the draws of a bag, the rounds of a boost."""

from typing import cast

import numpy as np

from combinator.arrays import Ints
from combinator.contracts.abilities import Prepares, ability
from combinator.contracts.context import Context
from combinator.contracts.draws import Draws, DrawsFit, FitsDraws
from combinator.contracts.learner import Learner, Model
from combinator.data.dataset import Data, Problem
from combinator.data.features import Features
from combinator.errors import FitError
from combinator.forests.descent import Descends, Descent
from combinator.forests.forest import Forest
from combinator.resampling.draws import draw_by_weight
from combinator.running.fitted import Fitted, guarded
from combinator.running.fitting import fit, wrap


class PreparedFits:
    """A learner's own refitter, shown the table as it takes it."""

    def __init__(self, learner: Learner, x: Features, context: Context) -> None:
        self.learner, self.traits, self.x = learner, learner.traits, x
        x = x.encoded(missing=self.traits.missing, categories=self.traits.categories)
        self.refitter = guarded("preparing", cast(Prepares, learner).prepare, x, context)

    def fit(self, problem: Problem, seed: int) -> Fitted:
        model = guarded("fitting", self.refitter.fit, problem, seed)
        return self._wrapped(model, problem.n_classes)

    def last_leaves(self) -> Ints | None:
        return self.refitter.last_leaves()

    def descend(self, descent: Descent) -> Forest | None:
        offer = ability(self.refitter, Descends)
        if offer is None or not (self.traits.missing and self.traits.categories):
            return None
        return guarded("fitting", offer.descend, descent)

    def fit_draws(self, draws: Draws) -> DrawsFit | None:
        offer = ability(self.refitter, FitsDraws)
        result = None if offer is None else guarded("fitting", offer.fit_draws, draws)
        if result is None:
            return None
        if len(result.models) != len(draws.seeds):
            raise FitError("fit_draws must return a model for each seed.")
        n_classes = draws.problem.n_classes
        fitted = [self._wrapped(model, n_classes) for model in result.models]
        n_left_out = int(np.count_nonzero(draws.counts == 0)) if draws.predict else 0
        return DrawsFit(fitted, fitted[0].checked(result.predictions, n_left_out))

    def _wrapped(self, model: Model, n_classes: int) -> Fitted:
        return wrap(model, self.learner, self.traits, n_classes).on_table(self.x)


class Refits:
    """Uses the learner's `Prepares` ability where it has one, and plain fits otherwise."""

    def __init__(self, learner: Learner, data: Data, context: Context) -> None:
        self.learner, self.data = learner, data
        offer = ability(learner, Prepares)
        self.prepared = PreparedFits(learner, data.x, context) if offer else None
        self.unit_weight = None if data.weight is None else data.unit_weight

    def fit_draw(self, counts: Ints, context: Context) -> Fitted:
        """The data's own target, on a bootstrap draw."""
        if self.prepared is None:
            return self._fit_plainly(self.data, counts, context, calibrated=True)
        problem = Problem(self.data.y, self.unit_weight, counts, self.data.n_classes)
        fitted = self.prepared.fit(problem, context.seed)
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
        posed = self.data.replace(
            y=problem.y,
            n_classes=problem.n_classes,
            labels=self.data.labels if problem.n_classes else (),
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
        return fit(self.learner, data, context, calibrated=calibrated)
