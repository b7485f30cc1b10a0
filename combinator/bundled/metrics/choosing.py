"""The metrics that a user asked for, checked against the data."""

from collections.abc import Mapping
from typing import Any

from combinator.arrays import Floats
from combinator.bundled.metrics.by_class import AboutClass, OfClass
from combinator.bundled.metrics.function import FunctionOfClasses, as_metric
from combinator.contracts.metric import Metric
from combinator.data.class_codes import ClassCodes, positive_code
from combinator.data.dataset import Data
from combinator.data.targets import Target
from combinator.engine.specs.building import kind_of, resolve
from combinator.errors import SpecError, located


def for_data(metric: Metric, data: Data) -> Metric:
    """Checked against these rows, and `ready`."""
    return ready(_checked(metric, data), data)


def ready(metric: Metric, data: Data) -> Metric:
    """To measure predictions that are already made, having learnt from these rows."""
    if metric.needs == "model" or (metric.needs == "quantiles" and not stated_levels(data.target)):
        raise SpecError(f'the metric "{kind_of(metric)}" needs a model that evaluate has fitted.')
    return metric.for_data(data)


def stated_levels(kind: Target) -> tuple[float, ...]:
    """Those of a kind whose raw predictions are quantiles; none for any other."""
    return tuple(getattr(kind.prediction, "levels", ()))


def shown_to(metric: Metric, predictions: Floats, kind: Target) -> Floats:
    """What the metric needs of raw predictions."""
    if metric.needs == "raw":
        return predictions
    if metric.needs == "quantiles":
        return metric.among(predictions, stated_levels(kind))
    return kind.prediction.as_measured(kind.prediction.decide(predictions))


def _checked(metric: Metric, data: Data) -> Metric:
    """Checked against the data, and turned to the class that it is about."""
    if not any(task in metric.tasks for task in (data.task, *data.target.judged_as)):
        raise SpecError(f'the metric "{kind_of(metric)}" does not serve {data.task}.')
    if not isinstance(metric, AboutClass):
        return metric
    code = positive_code(data)
    if metric.positive is not None:
        with located("positive"):
            code = ClassCodes(data.target.names).code_of(metric.positive)
    return metric if code is None else OfClass(metric, code)


def named_metrics(given: Any, data: Data, is_chosen: bool = False) -> list[tuple[str, Metric]]:
    """From one metric, a list of them, or a mapping that names them. They have learnt nothing yet.

    is_chosen : the user named the positive class.
    """
    if given is None:
        return []
    if isinstance(given, Mapping) and "kind" not in given:
        entries = [(str(name), entry) for name, entry in given.items()]
    else:
        entries = [("", entry) for entry in (given if isinstance(given, list | tuple) else [given])]
    with located("metrics"):
        return [_named(name, entry, data, is_chosen) for name, entry in entries]


def subject_of(metric: Metric, data: Data) -> str:
    """What a figure is of, where its name leaves that open: its class, or a function's input."""
    if isinstance(metric, OfClass):
        return f'class "{data.labels[metric.code]}"'
    if not isinstance(metric, FunctionOfClasses):
        return ""
    of = "each class" if metric.code is None else f'"{data.labels[metric.code]}"'
    if not metric.takes_labels:
        return f"probabilities of {of}"
    return f"labels, class {of}" if metric.is_told_the_class else "labels"


def _named(name: str, entry: Any, data: Data, is_chosen: bool) -> tuple[str, Metric]:
    if callable(entry) and not isinstance(entry, Metric | type):
        function = as_metric(entry, data, is_chosen)
        return name or function.name, function
    metric = resolve(entry, Metric)
    return name or kind_of(metric), _checked(metric, data)
