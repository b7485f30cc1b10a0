"""What an estimator adds to its model's intervals: the target's range, and each row's exposure."""

import attrs
import numpy as np

from combinator.arrays import Floats, known_rows
from combinator.bundled.losses.choosing import own_loss
from combinator.contracts.abilities import HasIntervals, HasMembers, ability
from combinator.contracts.context import Context
from combinator.data.dataset import Data
from combinator.data.ranges import natural_range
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
