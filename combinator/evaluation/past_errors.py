"""The intervals of a combination of values, from the errors that were known to it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import attrs
import numpy as np

from combinator.arrays import Floats, Ints, known_rows
from combinator.contracts.abilities import ends_of
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.data.ranges import natural_range, within
from combinator.engine.execution.threads import native_limits
from combinator.ensembles.record import Record
from combinator.ensembles.spread.conformal import TooFewErrorsError
from combinator.ensembles.spread.model import Spread, disagreement_of
from combinator.ensembles.spread.pending import Pending, sample_of, settled
from combinator.ensembles.spread.recent import following
from combinator.estimators.bounds import widened_to

# How rows differ is learnt again whenever the known errors have grown by this factor.
GROWTH = 1.25
# Outside real time, the periods are served in at most this many runs.
MOST_RUNS = 100
# For a combiner that had no folds of its own.
FOLDS = 10


def in_real_time(record: Record, data: Data, by_row: Spread | None = None) -> Record:
    """The record, with intervals that follow its recent errors.

    by_row : how its rows differ, in place of what the record would learn.
    """
    if not data.target.is_number or not len(rows := sample_of(data, record.ensemble)):
        return record
    own = record.ensemble[rows]
    errors = data.take(rows).replace(x=Features.of(own[:, None]), y=data.y[rows] - own)
    with native_limits(1):  # the same digits at any number of threads
        spread = following(
            record.spread.errors if isinstance(record.spread, Pending) else errors,
            by_row or settled(record.spread),
        )
    return attrs.evolve(record, spread=spread)


def held_out_quantiles(
    record: Record, data: Data, levels: Sequence[float], is_real_time: bool, is_piled: bool
) -> Floats:
    """(rows, levels), each from the errors of earlier periods or other folds; NaN if too few."""
    asked, found = np.array(levels), np.full((len(data), len(levels)), np.nan)
    data = data.replace(x=Features.of(record.predictions))
    # The final weights were learnt from later outcomes, so here all forecasters count alike.
    among = disagreement_of(((1.0, own) for own in record.predictions.T), record.ensemble)
    by_row, learnt_from = None, 0
    for known, new in _turns(record, data, is_real_time):
        past, made = data.take(known), record.ensemble[known]
        own = Record.of(past, record.names, record.predictions[known], made, record.loss)
        pending = Pending.of(past, made, among[known].__getitem__)
        if data.time is None or len(known) > GROWTH * learnt_from:
            by_row, learnt_from = settled(pending), len(known)
        if is_real_time:
            own = in_real_time(attrs.evolve(own, spread=by_row and pending), past, by_row)
        else:
            own = attrs.evolve(own, spread=by_row)
        with suppress(TooFewErrorsError):
            at = own.bounds(data.x.take(new), record.ensemble[new], among[new].copy)
            bounds = ends_of(at, asked)
            bounds = widened_to(record.ensemble[new], bounds, asked) if is_piled else bounds
            found[new] = within(bounds, natural_range(past.y))
    return found


def _turns(record: Record, data: Data, is_real_time: bool) -> Iterator[tuple[Ints, Ints]]:
    """The rows whose outcomes may be used, and the combined rows that they serve."""
    if data.time is not None:
        length = 1 if is_real_time else 1 + int(np.ptp(data.time)) // MOST_RUNS
        turn = data.time // length * length
    elif record.fits is not None and np.ptp(record.fits):
        turn = record.fits
    else:
        turn = np.unique(data.units, return_inverse=True)[1] % FOLDS
    is_made = known_rows(record.ensemble)
    for own in np.unique(turn[is_made]):
        is_known = turn != own if data.time is None else data.time < own - data.gap
        if (is_known & is_made).any():
            yield np.flatnonzero(is_known), np.flatnonzero(is_made & (turn == own))
