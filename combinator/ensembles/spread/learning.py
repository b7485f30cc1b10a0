"""Learning a spread: a penalised gamma regression of the errors' sizes, judged on folds."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

from combinator.arrays import Floats, Ints, weighted_quantile
from combinator.contracts.abilities import Split
from combinator.contracts.context import Context
from combinator.data.dataset import Data
from combinator.engine.resampling.splits import inner_splits
from combinator.ensembles.spread.basis import basis_of, expanded
from combinator.ensembles.spread.conformal import clusters_of, effective_count, independent_count
from combinator.ensembles.spread.model import Spread, as_scales, scaled

LEAST_ROWS = 100
FOLDS = 5
PENALTIES = (3000, 1000, 300, 100, 30, 10)
STEPS = 6
# One wild error pulls no harder than an error of this many times its scale.
MOST_PULL = 9.0
# The height of the intercepts' terms, which leaves them all but unpenalised.
FREE = 100.0
# How freely the two sides may differ, beside how freely they move together.
SKEWS = (0.0, 0.5)
JUDGED_LEVELS = np.array([0.025, 0.05, 0.1, 0.25, 0.75, 0.9, 0.95, 0.975])


class Trial(NamedTuple):
    """(terms, 2) coefficients from all rows; and each judged row's standardised error and loss."""

    coefficients: Floats
    standard: Floats
    losses: Floats


def learn_spread(errors: Data, is_category: list[bool]) -> Spread | None:
    """None if rows are few, or if one centred width is within a standard error of the best.

    errors : its `y` holds held-out errors, and its `x` what `inputs_of` gives.
    """
    splits, weight = inner_splits(errors, FOLDS, Context()), errors.unit_weight
    size = float(np.average(np.abs(errors.y), weights=weight))
    is_exact = size <= 1e-12 * np.abs(errors.x.values[:, 0]).max()
    if not splits or is_exact or not np.isfinite(size):
        return None
    judged = np.concatenate([split.test for split in splits])
    own = weight[judged] / weight[judged].sum()
    if effective_count(own) < LEAST_ROWS:
        return None
    weight = weight * effective_count(weight) / weight.sum()
    basis = basis_of(errors.x.values, is_category, size)
    terms = expanded(errors.x.values, basis)
    centre = np.average(terms, axis=0, weights=weight)
    terms = np.column_stack([np.full(len(terms), FREE), terms - centre])
    y = errors.y / size
    trials = (t for skew in SKEWS for t in _trials(terms, y, weight, splits, judged, skew))
    best = min(trials, key=lambda trial: float(own @ trial.losses))
    gain = _constant_losses(y[judged], own) - best.losses
    units = errors.units if errors.time is None else errors.origin
    if not own @ gain > np.linalg.norm(np.bincount(units[judged], own * (gain - own @ gain))):
        return None
    slopes = best.coefficients[1:]
    intercepts = FREE * best.coefficients[0] - centre @ slopes
    predictions = errors.x.values[judged, 0]
    standard, weight = size * best.standard, weight[judged]
    count = independent_count(standard, weight, clusters_of(errors.take(judged)))
    return Spread(basis, slopes, intercepts, standard, weight, predictions, count)


def _trials(
    terms: Floats, y: Floats, weight: Floats, splits: Sequence[Split], judged: Ints, skew: float
) -> Iterator[Trial]:
    """One for each penalty, from the heaviest until the held-out deviance rises."""
    side, count = np.where(y > 0, 1.0, -1.0)[:, None], terms.shape[1]
    design = np.hstack([terms, skew * side * terms]) if skew else terms
    # One column for each fold's fit, and the last for the fit on all rows.
    weights = np.zeros((len(y), len(splits) + 1))
    for number, rows in enumerate([*(split.train for split in splits), np.arange(len(y))]):
        weights[rows, number] = weight[rows]
    # Under a log link, the gamma's information does not depend on the coefficients.
    roots = (design[own > 0] * np.sqrt(own[own > 0, None]) for own in weights.T)
    information = [root.T @ root for root in roots]
    found, least = np.zeros((design.shape[1], len(information))), np.inf
    for penalty in PENALTIES:
        factors = [linalg.cho_factor(each + penalty * np.eye(len(each))) for each in information]
        for _ in range(STEPS):
            pull = np.minimum(np.abs(y)[:, None] / as_scales(design @ found), MOST_PULL) - 1
            slope = design.T @ (weights * pull) - penalty * found
            steps = [linalg.cho_solve(f, slope[:, n], False, False) for n, f in enumerate(factors)]
            found = found + 0.8 * np.transpose(steps)
        lean = skew * found[-count:]
        sides = np.stack([found[:count] - lean, found[:count] + lean], axis=-1)
        scales = as_scales(np.vstack([terms[s.test] @ sides[:, n] for n, s in enumerate(splits)]))
        own = np.where(y[judged] > 0, scales[:, 1], scales[:, 0])
        standard = y[judged] / own
        deviance = weight[judged] @ (np.log(own) + np.abs(standard))
        if deviance >= least:
            return
        least = deviance
        ends = np.array([weighted_quantile(standard, q, weight[judged]) for q in JUDGED_LEVELS])
        yield Trial(sides[:, -1], standard, _pinball(y[judged], scaled(ends, scales)))


def _constant_losses(y: Floats, weight: Floats) -> Floats:
    signed = 2 * JUDGED_LEVELS - 1
    ends = [np.sign(level) * weighted_quantile(np.abs(y), abs(level), weight) for level in signed]
    return _pinball(y, np.array(ends))


def _pinball(y: Floats, quantiles: Floats) -> Floats:
    excess = y[:, None] - quantiles
    return np.asarray((excess * (JUDGED_LEVELS - (excess < 0))).mean(axis=1))
