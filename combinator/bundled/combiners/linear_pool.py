"""The mixture of distributions that are given by their quantiles."""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np
from scipy import special

from combinator.arrays import Floats
from combinator.bundled.combiners.by_member import check_members, in_order, numbers_of
from combinator.contracts.combiner import AmongPresent, Combiner, CombinerTraits, HeldOut, Outputs
from combinator.contracts.context import Context
from combinator.contracts.fields import NonNegative
from combinator.data.dataset import Data
from combinator.errors import SpecError

HALVINGS = 60


@attrs.frozen(eq=False)
class Mixture(AmongPresent):
    """The quantiles of the weighted mean of the members' distribution functions."""

    def predict(self, outputs: Outputs) -> Floats:
        levels, quantiles = np.array(outputs.kind.names), outputs.predictions
        shares = self.shares(outputs.spoke)[:, :, None]

        def is_reached(values: Floats) -> Floats:
            mixed = (shares * _probabilities(quantiles, levels, values)).sum(axis=1)
            return np.asarray(mixed >= levels - 1e-14)

        # At each level, the mixture's quantile lies among those of its members.
        least = np.where(shares > 0, quantiles, np.inf).min(axis=1)
        low, high = least, np.where(shares > 0, quantiles, -np.inf).max(axis=1)
        for _ in range(HALVINGS):
            middle = (low + high) / 2
            is_enough = is_reached(middle)
            low, high = np.where(is_enough, low, middle), np.where(is_enough, middle, high)
        return np.asarray(np.where(is_reached(least), least, high))

    def export(self, outputs: Outputs) -> Floats:
        raise SpecError('"linear_pool" searches for its quantiles, which no export can do.')


def _probabilities(quantiles: Floats, levels: Floats, values: Floats) -> Floats:
    """(rows, members, values): each member's chance of each of its row's values, or less."""
    passed = np.zeros((*quantiles.shape[:2], values.shape[1]), np.int16)
    for level in range(1, len(levels) - 1):
        passed += quantiles[:, :, level, None] <= values[:, None]
    below, above = (np.take_along_axis(quantiles, passed + step, axis=2) for step in (0, 1))
    beyond = values[:, None] - below
    # Where an outermost pair of quantiles is equal, the whole tail is piled on that value.
    piled = np.where(beyond < 0, -np.inf, np.inf)
    part = np.divide(beyond, above - below, out=piled, where=above > below)
    scores = special.ndtri(levels)
    return np.asarray(special.ndtr(scores[passed] + part * np.diff(scores)[passed]))


@attrs.frozen
class LinearPool(Combiner):
    """Mixes the members' distributions, and so is wide where they disagree.

    Between two quantiles, a distribution is the normal one that passes through both, and the
    outermost pairs give its tails. Members that are absent from a row have no part in it.

    Parameters
    ----------
    weights : mapping or sequence of float, optional
        Relative weights, by member name or in the members' order. By default they are equal.
    """

    weights: Mapping[str, NonNegative] | tuple[NonNegative, ...] | None = None

    traits = CombinerTraits(tasks=("quantiles",), needs_held_out=False, non_negative=True)

    def check(self, names: Sequence[str], data: Data) -> None:
        if len(data.target.names) < 2:
            raise SpecError('"linear_pool" needs two levels or more, to tell a distribution.')
        if self.weights is not None:
            check_members(self.weights, names, "weights")
            if not any(numbers_of(self.weights)):
                raise SpecError("at least one weight must be above 0.", "weights")

    def fit(self, held_out: HeldOut, context: Context) -> Mixture:
        names = held_out.names
        given = np.ones(len(names)) if self.weights is None else in_order(self.weights, names)
        return Mixture(np.divide(given, np.sum(given)))
