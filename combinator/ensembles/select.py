"""A learner on some of the columns."""

from typing import Any, cast

import attrs

from combinator.arrays import Ints
from combinator.contracts.abilities import Comparable, Forwarding, HeldOutFit, Request
from combinator.contracts.context import Context
from combinator.contracts.draws import Draws, DrawsFit
from combinator.contracts.learner import Learner, Traits
from combinator.data.dataset import Data, Problem
from combinator.data.features import Features
from combinator.errors import SpecError, located
from combinator.forests.descent import Descent
from combinator.forests.forest import Forest
from combinator.running.fitting import as_learner, check, fit, fit_holding_out
from combinator.running.refitting import PreparedFits
from combinator.running.viewed import Viewed


@attrs.frozen(eq=False)
class Selected(Viewed):
    """Answers for the attributes of the model inside, such as `native` or `members`."""

    positions: tuple[int, ...]

    def view(self, x: Features) -> Features:
        return x.select(self.positions)

    def forest(self) -> Forest | None:
        forest: Forest | None = self.model.forest()
        return forest and forest.on_columns(self.positions)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "model":
            raise AttributeError(name)
        return getattr(self.model.model, name)


def _as_columns(value: Any) -> tuple[str | int, ...]:
    return (value,) if isinstance(value, str | int) else value


@attrs.frozen
class Select(Learner, Forwarding):
    """`columns` are names or positions. The learner keeps all of its abilities."""

    learner: Learner = attrs.field(converter=as_learner)
    columns: tuple[str | int, ...] = attrs.field(converter=_as_columns)

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if not self.columns:
            raise SpecError(
                'list one column or more. For none, use the learner "constant".', "columns"
            )

    @property
    def inner(self) -> Learner:
        return self.learner

    @property
    def traits(self) -> Traits:
        return attrs.evolve(self.learner.traits, missing=True, categories=True)

    def check(self, data: Data) -> None:
        check(self.learner, self._narrowed(data))

    def fit(self, data: Data, context: Context) -> Selected:
        fitted = fit(self.learner, self._narrowed(data), context, calibrated=False)
        return Selected(fitted, self._positions(data.x))

    def hold_out(self, data: Data, request: Request, context: Context) -> HeldOutFit | None:
        own = fit_holding_out(self.learner, self._narrowed(data), request, context)
        if own is None:
            return None
        predictions, votes, fitted = own
        return HeldOutFit(predictions, Selected(fitted, self._positions(data.x)), votes)

    def comparable(self) -> "Select":
        return self.replace(learner=cast(Comparable, self.learner).comparable())

    def prepare(self, x: Features, context: Context) -> "_SelectedFits":
        positions = self._positions(x)
        return _SelectedFits(PreparedFits(self.learner, x.select(positions), context), positions)

    def _positions(self, x: Features) -> tuple[int, ...]:
        with located("columns"):
            positions = tuple(x.position(column) for column in self.columns)
            if len(set(positions)) < len(positions):
                raise SpecError("a column is listed twice.")
        return positions

    def _narrowed(self, data: Data) -> Data:
        return data.replace(x=data.x.select(self._positions(data.x)))


@attrs.frozen
class _SelectedFits:
    fits: PreparedFits
    positions: tuple[int, ...]

    def fit(self, problem: Problem, seed: int) -> Selected:
        return Selected(self.fits.fit(problem, seed), self.positions)

    def last_leaves(self) -> Ints | None:
        return self.fits.last_leaves()

    def fit_draws(self, draws: Draws) -> DrawsFit | None:
        if (result := self.fits.fit_draws(draws)) is None:
            return None
        models = [Selected(model, self.positions) for model in result.models]
        return DrawsFit(models, result.predictions)

    def descend(self, descent: Descent) -> Forest | None:
        trees = self.fits.descend(descent)
        return trees and trees.on_columns(self.positions)
