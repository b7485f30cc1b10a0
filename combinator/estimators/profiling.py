"""What a fit keeps of its columns and predictions, so that later rows can be compared with them."""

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
    profile = Profile.of(as_columns(result.kind, predictions)) if len(predictions) else None
    # An estimator may read a column of new rows in a way of its own, as a forecaster does the time.
    alike = np.flatnonzero(
        [a == b for a, b in zip(result.schema.columns, data.x.columns, strict=True)]
    )
    columns = Profile.of(data.x, alike)
    return attrs.evolve(result, column_profile=columns, prediction_profile=profile)


def as_columns(kind: Target, predictions: Floats) -> Features:
    """The number that the kind of target reads from a prediction, or else each of its entries."""
    if readout := kind.readout(None):
        predictions = readout.read(predictions)
    return Features.of(predictions.reshape(len(predictions), -1))


def _usual_predictions(result: Result, x: Features) -> Floats:
    """Held-out ones cost nothing, and are more like those of new rows than the model's own are."""
    if (record := record_of(result.fitted.for_users)) is not None:
        rows = np.flatnonzero(known_rows(record.ensemble))
        return record.ensemble[rows[sampled_rows(len(rows), MOST_ROWS)]]
    try:
        return result.fitted.predict(sample_of(x, PREDICTED_ROWS, len(x.columns)).alone())
    except CombinatorError:  # a model need not be able to predict the rows of its fit
        return np.empty(0)
