"""Checks of a loss: its derivatives, link and best constant against its own values."""

from collections.abc import Callable, Collection
from functools import cached_property
from typing import Any

import numpy as np

from combinator.arrays import Array, Floats
from combinator.bundled.losses.choosing import loss_for
from combinator.bundled.losses.classes import Log
from combinator.bundled.losses.values import Squared
from combinator.contracts.loss import Loss, RelativeLoss
from combinator.data.dataset import Data
from combinator.engine.specs.building import learner, resolve
from combinator.ensembles.bag.recipe import Bag
from combinator.ensembles.boost.recipe import Boost
from combinator.ensembles.stack.recipe import Stack
from combinator.tools.kit import recipes
from combinator.tools.kit.case import Case
from combinator.tools.kit.checklist import check, expect, expect_same, expect_shape, run_checks

NUDGE = 1e-6


def check_loss(loss: Any, *, skip: Collection[str] = ()) -> None:
    """Raise an AssertionError that lists each check which the loss fails, with what to do.

    loss : a recipe or its name.
    skip : the names of checks to leave out.
    """
    recipe: Loss = resolve(loss, Loss)
    checks = _RELATIVE_CHECKS if isinstance(recipe, RelativeLoss) else _CHECKS
    run_checks(checks, _Case.all_of(recipe, recipe.tasks), skip)


class _Case(Case[Loss]):
    def admit(self) -> None:
        loss_for(self.recipe, self.sample.data, for_boost=True)

    def host(self) -> Boost:
        return Boost(learner("linear", penalty=1.0), loss=self.recipe, rounds=3)

    @cached_property
    def loss(self) -> Loss:
        return loss_for(self.recipe, self.sample.data, for_boost=True)

    @property
    def predictions(self) -> Floats:
        """Near the targets and far from them, on both sides."""
        return self.sample.near(self.sample.y, self.sample.noise())

    @property
    def scores(self) -> Floats:
        return self.loss.link(self.predictions)

    def slopes(self, function: Callable[[Array, Floats], Floats]) -> Floats:
        """By each score, numerically. Of a function with a column for each score, its own."""
        y, scores, columns = self.sample.y, self.scores, []
        for column, nudge in enumerate(NUDGE * np.eye(scores[0].size)):
            rise = function(y, scores + nudge) - function(y, scores - nudge)
            columns.append((rise if rise.ndim == 1 else rise[:, column]) / (2 * NUDGE))
        return np.column_stack(columns).reshape(scores.shape)


@check(
    "shapes",
    "Scores are (rows,) for values and for two classes, and (rows, classes) for more; link makes "
    "them. value gives (rows,), and gradient and curvature are shaped as the scores.",
    is_basic=True,
)
def _shapes(case: _Case) -> None:
    loss, y = case.loss, case.sample.y
    shape = case.sample.kind.prediction.informative(case.predictions).shape
    expect_shape(case.scores, shape, "link's result")
    for name in ("value", "gradient", "curvature", "step_curvature"):
        found = getattr(loss, name)(y.copy(), case.scores)
        expect_shape(found, (len(y),) if name == "value" else shape, f"{name}'s result")
        expect(np.isfinite(found).all(), f"{name} gave NaN or infinity")
    expect_shape(loss.best_constant(case.sample.data), shape[1:], "best_constant's result")


@check("gradient", "gradient must be the derivative of value by the score, not its negative.")
def _gradient(case: _Case) -> None:
    found, wanted = case.loss.gradient(case.sample.y, case.scores), case.slopes(case.loss.value)
    expect_same(found, wanted, "it differs from the numerical derivative", 1e-4)


@check("curvature", "curvature must be the derivative of gradient. Put a bound in step_curvature.")
def _curvature(case: _Case) -> None:
    found, wanted = case.loss.curvature(case.sample.y, case.scores), case.slopes(case.loss.gradient)
    expect_same(found, wanted, "it differs from the numerical derivative", 1e-4)


@check("step curvature", 'Give step_curvature a positive bound, or declare form = "pinball".')
def _step_curvature(case: _Case) -> None:
    found = case.loss.step_curvature(case.sample.y, case.scores)
    expect((found >= 0).all(), "it is negative, so a step would go uphill")
    expect(found.any() or case.loss.form == "pinball", "it is 0, so no step can be sized")


@check("link", "Define link and inverse_link together, each as the inverse of the other.")
def _link(case: _Case) -> None:
    found = case.loss.inverse_link(case.scores)
    expect_same(found, case.predictions, "inverse_link(link(predictions)) differs from them")


@check("best constant", "best_constant gives the scores with the least loss under data.weight.")
def _best_constant(case: _Case) -> None:
    def mean_loss(data: Data, constant: Floats) -> float:
        scores = np.full((len(data), *constant.shape), constant)
        return float(np.average(case.loss.value(data.y, scores), weights=data.weight))

    tilted = case.sample.weighted(100.0 * (1 + case.sample.signal) ** 2)
    for data, how in ((case.sample.data, "without"), (tilted, "with")):
        best = np.asarray(case.loss.best_constant(data))
        least = mean_loss(data, best)
        for nudge in np.kron([[-0.01], [0.01]], np.eye(best.size)):
            other = mean_loss(data, best + nudge.reshape(best.shape))
            expect(other >= least - 1e-9, f"{how} weights, another constant has a lower loss")


@check("errors", "errors and score_errors must be one positive multiple of value.")
def _errors(case: _Case) -> None:
    loss, y = case.loss, case.sample.y
    errors = loss.score_errors(y, case.scores)
    _expect_multiple(errors, loss.value(y, case.scores), "score_errors is no multiple of value")
    expect_same(loss.errors(y, case.predictions), errors, "errors differs from score_errors")
    expect(np.isfinite(loss.measure(y, case.predictions)), "the reported figure is not finite")


@check("form", 'Leave form at "smooth": exact solvers would minimise that loss in place of yours.')
def _form(case: _Case) -> None:
    loss, y = case.loss, case.sample.y
    found, fault = loss.value(y, case.scores), f'value is not the "{loss.form}" loss'
    if loss.form == "pinball":
        over = case.predictions.reshape(len(y), -1) - y[:, None]
        _expect_multiple(found, (over * ((over > 0) - loss.pinball_level)).sum(axis=1), fault)
    elif loss.form != "smooth":
        exact = Log() if loss.form == "log" else Squared()
        expect_same(found, exact.value(y, exact.link(case.predictions)), fault)


def _expect_multiple(found: Floats, of: Floats, fault: str) -> None:
    expect_same(found, of * np.abs(found).sum() / np.abs(of).sum(), fault)


@check("input", recipes.INPUT)
def _input(case: _Case) -> None:
    loss, scores, predictions = case.loss, case.scores, case.predictions
    data = case.sample.weighted(case.sample.weight)
    with recipes.unchanged(y=data.y, weight=data.weight, scores=scores, predictions=predictions):
        for method in (loss.value, loss.gradient, loss.curvature, loss.step_curvature):
            method(data.y, scores)
        loss.errors(data.y, predictions)
        loss.inverse_link(scores)
        loss.best_constant(data)


@check("absent class", "A fold may lack any class. Keep probabilities above 0 before a logarithm.")
def _absent_class(case: _Case) -> None:
    for _, rows in case.sample.lacking_a_class():
        data = case.sample.data.take(rows)
        best = case.loss.best_constant(data)
        expect(np.shape(best) == (3,) and np.isfinite(best).all(), f"best_constant gave {best}")


@check("in a boost", "Make step_curvature larger where a Newton step overshoots.")
def _in_a_boost(case: _Case) -> None:
    data = case.sample.data
    after = case.estimate(case.host()).result_.fitted.predict(data.x)
    constant = case.loss.best_constant(data)
    before = case.loss.inverse_link(np.full((len(data), *np.shape(constant)), constant))
    lowers = case.loss.errors(data.y, after).mean() < case.loss.errors(data.y, before).mean()
    expect(lowers, "three rounds did not lower the loss")


@check("in a bag", "A draw repeats some rows and lacks others. Take any such rows.")
def _in_a_bag(case: _Case) -> None:
    case.estimate(Bag(case.host(), size=2))


@check("in a stack", "errors must take any member's predictions.")
def _in_a_stack(case: _Case) -> None:
    case.estimate(Stack([case.sample.learner, "constant"], cv=2, loss=case.recipe))


@check(
    "derivatives",
    "Among weighted rows, gradient and curvature must be the derivatives of the weighted sum of "
    "value, each divided by its row's weight.",
    is_basic=True,
)
def _derivatives_among_rows(case: _Case) -> None:
    y, weight, scores = case.sample.y, case.sample.weight, case.scores
    loss = case.loss.among(y, weight)
    gradient, curvature = loss.gradient(y, scores), loss.curvature(y, scores)
    for place in list(np.ndindex(scores.shape))[::7]:
        nudge = np.zeros_like(scores)
        nudge[place] = 100 * NUDGE
        up, down, own = scores + nudge, scores - nudge, weight[place[0]]
        rises = (
            weight @ (loss.value(y, up) - loss.value(y, down)) / own,
            (loss.gradient(y, up) - loss.gradient(y, down))[place],
        )
        found = np.array([gradient[place], curvature[place]])
        expect_same(found, np.array(rises) / (200 * NUDGE), "they differ from numerical ones", 1e-4)


@check("in a boost", "fit_link must give predictions that follow the scores.")
def _predicts_in_a_boost(case: _Case) -> None:
    data = case.sample.data
    judge, errors = loss_for(None, data), []
    for recipe in (case.host(), learner("constant")):
        errors.append(judge.measure(data.y, case.estimate(recipe).result_.fitted.predict(data.x)))
    expect(errors[0] < errors[1], "three rounds did not lower the target's own loss")


_RELATIVE_CHECKS = (
    *(_derivatives_among_rows, _step_curvature, _predicts_in_a_boost, _in_a_bag),
    *recipes.RECIPE_CHECKS,
)
_CHECKS = (
    *(_shapes, _gradient, _curvature, _step_curvature, _link, _best_constant, _errors, _form),
    *(_input, _absent_class, _in_a_boost, _in_a_bag, _in_a_stack),
    *recipes.RECIPE_CHECKS,
)
