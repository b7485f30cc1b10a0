"""Rows that really recur are recalled, and rows that were copied on purpose are not."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import combinator as cb
from tests.exporting.running import assert_same

STACK = cb.Stack(["linear", "stump"], recall=True)


def population(rng, size):
    """Each member has a part of its target that no column tells."""
    X = pd.DataFrame(rng.normal(size=(size, 3)).round(2), columns=["a", "b", "c"])
    X.loc[::7, "c"] = np.nan
    return X, X["a"].to_numpy() + rng.normal(size=size)


def visits(count, seed=0):
    X, y = population(np.random.default_rng(0), 200)
    rows = np.random.default_rng(seed).integers(200, size=count)
    return X.iloc[rows], y[rows]


def test_a_recurring_row_gets_the_stated_share_of_its_mean():
    (X, y), (new, truth) = visits(300), visits(200, seed=1)
    model = cb.Regressor(STACK, random_state=0).fit(X, y)
    plain = cb.Regressor(STACK.replace(recall=False), random_state=0).fit(X, y).predict(new)
    n = X.index.value_counts().reindex(new.index, fill_value=0).to_numpy()
    assert_allclose(model.predict(new), plain + n / (n + 1 / 32) * (truth - plain))
    assert np.mean(np.square(model.predict(new) - truth)) < 0.4 * np.mean(np.square(plain - truth))
    low, high = model.predict_interval(new).T
    assert np.all((low <= model.predict(new)) & (model.predict(new) <= high))
    assert model.summary().loc["ensemble", "loss"] > 0.9  # that of rows it has not seen


@pytest.mark.parametrize("estimator", [cb.Regressor, cb.Classifier])
def test_it_saves_exports_and_explains(estimator):
    (X, y), new = visits(300), visits(30, seed=1)[0]
    model = estimator(STACK, random_state=0).fit(X, y > 0)
    answer = "predict_proba" if estimator is cb.Classifier else "predict"
    found = getattr(model, answer)(new)
    assert np.mean(np.minimum(found, 1 - found) < 0.03) > 0.5
    cb.save(model, file := io.BytesIO())
    file.seek(0)
    assert_array_equal(getattr(cb.load(file), answer)(new), found)
    assert_allclose(getattr(model, answer)(new[:1]), found[:1])
    assert_same(model, new)
    explained = cb.explain(model, new[:3], X[:20], of=True if found.ndim > 1 else None)
    assert_allclose(explained.base + explained.values.sum(axis=1), found[:3].reshape(3, -1)[:, -1])


@pytest.mark.parametrize("made", ["appended", "oversampled"])
def test_copies_that_were_made_on_purpose_are_not_recalled(made):
    X, y = population(rng := np.random.default_rng(0), 200)
    is_rare = y > 1
    extra = np.arange(200) if made == "appended" else rng.choice(np.flatnonzero(is_rare), 100)
    rows = np.r_[:200, extra]
    found, plain = (
        cb.Classifier(stack, random_state=0).fit(X.iloc[rows], is_rare[rows]).predict_proba(X)
        for stack in (STACK, STACK.replace(recall=False))
    )
    assert_array_equal(found, plain)


def test_no_row_is_held_out_from_its_twin_with_another_target():
    X, y = visits(400)
    flipped = (y > 0) ^ (np.random.default_rng(0).random(400) < 0.1)
    model = cb.Classifier(cb.Stack(["linear"], cv=5), random_state=0).fit(X, flipped)
    assert (model.held_out_.groupby(level=0).nunique() == 1).all(axis=None)


def test_rows_that_differ_only_in_rare_text_are_not_taken_for_one():
    who = np.random.default_rng(0).integers(600, size=900)
    X = pd.DataFrame({"note": [f"note {n}" for n in who], "shop": who % 30})
    y = np.random.default_rng(1).normal(size=30)[who % 30] + np.sin(who)
    recalling, plain = (
        cb.Regressor(STACK.replace(wrapper="encode", recall=recall), random_state=0).fit(X, y)
        for recall in (True, False)
    )
    assert_array_equal(recalling.predict(X), plain.predict(X))
