"""The learner of proportional odds."""

from collections.abc import Sequence
from typing import Literal

import attrs
import numpy as np
import pandas as pd

import combinator.plugin as cb
from combinator_ordinal.odds import FAR, Likelihood, Odds, probabilities
from combinator_ordinal.scores import RankedProbability

PENALTIES = 4.0 ** np.arange(6, -3, -1)
FOLDS = 5
ROUGHLY_CONVERGED = 1e-4
# Only where the classes are separated does so slight a penalty move a score by 1.
SLIGHT_PENALTY = 1e-5


@attrs.frozen(eq=False)
class OrderedLogitModel(cb.Model, cb.Exports):
    """P(class ≤ k) = expit(thresholds[k] − x · coefficients), in the columns' own units."""

    columns: tuple[str, ...]
    classes: tuple[str, ...]
    thresholds: cb.Floats
    coefficients: cb.Floats
    penalty: float

    def predict(self, x: cb.Features) -> cb.Floats:
        return probabilities(self.thresholds, x.values @ self.coefficients)

    def summary(self) -> pd.DataFrame:
        """Each column's log odds of a higher class, and then the thresholds, as "low/high"."""
        cuts = map("/".join, zip(self.classes, self.classes[1:], strict=False))
        with np.errstate(over="ignore"):
            ratios = np.concatenate([np.exp(self.coefficients), self.thresholds * np.nan])
        table = {"coefficient": np.r_[self.coefficients, self.thresholds], "odds_ratio": ratios}
        return pd.DataFrame(table, pd.Index([*self.columns, *cuts], name="term"))


@attrs.frozen
class OrderedLogit(cb.Learner, cb.HoldsOut):
    """Proportional odds: a column multiplies the odds of a higher class alike at every cut.

    Parameters
    ----------
    penalty : float or "auto", default "auto"
        The ridge penalty on the coefficients of standardised columns; 0 is maximum likelihood.
        "auto" takes the one of least held-out loss.

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = {"hours": [1, 2, 3, 4, 5, 6, 7, 8]}, [1, 1, 2, 1, 3, 2, 3, 3]
    >>> model = cb.Ordinal(cb.learner("ordered_logit", penalty=0)).fit(X, y)
    >>> model.summary().index.tolist()
    ['hours', '1/2', '2/3']
    """

    penalty: cb.NonNegative | Literal["auto"] = "auto"

    traits = cb.Traits(tasks=("ordinal",), weights=True, row_by_row=False)

    def fit(self, data: cb.Data, context: cb.Context) -> OrderedLogitModel:
        if self.penalty != "auto":
            return _fitted(data, self.penalty, context)
        splits = cb.inner_splits(data, FOLDS, context.child("penalty"))
        return _fitted(data, _tuned(data, splits, context)[0] if splits else 1.0, context)

    def hold_out(
        self, data: cb.Data, request: cb.Request, context: cb.Context
    ) -> cb.HeldOutFit | None:
        if self.penalty != "auto" or len(request.splits) < 2:
            return None
        penalty, by_fold = _tuned(data, request.splits, context)
        predictions = cb.average_over_folds(by_fold, request.splits, len(data))
        return cb.HeldOutFit(predictions, _fitted(data, penalty, context))


def standardised(values: cb.Floats, weight: cb.Floats) -> tuple[cb.Floats, cb.Floats, cb.Floats]:
    """(values − centre) × factor, the centre, and the factor, which is 0 for a constant column."""
    low, span = values.min(axis=0), np.ptp(values, axis=0)
    varies = span > 1e-14 * np.abs(low)
    span = np.where(varies, span, np.inf)
    unit = (values - low) / span
    mean = np.average(unit, axis=0, weights=weight)
    spread = np.where(varies, np.sqrt(np.average((unit - mean) ** 2, axis=0, weights=weight)), 1)
    return (unit - mean) / spread, low + mean * np.where(varies, span, 0), 1 / (span * spread)


def _tuned(
    data: cb.Data, splits: Sequence[cb.Split], context: cb.Context
) -> tuple[float, list[cb.Floats]]:
    """The penalty of least held-out loss, and each fold's predictions under it."""
    weight, loss = data.unit_weight, RankedProbability()
    design = standardised(data.x.values, weight)[0]
    losses, paths = np.zeros(len(PENALTIES)), []
    for train, test in splits:
        likelihood = Likelihood(design[train], data.y[train], weight[train], data.n_classes)
        path = [likelihood.solve(each, context, ROUGHLY_CONVERGED) for each in PENALTIES]
        held = design[test]
        losses += [weight[test] @ loss.errors(data.y[test], odds.predict(held)) for odds in path]
        paths.append(path)
    best = int(losses.argmin())
    by_fold = [path[best].predict(design[s.test]) for path, s in zip(paths, splits, strict=True)]
    return float(PENALTIES[best]), by_fold


def _fitted(data: cb.Data, penalty: float, context: cb.Context) -> OrderedLogitModel:
    design, centre, factor = standardised(data.x.values, data.unit_weight)
    likelihood = Likelihood(design, data.y, data.unit_weight, data.n_classes)
    odds = likelihood.solve(penalty, context)
    if not penalty and context.is_kept:
        _warn_if_separated(odds, likelihood.solve(SLIGHT_PENALTY, context), design, data)
    coefficients = odds.coefficients * factor
    is_unreached = np.abs(odds.thresholds) == FAR
    thresholds = odds.thresholds + centre @ coefficients
    thresholds[is_unreached] = odds.thresholds[is_unreached] * np.inf
    classes = tuple(map(cb.text_of, data.target.names))
    return OrderedLogitModel(tuple(data.x.names), classes, thresholds, coefficients, float(penalty))


def _warn_if_separated(free: Odds, held: Odds, design: cb.Floats, data: cb.Data) -> None:
    moves = free.coefficients - held.coefficients
    if np.abs(design @ moves).max() > 1:
        cb.warn(
            f'The column "{data.x.names[int(np.abs(moves).argmax())]}" separates the classes, so '
            "its coefficient has no finite estimate. Give ordered_logit a penalty above 0."
        )
