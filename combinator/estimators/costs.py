"""The costs of mistakes between classes, and the decisions that make them least."""

import numbers
import sys
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from combinator.arrays import Array, Floats, Ints
from combinator.data.class_codes import ClassCodes
from combinator.errors import SpecError, brief, located

# By true class: the cost of missing it, or the cost of each prediction.
Costs: TypeAlias = dict[Any, float | dict[Any, float]]
# Expected costs this close, as a share of their size, differ only by rounding.
TIE = 1e-12


def cost_matrix(costs: Any, classes: Array) -> Floats | None:
    """(true, predicted); None without costs. A mistake that is not named costs 1, and a hit 0."""
    if costs is None:
        return None
    matrix = 1.0 - np.eye(len(classes))
    for true, cost in by_code(costs, classes).items():
        if isinstance(cost, dict):
            matrix[true, list(cost)] = list(cost.values())
        else:
            matrix[true] *= cost
    return matrix


def decisions(probabilities: Floats, matrix: Floats | None) -> Ints:
    """(rows,) the code of least expected cost. A tie, or no matrix, gives the most probable."""
    if matrix is not None:
        expected = probabilities @ (matrix / (matrix.max() or 1.0))
        is_least = expected <= expected.min(axis=1, keepdims=True) * (1 + TIE)
        probabilities = np.where(is_least, probabilities, -1.0)
    codes: Ints = probabilities.argmax(axis=1)
    return codes


def read_costs(costs: Any) -> Costs:
    """Checks all that can be checked without knowing the classes."""
    with located("costs"):
        if not isinstance(costs, Mapping):
            raise SpecError(
                "expected {true class: cost of missing it} or {true class: {predicted class: "
                f"cost}}}}, but got {brief(costs)}."
            )
        read: Costs = {}
        for true, cost in costs.items():
            with located(str(true)):
                read[true] = _row(cost) if isinstance(cost, Mapping) else _amount(cost)
        return read


def by_code(costs: Any, classes: Array) -> Costs:
    """The same costs, with each class's position in place of its label."""
    read, codes = read_costs(costs), ClassCodes(classes)
    with located("costs"):
        return {
            true: codes.keyed(cost) if isinstance(cost, dict) else cost
            for true, cost in codes.keyed(read).items()
        }


def _row(costs: Mapping[Any, Any]) -> dict[Any, float]:
    row = {}
    for predicted, cost in costs.items():
        with located(str(predicted)):
            row[predicted] = _amount(cost)
    return row


def _amount(cost: Any) -> float:
    cost = cost.item() if isinstance(cost, np.generic) else cost
    is_number = isinstance(cost, numbers.Real) and not isinstance(cost, bool)
    if is_number and 0 <= cost <= sys.float_info.max:
        return float(cost)
    advice = " For a gain, raise every cost of that true class alike." * (is_number and cost < 0)
    raise SpecError(f"a cost is a finite number of 0 or more, but got {brief(cost)}.{advice}")
