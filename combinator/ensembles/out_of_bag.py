"""Each row's prediction from the draws that left it out."""

from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np

from combinator.arrays import Floats, Ints
from combinator.combiners.combining import combined, empty_held_out, fit_combiner
from combinator.contracts.combiner import Combination, Combiner, Outputs
from combinator.contracts.context import Context
from combinator.data.dataset import Data
from combinator.ensembles.bag_model import BagModel
from combinator.ensembles.record import Record
from combinator.losses.choosing import loss_for
from combinator.running.fitted import Fitted


class Draw(NamedTuple):
    fitted: Fitted
    left_out: Ints
    predictions: Floats


def combination_of(combiner: Combiner, size: int, data: Data, context: Context) -> Combination:
    names = tuple(map(str, range(size)))
    return fit_combiner(combiner, empty_held_out(names, data, loss_for(None, data)), context)


def out_of_bag(
    model: BagModel, draws: Sequence[Draw], combiner: Combiner, data: Data, context: Context
) -> BagModel:
    """The model with its out-of-bag record, and the members' loss and variance on those rows."""
    counts = sum(np.bincount(draw.left_out, minlength=len(data)) for draw in draws)
    counts = np.asarray(counts)
    # All predictions, row after row.
    starts = np.cumsum(counts) - counts
    by_row, ends = np.empty((counts.sum(), *data.prediction_shape)), starts.copy()
    for draw in draws:
        by_row[ends[draw.left_out]] = draw.predictions
        ends[draw.left_out] += 1

    ensemble = np.full((len(data), *data.prediction_shape), np.nan)
    variance = np.zeros(len(data))
    for count in np.unique(counts[counts > 0]).tolist():
        rows = np.flatnonzero(counts == count)
        predictions = by_row[starts[rows, None] + np.arange(count)]
        outputs = Outputs(tuple(map(str, range(count))), predictions, data.x.take(rows))
        ensemble[rows] = combined(combination_of(combiner, count, data, context), outputs)
        if count > 1:
            variance[rows] = predictions.var(axis=1, ddof=1).reshape(len(rows), -1).mean(axis=1)

    loss, weight = loss_for(None, data), data.unit_weight
    error = sum(loss.errors(data.y[d.left_out], d.predictions) @ weight[d.left_out] for d in draws)
    record = Record.of(data, ("ensemble",), ensemble[:, None], ensemble, loss)
    with np.errstate(invalid="ignore"):
        return attrs.evolve(
            model,
            held_out=attrs.evolve(record, looks_ahead=data.time is not None),
            member_loss=loss.reported(float(error / (weight @ counts))),
            variance=float(weight @ variance / (weight @ (counts > 1))),
        )
