"""Metrics that set one class against the rest."""

from abc import abstractmethod
from typing import Any

import attrs
import numpy as np

from combinator.arrays import Array, Floats, Mask
from combinator.contracts.metric import Metric
from combinator.data.dataset import Data


@attrs.frozen
class AboutClass(Metric):
    """A metric that may be asked about one class. It then sees that as the second of two."""

    positive: str | bool | int | float | None = attrs.field(default=None, kw_only=True)

    tasks = ("classification",)


@attrs.frozen(eq=False)
class OfClass(Metric):
    """A metric of one class against the rest."""

    metric: Metric
    code: int

    tasks = ("classification",)

    @property
    def needs(self) -> Any:
        return self.metric.needs

    @property
    def higher_is_better(self) -> bool:  # type: ignore[override]
        return self.metric.higher_is_better

    def for_data(self, data: Data) -> Metric:
        learnt = self.metric.for_data(data)
        return self if learnt is self.metric else OfClass(learnt, self.code)

    def measure(self, y: Array, predictions: Floats, weight: Floats) -> float:
        return self.metric.measure(*self._as_two(y, predictions), weight)

    def influence(self, y: Array, predictions: Floats, weight: Floats) -> Floats | None:
        return self.metric.influence(*self._as_two(y, predictions), weight)

    def _as_two(self, y: Array, predictions: Floats) -> tuple[Array, Floats]:
        predicted = predictions[:, self.code]
        return (y == self.code).astype(np.intp), np.column_stack([1 - predicted, predicted])


class ByClass(AboutClass):
    """The figure of the second of two classes, or else the mean of the classes that have one."""

    @abstractmethod
    def of_class(self, is_true: Mask, predicted: Floats, weight: Floats) -> tuple[float, Floats]:
        """One class's figure, and each row's influence on it. The weights sum to 1."""

    def is_defined(self, is_true: Mask, predicted: Floats) -> bool:
        return bool(is_true.any())

    def classes(self, count: int) -> range:
        return range(1 if count == 2 else 0, count)

    def measure(self, y: Array, predictions: Floats, weight: Floats) -> float:
        return self._mean(y, predictions, weight)[0]

    def influence(self, y: Array, predictions: Floats, weight: Floats) -> Floats:
        return self._mean(y, predictions, weight)[1]

    def _mean(self, y: Array, predictions: Floats, weight: Floats) -> tuple[float, Floats]:
        shares = weight / weight.sum()
        pairs = ((y == code, predictions[:, code]) for code in self.classes(predictions.shape[1]))
        found = [self.of_class(*pair, shares) for pair in pairs if self.is_defined(*pair)]
        if not found:
            return np.nan, np.full(len(y), np.nan)
        figures, influences = zip(*found, strict=True)
        return float(np.mean(figures)), np.mean(influences, axis=0)
