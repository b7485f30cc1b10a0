"""New rows with known targets, as a fitted model is scored on them."""

from typing import Any

import numpy as np

from combinator.arrays import Floats
from combinator.data import vectors
from combinator.data.cells import readable
from combinator.data.copies import with_copies
from combinator.data.dataset import Data
from combinator.data.exposure import Exposed
from combinator.data.roles import ARGUMENTS
from combinator.engine.resampling.cv import ordered_by
from combinator.errors import DataError, Place
from combinator.estimators.base import Estimator
from combinator.estimators.positive import positive_of


def scored_rows(
    model: Estimator, X: Any, y: Any, sample_weight: Any, groups: Any, time: Any
) -> tuple[Data, Floats | None]:
    """The rows that have any weight and exposure, and that exposure. `origin` places them in X."""
    roles, (x, exposure) = model.result_.roles, model.read_rows(X)
    if not len(x):
        raise DataError("X has no rows.")
    kept, data = model.read_outcomes(X, y, sample_weight)
    data = data.replace(origin=kept, positive=positive_of(model))
    with roles.naming_columns():
        if exposure is not None:
            Exposed.of(exposure[kept], data.y, None, kept, len(x))  # it refuses impossible rows
            data = data.take(np.flatnonzero(exposure[kept]))
        columns = model.role_columns(X)
        for role, given in {"groups": groups, "time": time}.items():
            if role in columns:
                given = roles.argument(role, columns[role], given)
            else:
                vectors.warn_if_reordered(role, given, X)
            if given is not None:
                with readable(Place(ARGUMENTS[role])):
                    cells = vectors.read_vector(role, given, len(x)).iloc[data.origin]
                    is_time = role == "time"
                    codes = (
                        vectors.read_periods(cells)[0] if is_time else vectors.read_groups(cells)
                    )
                data = data.replace(**{role: codes})
    data = with_copies(data) if data.groups is None else data
    data = ordered_by(model.result_.fitted.learner, data)
    return data, None if exposure is None else exposure[data.origin]
