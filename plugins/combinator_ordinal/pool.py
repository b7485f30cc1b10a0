"""The combiner that pools the members' log odds at each cut."""

import attrs
import numpy as np
from scipy import optimize, special

import combinator.plugin as cb
from combinator_ordinal.cumulative import between_cuts, is_below, up_to_cuts

# A share of 1 / rows, at most this, is spread over the classes, so no member has a veto.
HIGHEST_FLOOR = 0.003
# On a sum of the weights above 1. It matters only where the members separate the classes.
SHARPENING_PENALTY = 0.01


@attrs.frozen(eq=False)
class PooledOdds(cb.Combination):
    weights: cb.Floats
    floor: float

    def predict(self, outputs: cb.Outputs) -> cb.Floats:
        return between_cuts(special.expit(_log_odds(outputs, self.floor) @ self.weights))


@attrs.frozen
class CumulativePool(cb.Combiner):
    """At each cut between two classes, a weighted sum of the members' log odds of lying below it.

    The weights are those of least log loss over the cuts. None is negative, so the cuts stay in
    order, and their sum is free, so it calibrates.

    Parameters
    ----------
    penalty : float, default 30.0
        How hard the weights are pulled towards one another, in units of one row's log loss.
    """

    penalty: cb.NonNegative = 30.0

    traits = cb.CombinerTraits(tasks=("ordinal",), non_negative=True)

    def fit(self, held_out: cb.HeldOut, context: cb.Context) -> PooledOdds:
        data, count = held_out.data, len(held_out.names)
        floor, cuts = min(HIGHEST_FLOOR, 1 / len(data)), data.n_classes - 1
        odds = _log_odds(held_out, floor).reshape(-1, count)
        below, weight = is_below(data.y, cuts).ravel(), data.unit_weight.repeat(cuts)

        def loss_and_gradient(mix: cb.Floats) -> tuple[float, cb.Floats]:
            scores, apart, excess = odds @ mix, mix - mix.mean(), max(mix.sum() - 1, 0)
            loss = weight @ (np.logaddexp(0, scores) - below * scores)
            loss += (self.penalty * apart @ apart + SHARPENING_PENALTY * excess**2) / 2
            gradient = (weight * (special.expit(scores) - below)) @ odds
            return float(loss), gradient + self.penalty * apart + SHARPENING_PENALTY * excess

        weights = optimize.minimize(
            loss_and_gradient,
            np.full(count, 1 / count),
            jac=True,
            bounds=[(0, None)] * count,
            options={"ftol": 1e-13, "maxcor": 30},
        ).x
        # With no weight at all, every class but the two ends would be ruled out.
        return PooledOdds(weights if weights.any() else np.full(count, 1 / count), floor)


def _log_odds(outputs: cb.Outputs, floor: float) -> cb.Floats:
    """(rows, cuts, members)"""
    count = outputs.predictions.shape[-1]
    below = up_to_cuts(outputs.predictions * (1 - floor) + floor / count).mT
    odds: cb.Floats = np.log(below / (1 - below))
    return odds
