"""A wrapper that can do its work once for a whole stack, when there is no time for each fold."""

from typing import Any

import attrs

from combinator.contracts.context import Context
from combinator.contracts.forwarding import Ability
from combinator.contracts.learner import Model
from combinator.data.dataset import Data
from combinator.ensembles.stack.model import StackModel
from combinator.members.proxy import Proxy

HELD_OUT_IN_HASTE = 0.2


class Hurries(Ability, is_forwarded=False):
    """It stands around a stack whose members it would otherwise wrap one by one."""

    def fit_in_haste(self, data: Data, context: Context, fits: int) -> Model | None:
        """None if the time allows its work so many times. The stack's `cv` gives one split."""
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
