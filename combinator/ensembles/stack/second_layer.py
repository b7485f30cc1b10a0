"""Members that learn from the table's columns and the other members' held-out predictions.

The layer that predicts one fold learns from the other folds' predictions, whose models saw that
fold's targets. A prediction leans away from its own fold, so a layer that goes against the members
can read those targets: of a whole fold, or of one level in it. Four rules guard against that. The
folds must be large, no column may have many levels, a member that has found nothing is not shown,
and a layer that goes against the members is fitted again without them. Folds that go forward in
time need none of these.
"""

from collections.abc import Collection, Mapping

import attrs
import numpy as np

from combinator.arrays import Floats, Ints, known_rows
from combinator.contracts.abilities import HeldOutFit
from combinator.contracts.context import Context
from combinator.contracts.learner import Learner
from combinator.contracts.loss import Loss
from combinator.data.text_columns import text_columns
from combinator.engine.members.fitted import Fitted
from combinator.engine.resampling.splits import inner_splits
from combinator.ensembles.stack.layer_model import widened
from combinator.ensembles.stack.leak_guards import beats_constant, folds_are_large
from combinator.ensembles.stack.members import Members
from combinator.ensembles.stack.sampling import HoldOutPlan, placed
from combinator.ensembles.stack.steps import collect
from combinator.errors import SpecError, suggest

FOLDS = 5
# So many rows' predictions are moved this share of the way to another row's.
ROWS_MOVED, STEP = 2_000, 0.1
# Of a time limit.
FOR_FIRST_LAYER = 0.8


def check_names(layer: Collection[str], members: Collection[str], cv: object) -> None:
    for name in layer:
        if name not in members:
            raise SpecError(
                f'there is no member "{name}". {suggest(name, members)}', "second_layer"
            )
    if set(layer) == set(members):
        raise SpecError("it names every member, so none is left to learn from.", "second_layer")
    if layer and cv == "loo":
        raise SpecError(
            "leave-one-out predictions lean away from their own row's target, and a second layer "
            'could read the answer off that. Use cv="auto".',
            "cv",
        )


@attrs.frozen(eq=False)
class SecondLayer:
    """Serves one fit of one stack. Its `recipes` wait until the others have held rows out."""

    recipes: Mapping[str, Learner]
    plan: HoldOutPlan
    loss: Loss
    context: Context

    def join(self, members: Members, collected: Mapping[str, HeldOutFit]) -> dict[str, HeldOutFit]:
        """Fit its members and add them to the others. Returns their held-out predictions."""
        if not self.recipes:
            return {}
        shown = self._shown(members, collected)
        held = self._fit(members, shown)
        if held is None:
            held = self._fit(members, {})
        assert held is not None
        return held

    def _fit(self, members: Members, shown: Mapping[str, Floats]) -> dict[str, HeldOutFit] | None:
        """None if it cannot be judged honestly with these predictions."""
        plan, rows = self._plan_on(shown)
        if shown and not plan.splits:
            return None
        own, held = members.others(self.recipes, plan.data, self.context), {}
        if self.context.seconds_left:
            held = collect(own, plan, self.context, with_models=True)
        else:
            for name in self.recipes:
                own.skip(name)
        can_lean = bool(shown) and plan.data.time is None
        if can_lean and not all(self._follows(layer, shown, rows) for layer in own.fitted.values()):
            return None
        members.add_layer(own, tuple(shown))
        n_rows = len(self.plan.data)
        return {name: placed(attrs.evolve(held[name], votes=None), rows, n_rows) for name in held}

    def _follows(self, layer: Fitted, shown: Mapping[str, Floats], rows: Ints) -> bool:
        """Whether it goes along when all the members move. One that reads their lean goes back."""
        rows = self.context.rng().permutation(rows)[:ROWS_MOVED]
        said = {name: own[rows] for name, own in shown.items()}
        steps = {name: STEP * (np.roll(own, 1, axis=0) - own) for name, own in said.items()}
        moved = {name: said[name] + steps[name] for name in said}
        x, kind = self.plan.data.x.take(rows), layer.prediction
        change = layer.predict(widened(x, moved, kind)) - layer.predict(widened(x, said, kind))
        return bool(np.nansum(change * sum(steps.values())) >= 0)

    def _shown(self, members: Members, collected: Mapping[str, HeldOutFit]) -> dict[str, Floats]:
        """The predictions from which it cannot read a held-out row's target."""
        plan, data = self.plan, self.plan.data
        in_folds = {
            name: collected[name].predictions
            for name, recipe in members.recipes.items()
            if name in collected and name not in self.recipes and plan.is_in_folds(recipe)
            if not recipe.traits.abstains
        }
        if data.time is not None:  # no prediction for an earlier row has seen a later one
            return in_folds
        # What the members leave of a small level's targets tells those of its rows in this fold.
        if text_columns(data.x) or not (plan.splits and folds_are_large(plan.splits, data)):
            return {}
        return {name: own for name, own in in_folds.items() if beats_constant(own, data, self.loss)}

    def _plan_on(self, shown: Mapping[str, Floats]) -> tuple[HoldOutPlan, Ints]:
        """Its folds of the wider table, and the rows that this table has."""
        plan = attrs.evolve(self.plan, row_by_row=False)
        if not shown:
            return plan, np.arange(len(plan.data))
        rows = np.flatnonzero(np.all([known_rows(own) for own in shown.values()], axis=0))
        data, said = plan.data.take(rows), {name: own[rows] for name, own in shown.items()}
        data = data.replace(x=widened(data.x, said, data.target.prediction))
        splits = plan.within(rows)
        if len(splits) < 2 or (plan.cv == "auto" and len(rows) < len(plan.data)):
            splits = inner_splits(data, FOLDS, self.context.child("folds"))
        return attrs.evolve(plan, data=data, splits=splits), rows
