"""`cb.combine`: a stack whose members are bare forecasts."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
import pandas as pd

from combinator.arrays import Array, Floats, known_rows
from combinator.combiners.by_learner import as_combiner, combiner_for
from combinator.combiners.combining import cross_fit, fill_gaps, fit_combiner
from combinator.contracts.combiner import Combination, Combiner, HeldOut
from combinator.contracts.context import Context
from combinator.contracts.fields import conform
from combinator.contracts.loss import Loss
from combinator.data.dataset import Data, Task
from combinator.data.training import read_training
from combinator.ensembles.holding_out import hold_out_member
from combinator.ensembles.record import Record
from combinator.ensembles.stack import Stack
from combinator.ensembles.stack_model import StackModel
from combinator.errors import DataError, SpecError, located, warn
from combinator.estimators.classifier import Classifier
from combinator.estimators.frames import index_of, name_of
from combinator.estimators.regressor import Regressor
from combinator.estimators.result import Result
from combinator.losses.choosing import as_loss, loss_for
from combinator.resampling.cv import folds
from combinator.resampling.splits import inner_splits
from combinator.running.fitted import Fitted
from combinator.running.fitting import check, fit, wrap
from combinator.running.outside import Outside


@attrs.frozen(eq=False)
class Combined:
    """Fitted by `cb.combine`. Its methods take new forecasts, laid out as the old ones were."""

    estimator: Regressor | Classifier

    @property
    def weights(self) -> dict[str, float] | None:
        """By forecaster; None if the combiner is no weighted sum."""
        return getattr(self.estimator, "weights_", None)

    @property
    def combination(self) -> Combination:
        model: StackModel = self.estimator.model_
        return model.combination

    @property
    def held_out(self) -> Floats:
        """The given rows, each combined by a fit that did not see it; NaN where there is none."""
        record: Record = self.estimator.model_.held_out
        return record.on_all_rows(record.ensemble, self.estimator.result_.n_rows)

    def predict(self, predictions: Any) -> Array:
        return self.estimator.predict(_as_table(predictions))

    def predict_proba(self, predictions: Any) -> Floats:
        if not isinstance(self.estimator, Classifier):
            raise SpecError('Probabilities are for classes. Pass task="classification".')
        return self.estimator.predict_proba(_as_table(predictions))

    def predict_interval(self, predictions: Any, level: float = 0.9) -> Floats:
        return self.estimator.predict_interval(_as_table(predictions), level)

    def summary(self) -> pd.DataFrame:
        """Each forecaster's weight and loss, then the combination's cross-fitted loss."""
        return self.estimator.summary()

    @property
    def _repr_html_(self) -> Any:
        """The report, for a notebook."""
        return self.estimator._repr_html_


def combine(
    predictions: Any,
    y: Any,
    combiner: Any = "simplex",
    task: Task = "regression",
    sample_weight: Any = None,
    time: Any = None,
    *,
    groups: Any = None,
    loss: Any = None,
    gap: int = 0,
    random_state: Any = 0,
) -> Combined:
    """Learn to combine forecasts of `y`, which must have been made without seeing it.

    predictions : a column for each forecaster. For classes, the layout of `held_out_`, or for each
        forecaster one column of labels or of scores for the second of two classes.
    gap : how many periods pass before an outcome is known, beyond the usual one.
    """
    with located("task"):
        task = conform(task, Task)
    table = _as_table(predictions)
    data, schema, classes = read_training(table, y, task, sample_weight, groups, time)
    if gap:
        data = folds("time", gap=gap).ordered(data)
    stack = Stack(_members(table, data), as_combiner(combiner), loss=as_loss(loss))
    check(stack, data)
    estimator = (Classifier if data.n_classes else Regressor)(stack, random_state=random_state)
    with estimator.running() as context:
        model = _fit(stack, combiner_for(stack.combiner), data, loss_for(stack.loss, data), context)
    fitted = wrap(model, stack, stack.traits, data.n_classes)
    result = Result(fitted, schema, classes, data.n_given, index_of(table), name_of(y))
    return Combined(estimator.adopt(result))


def _as_table(predictions: Any) -> Any:
    if not isinstance(predictions, Mapping):
        return predictions
    forecasts = predictions.values()
    if any(np.ndim(cells) != 1 for cells in forecasts) or len(set(map(len, forecasts))) > 1:
        raise DataError("The forecasts in a mapping must be single columns of one length.")
    indexes = [cells.index for cells in forecasts if isinstance(cells, pd.Series)]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise DataError("The forecasts have different indexes. Align them in one DataFrame.")
    return pd.DataFrame(dict(predictions))


def _members(table: Any, data: Data) -> dict[str, Outside]:
    columns = getattr(table, "columns", None)
    if not (data.n_classes and isinstance(columns, pd.MultiIndex) and columns.nlevels == 2):
        return {name: Outside(name) for name in data.x.names}
    members = {}
    for member in columns.unique(0):
        positions = {label: p for p, (name, label) in enumerate(columns) if name == member}
        if set(positions) != set(data.labels):
            raise DataError(
                f'"{member}" has columns for the classes {list(positions)}, but y has '
                f"{list(data.labels)}."
            )
        members[str(member)] = Outside(tuple(positions[label] for label in data.labels))
    return members


def _fit(stack: Stack, combiner: Combiner, data: Data, loss: Loss, context: Context) -> StackModel:
    """Unlike a stack's own fit, this holds nothing out: every row is new to every forecaster."""
    fitted = {name: fit(member, data, context) for name, member in stack.members.items()}
    names = tuple(fitted)
    predictions = np.stack([_honest(member, data, context) for member in fitted.values()], axis=1)
    filled = fill_gaps(predictions)
    rows = np.flatnonzero(known_rows(filled))
    if blank := np.isnan(data.x.values).all(axis=1).sum():
        warn(f"{blank:,} row(s) have no forecast at all, and are left out.")

    def votes() -> Floats:
        if not data.n_classes:
            return filled
        return fill_gaps(np.stack([member.votes(data.x) for member in fitted.values()], axis=1))

    held_out = HeldOut(names, filled, data.x, data, loss, get_votes=votes).take(rows)
    combination = fit_combiner(combiner, held_out, context.child("combiner"))
    ensemble = np.full((len(data), *data.prediction_shape), np.nan)
    ensemble[rows] = cross_fit(combiner, held_out, context.child("cross-fit"))
    record = Record.of(data, names, predictions, ensemble, loss)
    return StackModel(names, fitted, combination, record, {})


def _honest(member: Fitted, data: Data, context: Context) -> Floats:
    """A forecast as given. Calibrating scores reads the target, so that is done on folds."""
    if member.model.calibration is not None and (splits := inner_splits(data, 10, context)):
        return hold_out_member(member.learner, data, splits, None, context).predictions
    return member.predict(data.x)
