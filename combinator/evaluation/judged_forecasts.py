"""A combination of forecasts beside its rivals, on the rows that it held out."""

import numpy as np

from combinator.arrays import known_rows
from combinator.bundled.combiners.combining import fill_gaps
from combinator.data.class_codes import with_positive
from combinator.ensembles.record import Record
from combinator.errors import SpecError
from combinator.evaluation.combine import Combined
from combinator.evaluation.outer_folds import FoldPredictions, without_rounding


def judged_forecasts(combined: Combined) -> FoldPredictions:
    if combined.history is None:
        raise SpecError("This file keeps too little to be evaluated. Call combine again.")
    record: Record = combined.estimator.model_.held_out
    data = combined.history.data(record, combined.estimator.result_.kind)
    rows = np.flatnonzero(known_rows(record.ensemble))
    if not len(rows):
        raise SpecError("There were too few rows, groups or periods to hold any out.")
    predictions = {"ensemble": record.ensemble[rows]}
    predictions |= {name: own[rows] for name, own in record.by_name.items()}
    predictions["(mean)"] = fill_gaps(record.predictions[rows]).mean(axis=1)
    fits = np.zeros(len(rows), np.intp) if record.fits is None else record.fits[rows]
    data = with_positive(data, getattr(combined.estimator, "positive", None))
    return FoldPredictions(data, rows, without_rounding(predictions), fits)
