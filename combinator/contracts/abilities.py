"""Optional abilities of learners and models. Ensembles ask for these, never for a class."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar, cast

import attrs
import numpy as np
import pandas as pd

from combinator.arrays import Floats, Ints
from combinator.contracts.context import Context
from combinator.contracts.forwarding import (
    ABILITIES_BY_METHOD,
    Ability,
    Forwarding,
    declares,
    forwarded,
)
from combinator.contracts.learner import Learner, Model
from combinator.contracts.loss import Loss
from combinator.data.dataset import Data, Problem
from combinator.data.features import Features
from combinator.data.targets import Task

Offer = TypeVar("Offer")
# The names that lead to a member.
Names: TypeAlias = tuple[str, ...]
# A model's place (for errors), the model, and its weight.
Term: TypeAlias = tuple[Names, Model, float]


def ability(holder: object, protocol: Callable[..., Offer]) -> Offer | None:
    """The holder if it has the ability, else None. A wrapper has those that it passes on."""
    kind: Any = protocol
    holder_class: type = holder.__class__
    has = holder.offers(kind) if isinstance(holder, Forwarding) else declares(holder_class, kind)
    return cast(Offer, holder) if has else None


def ability_with(holder: object, method: str) -> type | None:
    """The one of the holder's abilities that has a method of this name."""
    found = (own for own in ABILITIES_BY_METHOD.get(method, ()) if ability(holder, own) is not None)
    return next(found, None)


class Split(NamedTuple):
    """Positions of the rows to fit and of the rows to predict."""

    train: Ints
    test: Ints


@attrs.frozen(eq=False)
class Request:
    """How a stack would like held-out predictions made.

    splits : the folds that all members share; empty when `leave_one_out` is set.
    row_by_row : leave-one-out or out-of-bag predictions are welcome in place of the folds. The
        learner must still keep `data.clusters` together.
    leave_one_out : only exact leave-one-out predictions will do; the rows are independent.
    cells : for each split, what stands in for `data.x.values`, if columns were learnt from the
        target. Only a learner with the trait `fold_cells` is given any.
    """

    splits: tuple[Split, ...]
    row_by_row: bool = False
    leave_one_out: bool = False
    cells: tuple[Floats, ...] = attrs.field(default=(), kw_only=True)

    def data_for(self, data: Data, number: int) -> Data:
        """All rows, as this split must see them. `data` itself serves the model for new rows."""
        return data.replace(x=data.x.recomputed(self.cells[number])) if self.cells else data

    def through(self, view: Callable[[Features], Features], x: Features) -> "Request":
        """The request for a learner that is shown `view(x)`."""
        return attrs.evolve(self, cells=tuple(view(x.recomputed(c)).values for c in self.cells))


@attrs.frozen(eq=False)
class HeldOutFit:
    """Held-out predictions (NaN on rows never held out), and the model for new rows.

    It unpacks as `predictions, model`.

    row_by_row : they are leave-one-out or out-of-bag, which a ranking of them must allow for.
    """

    predictions: Floats
    model: Any
    votes: Floats | None = None
    row_by_row: bool = attrs.field(default=False, kw_only=True)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.predictions, self.model))


@forwarded(lost_by=["learnt"])
class HoldsOut(Ability, by_methods=True):
    """A learner with a cheaper way than one fit per fold and a refit."""

    def hold_out(self, data: Data, request: Request, context: Context) -> HeldOutFit | None:
        """None declines. One number, such as a penalty, may be tuned over all the rows."""
        raise NotImplementedError


@forwarded(lost_by=())
class Comparable(Ability, by_methods=True):
    """An ensemble that `cb.evaluate` can set beside its own members."""

    def comparable(self) -> Learner:
        """A recipe that predicts the same, but fits every member and records held-out rows."""
        raise NotImplementedError


class Refitter(Protocol):
    """Fits one new problem after another on the same rows, from one thread.

    No fit may depend on those before it, since a boost that resumes or moves prepares anew.
    """

    def fit(self, problem: Problem, seed: int) -> Model: ...

    def last_leaves(self) -> Ints | None:
        """Every row's leaf in the model fitted last, left-out rows too; None without leaves."""


@forwarded(lost_by=["target", "learnt"])
class Prepares(Ability, by_methods=True):
    """A learner that sets up once for many draws or rounds. It must take weights and counts."""

    def prepare(self, x: Features, context: Context) -> Refitter:
        raise NotImplementedError


class Votes(Ability, by_methods=True):
    """A classifier with a raw voting function."""

    def votes(self, x: Features) -> Floats:
        """(rows, classes), larger for the favoured class; or (rows,) for the second of two."""
        raise NotImplementedError


class Leaves(Ability, by_methods=True):
    """A model of values that is constant on each of its leaves."""

    def leaves(self, x: Features) -> Ints:
        """(rows,) positions in `leaf_values()`."""
        raise NotImplementedError

    def leaf_values(self) -> Floats:
        """(leaves,); entries that no row reaches are allowed."""
        raise NotImplementedError

    def with_leaf_values(self, values: Floats) -> Model:
        raise NotImplementedError


@forwarded(lost_by=["target", "learnt"])
class Summable(Ability, by_methods=True):
    """A model of values whose sum with its like is again one model, as with straight lines."""

    def weighted_sum(self, models: Sequence[Any], weights: Floats, constant: float) -> Model:
        """`constant` + Σ weight · model, for models that one recipe fitted on one table."""
        raise NotImplementedError


@attrs.frozen
class Evidence:
    """What the training rows say for a model, with weights at mean 1. None where unknown.

    The likelihoods take the rows as independent, and an ensemble fills in the rest.

    n_rows : how many there were.
    design_effect : how many of them tell the members apart as well as one independent row would.
    """

    log_likelihood: float | None = None
    n_parameters: float | None = None
    log_marginal: float | None = None
    n_rows: int = 1
    design_effect: float = 1.0

    @property
    def log_bic(self) -> float | None:
        """Schwarz's approximation to the log marginal likelihood: −BIC / 2."""
        if self.log_likelihood is None or self.n_parameters is None:
            return None
        n_rows = max(self.n_rows / self.design_effect, 1)
        return self.log_likelihood / self.design_effect - self.n_parameters / 2 * math.log(n_rows)


@forwarded(lost_by=["target", "learnt"])
class HasEvidence(Ability, by_methods=True):
    """A model that knows its likelihood, by which `bma` weighs it."""

    def evidence(self) -> Evidence:
        raise NotImplementedError


@forwarded(lost_by=())
class HasSummary(Ability, by_methods=True):
    """A model with a table for `summary()`."""

    def summary(self) -> pd.DataFrame:
        raise NotImplementedError


@forwarded(lost_by=(), predicts="quantiles")
class HasIntervals(Ability, by_methods=True):
    """A model of values with prediction intervals."""

    def interval(self, x: Features, level: float) -> Floats:
        """(rows, 2) lower and upper bounds that hold a new target with probability `level`."""
        raise NotImplementedError


@forwarded(lost_by=(), predicts="quantiles")
class HasQuantiles(Ability):
    """A model of values with a predictive distribution for each row. It has intervals too."""

    def quantiles(self, x: Features, levels: Floats) -> Floats:
        """(rows, levels) values that a new target stays under with these probabilities."""
        raise NotImplementedError

    def interval(self, x: Features, level: float) -> Floats:
        """(rows, 2) the quantiles that leave equal tails outside `level`."""
        return self.quantiles(x, np.array([1 - level, 1 + level]) / 2)


@forwarded(lost_by=(), predicts=True)
class HasMembers(Ability, by_methods=True):
    """An ensemble that can say what each of its members predicts."""

    def predict_members(self, x: Features) -> Mapping[str, Floats]:
        raise NotImplementedError


@forwarded(lost_by=(), predicts=True)
class HasStages(Ability, by_methods=True):
    """A model that was fitted in rounds."""

    def staged_predict(self, x: Features) -> Iterator[Floats]:
        """The prediction after each round."""
        raise NotImplementedError


@forwarded(lost_by=["features", "target"])
class HasTerms(Ability):
    """A model that may be a weighted sum of others, whose trees are then walked in one pass."""

    def terms(self) -> tuple[list[Term], float] | None:
        """The terms and an intercept, whose sum is its prediction; or else None."""
        raise NotImplementedError


class Decides(Ability):
    """A classifier with a rule of its own, such as a threshold, which `predict` then follows."""

    def decide(self, x: Features) -> Ints | None:
        """(rows,) class codes; or None for the most probable class."""
        raise NotImplementedError


class HasParts(Ability):
    """An ensemble that names its own members for `walk`."""

    def parts(self) -> Mapping[Names, Any]:
        """What `context.fit` returned for each member, by its path from this model."""
        raise NotImplementedError


class CountsFits(Ability):
    """An ensemble's recipe that tells `combinator check` how much work it asks for."""

    def most_fits(self, task: Task, rows: int) -> Mapping[str, tuple[int, Task]]:
        """By parameter: how often at most each learner in it is fitted, and for which task.

        It may raise a SpecError for settings that no table would suit.
        """
        raise NotImplementedError


class LimitsClasses(Ability):
    """A recipe that suits only some numbers of classes, even where a boost has it fit values."""

    def check_classes(self, n_classes: int) -> None:
        """Raise a SpecError if it cannot serve a target with this many."""
        raise NotImplementedError


class WrapsMembers(Ability):
    """An ensemble's recipe that can put a wrapper around each member, inside its own folds."""

    def wrapping(self, kind: str) -> Learner:
        """Itself, with each member in the wrapper of this registry name."""
        raise NotImplementedError


class Repeats(Ability):
    """A model of many like fits, which the report counts where it would otherwise list them."""

    def repeats(self) -> tuple[int, str]:
        """How many there are, and the word for one, such as `(100, "draw")`."""
        raise NotImplementedError


class DependsOnSize(Ability):
    """A learner with settings that act only on some tables. The report shows those that did."""

    def as_applied(self, n_rows: int, prediction_shape: tuple[int, ...]) -> Learner:
        """The same recipe, with each setting that does nothing on such a table at its default."""
        raise NotImplementedError


class HasCurve(Ability):
    """A model with a learning curve for the report."""

    def curve(self) -> tuple[Loss, Floats, Floats | None]:
        """The loss, and its mean from round 0 on: in training up to the last kept, and held out."""
        raise NotImplementedError


def quantiles_of(model: Any, x: Features, levels: Floats) -> Floats:
    """(rows, levels): a model's quantiles, or the ends of its intervals if it has none."""
    if (own := ability(model, HasQuantiles)) is not None:
        return own.quantiles(x, levels)
    return ends_of(lambda level: model.interval(x, level), levels)


def ends_of(interval: Callable[[float], Floats], levels: Floats) -> Floats:
    """Quantiles, along the last axis, from intervals with equal tails."""

    def end(level: float) -> Floats:
        if level == 0.5:
            return np.asarray(interval(1e-9).mean(axis=-1))
        return interval(round(abs(2 * level - 1), 15))[..., int(level > 0.5)]

    distinct, places = np.unique(levels, return_inverse=True)
    ends = np.stack([end(level) for level in distinct.tolist()], axis=-1)
    return np.sort(ends, axis=-1)[..., places]


def votes_of(model: Model, x: Features) -> Floats:
    """(rows, classes): a classifier's votes, or its probabilities if it has none."""
    voter = ability(model, Votes)
    return for_each_class(voter.votes(x) if voter else model.predict(x))


def for_each_class(votes: Floats) -> Floats:
    """(rows, classes), also from the (rows,) votes for the second of two."""
    return np.column_stack([-votes, votes]) if votes.ndim == 1 else votes
