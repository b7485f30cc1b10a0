"""A learner's own refitter, with the guards of any other fit."""

from typing import cast

import numpy as np

from combinator.arrays import Ints
from combinator.contracts.abilities import Prepares, ability
from combinator.contracts.context import Context
from combinator.contracts.draws import Draws, DrawsFit, FitsDraws
from combinator.contracts.forests.descent import Descends, Descent
from combinator.contracts.forests.forest import Forest
from combinator.contracts.learner import Learner
from combinator.data.dataset import Problem
from combinator.data.features import Features
from combinator.engine.members.fitted import Fitted, shown_to
from combinator.engine.members.guards import guarded
from combinator.errors import FitError


class PreparedFits:
    """Has all the methods that a refitter may have. They decline where the learner's lacks one."""

    def __init__(self, learner: Learner, x: Features, context: Context) -> None:
        self.learner, self.traits, self.x = learner, learner.traits, x
        x = shown_to(self.traits, x)
        with guarded("preparing"):
            self.refitter = cast(Prepares, learner).prepare(x, context)

    def fit(self, problem: Problem, seed: int) -> Fitted:
        with guarded("fitting"):
            model = self.refitter.fit(problem, seed)
        return Fitted.of(model, self.learner, self.x, problem.target)

    def last_leaves(self) -> Ints | None:
        return self.refitter.last_leaves()

    def descend(self, descent: Descent) -> Forest | None:
        offer = ability(self.refitter, Descends)
        traits = self.traits
        if offer is None or traits.all_levels or not (traits.missing and traits.categories):
            return None
        with guarded("fitting"):
            return offer.descend(descent)

    def fit_draws(self, draws: Draws) -> DrawsFit | None:
        offer = ability(self.refitter, FitsDraws)
        with guarded("fitting"):
            result = None if offer is None else offer.fit_draws(draws)
        if result is None:
            return None
        if len(result.models) != len(draws.seeds):
            raise FitError("fit_draws must return a model for each seed.")
        target = draws.problem.target
        fitted = [Fitted.of(model, self.learner, self.x, target) for model in result.models]
        n_left_out = int(np.count_nonzero(draws.counts == 0)) if draws.predict else 0
        return DrawsFit(fitted, fitted[0].checked(result.predictions, n_left_out))
