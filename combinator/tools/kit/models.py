"""Checks of the abilities that a model may have. Each passes if it has not."""

import importlib.util
import itertools

import attrs
import numpy as np
import pandas as pd

from combinator.contracts.abilities import (
    HasEvidence,
    HasIntervals,
    HasMembers,
    HasParts,
    HasQuantiles,
    HasStages,
    HasSummary,
    Leaves,
    Summable,
    Votes,
    ability,
)
from combinator.contracts.explaining import Explains
from combinator.contracts.exporting import Exports
from combinator.contracts.forests.forest import HasForest
from combinator.data.mixing import mixed
from combinator.errors import SpecError
from combinator.tools.kit.checklist import check, expect, expect_same, expect_shape
from combinator.tools.kit.exported import exported
from combinator.tools.kit.learner_case import LearnerCase


@check("votes", "Give (rows, classes), larger for the favoured class, or (rows,) for the second.")
def _votes(case: LearnerCase) -> None:
    if case.fitted.prediction.has_votes and ability(case.fitted, Votes) is not None:
        data = case.sample.data
        votes = case.fitted.votes(data.x)
        right, wrong = (np.mean(pick(votes, axis=1) == data.y) for pick in (np.argmax, np.argmin))
        expect(right > wrong - 0.1, "the true class tends to get the lowest vote")


@check("leaves", "predict must equal leaf_values()[leaves(x)]; with_leaf_values makes a new model.")
def _leaves(case: LearnerCase) -> None:
    sample, fitted = case.untidy
    if sample.kind.is_number and ability(fitted, Leaves) is not None:
        x = sample.new_x
        leaves, values = fitted.leaves(x), fitted.leaf_values().copy()
        expect_same(values[leaves], fitted.predict(x), "leaf values differ from predictions")
        numbered = fitted.with_leaf_values(np.arange(len(values), dtype=np.float64))
        expect_same(numbered.predict(x), leaves, "new leaf values are not what it predicts")
        expect_same(fitted.predict(x), values[leaves], "new leaf values changed the old model")


@check(
    "forest",
    "forest() must predict as the model does, or be None. Mind ties at thresholds "
    "(cb.plugin.float32_threshold), NaN, category codes, the bias and the link.",
)
def _forest(case: LearnerCase) -> None:
    for sample, fitted in ((case.sample, case.fitted), case.untidy):
        if ability(fitted, HasForest) and (forest := fitted.forest()) is not None:
            forest.validate()
            for x in (sample.data.x, sample.new_x):
                # Libraries sum their trees in float32.
                expect_same(forest.predict(x), fitted.predict(x), "it differs from predict", 1e-5)


@check("sums", "weighted_sum must predict constant + the sum of weight × each model's prediction.")
def _sums(case: LearnerCase) -> None:
    if case.sample.kind.is_number and ability(case.fitted, Summable) is not None:
        data, x = case.sample.data, case.sample.new_x
        other = case.fit(data.replace(y=data.y[::-1].copy()))
        total = case.fitted.weighted_sum([case.fitted, other], np.array([0.5, -2.0]), 3.0)
        wanted = 3 + 0.5 * case.predictions - 2 * other.predict(x)
        expect_same(total.predict(x), wanted, "the sum's predictions are wrong")


@check("evidence", "Give finite numbers, or None where unknown, with weights taken at mean 1.")
def _evidence(case: LearnerCase) -> None:
    if ability(case.fitted, HasEvidence):
        weight = case.sample.weight
        found, scaled = (
            [n for n in attrs.astuple(case.fit(data).evidence()) if n is not None]
            for data in map(case.sample.weighted, (weight, 1024 * weight))
        )
        expect(np.isfinite(found).all(), "it is not finite")
        expect_same(scaled, found, "scaling all weights moved it")


@check("intervals", "Give (rows, 2) lower and upper bounds, which widen with the level.")
def _intervals(case: LearnerCase) -> None:
    if case.sample.kind.is_number and ability(case.fitted, HasIntervals) is not None:
        x = case.sample.new_x
        narrow, wide = case.fitted.interval(x, 0.5), case.fitted.interval(x, 0.9)
        expect_shape(wide, (len(x), 2), "the result")
        bounds = np.column_stack([wide[:, 0], narrow, wide[:, 1]])
        expect((np.diff(bounds) >= 0).all(), "the bounds at 0.5 and 0.9 are out of order")


@check("quantiles", "Give a column for each level, in the order asked, that rises with the level.")
def _quantiles(case: LearnerCase) -> None:
    if case.sample.kind.is_number and ability(case.fitted, HasQuantiles) is not None:
        x, levels = case.sample.new_x, np.array([0.25, 0.75, 0.1, 0.5])
        found = case.fitted.quantiles(x, levels)
        expect_shape(found, (len(x), len(levels)), "the result")
        expect((np.diff(found[:, levels.argsort()]) >= 0).all(), "the quantiles cross")
        expect_same(case.fitted.interval(x, 0.5), found[:, :2], "interval gives other quartiles")


@check("summary", "summary() must return a pandas DataFrame.")
def _summary(case: LearnerCase) -> None:
    if ability(case.fitted, HasSummary):
        expect(isinstance(case.fitted.summary(), pd.DataFrame), "it is no DataFrame")


@check("members", "predict_members must map each name to an array shaped as predict's.")
def _members(case: LearnerCase) -> None:
    if ability(case.fitted, HasMembers):
        for name, found in case.fitted.predict_members(case.sample.new_x).items():
            expect_shape(found, case.predictions.shape, f'"{name}"')


@check("stages", "staged_predict must yield the prediction after each round.")
def _stages(case: LearnerCase) -> None:
    if ability(case.fitted, HasStages):
        for last in list(case.fitted.staged_predict(case.sample.new_x))[-1:]:
            expect_same(last, case.predictions, "the last stage differs from predict", 1e-5)


@check("contributions", "Give the interventional Shapley values of predict, or None.")
def _contributions(case: LearnerCase) -> None:
    for sample, fitted in ((case.sample, case.fitted), case.untidy):
        if (offer := ability(fitted.model, Explains)) is None:
            return
        rows, others = np.repeat([0, 1, 2], 2), np.tile([3, 4], 3)
        x = fitted.view(sample.new_x)
        # With three sources, all orders can be tried.
        sources = np.arange(len(x.columns)) % 3
        found = offer.contributions(x.take(rows[::2]), x.take(others[:2]), sources)
        if found is None:
            continue
        rest = fitted.model.predict(x).shape[1:]
        expect_shape(found, (3, len(sources), *rest), "the result")
        gains = np.zeros((3, len(rows), *rest))
        for order in itertools.permutations(range(3)):
            tables = (mixed(x, rows, x, others, np.isin(sources, order[:n])) for n in range(4))
            gains[list(order)] += np.diff([fitted.model.predict(t) for t in tables], axis=0) / 6
        for source, gain in enumerate(gains):
            own, wanted = found[:, sources == source].sum(axis=1), (gain[::2] + gain[1::2]) / 2
            expect_same(own, wanted, "they differ from the definition", 1e-5)


@check(
    "export",
    "export must give what predict gives, and export_votes what votes gives, using only the "
    "NumPy functions that can be recorded.",
)
def _export(case: LearnerCase) -> None:
    can_run = all(map(importlib.util.find_spec, ("onnx", "onnxruntime")))
    if not can_run or ability(case.fitted.model, Exports) is None:
        return
    for sample, fitted in ((case.sample, case.fitted), case.untidy):
        x, has_votes = (
            sample.new_x,
            fitted.prediction.has_votes and ability(fitted, Votes) is not None,
        )
        for method in ("predict", "votes") if has_votes else ("predict",):
            try:
                found = exported(fitted, method, x)
            except SpecError as error:
                # A model may refuse on purpose, and a wrapper or an ensemble promises nothing.
                if error.__cause__ is None or ability(fitted.model, HasParts) is not None:
                    return
                raise
            expect_same(found, getattr(fitted, method)(x), f"it differs from {method}", 1e-4)


MODEL_CHECKS = (
    _votes,
    _leaves,
    _forest,
    _sums,
    _evidence,
    _intervals,
    _quantiles,
    _summary,
    _members,
    _stages,
    _contributions,
    _export,
)
