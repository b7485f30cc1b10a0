"""Metrics."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np

from combinator.arrays import Array, Floats
from combinator.contracts.recipe import Recipe
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.data.targets import Task
from combinator.errors import SpecError


class Metric(Recipe, ABC):
    """One figure for many predictions. Unlike a loss, it need not be a mean or have a gradient.

    y : as `data.y`, such as (rows,) floats or class codes. The rows may lack any class.
    predictions : what it `needs`, with the rows first.
    weight : (rows,) relative weights, all above zero.

    Attributes
    ----------
    needs : {"raw", "decision", "quantiles", "model"}
        "raw" gives it the model's own predictions, such as values or probabilities. "decision"
        gives it what is decided from them; a class is then 1 in its column and 0 in the others.
        "quantiles" gives it (rows, levels) at its `quantile_levels`.
        "model" gives it what its `ask` gets from each fitted model, which only `evaluate` can do.
    ranks_rows : bool
        Whether it sets rows against one another, so that only the rows of one fit may be measured
        together. For values and classes this is found out by trial.
    """

    tasks: ClassVar[tuple[Task, ...]] = ("regression",)
    higher_is_better: ClassVar[bool] = True
    ranks_rows: ClassVar[bool] = False

    @property
    def needs(self) -> Literal["raw", "decision", "quantiles", "model"]:
        if self.quantile_levels:
            return "quantiles"
        return "decision" if self.judges_labels else "raw"

    @property
    def judges_labels(self) -> bool:
        """A metric of classes may set this, which means `needs = "decision"`."""
        return False

    @property
    def quantile_levels(self) -> tuple[float, ...]:
        """A metric of distributions sets these, which means `needs = "quantiles"`."""
        return ()

    def among(self, quantiles: Floats, levels: Sequence[float]) -> Floats:
        """The quantiles that it measures, from (rows, levels) at these rising levels."""
        is_same = np.abs(np.subtract.outer(self.quantile_levels, levels)) < 1e-9
        if not (is_given := is_same.any(axis=1)).all():
            raise SpecError(
                f"it needs the quantile at {self.quantile_levels[is_given.argmin()]:g}, but the "
                f"forecasts have the levels {', '.join(f'{level:g}' for level in levels)}. Give "
                'it a level that they bound, as in cb.metric("coverage", level=0.8) for 0.1 and '
                "0.9."
            )
        return quantiles[:, is_same.argmax(axis=1)]

    def for_data(self, data: Data) -> "Metric":
        """The metric as learnt from these training rows, such as with their chances of censoring.

        If this is another object, `evaluate` learns it in each fold and averages the folds.
        """
        return self

    def ask(self, model: Any, x: Features) -> Floats:
        """If it needs the "model": what to measure for these rows, such as their intervals."""
        raise NotImplementedError('a metric that needs the "model" must define ask')

    @abstractmethod
    def measure(self, y: Array, predictions: Floats, weight: Floats) -> float:
        """The figure, or NaN if these rows do not define it."""

    def influence(self, y: Array, predictions: Floats, weight: Floats) -> Floats | None:
        """(rows,): the derivative of `measure` by each row's weight, times the total weight.

        Standard errors come from it. With None they come from a jackknife, which is slower.
        """
        return None
