"""The estimator for classes."""

from collections.abc import Iterator
from typing import Any, ClassVar, NoReturn

from sklearn.base import ClassifierMixin

from combinator.arrays import Array, Floats
from combinator.data.dataset import Task
from combinator.errors import SpecError
from combinator.estimators.base import Estimator


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """Fits any learner to labels. See `Estimator` for the arguments."""

    task: ClassVar[Task] = "classification"

    @property
    def classes_(self) -> Array:
        """The labels, sorted."""
        assert self._result.classes is not None
        return self._result.classes

    def predict(self, X: Any) -> Array:
        """(rows,) the most probable labels."""
        return self._labels(self._predict(X))

    def predict_proba(self, X: Any) -> Floats:
        """(rows, classes), in the order of `classes_`."""
        return self._predict(X)

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """A boost's labels after each round."""
        return map(self._labels, self._staged(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """A boost's probabilities after each round."""
        return self._staged(X)

    def predict_interval(self, X: Any, level: float = 0.9) -> NoReturn:
        raise SpecError("Intervals are for values. For classes, use predict_proba.")

    def _labels(self, probabilities: Floats) -> Array:
        labels: Array = self.classes_[probabilities.argmax(axis=1)]
        return labels
