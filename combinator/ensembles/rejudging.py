"""An ensemble's held-out figures, made again by one who knows that they flatter."""

from collections.abc import Callable
from typing import Any

from combinator.arrays import Floats
from combinator.contracts.forwarding import Ability, forwarded
from combinator.data.dataset import Data

# Held-out predictions, or None if there are none to be had.
Judge = Callable[[], Floats | None]


@forwarded(lost_by=["anything"])
class Rejudged(Ability):
    """A model with figures from rows that it held out."""

    def rejudged(self, data: Data, judge: Judge) -> Any:
        """Itself, with only such figures as follow from the predictions of `judge`."""
        raise NotImplementedError
