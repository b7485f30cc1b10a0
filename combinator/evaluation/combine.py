"""`cb.combine`: a stack whose members are bare forecasts."""

from collections.abc import Mapping
from typing import Annotated, Any

import attrs
import numpy as np
import pandas as pd

from combinator.arrays import Array, Floats
from combinator.bundled.combiners.by_learner import as_combiner, combiner_for
from combinator.bundled.combiners.real_time import RealTime
from combinator.bundled.forecast_column import ForecastColumn
from combinator.bundled.losses.choosing import as_loss, loss_for
from combinator.contracts.abilities import HeldOutFit
from combinator.contracts.combiner import Combination, Combiner
from combinator.contracts.context import Context
from combinator.contracts.fields import Bounds, Count, conform
from combinator.contracts.loss import Loss
from combinator.data.dataset import Data
from combinator.data.leaks import warn_of_leaks
from combinator.data.quantiles import Quantiles, ValueQuantiles, rising_levels
from combinator.data.targets import Task
from combinator.data.training import read_training
from combinator.engine.members.fitted import Fitted
from combinator.engine.members.guards import check
from combinator.engine.registry.plugins import estimator_of, target_of
from combinator.engine.resampling.cv import folds
from combinator.engine.resampling.periods import as_period, check_past, first_from
from combinator.engine.resampling.splits import inner_splits
from combinator.ensembles.record import Record
from combinator.ensembles.stack import steps
from combinator.ensembles.stack.model import StackModel
from combinator.ensembles.stack.recipe import Stack
from combinator.errors import DataError, SpecError, Worded, located, warn
from combinator.estimators.base import Estimator
from combinator.estimators.bounds import with_bounds
from combinator.estimators.profiling import with_profiles
from combinator.estimators.result import Result
from combinator.estimators.settings import context_of
from combinator.evaluation.history import History
from combinator.evaluation.past_errors import held_out_quantiles, in_real_time
from combinator.evaluation.quantile_table import open_to_any_numbers, quantile_table


@attrs.frozen(eq=False)
class Combined:
    """The result of `cb.combine`: a fitted rule that merges new forecasts.

    Attributes
    ----------
    weights : dict of str to float, or None
        Each forecaster's weight; None if the combiner has no weights.
    held_out : ndarray
        The given rows, each combined by a fit that did not see it; NaN where there is none. With
        `start`, these are the forecasts made in real time. With `levels`, it is (rows, levels).
    weights_by_period : DataFrame or None
        With `start`, the weights that each period from then on was combined with.
    combination : Combination
        The fitted combiner.
    estimator : Estimator
        The same model as a fitted estimator, whose table is the forecasts.
    history : History or None
        The rows' periods and groups, which `evaluate` and the report read.

    Examples
    --------
    >>> import combinator as cb
    >>> combined = cb.combine({"low": [0, 1, 2], "high": [2, 3, 4]}, [1, 2, 3], "mean")
    >>> combined.weights
    {'low': 0.5, 'high': 0.5}
    >>> combined.held_out
    array([1., 2., 3.])
    """

    estimator: Estimator
    history: History | None = attrs.field(default=None, repr=False)

    @property
    def weights(self) -> dict[str, float] | None:
        """By forecaster; None if the combiner has no weights."""
        return getattr(self.estimator, "weights_", None)

    @property
    def weights_by_period(self) -> pd.DataFrame | None:
        """A row for each period from `start`; None without it, or if the combiner has no weights.

        An absent forecaster has 0, and those present share the weight that it had earned.
        """
        if (history := self.history) is None or history.weights is None:
            return None
        periods = history.periods[history.start :].rename("period")
        return pd.DataFrame(history.weights, periods, list(self.estimator.model_.names), copy=True)

    @property
    def combination(self) -> Combination:
        """The fitted combiner."""
        model: StackModel = self.estimator.model_
        return model.combination

    @property
    def held_out(self) -> Floats:
        """The given rows, each combined by a fit that did not see it; NaN where there is none."""
        record: Record = self.estimator.model_.held_out
        return record.on_all_rows(record.ensemble, self.estimator.result_.n_rows)

    def held_out_interval(self, level: float = 0.9) -> Floats:
        """Put bounds around `held_out`, from the errors of other folds or of earlier periods.

        With `levels`, they are two of the held-out quantiles.

        Parameters
        ----------
        level : float, default 0.9
            The probability that a row's target lies inside, above 0 and below 1.

        Returns
        -------
        ndarray of shape (rows, 2)
            The lower and the upper bounds; NaN where too few errors were known.
        """
        result, record = self.estimator.result_, self.estimator.model_.held_out
        with located("level"):
            level = conform(level, Annotated[float, Bounds(0, 1, "both")])
            ends = (1 - level) / 2, (1 + level) / 2
            if isinstance(kind := result.kind.prediction, Quantiles):
                return kind.at(self.held_out, ends)
        if not result.kind.is_number or self.history is None:
            raise SpecError("held_out_interval needs a combination of values, with its rows kept.")
        data, is_real_time = self.history.data(record, result.kind), self.history.start is not None
        bounds = held_out_quantiles(record, data, ends, is_real_time, result.is_piled)
        return np.asarray(record.on_all_rows(bounds, result.n_rows))

    def predict(self, predictions: Any) -> Array:
        """Combine new forecasts.

        Parameters
        ----------
        predictions : table or mapping
            New forecasts, laid out as those given to `combine`.

        Returns
        -------
        ndarray of shape (rows,) or (rows, levels)
            The decision for each row, such as the combined value or the most probable label. With
            `levels`, the combined quantiles, which never cross.
        """
        return self.estimator.predict(self.completed(predictions))

    def predict_proba(self, predictions: Any) -> Floats:
        """Combine new forecasts of classes into probabilities.

        Parameters
        ----------
        predictions : table or mapping
            New forecasts, laid out as those given to `combine`.

        Returns
        -------
        ndarray of shape (rows, classes)
            Probabilities, in the order of the sorted labels.
        """
        return self._ask("predict_proba", predictions)

    def predict_interval(self, predictions: Any, level: float = 0.9) -> Floats:
        """Put bounds around the combined forecast of a value, from its held-out errors.

        With `start`, the bounds follow the size of the recent errors.

        Parameters
        ----------
        predictions : table or mapping
            New forecasts, laid out as those given to `combine`.
        level : float, default 0.9
            The probability that a new row's target lies inside, above 0 and below 1.

        Returns
        -------
        ndarray of shape (rows, 2)
            The lower and the upper bounds.
        """
        return self._ask("predict_interval", predictions, level)

    def predict_quantiles(self, predictions: Any, levels: Any) -> Floats:
        """Predict quantiles of the value, from the combined forecast's held-out errors.

        Parameters
        ----------
        predictions : table or mapping
            New forecasts, laid out as those given to `combine`.
        levels : sequence of float
            Probabilities above 0 and below 1, in any order.

        Returns
        -------
        ndarray of shape (rows, levels)
            A column for each level, in the order given. They never cross.
        """
        return self._ask("predict_quantiles", predictions, levels)

    def summary(self) -> pd.DataFrame:
        """Compare the forecasters and their combination.

        Returns
        -------
        DataFrame
            Each forecaster's `weight` and `loss`, and then the combination's loss on rows that
            its weights were not learnt from.
        """
        return self.estimator.summary()

    def _ask(self, method: str, predictions: Any, *more: Any) -> Floats:
        if not hasattr(self.estimator, method):
            raise SpecError(f'A combination with task="{self.estimator.task}" has no {method}.')
        answer: Floats = getattr(self.estimator, method)(self.completed(predictions), *more)
        return answer

    def completed(self, predictions: Any) -> Any:
        """A forecaster of weight 0 may be absent, as it is from a stack's `predict_members`."""
        result = self.estimator.result_
        if isinstance(kind := result.kind.prediction, Quantiles):
            return quantile_table(predictions, kind.levels, self.estimator.model_.names)
        table = _as_table(predictions)
        if not (isinstance(table, pd.DataFrame) and result.schema.named):
            return table
        names, given = self.estimator.model_.names, set(map(str, table.columns.unique(0)))
        absent = [name for name in names if name not in given]
        if len(absent) in (0, len(names)):
            return table
        if needed := [name for name in absent if (self.weights or {name: 1})[name]]:
            raise DataError(
                f'X lacks the forecasts of "{needed[0]}", which this combination needs. A stack '
                "predicts with all its members only if it was fitted with keep_all=True."
            )
        columns: pd.Index[Any] = pd.Index(absent)
        if table.columns.nlevels == 2:
            columns = pd.MultiIndex.from_product([absent, table.columns.unique(1)])
        return pd.concat([table, pd.DataFrame(np.nan, table.index, columns)], axis=1)

    @property
    def _repr_html_(self) -> Any:
        """The report, for a notebook."""
        return self.estimator._repr_html_


def combine(
    predictions: Any,
    y: Any,
    combiner: Any = None,
    task: Task = "regression",
    sample_weight: Any = None,
    time: Any = None,
    *,
    groups: Any = None,
    loss: Any = None,
    gap: int = 0,
    random_state: Any = 0,
    start: Any = None,
    window: int | None = None,
    discount: float = 1.0,
    levels: Any = None,
) -> Combined:
    """Learn to combine forecasts of `y`, which must have been made without seeing it.

    Parameters
    ----------
    predictions : table or mapping
        A column for each forecaster. For classes, either the layout of `held_out_`, or for each
        forecaster one column of labels, or of probabilities or scores for the second of two
        classes. Any other prediction of several entries is laid out as `held_out_`. A missing
        forecast is replaced by the mean of the others in its row, or left out by a median or trim.
    y : array-like
        What came true.
    combiner : Combiner, Learner or str, optional
        How to merge the forecasts. By default, that of the kind of target: "simplex" for values
        and classes, and with `levels` "weighted_median" with `trim=0.25`.
    task : str, default "regression"
        The kind of target: "regression", "classification", or that of a plugin.
    sample_weight : array-like of shape (rows,), optional
        Relative weights. A zero removes the row.
    time : array-like of shape (rows,), optional
        Each row's period. Held-out combinations are then learnt from earlier periods only.
    groups : array-like of shape (rows,), optional
        Each row's group. Unless there is `time`, whole groups are held out together.
    loss : Loss or str, optional
        What the combiner lowers and the summary shows. By default, the kind of target's loss.
    gap : int, default 0
        How many periods late the outcomes are known. At 0, a period's combination may learn from
        the period just before it. For forecasts made h periods ahead, give h − 1.
    random_state : int, default 0
        The seed of the folds, and of a combiner that draws at random.
    start : a value of `time`, optional
        Combine in real time: every period from this one on gets weights of its own, learnt only
        from the outcomes known then. A date may be given as text.
    window : int, optional
        With `start`, learn from at most this many of the latest known periods.
    discount : float, default 1.0
        With `start`, each period counts this many times the next. It is above 0 and at most 1.
    levels : sequence of float, optional
        Combine quantile forecasts at these rising levels, under the mean pinball loss. They are an
        array of shape (rows, forecasters, levels), a frame with (forecaster, level) columns, or a
        mapping from each forecaster to its (rows, levels). Quantiles that cross are sorted.

    Returns
    -------
    Combined
        The fitted rule, with `weights`, `predict` and `summary`.

    Examples
    --------
    >>> import combinator as cb
    >>> past = {"low": [0, 1, 2, 3], "high": [4, 5, 6, 7]}
    >>> combined = cb.combine(past, [1, 2, 3, 4])
    >>> round(combined.weights["low"], 2)
    0.75
    >>> combined.predict({"low": [10], "high": [14]}).round(2)
    array([11.])
    >>> years = [2021, 2022, 2023, 2024]
    >>> cb.combine(past, [1, 2, 3, 4], time=years, start=2023).weights_by_period.round(2)
             low  high
    period
    2023    0.75  0.25
    2024    0.75  0.25
    """
    estimator, table = _estimator_and_table(predictions, task, levels)
    kind = estimator.target_kind()
    training = read_training(table, y, kind, sample_weight, groups, time)
    if levels is not None:
        training = training._replace(schema=open_to_any_numbers(training.schema))
    data = training.data
    if gap:
        data = folds("time", gap=gap).ordered(data)
    combiner = kind.combiner if combiner is None else combiner
    stack = Stack(_members(table, data), as_combiner(combiner), loss=as_loss(loss))
    check(stack, data)
    rule = combiner_for(stack.combiner)
    real_time = _real_time(rule, data, start, window, discount)
    if kind.is_number:  # a forecast of labels may well be right every time
        warn_of_leaks(data)
    estimator.set_params(learner=stack, random_state=random_state)
    with context_of(estimator) as context:
        model, history = _fit(stack, real_time or rule, data, loss_for(stack.loss, data), context)
        result = Result.of(Fitted.of(model, stack, data.x, data.target), training, table, y)
        if data.target.is_number:
            result = with_bounds(result, training, context)
    return Combined(estimator.adopt(with_profiles(result, data)), history)


def _estimator_and_table(predictions: Any, task: Task, levels: Any) -> tuple[Estimator, Any]:
    with located("task"):
        kind = target_of(task)
    is_quantiles = isinstance(kind, ValueQuantiles)
    with located("levels"):
        if levels is None and (is_quantiles or len(getattr(predictions, "shape", ())) == 3):
            raise SpecError("for quantile forecasts, give their levels, such as [0.1, 0.5, 0.9].")
        if levels is None:
            return estimator_of(task)(), _as_table(predictions)
        if not (kind.is_number or is_quantiles):
            raise SpecError(f"quantiles are forecasts of a number, and do not serve {task}.")
        levels = rising_levels(levels)
    return estimator_of(ValueQuantiles.task)(levels=levels), quantile_table(predictions, levels)


def _real_time(
    combiner: Combiner, data: Data, start: Any, window: Any, discount: Any
) -> RealTime | None:
    with located("window"):
        window = conform(window, Count | None)
    with located("discount"):
        discount = conform(discount, Annotated[float, Bounds(0, 1, "low")])
    if start is None:
        if window is not None or discount != 1:
            needed = Worded("start=", "--start")
            place = "discount" if window is None else "window"
            raise SpecError(
                ["it applies in real time. Give ", needed, ", the first period to combine."], place
            )
        return None
    with located("start"):
        if data.periods is None:
            raise SpecError(["it names a period, so it needs ", Worded("time=.", "--time.")])
        first = first_from(as_period(start), data.periods)
        if combiner.traits.needs_held_out:
            check_past(first, data.gap, data.periods)
    return RealTime(combiner, first, window, discount)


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


def _members(table: Any, data: Data) -> dict[str, ForecastColumn]:
    columns = getattr(table, "columns", None)
    if not (data.prediction_shape and isinstance(columns, pd.MultiIndex) and columns.nlevels == 2):
        return {name: ForecastColumn(name) for name in data.x.names}
    members, entries = {}, pd.Index(data.target.names).tolist()
    for member in columns.unique(0):
        positions = {label: p for p, (name, label) in enumerate(columns) if name == member}
        if set(positions) != set(entries):
            raise DataError(
                f'"{member}" has columns for {list(positions)}, but needs one for each '
                f"{data.target.prediction.part}: {list(entries)}."
            )
        members[str(member)] = ForecastColumn(tuple(positions[label] for label in entries))
    return members


def _fit(
    stack: Stack, combiner: Combiner | RealTime, data: Data, loss: Loss, context: Context
) -> tuple[StackModel, History]:
    """Unlike a stack's own fit, this holds nothing out: every row is new to every forecaster."""
    fitted = {name: context.fit(member, data) for name, member in stack.members.items()}
    collected = {name: _as_held_out(member, data, context) for name, member in fitted.items()}
    if blank := np.isnan(data.x.values).all(axis=1).sum():
        warn(f"{blank:,} row(s) have no forecast at all, and are left out.")
    names, own, judging = tuple(fitted), context.child("combiner"), context.child("cross-fit")
    history = History(data.units, data.time, data.gap)
    if isinstance(combiner, RealTime):
        predictions, rows, held_out = steps.gather(names, collected, data, loss)
        ensemble = np.full((len(data), *data.prediction_shape), np.nan)
        ensemble[rows], weights = combiner.replay(held_out, own)
        combination = combiner.latest(held_out, own)
        record: Record | None = in_real_time(
            steps.held_out_record(names, predictions, ensemble, combination, data, loss), data
        )
        history = attrs.evolve(history, periods=data.periods, start=combiner.start, weights=weights)
    else:
        combination, record = steps.combine(names, collected, combiner, data, loss, own, judging)
    return StackModel(names, fitted, combination, record, {}), history


def _as_held_out(member: Fitted, data: Data, context: Context) -> HeldOutFit:
    """A forecast as given. Calibrating scores reads the target, so that is done on folds."""
    predictions = member.predict(data.x)
    votes = member.votes(data.x) if member.prediction.has_votes else None
    is_calibrated = getattr(member.model, "calibration", None) is not None
    if is_calibrated and (splits := inner_splits(data, 10, context)):
        predictions = context.hold_out(member.learner, data, splits=splits, refit=False).predictions
    return HeldOutFit(predictions, member, votes)
