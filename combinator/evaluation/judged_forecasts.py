"""A combination of forecasts beside its rivals, on the rows that it held out."""

from collections.abc import Sequence

import numpy as np

from combinator.arrays import known_rows
from combinator.bundled.combiners.combining import fill_gaps
from combinator.data.class_codes import with_positive
from combinator.ensembles.record import Record
from combinator.errors import SpecError
from combinator.evaluation.combine import Combined
from combinator.evaluation.outer_folds import FoldPredictions, without_rounding
from combinator.evaluation.past_errors import held_out_quantiles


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


def with_quantiles(
    judged: FoldPredictions, combined: Combined, levels: Sequence[float]
) -> FoldPredictions:
    """Those of a combination of values. Its forecasters have none."""
    assert combined.history is not None
    estimator, is_real_time = combined.estimator, combined.history.start is not None
    own = held_out_quantiles(
        estimator.model_.held_out, judged.data, levels, is_real_time, estimator.result_.is_piled
    )
    return judged._replace(levels=levels, quantiles={"ensemble": own[judged.rows]})
