"""What a combination of forecasts keeps of its rows, to be judged and drawn later."""

from typing import Any

import attrs
import numpy as np

from combinator.arrays import Floats, Ints
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.data.targets import Target
from combinator.ensembles.record import Record


@attrs.frozen(eq=False)
class History:
    """
    units, time : one entry for each row of the record, as in `Data`.
    periods : in real time, an index of the user's own periods.
    start : the number of the first period that was combined in real time; None if none was.
    weights : (periods from the start, forecasters).
    """

    units: Ints
    time: Ints | None
    gap: int
    periods: Any = None
    start: int | None = None
    weights: Floats | None = None

    def suits(self, record: Record) -> bool:
        """For one that comes from a file."""
        if any(
            rows is not None and rows.shape != record.y.shape[:1]
            for rows in (self.units, self.time)
        ):
            return False
        if self.start is None:
            return self.weights is None
        shape = len(self.periods) - self.start, len(record.names)
        is_named = self.time is not None and 0 <= self.time.min() <= self.time.max() < len(
            self.periods
        )
        return bool(is_named and (self.weights is None or self.weights.shape == shape))

    def data(self, record: Record, kind: Target) -> Data:
        """The record's rows, without their columns."""
        x = Features.of(np.zeros((len(record.y), 1)))
        structure: dict[str, Any] = {"groups": self.units, "time": self.time, "gap": self.gap}
        return Data(x, record.y, weight=record.weight, **structure).posed(record.y, kind)
