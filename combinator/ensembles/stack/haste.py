"""A wrapper that can do its work once for a whole stack, when there is no time for each fold."""

from combinator.contracts.context import Context
from combinator.contracts.forwarding import Ability
from combinator.contracts.learner import Model
from combinator.data.dataset import Data

HELD_OUT_IN_HASTE = 0.2


class Hurries(Ability, is_forwarded=False):
    """It stands around a stack whose members it would otherwise wrap one by one."""

    def fit_in_haste(self, data: Data, context: Context, fits: int) -> Model | None:
        """None if the time allows its work so many times. The stack's `cv` gives one split."""
        raise NotImplementedError
