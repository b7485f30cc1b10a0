"""Weights as posterior probabilities."""

import attrs
import numpy as np

from combinator.arrays import Floats, softmax
from combinator.contracts.combiner import Combiner, CombinerTraits, HeldOut, Weighted
from combinator.contracts.context import Context
from combinator.losses.classes import Log


@attrs.frozen
class Bma(Combiner):
    """Bayesian model averaging. As rows grow it settles on one member (Minka 2002)."""

    traits = CombinerTraits(non_negative=True)

    def fit(self, held_out: HeldOut, context: Context) -> Weighted:
        return Weighted(softmax(held_out_log_density(held_out)))


def held_out_log_density(held_out: HeldOut) -> Floats:
    """(members,) up to a constant; for values, Gaussian with each member's own variance.

    Row weights are taken at mean 1, so the evidence is that of as many rows as there are.
    """
    data = held_out.data
    if data.n_classes:
        return -len(data) * attrs.evolve(held_out, loss=Log()).mean_errors()
    squares = np.square(held_out.predictions - data.y[:, None])
    variances = np.average(squares, axis=0, weights=data.weight)
    return np.asarray(-len(data) / 2 * np.log(np.maximum(variances, np.finfo(float).tiny)))
