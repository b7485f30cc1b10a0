"""What a target learns from all the targets' held-out predictions.

This is the stacking of Spyromitros-Xioufis et al. (2016), with a ridge as the second stage. A
held-out prediction leans away from its own rows' targets, and so from any correlated target. Two
rules keep the ridge from reading the answer off that: a target is shown only if its predictions
clearly beat a constant, and they are scaled by the target's spread, beside which a lean is small.
"""

from collections.abc import Mapping
from typing import NamedTuple

import attrs
import numpy as np

import combinator.plugin as cb

STANDARD_ERRORS = 2.0
FOLDS = 5
FEWEST_UNITS = 30
MOST_INPUTS = 64
# For values, in units of the variance of the errors; for classes, on the scale of log odds.
VALUE_PENALTY, CLASS_PENALTY = 30.0, 6.0
LEAST_PROBABILITY = 1e-12


@attrs.frozen(eq=False)
class Input(cb.Stateful):
    """How one target's predictions are shown: these entries, less `centre` and over `scale`."""

    restored_by_recipe = False

    entries: cb.Ints
    centre: cb.Floats
    scale: cb.Floats

    def cells(self, predictions: cb.Floats) -> cb.Floats:
        return (np.column_stack([predictions])[:, self.entries] - self.centre) / self.scale


@attrs.frozen(eq=False)
class Correction(cb.Stateful):
    """A linear term that is added to a target's values, or to its log probabilities.

    slopes : (inputs,) for values, or (inputs, classes).
    ends : the least and the greatest training target, beyond which it moves no value.
    """

    restored_by_recipe = False

    slopes: cb.Floats
    ends: tuple[float, float]

    @classmethod
    def of(cls, data: cb.Data, own: cb.Floats, inputs: cb.Floats) -> "Correction":
        """For classes, one Newton step from no correction."""
        weight = data.unit_weight / data.unit_weight.mean()
        errors = data.target.ideal(data.y) - own

        def solved(error: cb.Floats, curvature: cb.Floats, penalty: float) -> cb.Floats:
            gram = (inputs.T * curvature) @ inputs + penalty * np.eye(inputs.shape[1])
            return np.asarray(np.linalg.solve(gram, inputs.T @ (weight * error)), float)

        if count := data.n_classes:
            each = zip(errors.T, weight * (own * (1 - own)).T, strict=True)
            steps = np.column_stack([solved(*pair, CLASS_PENALTY) for pair in each])
            return cls(steps * (count - 1) / count, (0.0, 1.0))
        unexplained = np.average(errors**2, weights=weight) / (data.y.var() or np.inf)
        slopes = solved(errors, weight, VALUE_PENALTY * max(unexplained, 1e-6))
        return cls(slopes, (float(data.y.min()), float(data.y.max())))

    def applied(self, own: cb.Floats, inputs: cb.Floats) -> cb.Floats:
        step = inputs @ self.slopes
        if self.slopes.ndim == 1:
            least, most = np.minimum(own, self.ends[0]), np.maximum(own, self.ends[1])
            return np.minimum(np.maximum(own + step, least), most)
        odds = np.maximum(own, LEAST_PROBABILITY) * np.exp(np.clip(step, -30.0, 30.0))
        shares: cb.Floats = odds / odds.sum(axis=1, keepdims=True)
        return shares


class Learnt(NamedTuple):
    """A correction, and the held-out predictions that it gives to rows that did not teach it."""

    correction: Correction
    held_out: cb.Floats


def known(predictions: cb.Floats) -> cb.Ints:
    """The rows that have a prediction."""
    return np.flatnonzero(~np.isnan(np.column_stack([predictions])).any(axis=1))


def inputs_among(
    problems: Mapping[str, cb.Data], held: Mapping[str, cb.Floats]
) -> dict[str, Input]:
    """The targets whose predictions clearly beat a constant; of too many, the clearest."""
    clarity = {name: _clarity(problems[name], own) for name, own in held.items()}
    inputs, room = {}, MOST_INPUTS
    for name in sorted(clarity, key=lambda name: -clarity[name]):
        data = problems[name]
        ideal = np.column_stack([data.target.ideal(data.y)])
        centre = np.average(ideal, axis=0, weights=data.unit_weight)
        scale = np.sqrt(np.average((ideal - centre) ** 2, axis=0, weights=data.unit_weight))
        entries = np.flatnonzero(scale)[int(data.n_classes == 2) :]
        if clarity[name] > STANDARD_ERRORS and 0 < len(entries) <= room:
            inputs[name] = Input(entries, centre[entries], scale[entries])
            room -= len(entries)
    return {name: inputs[name] for name in held if name in inputs}


def _clarity(data: cb.Data, held: cb.Floats) -> float:
    """By how many standard errors the predictions have less squared error than the mean."""
    data, held = data.take(rows := known(held)), held[rows]
    units = np.unique(data.units, return_inverse=True)[1]
    if units.max(initial=0) + 1 < FEWEST_UNITS and (data.time is None or len(rows) < FEWEST_UNITS):
        return 0.0
    if data.time is not None:  # no prediction has seen its own period, so none leans
        units = np.arange(len(rows))
    ideal, weight = data.target.ideal(data.y), data.unit_weight / data.unit_weight.sum()
    gains = np.column_stack([(ideal - weight @ ideal) ** 2 - (ideal - held) ** 2]).sum(axis=1)
    error = np.hypot.reduce(np.bincount(units, weight * (gains - weight @ gains)))
    return float(weight @ gains / error) if error else 0.0


def learn(
    data: cb.Data, own: cb.Floats, inputs: cb.Floats, loss: cb.Loss, context: cb.Context
) -> Learnt | None:
    """None unless it lowers the loss on rows that it did not learn from."""
    if loss.form not in ("squared", "log") or len(rows := known(own)) < FEWEST_UNITS:
        return None
    held_out, data, own, inputs = own.copy(), data.take(rows), own[rows], inputs[rows]
    for train, test in cb.inner_splits(data, FOLDS, context):
        correction = Correction.of(data.take(train), own[train], inputs[train])
        held_out[rows[test]] = correction.applied(own[test], inputs[test])
    before, after = (loss.measure(data.y, p, data.unit_weight) for p in (own, held_out[rows]))
    return Learnt(Correction.of(data, own, inputs), held_out) if after < before else None
