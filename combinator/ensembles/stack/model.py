"""A fitted stack."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, cast

import attrs
import numpy as np
import pandas as pd

from combinator.arrays import Floats
from combinator.contracts.abilities import Names, Term
from combinator.contracts.combiner import Combination
from combinator.contracts.exporting import Traced
from combinator.data.features import Features
from combinator.data.ranges import within
from combinator.engine.members.fitted import Fitted
from combinator.ensembles.merged import Merged
from combinator.ensembles.record import Record
from combinator.ensembles.stack.layer_model import AskedOnce, OnMembers
from combinator.errors import warn
from combinator.stateful import INCIDENTAL

DERIVED = "unlimited", "on_table", "_layered"


@attrs.frozen(eq=False, slots=False)
class StackModel(Merged):
    """
    names : the members that were combined.
    fitted : those of them that were fitted on all rows; one of weight 0 is not.
    dropped : why each failed member was left out.
    cut_short : what a time limit did to each member that it touched; it may have left it out.
    limits : the least and greatest prediction, if the stack is bounded and its target has any.
    second_layer : for each such member, the members whose predictions follow the table's columns.
    fit_seconds : each member's wall time, folds included. Nothing is computed from it.
    """

    names: tuple[str, ...]
    fitted: Mapping[str, Fitted]
    combination: Combination
    held_out: Record | None
    dropped: Mapping[str, str]
    cut_short: Mapping[str, str] = attrs.field(factory=dict)
    limits: tuple[float, float] | None = attrs.field(default=None, kw_only=True)
    second_layer: Mapping[str, tuple[str, ...]] = attrs.field(factory=dict, kw_only=True)
    fit_seconds: Mapping[str, float] = attrs.field(factory=dict, kw_only=True, metadata=INCIDENTAL)

    def _named(self) -> tuple[tuple[str, ...], Mapping[str, Fitted]]:
        return self.names, self.on_table

    @cached_property
    def on_table(self) -> Mapping[str, Fitted]:
        """The fitted members, each as a model of the stack's own table."""
        members = dict(self.fitted)
        for name in self._layered:
            shown = {own: self.fitted[own] for own in self.second_layer[name]}
            members[name] = OnMembers(self.fitted[name], shown).as_member()
        return members

    @cached_property
    def _layered(self) -> list[str]:
        return [name for name in self.fitted if self.second_layer.get(name)]

    def parts(self) -> dict[Names, Fitted]:
        return super().parts() | {(name,): self.fitted[name] for name in self._layered}

    def _own_terms(self) -> tuple[list[Term], float] | None:
        is_layered = self.weights and any(self.weights[name] for name in self._layered)
        return None if is_layered else super()._own_terms()

    def predict(self, x: Features) -> Floats:
        return within(Merged.predict(self._for_one_call(), x), self.limits)

    def export(self, x: Traced) -> Floats:
        return within(Merged.export(self._for_one_call(), x), self.limits)

    def _for_one_call(self) -> "StackModel":
        if not self._layered or self._sum:
            return self
        once = {name: cast(Fitted, AskedOnce(own)) for name, own in self.fitted.items()}
        return attrs.evolve(self, fitted=once)

    def terms(self) -> tuple[list[Term], float] | None:
        return None if self.limits else super().terms()

    @cached_property
    def unlimited(self) -> "StackModel":
        """The same stack, free to predict beyond its limits."""
        return attrs.evolve(self, limits=None)

    def __getstate__(self) -> dict[str, Any]:
        return {name: own for name, own in super().__getstate__().items() if name not in DERIVED}

    def summary(self) -> pd.DataFrame:
        """Each member's `weight` and held-out `loss`, then the ensemble's cross-fitted loss.

        With time, the ensemble has no figure for the earliest held-out periods. Where rows differ
        like that, `common_loss` compares all on the rows that all have.
        """
        status = {**self.cut_short, **{n: f"dropped: {why}" for n, why in self.dropped.items()}}
        absent = [name for name in status if name not in self.names]
        rows = pd.Index([*self.names, *absent, "ensemble"], name="member")
        table = pd.DataFrame(np.nan, index=rows, columns=["weight", "loss"])
        if self.weights:
            table["weight"] = pd.Series({**self.weights, **dict.fromkeys(absent, 0.0)})
        if record := self.held_out:
            own, common = record.losses(record.by_name)
            table["loss"] = pd.Series(own)
            if np.isnan(record.ensemble).all():
                warn(
                    "The ensemble has no held-out loss. There were too few rows, groups or "
                    "periods to hold any out from its combiner."
                )
            if common:
                table["common_loss"] = pd.Series(common)
        if status:
            table["status"] = [status.get(name, "") for name in rows]
        return table
