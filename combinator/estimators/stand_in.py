"""What acts for an estimator whose `y` a plugin has claimed, as a number of separate targets."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

import attrs

from combinator.contracts.context import Context
from combinator.contracts.learner import Learner
from combinator.data.cells import Cells
from combinator.data.dataset import Data
from combinator.data.targets import Target
from combinator.data.training import Training
from combinator.engine.members.fitted import Fitted

Method = TypeVar("Method", bound=Callable[..., Any])


@attrs.frozen(eq=False)
class StandIn(ABC):
    """Fits and answers for an estimator, where the hook `combinator_claim` took its `y`.

    The claiming kind names a subclass as its `stand_in`. It divides `y` into targets of the
    estimator's usual kind, by which `evaluate`, `importance` and the command line then go.

    Attributes
    ----------
    estimator : Estimator
        The user's own, which holds the settings and the fit.
    kind : Target
        The kind that claimed `y`.
    """

    estimator: Any
    kind: Target

    @abstractmethod
    def problems(self, data: Data) -> Mapping[str, Data]:
        """By name, each target's own rows among these."""

    @abstractmethod
    def fit(self, learner: Learner, training: Training, context: Context) -> Fitted:
        """One model of all the targets."""

    @abstractmethod
    def models(self, fitted: Fitted) -> Mapping[str, Fitted]:
        """What `fit` returned, as a model of each target."""

    @abstractmethod
    def estimators(self) -> Mapping[str, Any]:
        """The fitted estimator, as one of each target."""

    @abstractmethod
    def outcomes(self, y: Any) -> Mapping[str, Cells]:
        """Each target's cells in the `y` of new rows, with gaps where it is unknown."""

    @abstractmethod
    def narrowed(self, of: Any) -> tuple[Any, Any]:
        """The one of `estimators` that an explanation's `of` means, and what it means there."""

    @abstractmethod
    def answer(self, name: str, /, *arguments: Any, **named: Any) -> Any:
        """What the fitted estimator's method or property of this name gives."""


def handed_over(method: Method) -> Method:
    """If the fit had a stand-in, that answers in the method's place."""

    @functools.wraps(method)
    def call(self: Any, /, *arguments: Any, **named: Any) -> Any:
        if (result := self.__dict__.get("result_")) is not None and result.kind.stand_in:
            return self.stand_in().answer(method.__name__, *arguments, **named)
        return method(self, *arguments, **named)

    return cast(Method, call)
