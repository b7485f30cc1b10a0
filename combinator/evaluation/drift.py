"""`drift`: how far new rows are from those of the fit."""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from combinator.data.features import Features
from combinator.data.profile import MOST_ROWS, sample_of
from combinator.errors import DataError, NewRowWarning, SpecError, brief
from combinator.estimators.base import Estimator
from combinator.estimators.positive import positive_of
from combinator.estimators.profiling import as_columns
from combinator.evaluation.changes import UNKNOWN, Change, changes
from combinator.evaluation.combine import Combined
from combinator.evaluation.reliance import reliance

MOST_PROBED = 100


def drift(model: Estimator | Combined, X: Any) -> pd.DataFrame:
    """Measure how far each column, and the predictions, have moved since the fit.

    It needs neither the training table nor a target, since a model keeps a small summary of its
    rows. A long table is judged by a sample of at most 5,000 rows, and each row counts once.

    Parameters
    ----------
    model : Estimator or result of combine
        A fitted or loaded model, of any kind of target.
    X : table of shape (rows, columns)
        New rows, as `predict` takes them.

    Returns
    -------
    DataFrame
        A row for each column, and rows such as "(prediction)", the most changed first.
        `distance` is the largest difference in the share of rows that lie on one side of a value,
        or hold some of the levels, missing cells included: 0 is alike, and 1 is nothing in common.
        `reliance` is the column's share of how far predictions move when one column at a time is
        drawn anew as it was at fit. It is measured for the 100 most changed columns. `change`
        says in words what moved, if that is more than chance would give independent rows.

    Raises
    ------
    SpecError
        If the model was saved without a summary.
    DataError
        If `X` has no rows, or cannot be read.

    Examples
    --------
    >>> import pandas as pd
    >>> import combinator as cb
    >>> X = pd.DataFrame({"town": ["a", "b"] * 50, "rooms": [1, 1, 3, 3] * 25})
    >>> model = cb.Regressor("linear").fit(X, [10, 14, 18, 22, 15] * 20)
    >>> cb.drift(model, X.assign(town="a")).loc["town", "change"]
    "'a' in 100% of rows, was 50%"
    """
    estimator = model.estimator if isinstance(model, Combined) else model
    if not isinstance(estimator, Estimator):
        raise SpecError(f"must be a fitted estimator, not {brief(model)}.", "model")
    result = estimator.fitted_result()
    if (profile := result.column_profile) is None:
        raise SpecError(
            "This model was saved without a summary of its rows, so there is nothing to compare "
            "with. Fit it again to measure drift."
        )
    with warnings.catch_warnings(action="ignore", category=NewRowWarning):
        x = estimator.read_rows(X)[0]
    if not len(x):
        raise DataError("X has no rows.")
    found = list(changes(profile, x))
    chosen = np.argsort([-own.distance for own in found], kind="stable")[:MOST_PROBED]
    shares = np.full(len(x.columns), np.nan)
    with suppress(SpecError):  # a forecaster predicts from more than the columns of a row
        shares[profile.positions[chosen]] = reliance(result, profile, x, chosen.tolist())
    by_position = dict(zip(profile.positions.tolist(), found, strict=True))
    predictions = _of_predictions(estimator, x)
    rows = [*(by_position.get(p, UNKNOWN) for p in range(len(x.columns))), *predictions.values()]
    return pd.DataFrame(
        {
            "distance": [row.distance for row in rows],
            "reliance": np.append(shares.round(4), [np.nan] * len(predictions)),
            "change": [row.words for row in rows],
        },
        pd.Index([*x.names, *predictions], name="column"),
    ).sort_values("distance", ascending=False, kind="stable")


def _of_predictions(model: Estimator, x: Features) -> dict[str, Change]:
    result = model.fitted_result()
    if not result.prediction_profiles:
        return {}
    kind, sample = result.kind, sample_of(x, MOST_ROWS, len(x.columns)).alone()
    predicted = as_columns(kind, result.fitted.predict(sample))
    # Predictions have moved only if they are unlike each of the kinds that the fit kept.
    each = (changes(profile, predicted) for profile in result.prediction_profiles)
    found = [
        min(reversed(own), key=lambda change: change.distance) for own in zip(*each, strict=True)
    ]
    if (readout := kind.readout(None)) or not kind.prediction.shape:
        return {f"({(readout or kind.prediction).quantity})": found[0]}
    names = [f"({kind.prediction.quantity} of {name})" for name in kind.names]
    shown = range(len(names)) if (positive := positive_of(model)) is None else [positive]
    return {names[entry]: found[entry] for entry in shown}
