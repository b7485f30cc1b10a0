"""A model that was fitted in parts teaches a boost, on a sample in memory. It is not refitted."""

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from combinator.arrays import Floats, Ints
from combinator.bundled.combiners.fixed_rules import Mean
from combinator.bundled.losses.choosing import loss_for
from combinator.contracts.abilities import HeldOutFit
from combinator.contracts.context import Context
from combinator.contracts.learner import Learner, Model, Traits
from combinator.contracts.loss import Loss
from combinator.data.dataset import Data
from combinator.data.lineage import Lineage
from combinator.data.targets import EVERY_TASK
from combinator.engine.members.fitted import Fitted
from combinator.engine.resampling.cv import ordered_by
from combinator.engine.resampling.splits import hold_out_split
from combinator.engine.specs.building import resolve
from combinator.ensembles.stack.model import StackModel
from combinator.ensembles.stack.recipe import Stack
from combinator.ensembles.stack.steps import combine
from combinator.ensembles.taught import Taught
from combinator.errors import DataError
from combinator.estimators.base import Estimator
from combinator.estimators.frames import index_of
from combinator.estimators.result import Result
from combinator.estimators.settings import context_of
from combinator.evaluation.shrinking.search import share_above
from combinator.evaluation.shrinking.size import size_of
from combinator.evaluation.shrinking.student import ROUNDS, STUDENT, may_imitate, student_boost

JUDGED_SHARE = 0.2
FEWEST_JUDGED = 100
# The allowance for the luck of the judged rows, in standard errors.
LUCK = 2.0
# Of the teacher's size. A larger student is not worth what it loses.
LARGEST_SHARE = 0.9
TRIED_ROUNDS = ROUNDS, 4 * ROUNDS, 16 * ROUNDS


@attrs.frozen(eq=False)
class _Given(Learner):
    """Stands for a teacher that is fitted already."""

    fitted: Any
    loss: Loss | None

    traits = Traits(tasks=EVERY_TASK, weights=True, missing=True, categories=True)

    def fit(self, data: Data, context: Context) -> Model:
        model: Model = self.fitted
        return model


def taught_by(
    model: Estimator, arguments: tuple[Any, ...], tolerance: float
) -> tuple[Result, float] | None:
    """The smallest student that is good enough, and the share that it adds to the loss.

    A student never sees a target, so its errors on rows that it was not shown are honest. The
    teacher may have learnt from those rows, which only makes it harder to match.
    """
    result, data = model.fitted_result(), _read(model, *arguments)
    teacher: Any = result.fitted.learner
    with context_of(model) as context:
        context = context.local().child("shrinking")
        split = hold_out_split(data, JUDGED_SHARE, context)
        if split is None or len(split.test) < FEWEST_JUDGED:
            raise DataError("The sample has too few rows, groups or periods to judge a model on.")
        judged, given = data.take(split.test), _Given(result.fitted, teacher.loss)
        to_match = result.fitted.predict(judged.x)
        for boost in _boosts(teacher) if may_imitate(teacher, data) else ():
            student = Taught(boost, given).fit(data.take(split.train), context)
            if size_of(student) > LARGEST_SHARE * size_of(result.fitted):
                break
            said = student.predict(judged.x)
            if (excess := _excess(said, to_match, judged, teacher.loss)) <= tolerance:
                student = Taught(boost, given).fit(data, context)
                member = Fitted.of(student, Taught(boost, teacher), data.x, data.target)
                kept = _with_only(member, result, data, split.test, said, context)
                return attrs.evolve(kept, index=index_of(arguments[0])), excess
    return None


def _boosts(teacher: Stack) -> Iterator[Learner]:
    for boost in map(student_boost, TRIED_ROUNDS):
        wrapped = {"kind": teacher.wrapper, "learner": boost}
        yield resolve(wrapped, Learner) if teacher.wrapper else boost


def _read(model: Estimator, X: Any, y: Any, weight: Any, groups: Any, time: Any) -> Data:
    """With the columns and classes of the fit, of which a sample may lack some."""
    own = model.read_training(X, y, weight, groups, time).data
    data = model.read_outcomes(X, y, weight)[1]
    data.x.table.lineage = Lineage(model.fitted_result().schema)
    return ordered_by(model.recipe(), own.replace(x=data.x).posed(data.y, data.target))


def _excess(said: Floats, to_match: Floats, rows: Data, chosen: Loss | None) -> float:
    loss, weight = loss_for(chosen, rows), rows.unit_weight / rows.unit_weight.sum()
    own, base = loss.errors(rows.y, said), loss.errors(rows.y, to_match)
    gaps = weight * (own - base - weight @ (own - base))
    by_unit = np.bincount(np.unique(rows.units, return_inverse=True)[1], gaps)
    worst = weight @ own + LUCK * np.linalg.norm(by_unit)
    return float(share_above(loss.reported(worst), loss.reported(weight @ base)))


def _with_only(
    student: Fitted, given: Result, data: Data, held: Ints, said: Floats, context: Context
) -> Result:
    """As a stack's only member, whose intervals come from what it `said` of the `held` rows."""
    teacher: Any = given.fitted.learner
    names, loss, limits = (STUDENT,), loss_for(teacher.loss, data), given.fitted.model.limits
    collected = {STUDENT: HeldOutFit(said, None)}
    combination, record = combine(
        names, collected, Mean(), data, loss, context, context, kept=held, limits=limits
    )
    model = StackModel(names, {STUDENT: student}, combination, record, {}, limits=limits)
    cv = JUDGED_SHARE if teacher.cv == "auto" else teacher.cv
    recipe = Stack({STUDENT: student.learner}, Mean(), cv, teacher.loss, bounded=teacher.bounded)
    fitted_on = {
        STUDENT: f"predictions for a sample of {len(data):,} rows",
        "ensemble": f"{len(held):,} held-out rows",
    }
    fitted = Fitted.of(model, recipe, data.x, data.target)
    return attrs.evolve(given, fitted=fitted, n_rows=data.n_given, fitted_on=fitted_on)
