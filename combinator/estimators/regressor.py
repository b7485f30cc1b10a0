"""The estimator for values."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar

import numpy as np
from sklearn.base import RegressorMixin

from combinator.arrays import Floats
from combinator.contracts.abilities import HasIntervals
from combinator.contracts.fields import Bounds, conform
from combinator.data.dataset import Task
from combinator.errors import located
from combinator.estimators.base import Estimator


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    """Fits any learner to a numeric target. See `Estimator` for the arguments."""

    task: ClassVar[Task] = "regression"

    def predict(self, X: Any) -> Floats:
        """(rows,)"""
        predictions = self._predict(X)
        return predictions if predictions.flags.writeable else predictions.copy()

    def predict_interval(self, X: Any, level: float = 0.9) -> Floats:
        """(rows, 2) bounds that hold a new row's target with probability `level`."""
        with located("level"):
            level = conform(level, Annotated[float, Bounds(0, 1, "both")])
        model = self._need(
            HasIntervals,
            "makes no held-out predictions, which intervals come from. Put it in a Stack, even "
            "as the only member, or in a Bag.",
        )
        x = self._read(X)
        with self._limits(x):
            return self._complete(model.interval(x, level)) if len(x) else np.empty((0, 2))

    def staged_predict(self, X: Any) -> Iterator[Floats]:
        """A boost's predictions after each round."""
        return self._staged(X)
