"""The posterior over logistic regressions: by fitting them all, or from Markov chains."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy import special

import combinator.plugin as cb
from combinator_linear.bma.logistic.sampler import Sampler
from combinator_linear.bma.logistic.subsets import Fit, Subsets
from combinator_linear.bma.posterior import Space
from combinator_linear.bma.search import CHAINS

ALWAYS_QUICK, SOMETIMES_QUICK = 8, 12
QUICK_WORK = 2**23
# A step fits a model, and so costs about as much as this many steps among linear regressions.
DRAWS_PER_STEP = 250


class Posterior(NamedTuple):
    """log_total : the log of the sum of exp(score) over all models."""

    fits: list[Fit]
    probabilities: cb.Floats
    log_total: float
    inclusion_error: float
    method: str


def is_quick_to_enumerate(space: Space) -> bool:
    count = len(space.widths)
    is_narrow = count <= SOMETIMES_QUICK and 2**count * space.n_rows <= QUICK_WORK
    return count <= ALWAYS_QUICK or is_narrow


def enumerated(subsets: Subsets, context: cb.Context) -> Posterior:
    """In the order of a Gray code, so that each fit starts from a neighbour's."""
    count, fits = len(subsets.space.widths), list[Fit]()
    for number in range(2**count):
        context.report(number / 2**count)
        model = ((number ^ number >> 1) >> np.arange(count) & 1).astype(bool)
        if found := subsets.fit(model, fits[-1] if fits else None):
            fits.append(found[0])
    scores = np.array([fit.score for fit in fits])
    log_total = float(special.logsumexp(scores))
    return Posterior(fits, np.exp(scores - log_total), log_total, 0.0, "enumerate")


def sampled(subsets: Subsets, draws: int, context: cb.Context) -> Posterior:
    sampler, steps = Sampler(subsets), -(-draws // (DRAWS_PER_STEP * CHAINS))
    chains = [sampler.visits(steps, context.child(n, 1 / CHAINS)) for n in range(CHAINS)]
    keys = sorted(sum(chains, Counter[bytes]()))
    fits = [sampler.fits[key] for key in keys]
    shares = np.array([[chain[key] for key in keys] for chain in chains]) / steps
    inclusion = shares @ np.array([fit.model for fit in fits])
    error = float(inclusion.std(axis=0, ddof=1).max() / np.sqrt(CHAINS))
    # The models that half of the chains found hold the share of the total that the others spent
    # there (George and McCulloch 1997).
    scores, is_found = np.array([fit.score for fit in fits]), shares[::2].any(axis=0)
    coverage = max(shares[1::2, is_found].sum(axis=1).mean(), 1 / steps)
    log_total = max(
        special.logsumexp(scores[is_found]) - np.log(coverage), special.logsumexp(scores)
    )
    return Posterior(fits, shares.mean(axis=0), float(log_total), error, "sample")
