"""The logarithmic opinion pool."""

from typing import Annotated

import attrs
import numpy as np
from scipy import optimize, special

from combinator.arrays import Floats, softmax
from combinator.contracts.combiner import Combination, Combiner, CombinerTraits, HeldOut, Outputs
from combinator.contracts.context import Context
from combinator.contracts.fields import Bounds

# In units of one row's loss. It matters only where the members separate the classes, and the
# weights would otherwise grow without end.
PENALTY = 0.01


@attrs.frozen(eq=False)
class Pooled(Combination):
    weights: Floats
    floor: float

    def predict(self, outputs: Outputs) -> Floats:
        return softmax(_logs(outputs, self.floor) @ self.weights)


@attrs.frozen
class LogPool(Combiner):
    """softmax(Σ w·log p), with the w ≥ 0 of least log loss. Their sum is free, so it calibrates.

    floor : smaller probabilities count as this, so that one member's zero is no veto.
    """

    floor: Annotated[float, Bounds(0, 0.5, "both")] = 1e-6

    traits = CombinerTraits(tasks=("classification",), non_negative=True)

    def fit(self, held_out: HeldOut, context: Context) -> Pooled:
        y, size = held_out.data.y, len(held_out.names)
        share = held_out.data.unit_weight / held_out.data.unit_weight.sum()
        logs = _logs(held_out, self.floor)
        against_truth = logs - logs[np.arange(len(y)), y][:, None]
        flat, penalty = against_truth.reshape(-1, size), PENALTY / len(y)

        def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
            scores = (flat @ weights).reshape(len(y), -1)
            losses = special.logsumexp(scores, axis=1)
            pull = np.exp(scores - losses[:, None]) * share[:, None]
            excess = max(weights.sum() - 1, 0)
            return share @ losses + penalty * excess**2 / 2, pull.ravel() @ flat + penalty * excess

        solved = optimize.minimize(
            loss_and_gradient,
            np.full(size, 1 / size),
            jac=True,
            bounds=[(0, None)] * size,
            options={"ftol": 1e-15, "gtol": 1e-9},
        )
        return Pooled(solved.x, self.floor)


def _logs(outputs: Outputs, floor: float) -> Floats:
    """(rows, classes, members)"""
    return np.ascontiguousarray(np.log(np.maximum(outputs.predictions, floor)).swapaxes(1, 2))
