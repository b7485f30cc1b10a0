"""The learner `lasso`."""

from typing import Annotated, Any

import attrs
import numpy as np

import combinator.plugin as cb
from combinator_linear.lasso.path import LIGHTEST, NEARLY_CONVERGED, ROUGHLY_CONVERGED, Path
from combinator_linear.linear import linear_model
from combinator_linear.models import LinearModel, LogisticModel, probabilities
from combinator_linear.penalty_search import CLEAR_RISE, FOLDS, TIE, row_weight, sample_rows
from combinator_linear.solvers import Penalty, mean_over_splits
from combinator_linear.standardised import Standardised, scaled_sparse, standardised

# Shares of the heaviest penalty, ten to a decade.
PENALTIES = np.geomspace(1, LIGHTEST, 51)
# The path ends when this many penalties in a row brought no clear gain.
PATIENCE = 6
MOST_SEARCHED_ROWS = 20_000
# The share of the heaviest penalty for rows that cannot be held out at all.
UNTUNED = 0.1


@attrs.frozen
class Lasso(cb.Learner):
    """Least squares or logistic regression under a penalty that sets weak coefficients to 0.

    Parameters
    ----------
    penalty : float or "auto", default "auto"
        On standardised columns, against the mean loss; the intercept is free. It is scikit-learn's
        `alpha` for values and 1 / (`C` × rows) for classes. "auto" chooses it on five folds, which
        follow groups and time, and for a target at variance 1.
    l1_ratio : float, default 1.0
        The share of the penalty that falls on absolute values. The rest falls on half the squares,
        which makes an elastic net: it keeps correlated columns together.
    bounded : bool, default False
        As for `linear`: whether each column's line levels off far outside its range at fit.

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = [[0, 1], [1, 0], [2, 0], [3, 1]], [0, 2, 4, 6]
    >>> model = cb.Regressor(cb.learner("lasso", penalty=0.1)).fit(X, y)
    >>> model.summary()["coefficient"].round(1).tolist()
    [0.1, 1.9, 0.0]
    """

    penalty: Penalty = "auto"
    l1_ratio: Annotated[float, cb.Bounds(0, 1)] = 1.0
    bounded: bool = attrs.field(default=False, kw_only=True)

    traits = cb.Traits(weights=True, counts=True, sparse=True)

    def fit(self, data: cb.Data, context: cb.Context) -> LinearModel:
        design = _design(data.x)
        path = Path(design.values, data, self.l1_ratio, self._unit(data), context)
        penalty = (
            self._search(path, design.values, data) if self.penalty == "auto" else self.penalty
        )
        return linear_model(path.solve(penalty), design, data, self.bounded)

    def hold_out(
        self, data: cb.Data, request: cb.Request, context: cb.Context
    ) -> cb.HeldOutFit | None:
        """The penalty is chosen once, and serves every fold."""
        if not request.splits:
            return None
        model, design, unit = self.fit(data, context), _design(data.x).values, self._unit(data)

        def fold_scores(split: cb.Split) -> cb.Floats:
            fold = Path(design[split.train], data.take(split.train), self.l1_ratio, unit, context)
            return fold.solve(model.penalty / unit, NEARLY_CONVERGED).scores(design[split.test])

        scores = mean_over_splits(fold_scores, data, request, context)
        if data.n_classes:
            return cb.HeldOutFit(probabilities(scores), model, scores)
        return cb.HeldOutFit(scores, model)

    def restore(self, state: cb.State) -> LinearModel:
        return LogisticModel(**state) if "labels" in state else LinearModel(**state)

    def _unit(self, data: cb.Data) -> float:
        """The two parts of the penalty scale differently, so "auto" fixes the target's scale."""
        if data.n_classes or self.penalty != "auto" or not (span := np.ptp(data.y)):
            return 1.0
        variance = np.cov((data.y - data.y[0]) / span, aweights=row_weight(data), ddof=0)
        return float(span * np.sqrt(variance)) or 1.0

    def _search(self, whole: Path, design: Any, data: cb.Data) -> float:
        """The heaviest penalty with the least error on folds."""
        context, kept = whole.context, sample_rows(data, MOST_SEARCHED_ROWS, whole.context)
        folds = []
        for split in cb.inner_splits(data.take(kept), FOLDS, context):
            train, test = kept[split.train], kept[split.test]
            fold = Path(design[train], data.take(train), self.l1_ratio, whole.unit, context)
            folds.append((fold, design[test], data.take(test)))
        if not folds:
            return UNTUNED * whole.heaviest
        errors: list[float] = []
        stride = 2 if data.n_classes > 2 else 1  # many classes make each fit dear
        penalties = whole.heaviest * PENALTIES[::stride]
        for penalty in penalties:
            for fold, _, _ in folds:
                fold.descend(penalty, ROUGHLY_CONVERGED)
            errors.append(sum(fold.test_error(*rows) for fold, *rows in folds))
            # A small `l1_ratio` starts so heavy that the error is flat at first.
            has_begun = penalty < whole.steepest
            before = min(errors[: -PATIENCE // stride], default=np.inf)
            if has_begun and before <= min(errors) * CLEAR_RISE:
                break
        best = np.argmax(np.array(errors) <= min(errors) * (1 + TIE))
        # The noise that a penalty must outweigh falls with the root of the number of rows.
        return float(penalties[best] * np.sqrt(len(kept) / len(data)))


def _design(x: cb.Features) -> Standardised:
    return scaled_sparse(x, standardise=True) if x.is_sparse else standardised(x)
