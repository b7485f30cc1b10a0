"""Each row's prediction from the draws that left it out."""

from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np

from combinator.arrays import Floats, Ints
from combinator.bundled.combiners.combining import combined, empty_held_out, fit_combiner
from combinator.bundled.combiners.fixed_rules import Mean
from combinator.bundled.losses.choosing import loss_for
from combinator.contracts.abilities import Split
from combinator.contracts.combiner import Combination, Combiner, Outputs
from combinator.contracts.context import Context
from combinator.data.dataset import Data
from combinator.engine.members.fitted import Fitted
from combinator.engine.resampling.splits import last_folds
from combinator.ensembles.bag.model import BagModel
from combinator.ensembles.record import Record
from combinator.ensembles.spread.pending import Pending


class Drawn(NamedTuple):
    """Some draws, the rows that each left out, and the predictions for those, draw after draw."""

    fitted: Sequence[Fitted]
    left_out: Sequence[Ints]
    predictions: Floats


def combination_of(combiner: Combiner, size: int, data: Data, context: Context) -> Combination:
    names = tuple(map(str, range(size)))
    return fit_combiner(combiner, empty_held_out(names, data, loss_for(None, data)), context)


def out_of_bag(
    model: BagModel,
    drawn: Sequence[Drawn],
    combiner: Combiner,
    data: Data,
    context: Context,
    splits: Sequence[Split],
) -> BagModel:
    """The model with its out-of-bag record, and the members' loss and variance on those rows.

    splits : if there are any, `drawn` holds the draws of these folds.
    """
    loss, weight, size = loss_for(None, data), data.unit_weight, len(data)
    parts = [(np.concatenate(some.left_out), some.predictions) for some in drawn]
    counts = np.zeros(size, np.intp)
    means, squares = np.zeros((*data.prediction_shape, size)), np.zeros(size)
    for rows, predictions in parts:
        counts += np.bincount(rows, minlength=size)
        for mean, column in zip(np.atleast_2d(means), np.atleast_2d(predictions.T), strict=True):
            mean += np.bincount(rows, column, size)
    with np.errstate(invalid="ignore"):
        means /= counts
    error = 0.0
    for rows, predictions in parts:
        deviations = np.atleast_2d(predictions.T - means.take(rows, axis=-1))
        squares += np.bincount(rows, np.square(deviations).mean(axis=0), size)
        error += float(loss.errors(data.y.take(rows, axis=0), predictions) @ weight.take(rows))
    variance = np.where(counts > 1, squares / np.maximum(counts - 1, 1), 0.0)

    if combiner == Mean() and not model.draws[0].abstains:
        ensemble = data.target.prediction.repair(means.T.copy())
    else:
        ensemble = _combined_by_row(drawn, counts, combiner, data, context)
    ensemble = model.smoothed(ensemble)
    record = Record.of(data, ("ensemble",), ensemble[:, None], ensemble, loss)
    spread = Pending.of(data, ensemble, lambda rows: np.sqrt(variance[rows]))
    looks_ahead = not splits and data.time is not None and bool(np.ptp(data.time))
    record = attrs.evolve(record, fits=last_folds(splits, size), row_by_row=float(not splits))
    with np.errstate(invalid="ignore"):
        return attrs.evolve(
            model,
            held_out=attrs.evolve(record, looks_ahead=looks_ahead, spread=spread),
            member_loss=loss.reported(float(error / (weight @ counts))),
            variance=float(weight @ variance / (weight @ (counts > 1))),
        )


def _combined_by_row(
    drawn: Sequence[Drawn], counts: Ints, combiner: Combiner, data: Data, context: Context
) -> Floats:
    # All predictions, row after row.
    starts = np.cumsum(counts) - counts
    by_row, ends = np.empty((counts.sum(), *data.prediction_shape)), starts.copy()
    for some in drawn:
        first = 0
        for rows in some.left_out:
            by_row[ends[rows]] = some.predictions[first : first + len(rows)]
            ends[rows] += 1
            first += len(rows)

    ensemble = np.full((len(data), *data.prediction_shape), np.nan)
    for count in np.unique(counts[counts > 0]).tolist():
        rows = np.flatnonzero(counts == count)
        predictions = by_row[starts[rows, None] + np.arange(count)]
        names, kind = tuple(map(str, range(count))), data.target.prediction
        outputs = Outputs(names, predictions, data.x.take(rows), kind=kind)
        ensemble[rows] = combined(combination_of(combiner, count, data, context), outputs)
    return ensemble
