"""The base of a learner that poses another target to its learner."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import attrs
import numpy as np

from combinator.arrays import Floats, known_rows
from combinator.contracts.abilities import HasParts, HeldOutFit, HoldsOut, Names, Request
from combinator.contracts.context import Context
from combinator.contracts.exporting import Exports, Traced
from combinator.contracts.learner import Learner, Model, Traits
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.data.targets import Task
from combinator.engine.members.fitted import Fitted
from combinator.engine.members.guards import as_learner, check
from combinator.errors import FitError, located


@attrs.frozen(eq=False)
class Reduced(Model, HasParts, Exports):
    """The model of a reduction.

    reduction : as `learn` returned it.
    models : one for each problem, by its name.
    """

    reduction: "Reduction"
    models: Mapping[str, Fitted]

    def predict(self, x: Features) -> Floats:
        shown = self.reduction.features(x)
        return self.reduction.output({n: model.predict(shown) for n, model in self.models.items()})

    def parts(self) -> Mapping[Names, Fitted]:
        return {(name,): model for name, model in self.models.items()}

    def export(self, x: Traced) -> Floats:
        traced: Any = x
        shown: Any = self.reduction.features(traced)
        return self.reduction.output({n: shown.predict(model) for n, model in self.models.items()})


@attrs.frozen
class Reduction(Learner, HoldsOut):
    """The base of a learner that poses other targets to its learner, and maps the answers back.

    A subclass states the `tasks` that it serves, and defines `pose` and `output`. One that poses
    its problems on other rows or columns defines `features` too. While the rows stay the same and
    nothing is learnt, the learner keeps its shortcut for holding rows out.

    Parameters
    ----------
    learner : Learner, str or a foreign estimator
        What is fitted on each problem.

    Examples
    --------
    >>> import combinator as cb
    >>> class Parts(cb.plugin.Reduction):
    ...     tasks = ("regression",)
    ...     def pose(self, data):
    ...         gain, loss = data.y.clip(min=0), (-data.y).clip(min=0)
    ...         return {"gain": data.replace(y=gain), "loss": data.replace(y=loss)}
    ...     def output(self, predictions):
    ...         return predictions["gain"] - predictions["loss"]
    >>> cb.Regressor(Parts("constant")).fit([[1], [2]], [-1, 5]).predict([[3]])
    array([2.])
    """

    tasks: ClassVar[tuple[Task, ...]]

    learner: Learner = attrs.field(converter=as_learner)

    @abstractmethod
    def pose(self, data: Data) -> Mapping[str, Data]:
        """The problems by name, each made with `data.posed(y, kind)`.

        For other rows, start from `data.take(rows)`, which may repeat a row or leave it out. The
        rows that come from one row then stay together in every split and draw.
        """

    @abstractmethod
    def output(self, predictions: Mapping[str, Floats]) -> Floats:
        """Its own predictions, from those of each problem's model for the rows of `features`."""

    def features(self, x: Features) -> Features:
        """What the models are asked about for these new rows, with the columns that `pose` gave."""
        return x

    def learn(self, data: Data) -> Self:
        """A copy with the settings that these training rows decide, which then poses and outputs.

        It may read the target, so it is called anew in every fold and draw.
        """
        return self

    @property
    def traits(self) -> Traits:
        own = self.learner.traits
        as_given = {"missing": True, "categories": True, "all_levels": False}
        counts = own.counts and not self._overrides("learn")
        return attrs.evolve(own, tasks=self.tasks, counts=counts, probabilities=True, **as_given)

    def check(self, data: Data) -> None:
        for problem in self.learn(data)._problems(data).values():
            with located("learner"):
                check(self.learner, problem)

    def fit(self, data: Data, context: Context) -> Reduced:
        learnt, context = self.learn(data), self._inside(context)
        problems = learnt._problems(data)

        def fit_one(name: str) -> Fitted:
            model: Fitted = context.fit(self.learner, problems[name], name, share=1 / len(problems))
            return model

        return Reduced(learnt, dict(zip(problems, context.map(fit_one, problems), strict=True)))

    def hold_out(self, data: Data, request: Request, context: Context) -> HeldOutFit | None:
        if self._overrides("learn") or self._overrides("features"):
            return None
        problems, context, fits = self._problems(data), self._inside(context), {}
        if not all(_has_rows_of(problem, data) for problem in problems.values()):
            return None
        for name, problem in problems.items():
            fit = context.hold_out(self.learner, problem, name, request, share=1 / len(problems))
            if fit is None:
                return None
            fits[name] = fit
        held = np.all([known_rows(fit.predictions) for fit in fits.values()], axis=0)
        predictions = np.full((len(data), *data.prediction_shape), np.nan)
        if held.any():
            predictions[held] = self.output({n: fit.predictions[held] for n, fit in fits.items()})
        model = Reduced(self, {name: fit.model for name, fit in fits.items()})
        return HeldOutFit(predictions, model, row_by_row=any(f.row_by_row for f in fits.values()))

    def _problems(self, data: Data) -> dict[str, Data]:
        problems = self.pose(data)
        if not (isinstance(problems, Mapping) and problems):
            raise FitError("pose must return a mapping of names to Data, with at least one.")
        return {name: _kept_together(problem, data) for name, problem in problems.items()}

    def _inside(self, context: Context) -> Context:
        return context if self.traits.spreads else context.local()

    def _overrides(self, method: str) -> bool:
        return getattr(type(self), method) is not getattr(Reduction, method)


def _has_rows_of(problem: Data, data: Data) -> bool:
    return np.array_equal(problem.origin, data.origin)


def _kept_together(problem: Data, data: Data) -> Data:
    """Rows that were made from one row are a group, and not copies of each other."""
    if _has_rows_of(problem, data) or (clusters := problem.clusters) is None:
        return problem
    return problem.replace(groups=clusters)
