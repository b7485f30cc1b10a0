"""`cb.cross_fit`: the predictions that `evaluate` scores."""

from typing import Any

import numpy as np
import pandas as pd

from combinator.estimators.frames import index_of, members_frame
from combinator.evaluation.outer_folds import OuterFolds


def cross_fit(
    estimator: Any,
    X: Any,
    y: Any,
    cv: Any = 5,
    sample_weight: Any = None,
    groups: Any = None,
    time: Any = None,
) -> pd.DataFrame:
    """Predict each row with a fit of the whole recipe that did not see it.

    These are the outer-fold predictions that `evaluate` scores, given the same seed.

    Parameters
    ----------
    estimator : Estimator
        What to fit. It need not be fitted, and is left as it is.
    X : table of shape (rows, columns)
        The table, as for `fit`.
    y : array-like
        The target, as for `fit`.
    cv : int, float, str, folds, splitter or index pairs, default 5
        The outer folds, in any form that `Stack` takes.
    sample_weight : array-like of shape (rows,), optional
        Relative weights. A zero removes the row.
    groups : array-like of shape (rows,), optional
        Each row's group. Unless there is `time`, no group is on both sides of a split.
    time : array-like of shape (rows,), optional
        Each row's period. Every split then goes forward in time.

    Returns
    -------
    DataFrame
        Laid out as `held_out_`: a row for each of `X`, and a column for the `ensemble` and then
        for each member. A prediction of several entries gives the columns two levels, such as
        member and class. A row that was never held out has NaN, and one that was held out several
        times has the mean.

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = [[x] for x in range(20)], [2.0 * x + 1 for x in range(20)]
    >>> model = cb.Regressor(cb.Stack(["linear", "constant"]), random_state=0)
    >>> predictions = cb.cross_fit(model, X, y)
    >>> predictions.columns.tolist()
    ['ensemble', 'linear', 'constant']
    >>> predictions["ensemble"].head(3).round().tolist()
    [1.0, 3.0, 5.0]
    """
    arguments = estimator, X, y, cv, sample_weight, groups, time
    if targets := OuterFolds.by_target(*arguments):
        frames = {name: _frame(own, X) for name, own in targets.items()}
        return pd.concat(frames, axis=1, names=["target"])
    return _frame(OuterFolds.of(*arguments), X)


def _frame(outer: OuterFolds, X: Any) -> pd.DataFrame:
    judged, data = outer.run(), outer.data
    columns = {}
    for name, predictions in judged.predictions.items():
        if name not in ("(mean)", "(best)"):
            columns[name] = np.full((data.n_given, *data.prediction_shape), np.nan)
            columns[name][data.origin] = judged.by_row(predictions)
            if outer.exposed:
                columns[name][outer.exposed.exposure == 0] = 0.0
    return members_frame(columns, outer.data.target, index_of(X))
