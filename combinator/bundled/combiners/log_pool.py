"""The logarithmic opinion pool."""

from typing import Annotated, Literal, NamedTuple

import attrs
import numpy as np

from combinator.arrays import Floats, softmax
from combinator.bundled.combiners.base_rate import at_base_rate
from combinator.bundled.combiners.solvers import non_negative
from combinator.contracts.combiner import Combination, Combiner, CombinerTraits, HeldOut, Outputs
from combinator.contracts.context import Context
from combinator.contracts.fields import Bounds

# In units of one row's loss. It matters only where the members separate the classes, and the
# weights would otherwise grow without end.
PENALTY = 0.01
HIGHEST_AUTO_FLOOR = 0.003
# The gain for each row that a Newton step still promises.
CONVERGED = 1e-10
# Members that agree make the Hessian singular. This changes the steps, but not where they end.
DAMPING = 1e-10
MOST_STEPS = 100
MOST_HALVINGS = 50


@attrs.frozen(eq=False)
class Pooled(Combination):
    weights: Floats
    floor: float

    def predict(self, outputs: Outputs) -> Floats:
        return softmax(np.log(np.maximum(outputs.predictions, self.floor)).mT @ self.weights)


@attrs.frozen
class LogPool(Combiner):
    """softmax(Σ w·log p), with the w ≥ 0 of least log loss. Their sum is free, so it calibrates.

    Parameters
    ----------
    floor : float or "auto", default 1e-6
        Smaller probabilities count as this, so that one member's zero is no veto. "auto" is
        1 / rows, the least that the held-out rows can vouch for, and at most 0.003.
    """

    floor: Annotated[float, Bounds(0, 0.5, "both")] | Literal["auto"] = 1e-6

    traits = CombinerTraits(tasks=("classification",), non_negative=True)

    def fit(self, held_out: HeldOut, context: Context) -> Combination:
        y = held_out.data.y
        floor = min(HIGHEST_AUTO_FLOOR, 1 / len(y)) if self.floor == "auto" else self.floor
        logs = _logs(held_out, floor)
        logs -= logs[:, y, np.arange(len(y))][:, None]
        weights = _Objective(logs, held_out.data.unit_weight).minimise()
        if held_out.data.target.taught(y) is not None:
            # Sharpening would rule out a class only because none of its rows was held out.
            weights = weights / max(1.0, weights.sum())
        return at_base_rate(Pooled(weights, floor), held_out)


class _Objective(NamedTuple):
    """logs : (members, classes, rows), less those of each row's own class."""

    logs: Floats
    weight: Floats

    def minimise(self) -> Floats:
        """Newton steps that keep the weights non-negative."""
        mix = np.full(len(self.logs), 1 / len(self.logs))
        loss, chances = self._evaluate(mix)
        for _ in range(MOST_STEPS):
            gradient, hessian = self._derivatives(mix, chances)
            root = np.asarray(np.linalg.cholesky(hessian), dtype=np.float64)
            move = non_negative(root.T, root.T @ mix - np.linalg.solve(root, gradient)) - mix
            if -gradient @ move <= CONVERGED * len(self.weight):
                return np.asarray(mix + move)
            for step in 0.5 ** np.arange(MOST_HALVINGS):
                trial_loss, chances = self._evaluate(mix + step * move)
                if trial_loss <= loss:
                    break
            else:
                break
            mix, loss = mix + step * move, trial_loss
        return mix

    def _evaluate(self, mix: Floats) -> tuple[float, Floats]:
        """The penalised loss, and the (classes, rows) probabilities."""
        scores = np.tensordot(mix, self.logs, 1)
        top = scores.max(axis=0)
        powers = np.exp(scores - top)
        total = powers.sum(axis=0)
        penalty = PENALTY * max(mix.sum() - 1, 0) ** 2 / 2
        return float(self.weight @ (top + np.log(total)) + penalty), powers / total

    def _derivatives(self, mix: Floats, chances: Floats) -> tuple[Floats, Floats]:
        means = np.einsum("mcr,cr->mr", self.logs, chances)
        excess = max(mix.sum() - 1, 0)
        hessian = np.full((len(mix), len(mix)), PENALTY * (excess > 0))
        for code, chance in enumerate(chances):
            spread = (self.logs[:, code] - means) * np.sqrt(chance * self.weight)
            hessian += spread @ spread.T
        hessian += DAMPING * (np.trace(hessian) + len(self.weight) * DAMPING) * np.eye(len(mix))
        return means @ self.weight + PENALTY * excess, hessian


def _logs(outputs: Outputs, floor: float) -> Floats:
    """(members, classes, rows)"""
    logs: Floats = np.maximum(outputs.predictions.transpose(1, 2, 0), floor, order="C")
    return np.log(logs, out=logs)
