"""A plugin with a kind of target of two columns: the low and the high end of a span."""

import attrs
import numpy as np

import combinator as cb
from combinator.plugin import Loss, Metric, Prediction, Target, hookimpl


@attrs.frozen
class Ends(Prediction):
    part = "end"
    names = ("low", "high")

    def decide(self, predictions):
        return predictions.mean(axis=1)


@attrs.frozen(eq=False)
class Span(Target):
    """The two ends of a span."""

    task = "span"
    estimator = f"{__name__}:Spans"
    loss = "end_error"
    combiner = "mean"
    metrics = ("middle_error",)
    n_columns = 2
    prediction = Ends()

    def preset(self, name):
        ends = cb.learner("column", source=["a", "b"])
        return cb.Stack({"ends": ends, "constant": "constant"}, "best", cv=3)


class Spans(cb.Estimator):
    task = "span"

    def __init__(
        self,
        learner=None,
        *,
        random_state=None,
        n_jobs=None,
        cache=None,
        verbose=False,
        time_limit=None,
        warm_start=False,
        roles=None,
        cache_limit=10.0,
        units=None,
    ):
        vars(self).update({key: value for key, value in locals().items() if key != "self"})


@attrs.frozen
class EndError(Loss):
    tasks = ("span",)

    def value(self, y, scores):
        return np.square(y - scores).sum(axis=1)

    def gradient(self, y, scores):
        return 2 * (scores - y)

    def curvature(self, y, scores):
        return np.full(y.shape, 2.0)

    def best_constant(self, data):
        return np.average(data.y, axis=0, weights=data.unit_weight)


@attrs.frozen
class MiddleError(Metric):
    """In units of the training rows' mean width."""

    width: float = np.nan

    tasks = ("span",)
    needs = "decision"
    higher_is_better = False

    def for_data(self, data):
        return MiddleError(float(np.diff(data.y).mean()))

    def measure(self, y, predictions, weight):
        return np.average(np.abs(y.mean(axis=1) - predictions), weights=weight) / self.width


@hookimpl
def combinator_targets():
    return {"span": Span}


@hookimpl
def combinator_losses():
    return {"end_error": EndError}


@hookimpl
def combinator_metrics():
    return {"middle_error": MiddleError}
