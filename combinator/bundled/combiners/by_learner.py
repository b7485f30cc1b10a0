"""Any learner as a combiner."""

from collections.abc import Sequence
from typing import Any, cast

import attrs
import numpy as np

from combinator.arrays import Floats
from combinator.contracts.combiner import Combination, Combiner, CombinerTraits, HeldOut, Outputs
from combinator.contracts.context import Context
from combinator.contracts.exporting import Traced
from combinator.contracts.learner import Learner
from combinator.data.column import Column
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.data.targets import EVERY_TASK
from combinator.engine.members.fitted import Fitted
from combinator.engine.members.guards import check
from combinator.engine.specs.building import resolve
from combinator.errors import SpecError, located


@attrs.frozen(eq=False)
class LearntCombination(Combination):
    fitted: Fitted
    passthrough: bool

    @property
    def model(self) -> Any:
        return self.fitted.for_users

    def predict(self, outputs: Outputs) -> Floats:
        return self.fitted.predict(_inputs(outputs, self.passthrough))

    def export(self, outputs: Outputs) -> Floats:
        x, values = cast(Traced, outputs.x), _side_by_side(outputs)[0]
        columns = [Column(f"member {place}") for place in range(values.shape[1])]
        if self.passthrough:
            values, columns = np.hstack([values, x.values]), [*columns, *x.columns]
        return x.holding(values, columns).predict(self.fitted)


@attrs.frozen
class ByLearner(Combiner):
    """Fits `learner` on the held-out predictions, and with `passthrough` on the columns too."""

    learner: Learner
    passthrough: bool = False

    traits = CombinerTraits(tasks=EVERY_TASK)

    def check(self, names: Sequence[str], data: Data) -> None:
        # No member is fitted yet, so equal predictions stand in, one for each of the target's rows.
        shape = len(data), len(names), *data.prediction_shape
        kind = data.target.prediction
        outputs = Outputs(tuple(names), kind.repair(np.ones(shape)), data.x, kind=kind)
        check(self.learner, data.replace(x=_inputs(outputs, self.passthrough)))

    def fit(self, held_out: HeldOut, context: Context) -> LearntCombination:
        data = held_out.data.replace(x=_inputs(held_out, self.passthrough))
        return LearntCombination(context.fit(self.learner, data), self.passthrough)


def as_combiner(value: Any) -> Combiner | Learner:
    """A name is looked up among the combiners first."""
    with located("combiner"):
        resolved: Combiner | Learner = resolve(value, Combiner, Learner)
    return resolved


def combiner_for(recipe: Combiner | Learner, passthrough: bool = False) -> Combiner:
    if not isinstance(recipe, Combiner):
        return ByLearner(recipe, passthrough)
    if passthrough:
        raise SpecError(
            'only a learner used as combiner, such as "linear", can be shown the columns.',
            "passthrough",
        )
    return recipe


def _side_by_side(outputs: Outputs) -> tuple[Floats, list[str]]:
    """A column, and its name, for each member and each entry of its prediction."""
    values = outputs.kind.informative(outputs.predictions)
    if not (entries := values.shape[2:]):
        return values, list(outputs.names)
    names = [f"{name}:{code}" for name in outputs.names for code in range(entries[0])]
    return values.reshape(-1, len(names)), names


def _inputs(outputs: Outputs, passthrough: bool) -> Features:
    values, names = _side_by_side(outputs)
    if not passthrough:
        return Features.of(values, names)
    taken = set(outputs.x.names)
    names = [f"{name} (member)" if name in taken else name for name in names]
    return Features.of(values, names).beside(outputs.x)
