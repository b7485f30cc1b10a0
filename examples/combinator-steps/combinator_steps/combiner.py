"""A combiner. `cb.Weighted` is a ready result that can be saved."""

import attrs
import numpy as np

import combinator as cb


@attrs.frozen
class TopMean(cb.Combiner):
    """The mean of the `count` members with the least held-out loss."""

    count: cb.Count = 3

    @property
    def traits(self) -> cb.CombinerTraits:
        return cb.CombinerTraits(non_negative=True)

    def fit(self, held_out: cb.HeldOut, context: cb.Context) -> cb.Weighted:
        best = np.argsort(held_out.mean_errors(), kind="stable")[: self.count]
        weights = np.zeros(len(held_out.names))
        weights[best] = 1 / len(best)
        return cb.Weighted(weights)
