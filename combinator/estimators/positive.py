"""The class of two that a fitted model is judged by."""

import numpy as np

from combinator.data.class_codes import chosen_positive, default_positive
from combinator.ensembles.record import record_of
from combinator.estimators.base import Estimator


def positive_of(estimator: Estimator) -> int | None:
    """Its code; None for values, and for more than two classes."""
    result = estimator.result_
    if (code := chosen_of(estimator)) is not None:
        return code
    if result.kind.n_classes != 2:
        return None
    if result.positive is not None:
        return result.positive
    record = record_of(estimator.model_)
    return default_positive(tuple(result.kind.names), getattr(record, "y", np.empty(0)))


def chosen_of(estimator: Estimator) -> int | None:
    """Its code, if the user named it."""
    label = getattr(estimator, "positive", None)
    return None if label is None else chosen_positive(label, estimator.result_.kind.names)
