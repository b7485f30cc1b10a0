"""Checks of a kind of target and of its kind of prediction."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from combinator.bundled.losses.choosing import loss_for
from combinator.contracts.combiner import Combiner
from combinator.contracts.learner import Learner
from combinator.contracts.loss import Loss
from combinator.contracts.metric import Metric
from combinator.data.targets import Task
from combinator.engine.members.guards import check as check_suits
from combinator.engine.registry.plugins import estimator_of, target_of
from combinator.engine.specs.building import learner, resolve
from combinator.ensembles.bag.recipe import Bag
from combinator.ensembles.boost.recipe import Boost
from combinator.ensembles.presets import NAMES, preset
from combinator.ensembles.stack.recipe import Stack
from combinator.estimators.base import Estimator
from combinator.tools.kit import recipes
from combinator.tools.kit.case import Case
from combinator.tools.kit.checklist import check, expect, expect_same, expect_shape, run_checks
from combinator.tools.kit.samples import ROWS, samples_of
from combinator.tools.reporting.page import report


def check_target(task: Task, *, skip: Collection[str] = ()) -> None:
    """Raise an AssertionError that lists each check which a kind of target fails, with what to do.

    Its loss, metrics and reduction have checks of their own.

    task : its name in the hook `combinator_targets`.
    skip : the names of checks to leave out.
    """
    run_checks(_CHECKS, [_Case(learner("constant"), sample) for sample in samples_of(task)], skip)


class _Case(Case[Learner]):
    @property
    def checked(self) -> tuple[str, type]:
        return self.sample.task, type(target_of(self.sample.task))

    def host(self) -> Stack:
        return Stack({"own": self.sample.learner, "constant": "constant"}, cv=2)


@check(
    "names",
    "task is its name in the hook, and the task of its estimator. Its loss, metrics and combiner "
    "are registered, and have it among their tasks.",
    is_basic=True,
)
def _names(case: _Case) -> None:
    task, kind = case.sample.task, target_of(case.sample.task)
    expect(kind.task == task, f'its task is "{kind.task}"')
    estimator = estimator_of(task)
    expect(issubclass(estimator, Estimator), "its estimator is no cb.plugin.Estimator")
    expect(estimator.task == task, f'the task of its estimator is "{estimator.task}"')
    served = {kind.loss: resolve(kind.loss, Loss).tasks}
    served[str(kind.combiner)] = resolve(kind.combiner, Combiner).traits.tasks
    for name, tasks in (served | {m: resolve(m, Metric).tasks for m in kind.metrics}).items():
        expect(task in tasks, f'"{name}" does not serve it')


@check(
    "reading",
    "read takes what example gives, and returns the kind as fitted and an array with the rows "
    "first. Keep what it finds in the kind's fields, and code later rows by those.",
    is_basic=True,
)
def _reading(case: _Case) -> None:
    kind, y = case.sample.kind, case.sample.y
    expect(len(y) == ROWS, f"read gave {len(y)} targets for {ROWS} rows")
    if not kind.holds_labels:  # new labels are looked up among its names
        table, rows = pd.DataFrame(case.sample.given_y), case.sample.signal.argsort()[-20:]
        cells = table.iloc[rows, 0] if kind.n_columns == 1 else table.iloc[rows]
        expect_same(kind.read(cells)[1], y[rows], "the fitted kind reads the same rows otherwise")


@check(
    "ideal",
    "ideal gives each row the valid prediction that would be exactly right.",
    is_basic=True,
)
def _ideal(case: _Case) -> None:
    kind, y = case.sample.kind, case.sample.y
    expect_shape(ideal := kind.ideal(y), (ROWS, *kind.prediction.shape), "its result")
    kind.prediction.check(ideal)
    loss = loss_for(None, case.sample.data)
    others = case.sample.near(y, case.sample.noise()), ideal[::-1]
    is_best = all(loss.measure(y, ideal) < loss.measure(y, other) for other in others)
    expect(is_best, "other predictions have no greater loss")


@check(
    "repair",
    "repair makes valid predictions along the last axis, leaves valid ones as they are, and lets "
    "NaN through. survives is true only of sums that need none.",
)
def _repair(case: _Case) -> None:
    prediction, valid = case.sample.kind.prediction, case.sample.kind.ideal(case.sample.y)
    expect_same(prediction.repair(valid.copy()), valid, "it moves valid predictions")
    expect(np.isnan(prediction.repair(valid * np.nan)).all(), "it fills in missing predictions")
    for weights in ((0.5, 0.5), (2.0, -1.5)):
        total = weights[0] * valid + weights[1] * valid[::-1]
        prediction.check(repaired := prediction.repair(total.copy()))
        stacked = prediction.repair(np.stack([total, total], axis=1))
        expect_same(stacked[:, 0], repaired, "it differs on the predictions of several members")
        if prediction.survives(weights):
            expect_same(repaired, total, "a sum that is said to survive needs repair")


@check("decision", "decide gives each row's own decision.")
def _decision(case: _Case) -> None:
    kind, predictions = case.sample.kind, case.sample.near(case.sample.y, case.sample.noise())
    expect(len(decided := kind.decide(predictions)) == ROWS, "it has not one for each row")
    is_own = np.array_equal(kind.decide(predictions[:2]), decided[:2])
    expect(is_own, "it changes with the other rows")


@check("strata", "strata gives (rows,) whole numbers from 0, or None.")
def _strata(case: _Case) -> None:
    if (strata := case.sample.data.strata) is not None:
        expect_shape(strata, (ROWS,), "its result")
        expect(strata.dtype.kind in "iu" and strata.min() >= 0, "they are no codes from 0")


@check("learning", "The reduction's output must undo its pose, and example must follow its values.")
def _learning(case: _Case) -> None:
    data, loss = case.sample.data, loss_for(None, case.sample.data)
    for recipe in (case.sample.learner, Boost("linear", rounds=3)):
        own, constant = (
            loss.measure(data.y, case.estimate(each).predict_raw(case.sample.table))
            for each in (recipe, case.recipe)
        )
        expect(own < constant, "a linear model does no better than the constant")


@check("in a bag", "A draw repeats some rows and lacks others. Take any such rows.")
def _in_a_bag(case: _Case) -> None:
    case.estimate(Bag(case.sample.learner, size=2), sample_weight=case.sample.weight)


@check("in a stack", "A fold has fewer rows, and may come with groups. Take any such rows.")
def _in_a_stack(case: _Case) -> None:
    case.estimate(case.host(), groups=np.arange(ROWS) // 3)


@check("presets", "Define preset, or a reduction for learners of values or of classes.")
def _presets(case: _Case) -> None:
    for name in NAMES[:2]:  # the full one needs other libraries
        check_suits(preset(name, case.sample.task), case.sample.data)


@check("report", 'report names a subclass of cb.plugin.TargetReport, as "module:Class".')
def _report(case: _Case) -> None:
    report(case.estimate(case.host()))


_CHECKS = (
    *(_names, _reading, _ideal, _repair, _decision, _strata, _learning),
    *(_in_a_bag, _in_a_stack, _presets, _report),
    *(recipes.survives_toml, recipes.survives_saving, recipes.survives_pickling),
)
