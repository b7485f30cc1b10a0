"""Checks of what a wrapper changes and what it passes on. Each passes for any other learner."""

from collections.abc import Mapping
from typing import cast

import attrs
import numpy as np
import pandas as pd

from combinator.arrays import Floats
from combinator.contracts.abilities import HasIntervals, HasMembers, HasSummary, ability
from combinator.contracts.context import Context
from combinator.contracts.learner import Learner, Model, Traits
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.data.targets import EVERY_TASK
from combinator.ensembles.wrappers.change import Change, Changing, as_features, overrides
from combinator.ensembles.wrappers.wrapper import Wrapper
from combinator.tools.kit import recipes
from combinator.tools.kit.checklist import check, expect, expect_same
from combinator.tools.kit.learner_case import LearnerCase

# A learnt output may correct a bias, by up to this many standard deviations of the target.
CORRECTION = 0.2


@attrs.frozen(eq=False)
class _ProbeModel(Model):
    level: Floats

    def predict(self, x: Features) -> Floats:
        return np.full((len(x), *self.level.shape), self.level)

    def summary(self) -> pd.DataFrame:
        return pd.DataFrame({"level": self.level.ravel()})

    def interval(self, x: Features, level: float) -> Floats:
        return np.column_stack([self.predict(x)] * 2)

    def predict_members(self, x: Features) -> Mapping[str, Floats]:
        return {"only": self.predict(x)}


@attrs.frozen(eq=False)
class _Probe(Learner):
    """Predicts the mean, and notes the tables that it is fitted on."""

    takes_all: bool = False
    shown: list[Features] = attrs.field(factory=list, init=False)

    @property
    def traits(self) -> Traits:
        return Traits(
            tasks=EVERY_TASK, weights=True, missing=self.takes_all, categories=self.takes_all
        )

    def fit(self, data: Data, context: Context) -> _ProbeModel:
        self.shown.append(data.x)
        return _ProbeModel(np.asarray(data.target.ideal(data.y).mean(axis=0)))


def _change(case: LearnerCase) -> Changing:
    """What it changes on the sample, which for a learner that is no wrapper is nothing."""
    if isinstance(case.recipe, Wrapper):
        return case.recipe.learn(case.sample.data, Context())
    return Changing()


@check("inverse", "Define output(values) so that it undoes target(y).")
def _inverse(case: LearnerCase) -> None:
    if overrides(change := _change(case), "target") and case.sample.kind.is_number:
        # The median, since a target may clip its extremes.
        y = case.sample.y
        miss = np.median(np.abs(change.output(change.target(y.copy())) - y))
        allowed = 1e-6 if change is cast(object, case.recipe) else CORRECTION * y.std()
        expect(miss <= allowed, f"output(target(y)) misses y, typically by {miss:.3g}")


@check(
    "increasing",
    "Bounds pass through output as predictions do. Change each number by itself, and keep their "
    "order.",
)
def _increasing(case: LearnerCase) -> None:
    if overrides(change := _change(case), "output") and case.sample.kind.is_number:
        values = np.sort(change.target(case.sample.y))
        found = change.output(values.copy())
        expect((np.diff(found) >= 0).all(), "output falls where its input rises")
        pairs = change.output(values[:10].reshape(5, 2).copy())
        expect_same(pairs, found[:10].reshape(5, 2), "output differs on (rows, 2) bounds")


@check(
    "cells passed on",
    "features(x) gets NaN and category codes. Return a matrix only from x.encoded(), or from "
    "x.encoded(missing=True) with sums that skip NaN. Fit a learner only through context.fit.",
)
def _cells(case: LearnerCase) -> None:
    if not isinstance(case.recipe, Wrapper):
        return
    data = attrs.evolve(case.sample, missing=True, categories=True).data
    plain, able = _Probe(), _Probe(takes_all=True)
    for probe in (plain, able):
        Context().fit(case.recipe.replace(learner=probe), data)
    for x in plain.shown:
        expect(not np.isnan(x.values).any(), "NaN reached a learner that does not take it")
        expect(not any(x.categories), "codes reached a learner that does not take categories")
    x, codes = able.shown[-1], data.x.values[:, data.x.position("x3")]
    for cells, name, levels in zip(x.each_column(), x.names, x.categories, strict=True):
        expect(not np.isnan(cells).all(), f'a few missing cells made all of "{name}" NaN')
        is_codes = len(x) == len(data) and np.array_equal(cells, codes)
        expect(levels or not is_codes, "a category's codes reached its learner as numbers")


@check("abilities kept", "Leave fit to Wrapper, and define only what changes.")
def _abilities(case: LearnerCase) -> None:
    if not isinstance(case.recipe, Wrapper):
        return
    fitted = Context().fit(case.recipe.replace(learner=_Probe()), case.sample.data)
    for protocol in (HasSummary, HasIntervals, HasMembers):
        expect(ability(fitted, protocol), f"its model lacks its learner's {protocol.__name__}")
    x = case.sample.new_x
    found, wanted = fitted.predict_members(x)["only"], fitted.predict(x)
    expect_same(found, wanted, "its members' predictions are not in the units of its own")


@check("state of the change", "Make the Change an attrs class of numbers, text and arrays.")
def _change_state(case: LearnerCase) -> None:
    if isinstance(change := _change(case), Change):
        x, y = case.sample.new_x, case.sample.y
        again = cast(Change, recipes.restored(case.recipe, change))
        found, wanted = (as_features(c.features(x), x).values for c in (again, change))
        expect_same(found, wanted, "restoring its state moved the features", 0)
        if case.sample.kind.is_number:
            found, wanted = (c.output(change.target(y.copy())) for c in (again, change))
            expect_same(found, wanted, "restoring its state moved the output", 0)


WRAPPER_CHECKS = (_inverse, _increasing, _cells, _abilities, _change_state)
