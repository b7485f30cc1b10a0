"""Optional abilities of learners and models. Ensembles ask for these, never for a class."""

import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar, cast

import attrs
import numpy as np
import pandas as pd

from combinator.arrays import Floats, Ints
from combinator.contracts.context import Context
from combinator.contracts.learner import Learner, Model
from combinator.data.dataset import Data, Problem
from combinator.data.features import Features

Ability = TypeVar("Ability")


class Forwarding:
    """A wrapper with the abilities of its `inner` learner or model, and no others."""

    @property
    def inner(self) -> object:
        raise NotImplementedError


def ability(holder: object, protocol: Callable[..., Ability]) -> Ability | None:
    """The holder if it has the ability, else None."""
    if not _implements(type(holder), protocol):  # type: ignore[arg-type]
        return None
    if isinstance(holder, Forwarding) and ability(holder.inner, protocol) is None:
        return None
    return cast(Ability, holder)


@functools.cache
def _implements(holder_class: type, protocol: Any) -> bool:
    names = [name for name in vars(protocol) if not name.startswith("_")]
    return all(callable(getattr(holder_class, name, None)) for name in names)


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
    """

    splits: tuple[Split, ...]
    row_by_row: bool = False
    leave_one_out: bool = False


@attrs.frozen(eq=False)
class HeldOutFit:
    """Held-out predictions (NaN on rows never held out), and the model for new rows."""

    predictions: Floats
    model: Model
    votes: Floats | None = None


class HoldsOut(Protocol):
    """A learner with a cheaper way than one fit per fold and a refit."""

    def hold_out(self, data: Data, request: Request, context: Context) -> HeldOutFit | None:
        """None declines. One number, such as a penalty, may be tuned over all the rows."""


class Comparable(Protocol):
    """An ensemble that `cb.evaluate` can set beside its own members."""

    def comparable(self) -> Learner:
        """A recipe that predicts the same, but fits every member and records held-out rows."""


class Refitter(Protocol):
    """Fits one new problem after another on the same rows, from one thread."""

    def fit(self, problem: Problem, seed: int) -> Model: ...

    def last_leaves(self) -> Ints | None:
        """Every row's leaf in the model fitted last, left-out rows too; None without leaves."""


class Prepares(Protocol):
    """A learner that sets up once for many draws or rounds. It must take weights and counts."""

    def prepare(self, x: Features, context: Context) -> Refitter: ...


class Votes(Protocol):
    """A classifier with a raw voting function."""

    def votes(self, x: Features) -> Floats:
        """(rows, classes), larger for the favoured class; or (rows,) for the second of two."""


class Leaves(Protocol):
    """A model of values that is constant on each of its leaves."""

    def leaves(self, x: Features) -> Ints:
        """(rows,) positions in `leaf_values()`."""

    def leaf_values(self) -> Floats:
        """(leaves,); entries that no row reaches are allowed."""

    def with_leaf_values(self, values: Floats) -> Model: ...


class Summable(Protocol):
    """A model of values whose sum with its like is again one model, as with straight lines."""

    def weighted_sum(self, models: Sequence[Any], weights: Floats, constant: float) -> Model:
        """`constant` + Σ weight · model, for models that one recipe fitted on one table."""


@attrs.frozen
class Evidence:
    """What the training rows say for a model, with weights at mean 1. None where unknown.

    n_rows : how many there were. An ensemble fills it in.
    """

    log_likelihood: float | None = None
    n_parameters: float | None = None
    log_marginal: float | None = None
    n_rows: int = 1

    @property
    def log_bic(self) -> float | None:
        """Schwarz's approximation to the log marginal likelihood: −BIC / 2."""
        if self.log_likelihood is None or self.n_parameters is None:
            return None
        return self.log_likelihood - self.n_parameters / 2 * math.log(self.n_rows)


class HasEvidence(Protocol):
    def evidence(self) -> Evidence: ...


class HasSummary(Protocol):
    def summary(self) -> pd.DataFrame: ...


class HasIntervals(Protocol):
    def interval(self, x: Features, level: float) -> Floats:
        """(rows, 2) lower and upper bounds that hold a new target with probability `level`."""


class HasMembers(Protocol):
    def predict_members(self, x: Features) -> Mapping[str, Floats]: ...


class HasStages(Protocol):
    def staged_predict(self, x: Features) -> Iterator[Floats]:
        """The prediction after each round."""


def votes_of(model: Model, x: Features) -> Floats:
    """(rows, classes): a classifier's votes, or its probabilities if it has none."""
    voter = ability(model, Votes)
    votes = voter.votes(x) if voter else model.predict(x)
    return np.column_stack([-votes, votes]) if votes.ndim == 1 else votes
