"""Bayesian model combination (Monteith et al. 2011)."""

from collections.abc import Callable
from typing import Annotated, NamedTuple

import attrs
import numpy as np

from combinator.arrays import PROBABILITY_FLOOR, Floats
from combinator.bundled.combiners import solvers
from combinator.contracts.combiner import Combiner, CombinerTraits, HeldOut, Weighted
from combinator.contracts.context import Context
from combinator.contracts.fields import Bounds, Positive
from combinator.data.error_covariance import largest_design_effect

CHAINS = 64
# With more rows the log likelihood is close to quadratic, and costly to work out exactly.
MOST_ROWS_EXACTLY = 1000


class _Likelihood(NamedTuple):
    """
    log : of weights shaped (chains, members).
    curvature : minus its Hessian at the `peak`.
    """

    log: Callable[[Floats], Floats]
    peak: Floats
    curvature: Floats


@attrs.frozen
class Bmc(Combiner):
    """The posterior mean of the weights, under a Dirichlet prior.

    Parameters
    ----------
    concentration : float, default 1.0
        The prior's parameter for each member. At 1 all mixtures are equally likely, and larger
        values favour equal weights.
    sweeps : int, default 200
        How many passes over the members each Metropolis chain makes.
    """

    concentration: Positive = 1.0
    sweeps: Annotated[int, Bounds(4, 1_000_000)] = 200

    traits = CombinerTraits(non_negative=True)

    def fit(self, held_out: HeldOut, context: Context) -> Weighted:
        size, n_rows = len(held_out.names), len(held_out.data)
        if size == 1:
            return Weighted([1.0])
        likelihood = (_of_values if held_out.data.target.is_number else _of_classes)(held_out)
        weights = np.tile((n_rows * likelihood.peak + 1 / size) / (n_rows + 1), (CHAINS, 1))
        logs, total, rng = likelihood.log(weights), np.zeros(size), context.rng()
        for sweep in range(self.sweeps):
            context.report()
            for giver in range(size):
                taker = (giver + int(rng.integers(1, size))) % size
                self._trade(weights, logs, [giver, taker], likelihood, rng)
            if sweep >= self.sweeps // 4:
                total += weights.sum(axis=0)
        return Weighted(total / total.sum())

    def _trade(
        self,
        weights: Floats,
        logs: Floats,
        pair: list[int],
        likelihood: _Likelihood,
        rng: np.random.Generator,
    ) -> None:
        """One Metropolis step in every chain, which moves weight between two members."""
        sides = np.array([-1.0, 1.0])
        bend = sides @ likelihood.curvature[np.ix_(pair, pair)] @ sides
        reach = 3 / np.sqrt(max(bend, 0) + 36) * 10 ** rng.uniform(-1, 0.3, CHAINS)
        proposed = weights.copy()
        proposed[:, pair] += np.outer(reach * rng.normal(size=CHAINS), sides)
        outside = proposed.min(axis=1) <= 0
        proposed[outside] = weights[outside]
        new_logs = likelihood.log(proposed)
        prior = (self.concentration - 1) * np.log(proposed[:, pair] / weights[:, pair]).sum(axis=1)
        taken = new_logs - logs + prior > -rng.exponential(size=CHAINS)
        weights[taken], logs[taken] = proposed[taken], new_logs[taken]


def _of_values(held_out: HeldOut) -> _Likelihood:
    """Gaussian errors, with their variance integrated out."""
    data = held_out.data
    residuals = np.sqrt(data.unit_weight)[:, None] * (held_out.predictions - data.y[:, None])
    residuals /= np.abs(residuals).max() or 1.0
    gram, peak = residuals.T @ residuals, solvers.least_squares_on_simplex(residuals)

    def squares(weights: Floats) -> Floats:
        return np.asarray(np.maximum((weights @ gram * weights).sum(axis=-1), 1e-200))

    mixed = residuals @ peak
    slopes = (mixed / data.unit_weight)[:, None] * (residuals - mixed[:, None])
    n_rows = len(data) / largest_design_effect(slopes, data)
    curvature = n_rows * gram / squares(peak)
    return _Likelihood(lambda weights: -n_rows / 2 * np.log(squares(weights)), peak, curvature)


def _of_classes(held_out: HeldOut) -> _Likelihood:
    data = held_out.data
    weight = data.unit_weight / data.unit_weight.mean()
    chances = np.maximum(held_out.predictions[np.arange(len(data)), :, data.y], PROBABILITY_FLOOR)
    peak = solvers.log_score_on_simplex(chances, weight)
    ratios = chances / (chances @ peak)[:, None]
    weight = weight / largest_design_effect(ratios, data)
    slope, curvature = weight @ ratios, (ratios.T * weight) @ ratios

    def log(weights: Floats) -> Floats:
        if len(data) <= MOST_ROWS_EXACTLY:
            return np.asarray(np.log(weights @ chances.T) @ weight)
        moves = weights - peak
        return np.asarray(moves @ slope - (moves @ curvature * moves).sum(axis=1) / 2)

    return _Likelihood(log, peak, curvature)
