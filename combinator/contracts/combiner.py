"""Combiners, which learn how to merge the members' predictions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from combinator.arrays import Floats, Ints, Mask
from combinator.contracts.abilities import Evidence
from combinator.contracts.absences import fair_means
from combinator.contracts.context import Context
from combinator.contracts.forwarding import Ability, forwarded
from combinator.contracts.loss import Loss
from combinator.contracts.recipe import Recipe
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.data.predictions import Prediction
from combinator.data.targets import TASKS, Task
from combinator.stateful import Stateful


@attrs.frozen(eq=False, slots=False)
class Outputs:
    """What the members say about some rows.

    predictions : (rows, members), and then the shape of one prediction, such as (classes,). At
        predict, a member of weight 0 is not asked, and its entries are 0.
    kind : the kind of those predictions.
    spoke : (rows, members), False where the others' mean stands in for a missing prediction.
    """

    names: tuple[str, ...]
    predictions: Floats
    x: Features
    kind: Prediction = attrs.field(default=Prediction(), kw_only=True)
    _get_votes: Callable[[], Floats] | None = attrs.field(default=None, kw_only=True)
    _spoke: Mask | None = attrs.field(default=None, kw_only=True)

    @property
    def spoke(self) -> Mask:
        return np.ones(self.predictions.shape[:2], bool) if self._spoke is None else self._spoke

    @cached_property
    def votes(self) -> Floats:
        """Shaped as `predictions`, which stand in for a member that has no votes."""
        return self._get_votes() if self._get_votes else self.predictions


@attrs.frozen(eq=False, slots=False)
class HeldOut(Outputs):
    """Outputs for rows that the members were not fitted on, with those rows' `data`.

    fits : (rows,) codes shared by rows that the same fits predicted; None if all rows share them.
    row_by_row : the members whose predictions are leave-one-out or out-of-bag.
    """

    data: Data
    loss: Loss
    kind: Prediction = attrs.field(
        default=attrs.Factory(lambda own: own.data.target.prediction, True), kw_only=True
    )
    _get_evidence: Callable[[], Sequence[Evidence]] | None = attrs.field(default=None, kw_only=True)
    fits: Ints | None = attrs.field(default=None, kw_only=True)
    row_by_row: tuple[str, ...] = attrs.field(default=(), kw_only=True)

    @cached_property
    def evidence(self) -> Sequence[Evidence]:
        """Each member's evidence. Asking for it fits every member on all the rows."""
        return self._get_evidence() if self._get_evidence else [Evidence()] * len(self.names)

    def take(self, rows: Ints) -> "HeldOut":
        data = self.data.take(rows)
        return attrs.evolve(
            self,
            predictions=self.predictions[rows],
            x=data.x,
            data=data,
            get_votes=lambda: self.votes[rows],
            spoke=None if self._spoke is None else self._spoke[rows],
            fits=None if self.fits is None else self.fits[rows],
        )

    def mean_by(self, weights: Floats) -> Floats:
        """The members' mean under weights that sum to 1, repaired if its kind needs that."""
        mean = Weighted(weights).predict(self)
        return mean if self.kind.survives([0.5, 0.5]) else self.kind.repair(mean)

    def errors(self) -> Floats:
        """(rows, members): each member's loss on each row."""
        by_member = self.predictions.swapaxes(0, 1)
        return np.column_stack([self.loss.errors(self.data.y, member) for member in by_member])

    def mean_errors(self) -> Floats:
        """(members,): each is judged on the rows where it spoke, beside the others there."""
        return self.fair_means(self.errors())

    def fair_means(self, errors: Floats) -> Floats:
        """`mean_errors` for any (rows, members) errors."""
        return fair_means(errors, self.spoke, self.data.unit_weight)


class Combination(Stateful, ABC):
    """A fitted combiner. One with a `weights` array needs no member whose weight is 0."""

    @abstractmethod
    def predict(self, outputs: Outputs) -> Floats:
        """One prediction for each row. Its kind then repairs it, as by renormalising."""

    def export(self, outputs: Outputs) -> Floats:
        """`predict` for `to_onnx`. Define it if that does more than apply NumPy to the outputs."""
        return self.predict(outputs)


def _floats(values: Any) -> Floats:
    return np.array(values, dtype=np.float64)


@attrs.frozen(eq=False)
class Weighted(Combination):
    """A weighted sum, with one weight for each member in the order of their names."""

    weights: Floats = attrs.field(converter=_floats)
    intercept: float = 0.0

    def predict(self, outputs: Outputs) -> Floats:
        total: Floats = np.einsum("rm...,m->r...", outputs.predictions, self.weights)
        return total + self.intercept


@attrs.frozen(eq=False)
class AmongPresent(Combination):
    """A combination whose weights are shared, in each row, by the members that predicted it."""

    weights: Floats = attrs.field(converter=_floats)

    def validate(self) -> None:
        if self.weights.ndim != 1 or not (self.weights >= 0).all():
            raise ValueError("its weights are not all 0 or more")

    def shares(self, spoke: Mask) -> Floats:
        """(rows, members). Those present count equally if none has weight, and all if none is."""
        own = np.where(spoke, self.weights, 0.0)
        for equal in (np.where(spoke, 1.0, 0.0), 1.0):
            own = np.where(own.sum(axis=1, keepdims=True) > 0, own, equal)
        return own / own.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]


def weights_of(combination: Combination, names: Sequence[str]) -> Mapping[str, float] | None:
    weights = getattr(combination, "weights", None)
    return None if weights is None else dict(zip(names, map(float, weights), strict=True))


@attrs.frozen(kw_only=True)
class CombinerTraits:
    """
    tasks : the kinds of target that it serves; `EVERY_TASK` if it asks nothing of them.
    needs_held_out : False if it learns nothing from predictions; it may then get no rows.
    needs_evidence : it reads `held_out.evidence`, which a table in parts cannot give.
    non_negative : its result never falls when a member's prediction rises. Only such a combiner
        is shown leave-one-out or out-of-bag predictions, which lean away from their own target.
    """

    tasks: tuple[Task, ...] = TASKS
    needs_held_out: bool = True
    non_negative: bool = False
    needs_evidence: bool = attrs.field(default=False, kw_only=True)


class Combiner(Recipe, ABC):
    """A recipe for merging predictions. It learns from a `HeldOut`."""

    @property
    def traits(self) -> CombinerTraits:
        return CombinerTraits()

    def check(self, names: Sequence[str], data: Data) -> None:
        """Raise a SpecError if this cannot suit the members or data. Runs before any fitting."""

    @abstractmethod
    def fit(self, held_out: HeldOut, context: Context) -> Combination: ...


@forwarded(lost_by=["anything"])
class Blends(Ability):
    """An ensemble's recipe whose combiner can learn from predictions that a caller held out."""

    def blend(self, predictions: Floats, data: Data, context: Context) -> Combination:
        """From (rows, members) predictions of `data`; the mean, if it needs rows and has none."""
        raise NotImplementedError


class Replays(Ability, by_methods=True):
    """A combiner that learns period by period, and so needs no cross-fitting to be judged."""

    def replay(self, held_out: HeldOut) -> Floats:
        """Each row combined by what the periods before it had taught."""
        raise NotImplementedError
