"""Which columns separate the classes."""

import numpy as np

import combinator.plugin as cb
from combinator_linear.bma.logistic.posterior import Posterior
from combinator_linear.bma.logistic.subsets import Subsets

# In a wide table some large model always separates, which matters only if such models are likely.
WORRYING_SHARE = 0.01


def separating(
    subsets: Subsets, posterior: Posterior, always: list[int], candidates: cb.Ints
) -> list[int]:
    """Positions in the table: the columns that do so alone, and a set from a likely model."""

    def separates(model: cb.Array) -> bool:
        found = subsets.fit(model)
        return found is not None and found[0].is_separated

    if not np.ptp(subsets.y):
        return []
    singles = np.eye(len(candidates), dtype=bool)
    if separates(np.zeros(len(candidates), bool)):
        return always
    alone = np.array([separates(single) for single in singles], bool)
    are_others = [fit.is_separated and not fit.model[alone].any() for fit in posterior.fits]
    shares, together = posterior.probabilities * are_others, np.zeros_like(alone)
    if shares.sum() > WORRYING_SHARE:
        together = posterior.fits[int(shares.argmax())].model
        for single in singles[together]:
            if separates(together & ~single):
                together = together & ~single
    return [int(position) for position in candidates[alone | together]]
