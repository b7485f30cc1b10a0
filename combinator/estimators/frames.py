"""Members' predictions as frames."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from combinator.arrays import Floats
from combinator.data.exposure import amounts_of
from combinator.data.targets import Target
from combinator.ensembles.record import Record
from combinator.estimators.result import Result


def index_of(table: Any) -> Any:
    """The row labels that results must carry, since pandas aligns by label."""
    return table.index if isinstance(table, pd.DataFrame) else None


def members_frame(predictions: Mapping[str, Floats], kind: Target, index: Any) -> pd.DataFrame:
    """A prediction of several entries gives the columns two levels, such as member and class."""
    if not kind.prediction.shape:
        return pd.DataFrame(dict(predictions), index=index)
    levels = ["member", kind.prediction.part]
    columns = pd.MultiIndex.from_product([list(predictions), kind.names], names=levels)
    return pd.DataFrame(np.hstack(list(predictions.values())), index=index, columns=columns)


def held_out_frame(record: Record, result: Result) -> pd.DataFrame:
    every_row = amounts_of(record.on_all_rows(record.predictions, result.n_rows), result.exposure)
    by_member = dict(zip(record.names, every_row.swapaxes(0, 1), strict=True))
    return members_frame(by_member, result.kind, result.index)


def name_of(column: Any) -> str | None:
    name = getattr(column, "name", None)
    return str(name) if isinstance(name, str) and name else None
