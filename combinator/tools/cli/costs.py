"""`--cost` and `--positive`, read against a target's classes, and the score that costs add."""

from collections.abc import Sequence
from typing import Any

import attrs
import click
import numpy as np
import pandas as pd

from combinator.arrays import Array, Floats
from combinator.contracts.metric import Metric
from combinator.data.class_codes import ClassCodes, chosen_positive
from combinator.data.targets import EVERY_TASK
from combinator.errors import SpecError, brief, suggest
from combinator.estimators.base import Estimator
from combinator.estimators.costs import Costs, read_costs


@attrs.frozen(eq=False)
class MeanCost(Metric):
    """matrix : (true, predicted) the cost of each decision."""

    matrix: Floats

    tasks = EVERY_TASK
    higher_is_better = False
    needs = "decision"

    def measure(self, y: Array, predictions: Floats, weight: Floats) -> float:
        return float(np.average(self._paid(y, predictions), weights=weight))

    def influence(self, y: Array, predictions: Floats, weight: Floats) -> Floats:
        return self._paid(y, predictions) - self.measure(y, predictions, weight)

    def _paid(self, y: Array, chosen: Floats) -> Floats:
        return np.asarray(self.matrix[y, chosen.argmax(axis=1)])


def fitted_classes(estimator: Estimator) -> list[Any]:
    """Those of each target."""
    stand_in = estimator.stand_in()
    each = stand_in.estimators().values() if stand_in else [estimator]
    return [own.result_.classes for own in each]


def shared_classes(by_target: Sequence[Array], option: str) -> Array:
    """One reading of the option must serve every target."""
    if any(own.tolist() != by_target[0].tolist() for own in by_target):
        raise click.UsageError(
            f"{option} applies to every target, but their classes differ. Fit the targets apart."
        )
    return by_target[0]


def set_costs(
    estimator: Estimator, given: Sequence[tuple[str, float]], by_target: Sequence[Array]
) -> None:
    """They replace all costs of a spec or a saved model."""
    if not given:
        return
    if not hasattr(estimator, "costs"):
        raise click.UsageError(f"--cost is for classes, and not for {estimator.task}.")
    estimator.set_params(costs=read_costs(_costs(given, shared_classes(by_target, "--cost"))))


def set_positive(estimator: Estimator, given: str | None, by_target: Sequence[Array]) -> None:
    """It replaces that of a spec or a saved model."""
    if given is None:
        return
    if not hasattr(estimator, "positive"):
        raise click.UsageError(f"--positive is for classes, and not for {estimator.task}.")
    classes = shared_classes(by_target, "--positive")
    try:
        code = chosen_positive(given, classes)
    except SpecError as error:
        error.path = ("--positive",)
        raise
    estimator.set_params(positive=pd.Index(classes).tolist()[code])


def _costs(given: Sequence[tuple[str, float]], classes: Array) -> Costs:
    labels, codes = list(pd.Index(classes)), ClassCodes(classes)
    named: dict[tuple[int, ...], float] = {}
    for text, cost in given:
        if (key := _classes_in(text, codes)) in named:
            raise SpecError(f"{brief(text)} is given twice.", "--cost")
        named[key] = cost
    costs: Costs = {}
    for true in dict.fromkeys(key[0] for key in named):
        row = {labels[key[1]]: c for key, c in named.items() if key[0] == true and key[1:]}
        if (miss := named.get((true,))) is None:
            costs[labels[true]] = row
        else:
            others = dict.fromkeys(labels[:true] + labels[true + 1 :], miss)
            costs[labels[true]] = others | row if row else miss
    return costs


def _classes_in(text: str, codes: ClassCodes) -> tuple[int, ...]:
    """A label may hold a colon itself, so every place to split is tried."""
    if (code := codes.find(text)) is not None:
        return (code,)
    halves = [(text[:at], text[at + 1 :]) for at, mark in enumerate(text) if mark == ":"]
    unknown = text
    for true, predicted in halves:
        first, second = codes.find(true), codes.find(predicted)
        if first is not None and second is not None:
            return first, second
        if first is not None or second is not None:
            unknown = true if first is None else predicted
    hint = suggest(unknown, codes.exact)
    raise SpecError(f"{brief(unknown)} is not a class of the target. {hint}", "--cost")
