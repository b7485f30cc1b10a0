"""What a fit keeps of its columns and predictions, so that later rows can be compared with them."""

from collections.abc import Iterator
from contextlib import suppress

import attrs
import numpy as np

from combinator.arrays import Floats, known_rows
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.data.profile import MOST_ROWS, Profile, sample_of, sampled_rows
from combinator.data.targets import Target
from combinator.ensembles.record import record_of
from combinator.errors import CombinatorError
from combinator.estimators.result import Result

PREDICTED_ROWS = 500


def with_profiles(result: Result, data: Data) -> Result:
    predictions = _usual_predictions(result, data.x)
    profiles = tuple(Profile.of(as_columns(result.kind, own)) for own in predictions)
    # An estimator may read a column of new rows in a way of its own, as a forecaster does the time.
    alike = np.flatnonzero(
        [a == b for a, b in zip(result.schema.columns, data.x.columns, strict=True)]
    )
    columns = Profile.of(data.x, alike)
    return attrs.evolve(result, column_profile=columns, prediction_profiles=profiles)


def as_columns(kind: Target, predictions: Floats) -> Features:
    """The number that the kind of target reads from a prediction, or else each of its entries."""
    if readout := kind.readout(None):
        predictions = readout.read(predictions)
    return Features.of(predictions.reshape(len(predictions), -1))


def _usual_predictions(result: Result, x: Features) -> Iterator[Floats]:
    """Held-out ones cost nothing, and are more like those of new rows than the model's own are.

    If they take few values or pile up at a bound, as probabilities do, the final fit's pile up
    elsewhere, so its own are kept too.
    """
    if (record := record_of(result.fitted.for_users)) is not None:
        rows = np.flatnonzero(known_rows(record.ensemble))
        if len(held_out := record.ensemble[rows[sampled_rows(len(rows), MOST_ROWS)]]):
            yield held_out
        if result.kind.is_number and len(np.unique(held_out, axis=0)) > len(held_out) / 2:
            return
    with suppress(CombinatorError):  # a model need not be able to predict the rows of its fit
        yield result.fitted.predict(sample_of(x, PREDICTED_ROWS, len(x.columns)).alone())
