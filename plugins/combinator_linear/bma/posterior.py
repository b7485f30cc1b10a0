"""The models to search, and what a search finds. Regressors and target have length 1."""

from typing import NamedTuple

import numpy as np

import combinator.plugin as cb

TOP_MODELS = 100
MIXTURE_MODELS = 1024
# About how many multiplications a kernel does before it returns, so that a fit can be cancelled.
CHUNK_WORK = 2**28
# In place of a value of g, the kernels take these codes for the rules that have no one value.
HYPER, EMPIRICAL, BIC = -1.0, -2.0, -3.0
RULES = {"hyper": HYPER, "ebl": EMPIRICAL, "bic": BIC}
# Those rules take 1 − R² as at least this, or rounding errors would choose between exact fits.
EXACT_FIT = 1e-13


class Space(NamedTuple):
    """
    correlation, starts : as in `Design`.
    log_prior : of one model, by the number of candidates in it.
    log_odds : what each candidate in a model adds to that; empty if they are all alike.
    g : a value, or a code from `RULES`.
    most_regressors : a wider model has no prior probability.
    """

    correlation: cb.Floats
    starts: cb.Ints
    log_prior: cb.Floats
    log_odds: cb.Floats
    n_rows: int
    g: float
    most_regressors: int

    @property
    def widths(self) -> cb.Ints:
        return np.diff(self.starts)

    @property
    def n_regressors(self) -> int:
        return int(self.starts[-1])

    def log_prior_of(self, models: cb.Array) -> cb.Floats:
        by_size = self.log_prior[models.sum(axis=1)]
        return np.asarray(by_size + models @ self.log_odds if len(self.log_odds) else by_size)


class Posterior(NamedTuple):
    """A model is a mask over the candidates. Its score is log(prior × Bayes factor).

    log_total : the log of the sum of exp(score) over all models.
    moments : (2, regressors), the mean of each slope and of its square.
    top, top_scores : the best models, best first.
    mixture, mixture_weights : the models that stand for all in the predictive distribution.
    """

    log_total: float
    inclusion: cb.Floats
    inclusion_error: float
    moments: cb.Floats
    top: cb.Array
    top_scores: cb.Floats
    mixture: cb.Array
    mixture_weights: cb.Floats


def best(scores: cb.Floats) -> cb.Ints:
    """The positions of the highest finite scores, best first."""
    cut = max(len(scores) - TOP_MODELS, 0)
    highest = np.argpartition(scores, cut)[cut:]
    highest = highest[np.isfinite(scores[highest])]
    return highest[np.lexsort((highest, -scores[highest]))]


def representatives(
    probabilities: cb.Floats, most: int = MIXTURE_MODELS
) -> tuple[cb.Ints, cb.Floats]:
    """Positions and weights: all of a few models, or a systematic sample of many."""
    if np.count_nonzero(probabilities) <= most:
        return np.flatnonzero(probabilities), probabilities[probabilities > 0]
    marks = (np.arange(most) + 0.5) / most
    drawn, counts = np.unique(np.searchsorted(probabilities.cumsum(), marks), return_counts=True)
    return drawn, counts / most
