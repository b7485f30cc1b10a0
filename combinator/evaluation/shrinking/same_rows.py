"""Whether a table is the one that a model was fitted on."""

from typing import NoReturn

import numpy as np

from combinator.data.dataset import Data
from combinator.data.training import Training
from combinator.ensembles.record import Record
from combinator.ensembles.spread.conformal import clusters_of
from combinator.errors import DataError
from combinator.estimators.result import Result


def check_table(result: Result, training: Training) -> None:
    if (n_rows := training.data.n_given) != result.n_rows:
        _refuse(f"it had {result.n_rows:,} rows, and these are {n_rows:,}")
    if (names := training.schema.names) != result.schema.names:
        _refuse(f"it had the columns {result.schema.names}, and these are {names}")
    for then, now in zip(result.schema.columns, training.schema.columns, strict=True):
        if then.span and (then.fill, then.span) != (now.fill, now.span):
            _refuse(f'the column "{now.name}" held other values, or other rows had weight')


def check_outcomes(record: Record, data: Data) -> None:
    if not (
        np.array_equal(record.origin, data.origin)
        and np.array_equal(record.y, data.y, equal_nan=True)
    ):
        _refuse("it had other targets, or had them in another order")
    if not np.allclose(record.weight, data.unit_weight):
        _refuse("its rows had other weights or exposures")
    then, now = (() if own is None else own for own in (record.clusters, clusters_of(data)))
    if not record.keeps_older_rules and not np.array_equal(then, now):
        _refuse("its rows had other groups or times, or other rows were copies")


def _refuse(difference: str) -> NoReturn:
    raise DataError(
        f"Shrinking needs the rows of the fit, but {difference}. Give the same table in the same "
        "order, with any weights, groups and time."
    )
