"""Any classifier as a learner of ordered classes."""

from collections.abc import Mapping

import attrs

import combinator.plugin as cb


@attrs.frozen
class Unordered(cb.Reduction):
    """Fits a classifier to the classes, whose order it does not know.

    Parameters
    ----------
    learner : Learner, str or a foreign estimator
        The classifier.
    """

    tasks = ("ordinal",)
    takes_inner_name = True

    def pose(self, data: cb.Data) -> dict[str, cb.Data]:
        return {"classes": data.posed(data.y, cb.Classes(data.n_classes, data.target.names))}

    def output(self, predictions: Mapping[str, cb.Floats]) -> cb.Floats:
        return predictions["classes"]
