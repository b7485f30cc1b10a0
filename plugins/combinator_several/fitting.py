"""The fit of several targets: each alone on shared folds, and then with the others."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import combinator.plugin as cb
from combinator_several.correction import inputs_among, learn
from combinator_several.model import Together, shown

# Any usual number of folds divides it.
BLOCKS = 60


def dealt(data: cb.Data, context: cb.Context) -> cb.Data:
    """The rows with blocks, wherever one seed is not enough to give all targets the same folds."""
    if data.time is not None or (data.strata is None and not np.isnan(data.y).any()):
        return data
    blocks = np.zeros(len(data), np.intp)
    for number, (_, rows) in enumerate(cb.inner_splits(data, BLOCKS, context.child("blocks"))):
        blocks[rows] = number
    return data.replace(blocks=blocks)


def fit_alone(
    learner: cb.Learner, problems: Mapping[str, cb.Data], context: cb.Context
) -> dict[str, cb.Fitted]:
    """Each target has the seed and the standing that a fit of it alone would have."""

    def fit(name: str) -> cb.Fitted:
        own = context.child(name, 1 / len(problems))
        own = own.replace(seed=context.seed, path=context.path, is_kept=True)
        with cb.about_target(name):
            fitted: cb.Fitted = own.fit(learner, problems[name])
        return fitted

    return dict(zip(problems, context.map(fit, problems), strict=True))


def together(
    results: Mapping[str, Any], data: cb.Data, problems: Mapping[str, cb.Data], context: cb.Context
) -> Together:
    """The targets' fits, with a correction for each that gains by one."""
    records = {
        name: record
        for name, result in results.items()
        if (record := _record(result.fitted, problems[name])) is not None
    }
    inputs = inputs_among(problems, {name: own.ensemble for name, own in records.items()})
    corrections, revised = {}, {}
    said = {n: _unseen(results[n].fitted, records[n], problems[n], data) for n in inputs}
    cells = np.nan_to_num(shown(inputs, said)) if inputs else np.empty((len(data), 0))
    for name, record in records.items():
        if inputs.keys() - {name}:
            own = problems[name]
            rows = np.searchsorted(data.origin, own.origin)
            found = learn(own, record.ensemble, cells[rows], record.loss, context.child("others"))
            if found:
                corrections[name] = found.correction
                revised[name] = record.revised(own, found.held_out)
    return Together(results, inputs if corrections else {}, corrections, revised)


def _record(fitted: cb.Fitted, data: cb.Data) -> cb.Record | None:
    """Its held-out predictions, if another target may learn from them."""
    keeper = cb.ability(fitted, cb.HasRecord)
    record = keeper.held_out if keeper and not fitted.abstains else None
    if record is None or record.looks_ahead or not np.array_equal(record.origin, data.origin):
        return None
    return record


def _unseen(fitted: cb.Fitted, record: cb.Record, own: cb.Data, data: cb.Data) -> cb.Floats:
    """A target's prediction for each row from a fit that saw nothing of it; NaN if there is none.

    Where the target is missing, its final model serves, unless that saw the row's group or future.
    """
    said = np.full((len(data), *own.prediction_shape), np.nan)
    said[np.searchsorted(data.origin, own.origin)] = record.ensemble
    if data.time is None and len(rows := np.flatnonzero(~np.isin(data.units, own.units))):
        said[rows] = fitted.predict(data.x.take(rows))
    return said
