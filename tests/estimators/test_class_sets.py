"""Conformal sets of classes."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import combinator as cb
from tests.saving import awkward_models

STACK = cb.Stack(["linear", "constant"], cv=3)


def sample(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 2))
    return X, np.array(["a", "b", "c"])[np.digitize(X[:, 0] + rng.normal(size=rows), [-0.6, 0.6])]


def coverage(model, X, y, level):
    sets = model.predict_set(X, level)
    return sets.to_numpy()[np.arange(len(y)), sets.columns.get_indexer(y)].mean()


def test_the_bar_is_the_conformal_rank_of_the_held_out_probabilities(tmp_path):
    X, y = sample(99)
    model = cb.Classifier(STACK, random_state=0).fit(X, y)
    of_truth = model.model_.held_out.ensemble[np.arange(99), np.searchsorted(model.classes_, y)]
    bar = sorted(of_truth, reverse=True)[math.ceil(0.9 * 100) - 1]
    new = pd.DataFrame(sample(500, 1)[0], index=range(7, 507))
    expected = pd.DataFrame(model.predict_proba(new) >= bar, new.index, model.classes_)
    cb.save(model, tmp_path / "model.zip")
    for copy in (model, cb.load(tmp_path / "model.zip")):
        pd.testing.assert_frame_equal(copy.predict_set(new, by_class=False), expected)
    assert model.predict_set(new[:0]).shape == (0, 3)
    assert (model.predict_set(new, 0.01).sum(axis=1) == 1).all()


@pytest.mark.parametrize("structure", ["groups", "time"])
def test_sets_cover_new_rows(structure):
    model = cb.Classifier(STACK, random_state=0)
    model.fit(*sample(1500), **{structure: np.arange(1500) // 5})
    assert coverage(model, *sample(5000, 1), 0.8) == pytest.approx(0.8, abs=0.04)


def test_sets_cover_the_rows_that_weigh_most():
    X, y = sample(2000)
    y[1000:] = np.where(X[1000:, 0] > 0, "c", "a")
    weight = np.repeat([1.0, 0.001], 1000)
    model, scaled = (
        cb.Classifier(STACK, random_state=0).fit(X, y, weight * scale) for scale in (1, 1e6)
    )
    assert coverage(model, *sample(5000, 1), 0.9) == pytest.approx(0.9, abs=0.025)
    pd.testing.assert_frame_equal(model.predict_set(X), scaled.predict_set(X))


def test_each_class_has_its_own_bar_and_one_with_too_few_rows_is_in_every_set():
    X, y = sample(200)
    y[:8] = "d"
    model, new = cb.Classifier(STACK, random_state=0).fit(X, y), sample(500, 1)[0]
    sets, predicted = model.predict_set(new), model.predict(new)
    for code, label in enumerate("abc"):
        own = np.sort(model.held_out_prediction_[y == label, code])[::-1]
        bar = own[math.ceil(0.9 * (len(own) + 1)) - 1]
        assert (
            sets[label] == (model.predict_proba(new)[:, code] >= bar) | (predicted == label)
        ).all()
    assert sets["d"].all()
    assert not model.predict_set(new, by_class=False)["d"].all()


@pytest.mark.parametrize("by_class", [True, False])
def test_the_class_of_least_cost_is_in_its_set(by_class):
    X, y = sample(200)
    model = cb.Classifier(STACK, random_state=0, costs={"c": 100}).fit(X, y)
    sets = model.predict_set(X, 0.6, by_class).to_numpy()
    assert sets[np.arange(200), np.searchsorted(model.classes_, model.predict(X))].all()


def test_an_older_file_gives_sets_by_class_when_asked():
    model = cb.load(Path(awkward_models.__file__).parent / "format_2/awkward_rare_class.zip")
    X, y = awkward_models.table()
    is_bad = y > np.quantile(y, 0.9)
    as_saved, by_class = (model.predict_set(X, 0.8, own)["bad"][is_bad] for own in (None, True))
    assert as_saved.mean() < 0.75 <= by_class.mean()


def test_sets_that_cannot_be_had_are_refused():
    X, y = sample(30)
    with pytest.raises(cb.SpecError, match="this fit made none"):
        cb.Classifier("linear").fit(X, y).predict_set(X)
    model = cb.Classifier(STACK, random_state=0).fit(X, y)
    with pytest.raises(cb.DataError, match=r"30 held-out rows support a level of at most 0\.967"):
        model.predict_set(X, 0.99)
    with pytest.raises(cb.SpecError, match="level"):
        model.predict_set(X, 90)
