"""Metrics."""

from abc import ABC, abstractmethod
from typing import ClassVar

from combinator.arrays import Array, Floats
from combinator.contracts.recipe import Recipe
from combinator.data.targets import Task


class Metric(Recipe, ABC):
    """One figure for many predictions. Unlike a loss, it need not be a mean or have a gradient.

    y : (rows,) floats, or class codes. The rows may lack any class.
    predictions : (rows,) values, or (rows, classes) probabilities.
    weight : (rows,) relative weights, all above zero.
    """

    tasks: ClassVar[tuple[Task, ...]] = ("regression",)
    higher_is_better: ClassVar[bool] = True

    @property
    def judges_labels(self) -> bool:
        """If true, `predictions` hold 1 for the class that was chosen and 0 for the others."""
        return False

    @abstractmethod
    def measure(self, y: Array, predictions: Floats, weight: Floats) -> float:
        """The figure, or NaN if these rows do not define it."""

    def influence(self, y: Array, predictions: Floats, weight: Floats) -> Floats | None:
        """(rows,): the derivative of `measure` by each row's weight, times the total weight.

        Standard errors come from it. With None they come from a jackknife, which is slower.
        """
        return None
