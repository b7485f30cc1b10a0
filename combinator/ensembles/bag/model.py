"""A fitted bag."""

import math
from collections.abc import Mapping

import attrs
import pandas as pd

from combinator.arrays import Floats
from combinator.contracts.abilities import Repeats, Term
from combinator.contracts.combiner import Combination
from combinator.contracts.exporting import Traced
from combinator.contracts.forests.forest import Forest
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.engine.members.constant import ConstantModel
from combinator.engine.members.fitted import Fitted
from combinator.ensembles.merged import Merged
from combinator.ensembles.record import Record
from combinator.ensembles.rejudging import Judge
from combinator.ensembles.spread.pending import Pending


@attrs.frozen(eq=False, slots=False)
class BagModel(Merged, Repeats):
    """Members are named by their draw: "0", "1", and so on.

    member_loss, variance : a single member's loss, and the variance among members, out of bag.
    smoothing, prior : the share of each prediction that goes to the classes' shares, and those.
    """

    draws: tuple[Fitted, ...]
    combination: Combination
    held_out: Record | None = None
    member_loss: float = math.nan
    variance: float = math.nan
    smoothing: float = attrs.field(default=0.0, kw_only=True)
    prior: ConstantModel | None = attrs.field(default=None, kw_only=True)

    def smoothed(self, merged: Floats) -> Floats:
        if self.prior is None:
            return merged
        return self.prediction.repair(
            (1 - self.smoothing) * merged + self.smoothing * self.prior.value
        )

    def predict(self, x: Features) -> Floats:
        return self.smoothed(super().predict(x))

    def export(self, x: Traced) -> Floats:
        return self.smoothed(super().export(x))

    def terms(self) -> tuple[list[Term], float] | None:
        merged = super().terms()
        if merged is None or self.prior is None:
            return merged
        kept = [(place, draw, (1 - self.smoothing) * weight) for place, draw, weight in merged[0]]
        return [*kept, (("smoothing",), self.prior, self.smoothing)], merged[1]

    def forest(self) -> Forest | None:
        trees = super().forest()
        if trees is None or self.prior is None:
            return trees
        bias = self.smoothing * self.prior.value
        return Forest.weighted_sum([trees], [1 - self.smoothing], bias=bias)

    def _named(self) -> tuple[tuple[str, ...], Mapping[str, Fitted]]:
        members = {str(number): fitted for number, fitted in enumerate(self.draws)}
        return tuple(members), members

    def rejudged(self, data: Data, judge: Judge) -> "BagModel":
        record = None
        if self.held_out and (held := judge()) is not None:
            record = Record.of(data, ("ensemble",), held[:, None], held, self.held_out.loss)
            record = attrs.evolve(record, spread=Pending.of(data, held))
        return attrs.evolve(self, held_out=record, member_loss=math.nan)

    def repeats(self) -> tuple[int, str]:
        return len(self.draws), "draw"

    def summary(self) -> pd.DataFrame:
        """`removable_variance` is what infinitely many draws would take off the squared error."""
        record = self.held_out
        figures = {
            "size": len(self.draws),
            "loss": record.loss_of(record.ensemble) if record else math.nan,
            "member_loss": self.member_loss,
            "spread": math.sqrt(self.variance),
            "removable_variance": self.variance / len(self.draws),
        }
        return pd.DataFrame(figures, index=["ensemble"])
