"""Rows with known targets, and how badly a model does on them once their cells are changed."""

from collections.abc import Callable
from typing import Any, TypeAlias

import attrs
import numpy as np

from combinator.arrays import Array, Floats, Ints, Mask
from combinator.bundled.losses.choosing import as_loss, loss_for, loss_label, own_loss
from combinator.bundled.metrics.choosing import named_metrics, ready
from combinator.bundled.metrics.function import Function
from combinator.contracts.abilities import Decides, ability
from combinator.contracts.loss import Loss
from combinator.contracts.metric import Metric
from combinator.data import vectors
from combinator.data.dataset import Data
from combinator.data.exposure import Exposed, amounts_of
from combinator.data.features import Features
from combinator.data.new_targets import read_new_targets
from combinator.engine.members.guards import guarded
from combinator.errors import DataError, SpecError, located
from combinator.estimators.base import Estimator
from combinator.estimators.costs import cost_matrix, decisions
from combinator.estimators.positive import chosen_of, positive_of
from combinator.evaluation.explaining.rows import Rows

# The loss on the marked rows, or a metric with the sign that makes more worse.
Badness: TypeAlias = Callable[[Mask], float]


@attrs.frozen(eq=False)
class Trial:
    """
    data : the targets, weights, groups and periods of `rows`.
    name : of the `measure`.
    """

    rows: Rows
    data: Data
    measure: Loss | Metric
    name: str
    costs: Floats | None = None
    higher_is_better: bool = False

    @classmethod
    def of(
        cls,
        model: Estimator,
        rows: Rows,
        y: Any,
        *,
        loss: Any = None,
        metric: Any = None,
        groups: Any = None,
        time: Any = None,
    ) -> "Trial":
        result = rows.subject.result
        with result.roles.naming_columns():
            rows, data = _read(rows, y, groups, time)
        data = data.replace(positive=positive_of(model))
        if metric is None:
            chosen = as_loss(loss) or own_loss(result.fitted.learner, data.task)
            measure = loss_for(chosen, data)
            return cls(rows, data, measure, loss_label(chosen or measure))
        if loss is not None:
            raise SpecError("give a loss or a metric, not both.", "metric")
        try:
            [(name, named)] = named_metrics([metric], data, chosen_of(model) is not None)
            named = ready(named, data)
        except SpecError as error:
            error.path = ("metric", *error.path[1:])
            raise
        costs = cost_matrix(getattr(model, "costs", None), result.kind.names)
        return cls(rows, data, named, name, costs, _higher_is_better(named, data))

    def take(self, rows: Ints) -> "Trial":
        return attrs.evolve(self, rows=self.rows.take(rows), data=self.data.take(rows))

    def badness(self, x: Features) -> Badness:
        """If the rows had the cells of `x`."""
        subject, measure = self.rows.subject, self.measure
        y, weight = self.data.y, self.data.unit_weight
        predictions = amounts_of(subject.result.fitted.predict(x), self.rows.exposure)
        subject.picked(predictions)  # refuses rows without a prediction
        if isinstance(measure, Loss):
            weighted = weight * measure.errors(y, predictions)
            return lambda rows: measure.reported(float(weighted[rows].sum() / weight[rows].sum()))
        if measure.needs == "decision":
            predictions = self.data.target.prediction.as_measured(self._decisions(x, predictions))

        def signed(rows: Mask) -> float:
            with located("metric"), guarded("measuring"):
                figure = measure.measure(y[rows], predictions[rows], weight[rows])
            return -figure if self.higher_is_better else figure

        return signed

    def _decisions(self, x: Features, predictions: Floats) -> Array:
        if self.costs is not None:
            return decisions(predictions, self.costs)
        rule = ability(self.rows.subject.result.fitted, Decides)
        with guarded("predicting"):
            codes: Ints | None = rule.decide(x) if rule else None
        return self.data.target.prediction.decide(predictions) if codes is None else codes


def _higher_is_better(metric: Metric, data: Data) -> bool:
    """A function does not say, so it is shown right predictions and wrong ones."""
    if not isinstance(metric, Function):
        return metric.higher_is_better
    y, right = data.y, data.target.ideal(data.y)
    if data.prediction_shape:  # a little doubt keeps a logarithm finite
        right = 0.9 * right + 0.1 * right.mean(axis=1, keepdims=True)
        wrong = np.roll(right, 1, axis=1)
    else:
        wrong = np.sort(right)[::-1][right.argsort().argsort()]
    return metric.measure(y, right, data.unit_weight) > metric.measure(y, wrong, data.unit_weight)


def _read(rows: Rows, y: Any, groups: Any, time: Any) -> tuple[Rows, Data]:
    """Rows without exposure are left out, as they are from a fit."""
    if y is None:
        raise DataError("y is None, but the loss needs each row's target.")
    kind, names = rows.subject.result.kind, rows.subject.result.target_columns
    cells = rows.vector("y", y, kind.n_columns)
    target = read_new_targets(cells, kind, names)
    if (exposure := rows.exposure) is not None:
        Exposed.of(exposure, target.astype(float), None, rows.kept, rows.source.n_rows)
        rows, target = rows.take(np.flatnonzero(exposure)), target[exposure > 0]
    if len(rows) < 2:
        raise DataError("A column cannot be shuffled among fewer than two rows.")
    groups, time = rows.role("groups", groups), rows.role("time", time)
    return rows, Data(
        rows.x,
        target,
        weight=rows.weight,
        groups=None if groups is None else vectors.read_groups(groups),
        time=None if time is None else vectors.read_periods(time)[0],
        origin=rows.kept,
    ).posed(target, kind)
