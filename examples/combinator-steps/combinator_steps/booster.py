"""A booster: it poses each round's problems, then sizes the models that were fitted to them."""

from collections.abc import Sequence

import attrs
import numpy as np

import combinator as cb


@attrs.frozen
class LineSearch(cb.Booster):
    """Fits the negative gradient, and takes the step up to `max_step` with the least loss."""

    max_step: cb.Positive = 10.0

    def pose(self, round: cb.Round) -> list[cb.Problem]:
        return [cb.Problem(-gradient, round.weight) for gradient in round.gradients]

    def step(self, round: cb.Round, models: Sequence[cb.Model]) -> cb.Stage | None:
        from scipy.optimize import minimize_scalar

        direction = cb.Stage(models, [1.0] * len(models)).predict(round.data.x)

        def loss_after(step: float) -> float:
            losses = round.loss.value(round.data.y, round.scores + step * direction)
            return float(np.average(losses, weights=round.weight))

        best = minimize_scalar(loss_after, bounds=(0, self.max_step), method="bounded")
        if best.fun >= loss_after(0):
            return None
        return cb.Stage(models, [float(best.x)] * len(models))
