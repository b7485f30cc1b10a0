"""One recipe on one sample."""

from collections.abc import Collection
from typing import Any, Generic, Self, TypeVar

from combinator.arrays import Floats
from combinator.contracts.learner import Learner
from combinator.contracts.recipe import Recipe
from combinator.data.targets import Target, Task
from combinator.engine.registry.plugins import estimator_of, installed
from combinator.engine.specs.building import kind_of
from combinator.errors import DataError, SpecError
from combinator.estimators.base import Estimator
from combinator.tools.kit.samples import Sample, samples_of

Checked = TypeVar("Checked", bound=Recipe)


class Case(Generic[Checked]):
    """estimators : those that checks have fitted so far, which are then saved and pickled."""

    def __init__(self, recipe: Checked, sample: Sample) -> None:
        self.recipe, self.sample = recipe, sample
        self.estimators: list[tuple[Estimator, Sample]] = []

    @property
    def checked(self) -> tuple[str, type]:
        """The name and the class of what is being checked."""
        return kind_of(self.recipe), type(self.recipe)

    @classmethod
    def all_of(cls, recipe: Checked, tasks: Collection[Task]) -> list[Self]:
        """A recipe may refuse two classes or three, but no whole task that it declares."""
        name, known = kind_of(recipe), tuple(installed().names(Target))
        if not tasks or not set(tasks) <= set(known):
            raise AssertionError(f'"{name}" has tasks={tasks!r}. Choose a tuple from {known}.')
        cases = []
        for task in tasks:
            offered = [cls(recipe, sample) for sample in samples_of(task)]
            refusals = [case.refusal() for case in offered]
            if all(refusals):
                raise AssertionError(
                    f'"{name}" declares {task}, but refuses the sample: {refusals[0]} Correct its '
                    "tasks, or give it parameters that suit the columns x0 to x3 and the members "
                    "a, b and c."
                )
            cases += [case for case, refusal in zip(offered, refusals, strict=True) if not refusal]
        return cases

    def refusal(self) -> str | None:
        try:
            self.admit()
        except (SpecError, DataError) as error:
            return str(error)
        except Exception:  # no refusal but a fault, which the first check reports
            return None
        return None

    def admit(self) -> None:
        """Let the recipe look at the sample, as it may before any fit."""
        raise NotImplementedError

    def host(self) -> Learner:
        """A learner that puts the recipe to use."""
        raise NotImplementedError

    def estimate(self, learner: Learner, sample: Sample | None = None, **rows: Any) -> Estimator:
        """Fit and predict as a user would."""
        sample = sample or self.sample
        estimator: Estimator = estimator_of(sample.task)(learner, random_state=0)
        predictions_of(estimator.fit(sample.table, sample.given_y, **rows), sample)
        self.estimators.append((estimator, sample))
        return estimator


def predictions_of(estimator: Estimator, sample: Sample) -> Floats:
    estimator.predict(sample.new_table)
    return estimator.predict_raw(sample.new_table)
