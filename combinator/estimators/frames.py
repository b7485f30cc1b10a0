"""Members' predictions as frames."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from combinator.arrays import Floats
from combinator.data.targets import Target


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
