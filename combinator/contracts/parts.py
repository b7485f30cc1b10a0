"""A table that no one process holds, and the recipes that can be fitted on it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol, TypeVar

from combinator.arrays import Ints
from combinator.contracts.context import Context
from combinator.contracts.forwarding import Ability
from combinator.contracts.learner import Learner, Model
from combinator.data.dataset import Data

Result = TypeVar("Result")


class Parts(Protocol):
    """Training rows that are dealt at random into parts, and a few that are held out of all.

    Attributes
    ----------
    count : int
        How many parts there are.
    n_rows : int
        How many rows have any weight.
    sample : Data
        Some of them, drawn at random.
    extent : Data
        No true rows, but every level, class and extreme of each column and of the target.
    """

    @property
    def count(self) -> int: ...

    @property
    def n_rows(self) -> int: ...

    @property
    def sample(self) -> Data: ...

    @property
    def extent(self) -> Data: ...

    def hold_out(
        self, work: Callable[[int, Data, Data], Result], merge: Callable[[Sequence[Result]], Result]
    ) -> tuple[list[Result], Data, Ints, bool]:
        """Call `work(number, part, held-out rows)` where each part lies, and merge in order.

        That is done once for each fold, whose parts lack only its own held-out rows. One fold is
        enough unless groups are few. It also returns the held-out rows, the fold of each, and
        whether the parts lacked so much that the final models must come from `on_all_rows`.
        """

    def on_all_rows(
        self, work: Callable[[int, Data], Result], merge: Callable[[Sequence[Result]], Result]
    ) -> Result:
        """Call `work(number, part)` with no row held out, and merge in order."""


class FitsParts(Ability):
    """An ensemble's recipe that can be fitted on a table in parts."""

    def check_parts(self) -> None:
        """Raise a SpecError for a setting that needs all rows in one place."""
        raise NotImplementedError

    def for_parts(self, like: Data, n_rows: int) -> Learner:
        """As `for_data`, for a table of so many rows whose parts have the size of `like`."""
        raise NotImplementedError

    def fit_parts(self, parts: Parts, context: Context) -> tuple[Model, Mapping[str, str]]:
        """The model, and for each row of its summary, what that was fitted on."""
        raise NotImplementedError
