"""Untidy tables, labels and weights, put to every bundled learner."""

import tracemalloc
from contextlib import nullcontext
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import combinator as cb
from tests.awkward.learners import (
    LEARNERS,
    every_classifier,
    every_regressor,
    fitted,
    fitted_to_labels,
    serving,
)
from tests.samples import classes, classify, regress, values

X, Y = values(noise=0.2)
TOWN = np.random.default_rng(1).choice(["Ayr", "Bude", "Cork"], len(Y))
FRAME = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "town": TOWN})
BY_TOWN = Y + 4 * (TOWN == "Bude")

HIGH = X[:, 0] > 0
TELLING = {
    "text": ["up" if high else None for high in HIGH],
    "level": ["up" if high else "down" for high in HIGH],
    "flag": HIGH.tolist(),
    "count": [None if row % 50 == 0 else 3 * int(high) for row, high in enumerate(HIGH)],
    "day": [date(2020, 1, 1) + timedelta(400 * int(high)) for high in HIGH],
}


def in_both_libraries(cells):
    in_pandas = {"level": "category", "count": "Int64"}
    return (
        pd.DataFrame({c: pd.Series(cells[c], dtype=in_pandas.get(c)) for c in cells}),
        pl.DataFrame(
            [pl.Series(c, cells[c], pl.Categorical if c == "level" else None) for c in cells]
        ),
    )


@every_regressor
def test_columns_match_by_name(name):
    model = fitted(name, FRAME, BY_TOWN)
    expected = model.predict(FRAME)
    assert_array_equal(model.predict(FRAME[["town", "b", "a"]]), expected)
    assert_array_equal(model.predict(FRAME.assign(extra=np.inf).iloc[:, ::-1]), expected)
    with pytest.raises(cb.DataError, match='"b"'):
        model.predict(FRAME.drop(columns="b"))


@every_regressor
def test_levels_match_by_value_and_a_new_one_is_missing(name):
    model = fitted(name, FRAME, BY_TOWN)
    reordered = pd.Categorical(TOWN, ["Zug", "Cork", "Ayr", "Bude"])
    assert_array_equal(model.predict(FRAME.assign(town=reordered)), model.predict(FRAME))
    new, missing = (FRAME.assign(town=FRAME["town"].mask(HIGH, to)) for to in ("Zug", None))
    assert_array_equal(model.predict(new), model.predict(missing))
    assert np.isfinite(model.predict(new)).all()


@pytest.mark.parametrize("name", [n for n in serving("regression") if n != "constant"])
def test_each_kind_of_column_is_learnt_from(name):
    for number, (kind, cells) in enumerate(TELLING.items()):
        frame = in_both_libraries({kind: cells, "void": [None] * len(Y)})[number % 2]
        assert fitted(name, frame, 1.0 * HIGH).score(frame, HIGH) > 0.85, kind


@every_classifier
def test_pandas_and_polars_give_the_same_probabilities(name):
    frames = in_both_libraries({**TELLING, "void": [None] * len(Y)})
    first, second = (fitted_to_labels(name, f, Y > 0).predict_proba(f) for f in frames)
    assert_array_equal(first, second)
    assert_allclose(first.sum(axis=1), 1)


@every_regressor
def test_a_sparse_matrix_is_its_dense_form(name):
    dense = np.maximum(X, 0)
    thin = sparse.csc_matrix(dense)
    assert_array_equal(fitted(name, thin, Y).predict(thin), fitted(name, dense, Y).predict(dense))


@every_classifier
def test_the_type_of_the_labels_changes_nothing_else(name):
    codes = classes()[1]
    expected = fitted_to_labels(name, X, codes).predict(X)
    for pair in (np.array([1, 2]), np.array([False, True]), np.array(["no", "yes"], object)):
        for holder in (np.array, pd.Categorical):
            predicted = fitted_to_labels(name, X, holder(pair[codes])).predict(X)
            assert_array_equal(predicted, pair[expected], strict=True)


@pytest.mark.parametrize("name", [n for n in serving("classification") if n != "linear_bma"])
@pytest.mark.parametrize("rare", ["a", "z"])
def test_a_class_of_one_row_keeps_its_column(name, rare):
    labels = np.where(HIGH, "high", "low").astype(object)
    labels[0] = rare
    with pytest.warns(cb.CombinatorWarning, match=f"'{rare}'"):
        model = classify(cb.Stack([LEARNERS[name]], cv=3), X, labels)
    assert_allclose(model.predict_proba(X) @ np.ones(3), 1)
    assert name == "constant" or model.score(X, labels) > 0.9


@every_regressor
def test_the_targets_units_change_neither_weights_nor_fit(name):
    stack = cb.Stack({"it": LEARNERS[name], "other": cb.Select("stump", [1])}, cv=2)
    plain = regress(stack, X, Y)
    for unit in (1e-4, 1e6, 1e-95, 1e95):
        scaled = regress(stack, X, unit * Y)
        assert scaled.weights_ == pytest.approx(plain.weights_, abs=1e-5)
        assert_allclose(scaled.predict(X) / unit, plain.predict(X), atol=1e-5)


@pytest.mark.parametrize("combiner", ["online", "bma", "nnls", "ols", "inverse_mse"])
@pytest.mark.parametrize("unit", [1e-95, 1e95])
def test_combiners_bear_the_extreme_units_too(combiner, unit):
    forecasts = np.column_stack([X[:, 0], np.sin(2 * X[:, 1]), X[:, 2]])
    scaled = cb.combine(unit * forecasts, unit * Y, combiner).weights
    assert scaled == pytest.approx(cb.combine(forecasts, Y, combiner).weights, abs=1e-6)


@pytest.mark.parametrize("name", [n for n in serving("regression") if n != "ridge"])
@pytest.mark.parametrize(("unit", "offset"), [(1e-190, 0), (1e299, 0), (1, 1e10)])
def test_a_columns_units_change_nothing_or_are_warned_of(name, unit, offset):
    moved = X * [unit, 1, 1] + [offset, 0, 0]
    if name == "xgboost" or (name == "lightgbm" and unit < 1):
        with pytest.warns(cb.CombinatorWarning, match='column "x0" apart'):
            fitted(name, moved, Y)
    else:
        score = fitted(name, X, Y).score(X, Y)
        assert fitted(name, moved, Y).score(moved, Y) == pytest.approx(score, abs=0.02)


@every_regressor
def test_cells_too_small_to_divide_by_count_as_zero(name):
    faint = X * [1, 1, 1e-320]
    faint[::2, 1] *= 1e-320
    with pytest.warns(cb.CombinatorWarning, match='"x2" counts as 0') as caught:
        model = fitted(name, faint, Y)
    assert len(caught) == 1
    zeroed = np.where(np.abs(faint) < 1e-300, 0, faint)
    assert_array_equal(model.predict(X), fitted(name, zeroed, Y).predict(X))


@every_regressor
def test_weights_that_decay_to_nothing_leave_every_fold_usable(name):
    age = np.arange(len(Y))[::-1]
    weight = np.where(age < 60, 1e90, 1e-300)
    model = regress(cb.Stack([LEARNERS[name]], cv="time"), X, Y, sample_weight=weight)
    assert np.isfinite(model.held_out_.to_numpy()[-150:]).all()
    assert name == "constant" or model.score(X[-60:], Y[-60:]) > 0.3


def test_an_identifier_in_100_000_rows_costs_little_memory():
    rows = 100_000
    size = np.random.default_rng(0).normal(size=rows)
    frame = pd.DataFrame({"id": [f"row {row}" for row in range(rows)], "size": size})
    stack = cb.Stack([LEARNERS["ridge"], "componentwise"], "mean")
    regress(stack, X, Y)  # imports are not to be counted
    tracemalloc.start()
    try:
        with pytest.warns(cb.CombinatorWarning, match='"id" has 100,000 levels'):
            model = regress(stack, frame, size)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 400 * rows
    assert model.score(frame, size) > 0.999


@every_regressor
def test_a_table_of_identifiers_alone_gives_the_mean(name):
    frame = pd.DataFrame({"id": [f"row {row}" for row in range(len(Y))]})
    loses_levels = not cb.Regressor(LEARNERS[name]).recipe().traits.text
    with pytest.warns(cb.CombinatorWarning, match='"id"') if loses_levels else nullcontext():
        assert_allclose(fitted(name, frame, Y).predict(frame), Y.mean(), atol=0.1)
