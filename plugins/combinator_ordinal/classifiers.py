"""Two ways for any classifier to learn ordered classes."""

from collections.abc import Mapping

import attrs
import numpy as np

import combinator.plugin as cb
from combinator_ordinal.cumulative import from_any_cuts


@attrs.frozen
class Unordered(cb.Reduction):
    """Fits a classifier to the classes, whose order it does not know.

    Parameters
    ----------
    learner : Learner, str or a foreign estimator
        The classifier.
    """

    tasks = ("ordinal",)

    def pose(self, data: cb.Data) -> dict[str, cb.Data]:
        return {"classes": data.posed(data.y, cb.Classes(data.n_classes, data.target.names))}

    def output(self, predictions: Mapping[str, cb.Floats]) -> cb.Floats:
        return predictions["classes"]


@attrs.frozen
class ByCut(cb.Reduction):
    """Fits a classifier at each cut between two classes, to whether a row lies above it.

    Chances that cross are sorted.

    Parameters
    ----------
    learner : Learner, str or a foreign estimator
        The classifier.
    """

    tasks = ("ordinal",)

    def pose(self, data: cb.Data) -> dict[str, cb.Data]:
        return {
            f"cut {cut}": data.posed((data.y >= cut).astype(np.intp), cb.Classes(2))
            for cut in range(1, data.n_classes)
        }

    def output(self, predictions: Mapping[str, cb.Floats]) -> cb.Floats:
        below = [predictions[f"cut {cut + 1}"][:, 0] for cut in range(len(predictions))]
        return from_any_cuts(np.column_stack(below))
