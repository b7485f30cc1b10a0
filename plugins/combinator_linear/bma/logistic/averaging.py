"""From the rows to the fitted average, in the table's own columns and units."""

import numpy as np
from scipy import special

import combinator.plugin as cb
from combinator_linear.bma.design import Design
from combinator_linear.bma.logistic import posterior as searches
from combinator_linear.bma.logistic.model import AveragedLogits
from combinator_linear.bma.logistic.posterior import Posterior
from combinator_linear.bma.logistic.separation import separating
from combinator_linear.bma.logistic.subsets import Subsets
from combinator_linear.bma.posterior import Space, best, representatives

MOST_PREDICTING = 4096
# Predictions do without the least likely models, as long as they sum to less than this.
IGNORED_SHARE = 1e-8


def averaged(
    data: cb.Data,
    always: list[int],
    design: Design,
    space: Space,
    method: str,
    draws: int,
    context: cb.Context,
    *,
    names_separation: bool,
) -> AveragedLogits:
    """`data` has no copies."""
    positive = 1 if data.positive is None else data.positive
    subsets = Subsets(design, space, data, positive, context)
    if (
        method == "enumerate"
        or (method == "auto" and searches.is_quick_to_enumerate(space))
        or not len(design.candidates)
    ):
        posterior = searches.enumerated(subsets, context)
    else:
        posterior = searches.sampled(subsets, draws, context)
    fits, names = posterior.fits, data.x.names
    culprits = separating(subsets, posterior, always, design.candidates) if names_separation else []

    models = np.zeros((len(fits), len(names)), bool)
    models[:, always], models[:, design.candidates] = True, [fit.model for fit in fits]
    inclusion = np.minimum(np.einsum("m,mc->c", posterior.probabilities, models), 1.0)
    inclusion[always] = 1.0
    scores = np.array([fit.score for fit in fits])
    top = best(scores)
    priors = space.log_prior_of(models[top][:, design.candidates])

    moments = np.zeros((3, len(design.sources)))
    moments[2] = np.nan
    moments[:, design.regressors] = _moments(posterior, len(subsets.columns))[:, 1:]
    moments[:2, design.regressors] /= subsets.scale

    chosen, weights = _predicting(posterior.probabilities)
    lines = np.zeros((len(subsets.columns), len(chosen)))
    for line, number in zip(lines.T, chosen, strict=True):
        line[fits[number].inside] = fits[number].mean
    slopes = np.zeros((len(design.sources), len(chosen)))
    slopes[design.regressors] = lines[1:] / subsets.scale[:, None]
    return AveragedLogits(
        positive=positive,
        label=str((data.labels or (0, 1))[positive]),
        names=data.x.encoded().names,
        inclusion=inclusion[design.sources],
        coefficients=moments[0],
        sd=moments[1],
        above_zero=moments[2],
        method=posterior.method,
        inclusion_error=posterior.inclusion_error,
        columns=names,
        separating=tuple(names[position] for position in culprits),
        top=models[top],
        top_probabilities=np.exp(scores[top] - posterior.log_total),
        top_log_bayes_factors=scores[top] - priors,
        intercepts=lines[0] - subsets.centre @ slopes[design.regressors],
        slopes=slopes,
        weights=weights,
    )


def _moments(posterior: Posterior, width: int) -> cb.Floats:
    """Each coefficient's mean, standard deviation, and chance of being above 0 if included."""
    fits = posterior.fits
    inside = np.concatenate([fit.inside for fit in fits])
    means = np.concatenate([fit.mean for fit in fits])
    variances = np.concatenate([fit.variance for fit in fits])
    weights = np.repeat(posterior.probabilities, [len(fit.inside) for fit in fits])
    above = special.ndtr(means / np.sqrt(np.where(variances > 0, variances, np.inf)))
    within, mean, square, positive = (
        np.bincount(inside, weights * each, width)
        for each in (1, means, means**2 + variances, above)
    )
    sd = np.sqrt(np.maximum(square - mean**2, 0))
    return np.array([mean, sd, positive / np.where(within > 0, within, np.nan)])


def _predicting(probabilities: cb.Floats) -> tuple[cb.Ints, cb.Floats]:
    order, kept = np.argsort(probabilities, kind="stable"), probabilities.copy()
    kept[order[probabilities[order].cumsum() < IGNORED_SHARE]] = 0
    return representatives(kept / kept.sum(), MOST_PREDICTING)
