"""A wrapper that can do its work once for a whole stack, when there is no time for each fold."""

from typing import Any

import attrs

from combinator.contracts.context import Context
from combinator.contracts.forwarding import Ability, forwarded
from combinator.contracts.learner import Model
from combinator.data.dataset import Data
from combinator.engine.members.proxy import Proxy
from combinator.ensembles.stack.model import StackModel

HELD_OUT_IN_HASTE = 0.2


@forwarded(lost_by=["anything"])
class WrapsWhole(Ability):
    """A stack's `wrapper` that can stand around the whole stack instead, when time is short."""

    def fit_whole(self, data: Data, context: Context, fits: int) -> Model | None:
        """None if there is time for its work in so many `fits`. The stack's `cv` is one share."""
        raise NotImplementedError


def with_cut(model: Any, cut: str) -> Any:
    """The model of a stack, in any wrappers, with this said of every member that it combines."""
    if isinstance(model, Proxy):
        return model.around(with_cut(model.model, cut))
    if not isinstance(model, StackModel):
        return model
    own = {name: model.cut_short.get(name, "").removeprefix("cut short: ") for name in model.names}
    said = {name: f"cut short: {cut}; {how}".removesuffix("; ") for name, how in own.items()}
    return attrs.evolve(model, cut_short={**model.cut_short, **said})
