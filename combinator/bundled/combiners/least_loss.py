"""Combiners that solve for the weights with the least held-out loss."""

from collections.abc import Sequence

import attrs
import numpy as np

from combinator.arrays import Floats
from combinator.bundled.combiners import solvers
from combinator.bundled.combiners.base_rate import at_base_rate
from combinator.bundled.combiners.combining import check_means
from combinator.contracts.combiner import Combination, Combiner, CombinerTraits, HeldOut, Weighted
from combinator.contracts.context import Context
from combinator.contracts.fields import NonNegative
from combinator.data.dataset import Data
from combinator.data.targets import EVERY_TASK


@attrs.frozen
class Simplex(Combiner):
    """The least loss with weights that are non-negative and sum to 1.

    Parameters
    ----------
    shrinkage : float, default 0
        Pulls the weights toward equal ones, which steadies them on few rows. The sum of their
        squares costs as much as this many rows cost the best member.
    """

    shrinkage: NonNegative = attrs.field(default=0.0, kw_only=True)

    traits = CombinerTraits(tasks=EVERY_TASK, non_negative=True)

    def fit(self, held_out: HeldOut, context: Context) -> Combination:
        loss, predictions, y = held_out.loss, held_out.predictions, held_out.data.y
        weight = held_out.data.unit_weight
        if self.shrinkage:
            return _least_loss(held_out, self.shrinkage * abs(held_out.mean_errors().min()))
        if loss.form == "squared":
            residuals = np.sqrt(weight)[:, None] * (y[:, None] - predictions)
            return Weighted(solvers.least_squares_on_simplex(residuals))
        if loss.form == "log":
            of_true_class = np.maximum(predictions[np.arange(len(y)), :, y], 1e-300)
            mean = Weighted(solvers.log_score_on_simplex(of_true_class, weight))
            return at_base_rate(mean, held_out)
        if loss.form == "pinball":
            # Each level of each row is a row of the programme.
            misses = y[:, None, None] - np.atleast_3d(predictions).swapaxes(1, 2)
            levels = np.broadcast_to(loss.pinball_level, misses.shape[:2])
            by_level = np.concatenate(misses), weight.repeat(misses.shape[1]), levels.ravel()
            return Weighted(solvers.pinball_on_simplex(*by_level))
        return _least_loss(held_out, 0.0)


def _least_loss(held_out: HeldOut, penalty: float) -> Weighted:
    """Under any loss, with a penalty on the sum of the squared weights."""
    loss, y, weight = held_out.loss, held_out.data.y, held_out.data.unit_weight
    by_member = (loss.residuals(y, member) for member in held_out.predictions.swapaxes(0, 1))
    root = np.sqrt(weight)[:, None]
    if columns := [(root * own).ravel() for own in by_member if own is not None]:
        system = np.vstack([np.column_stack(columns), np.sqrt(penalty) * np.eye(len(columns))])
        return Weighted(solvers.least_squares_on_simplex(system))

    def total(mix: Floats) -> float:
        return float(weight @ loss.errors(y, held_out.mean_by(mix)) + penalty * mix @ mix)

    return Weighted(solvers.smooth_on_simplex(total, len(held_out.names)))


@attrs.frozen
class Nnls(Combiner):
    """Least squares with non-negative weights (Breiman 1996); for classes, on the probabilities.

    Parameters
    ----------
    normalize : bool, default False
        Whether to rescale the fitted weights so that they sum to 1.
    """

    normalize: bool = False

    traits = CombinerTraits(tasks=EVERY_TASK, non_negative=True)

    def check(self, names: Sequence[str], data: Data) -> None:
        check_means(self, data)

    def fit(self, held_out: HeldOut, context: Context) -> Weighted:
        system, target = regression_system(held_out)
        scale = np.abs(system).max() or 1.0
        weights = solvers.non_negative(system / scale, target / scale)
        if self.normalize:
            # No member helps when all weights are 0, and then none is preferred.
            weights = weights / weights.sum() if weights.any() else weights + 1 / len(weights)
        return Weighted(weights)


@attrs.frozen
class Ols(Combiner):
    """Least squares with free weights; for classes, on the probabilities.

    Members that are collinear share their weight.

    Parameters
    ----------
    intercept : bool, default False
        Whether to add a constant, which corrects a bias that all members share.
    """

    intercept: bool = False

    traits = CombinerTraits(tasks=EVERY_TASK)

    def check(self, names: Sequence[str], data: Data) -> None:
        check_means(self, data)

    def fit(self, held_out: HeldOut, context: Context) -> Weighted:
        system, target = regression_system(held_out)
        if not self.intercept:
            return Weighted(_least_squares(system, target))
        ones = np.repeat(np.sqrt(held_out.data.unit_weight), len(held_out.kind.names) or 1)
        means, target_mean = ones @ system / (ones @ ones), ones @ target / (ones @ ones)
        centred = system - np.outer(ones, means)
        centred[:, np.abs(centred).max(axis=0) <= 1e-12 * np.abs(system).max(axis=0)] = 0
        weights = _least_squares(centred, target - ones * target_mean)
        return Weighted(weights, float(target_mean - means @ weights))


def _least_squares(system: Floats, target: Floats) -> Floats:
    # A wild member is scaled down, or else all the others would count as rounding error.
    sizes = np.abs(system).max(axis=0)
    scales = np.maximum(1.0, sizes / (1e3 * np.abs(target).max() or np.inf))
    return np.asarray(np.linalg.lstsq(system / scales, target, rcond=1e-11)[0] / scales)


def regression_system(held_out: HeldOut) -> tuple[Floats, Floats]:
    """The weighted least-squares problem of predicting the target from the members."""
    data, predictions = held_out.data, held_out.predictions
    root = np.sqrt(data.unit_weight)
    weighted = np.moveaxis((root * predictions.T).T, 1, -1)
    system = np.ascontiguousarray(weighted).reshape(-1, len(held_out.names))
    return system, (root * data.target.ideal(data.y).T).T.ravel()
