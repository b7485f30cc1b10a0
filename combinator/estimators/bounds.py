"""What an estimator adds to its model's intervals: the target's range, and each row's exposure."""

from collections.abc import Callable

import attrs
import numpy as np

from combinator.arrays import Floats, known_rows
from combinator.bundled.losses.choosing import own_loss
from combinator.contracts.abilities import HasIntervals, HasMembers, ability, ends_of, quantiles_of
from combinator.contracts.context import Context
from combinator.data.dataset import Data
from combinator.data.exposure import amounts_of
from combinator.data.features import Features
from combinator.data.ranges import natural_range, within
from combinator.data.training import Training
from combinator.engine.execution.threads import native_limits
from combinator.engine.members.fitted import Fitted
from combinator.engine.resampling.cv import ordered_by
from combinator.engine.resampling.splits import inner_splits
from combinator.ensembles.record import Record, record_of
from combinator.ensembles.spread.amounts import AmountSpread
from combinator.estimators.result import Result

FOLDS = 5
# With this share of the targets at an end of their range, some rows may have nearly no others.
PILE = 0.05
# Quantiles this far out are the bounds of intervals of 80% or more.
OUTER = 0.1 + 1e-9
NO_SPREAD = (
    "makes no held-out predictions, which intervals come from. Put it in a Stack, even as the only "
    "member, or in a Bag."
)


def _rates_held_out(fitted: Fitted, data: Data, context: Context) -> Floats | None:
    """For a model with intervals: its own held-out predictions, or else some from folds."""
    if ability(fitted, HasIntervals) is None:
        return None
    for record in record_of(fitted), getattr(fitted, "watched", None):
        if isinstance(record, Record) and np.array_equal(record.y, data.y):
            return record.ensemble
    ordered, own = ordered_by(fitted.learner, data), context.child("amounts")
    # An ensemble that was told to hold nothing out is left to say so.
    if ability(fitted, HasMembers) or not (splits := inner_splits(ordered, FOLDS, own)):
        return None
    held = own.hold_out(fitted.learner, ordered, splits=splits, row_by_row=True, refit=False)
    return np.asarray(held.predictions)


def with_bounds(result: Result, training: Training, context: Context) -> Result:
    data, exposed = training.data, training.exposed
    # An amount has the sign of its rate, but even a small rate sets it no limit.
    ends = natural_range(2 * np.sign(data.y) if exposed else data.y)
    loss = own_loss(result.fitted.learner, data.task)
    is_piled = np.isin(data.y, ends or ()).mean() >= PILE and not (loss and loss.form == "pinball")
    result = attrs.evolve(result, target_range=ends, is_piled=bool(is_piled))
    rates = _rates_held_out(result.fitted, data, context) if exposed else None
    if exposed is None or rates is None or not known_rows(rates).any():
        return result
    amounts = exposed.as_given(ordered_by(result.fitted.learner, data))
    with native_limits(1):  # the same digits at any number of threads
        spread = AmountSpread.of(amounts, rates, exposed.exposure[data.origin])
    return attrs.evolve(result, amount_spread=spread)


def interval_from(result: Result, x: Features, exposure: Floats | None, level: float) -> Floats:
    """(rows, 2), if the model has intervals."""
    if of_amounts := _of_amounts(result, x, exposure):
        bounds = of_amounts(level)
    else:
        bounds = amounts_of(result.fitted.interval(x, level), exposure)
    return _finished(bounds, result, x, exposure, np.array([1 - level, 1 + level]) / 2)


def quantiles_from(result: Result, x: Features, exposure: Floats | None, levels: Floats) -> Floats:
    """(rows, levels), if the model has intervals."""
    if of_amounts := _of_amounts(result, x, exposure):
        bounds = ends_of(of_amounts, levels)
    else:
        bounds = amounts_of(quantiles_of(result.fitted, x, levels), exposure)
    return _finished(bounds, result, x, exposure, levels)


def _of_amounts(
    result: Result, x: Features, exposure: Floats | None
) -> Callable[[float], Floats] | None:
    if result.amount_spread is None or exposure is None:
        return None
    return result.amount_spread.bounds(x, result.fitted.predict(x), exposure)


def _finished(
    bounds: Floats, result: Result, x: Features, exposure: Floats | None, levels: Floats
) -> Floats:
    if result.is_piled:
        bounds = widened_to(amounts_of(result.fitted.predict(x), exposure), bounds, levels)
    return within(bounds, result.target_range)


def widened_to(predictions: Floats, quantiles: Floats, levels: Floats) -> Floats:
    """The outer quantiles, moved as far as the prediction if it lies beyond them.

    Where nearly every target is 0, so is an upper quantile, but the mean is a little more.
    """
    column = predictions[:, None]
    least, most = (
        np.where(levels >= 1 - OUTER, column, -np.inf),
        np.where(levels <= OUTER, column, np.inf),
    )
    return np.clip(quantiles, least, most)
