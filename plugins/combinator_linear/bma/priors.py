"""Prior probabilities of models, by how many candidates they include, or by which."""

import numpy as np
from scipy import special

import combinator.plugin as cb


def uniform(count: int) -> cb.Floats:
    """(count + 1,) the log probability of one model of each size."""
    return np.full(count + 1, -count * np.log(2))


def beta_binomial(count: int, mean_size: float) -> cb.Floats:
    """The same, when all candidates share an inclusion probability with a Beta(1, b) prior."""
    sizes, b = np.arange(count + 1), (count - mean_size) / mean_size
    return np.asarray(special.betaln(1 + sizes, b + count - sizes) - special.betaln(1, b))


def binomial(probabilities: cb.Floats) -> tuple[cb.Floats, cb.Floats]:
    """The same, and each candidate's log odds on top, when they are included independently."""
    empty = np.log1p(-probabilities).sum()
    return np.full(len(probabilities) + 1, empty), special.logit(probabilities)


def log_mass_within(log_prior: cb.Floats, log_odds: cb.Floats, widths: cb.Ints, room: int) -> float:
    """The log prior probability that the included candidates' widths sum to `room` or less."""
    if widths.sum() <= room:
        return 0.0
    if len(log_odds):
        by_width = np.r_[log_prior[0], np.full(room, -np.inf)]
        for width, odds in zip(widths, log_odds, strict=True):
            by_width[width:] = np.logaddexp(by_width[width:], by_width[:-width] + odds)
        return float(special.logsumexp(by_width))
    singles = int(np.sum(widths == 1))
    sizes = np.arange(min(singles, room) + 1)
    log_counts = np.full((min(len(widths), room) + 1, room + 1), -np.inf)  # by size and width
    log_counts[sizes, sizes] = -np.log1p(singles) - special.betaln(1 + sizes, 1 + singles - sizes)
    for width in widths[widths > 1]:
        log_counts[1:, width:] = np.logaddexp(log_counts[1:, width:], log_counts[:-1, :-width])
    return float(special.logsumexp(log_counts + log_prior[: len(log_counts), None]))
