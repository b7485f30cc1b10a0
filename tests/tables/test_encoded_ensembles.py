"""Held-out figures and time limits, where scores of the target stand around an ensemble."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import combinator as cb
from combinator.engine.execution import clock
from combinator_encode import digest, terms
from tests.exporting.running import assert_same

BAG = cb.Bag(cb.learner("tree", min_leaf=3), size=8)
BOOST = cb.Boost(cb.learner("tree", max_leaves=200, min_leaf=3), rounds=20, patience=5)
STACK = cb.Stack(["linear", "stump"], wrapper="encode")


class Doubled(cb.plugin.Wrapper):
    def target(self, y):
        return 2 * y

    def output(self, values):
        return values / 2


class Copied(cb.plugin.Wrapper):
    def features(self, x):
        return x.values.copy()


def noise(rows, seed=0):
    """A shop's size gives the shop away, and with it what its score was learnt without."""
    rng = np.random.default_rng(seed)
    shop = rng.integers(110, size=rows)
    X = pd.DataFrame({"shop": [*map(str, shop)], "size": rng.normal(size=110)[shop]})
    return X, rng.normal(size=rows)


def held_out(model):
    return (getattr(model.model_, "held_out", None) or model.model_.watched).ensemble


@pytest.mark.parametrize("learner", [BAG, BOOST, Doubled(BAG), Copied(BAG)])
def test_a_held_out_prediction_has_not_seen_its_own_target(learner):
    X, y = noise(500)
    y += 3 * X["size"].to_numpy()
    before, after = (
        held_out(cb.Regressor(cb.Encode(learner), random_state=0).fit(X, target))
        for target in (y, y + 30 * (np.arange(500) == 7))
    )
    assert before[7] == after[7]
    assert np.mean(before != after) > 0.5


def test_on_noise_the_held_out_loss_and_intervals_are_those_of_new_rows():
    X, y = noise(4500)
    model = cb.Regressor(cb.Encode(BOOST), random_state=0).fit(X[:1500], y[:1500])
    assert np.std(held_out(model) - y[:1500]) > 0.995 * np.std(y[:1500])
    low, high = model.predict_interval(X[1500:], 0.9).T
    assert np.mean((low <= y[1500:]) & (y[1500:] <= high)) == pytest.approx(0.9, abs=0.025)


@pytest.mark.parametrize("learner", [cb.Bag(cb.learner("tree", min_leaf=20), size=8), BOOST])
def test_intervals_still_follow_each_rows_spread(learner):
    X, y = noise(3000)
    X["risk"] = np.random.default_rng(1).random(3000)
    y *= 0.2 + 3 * X["risk"].to_numpy()
    model = cb.Regressor(cb.Encode(learner), random_state=0).fit(X[:1000], y[:1000])
    low, high = model.predict_interval(X[1000:], 0.9).T
    covered = pd.Series((low <= y[1000:]) & (y[1000:] <= high), X.index[1000:])
    np.testing.assert_allclose(covered.groupby(X["risk"] > 0.5).mean(), 0.9, atol=0.05)


def test_figures_that_cannot_be_made_honest_are_not_shown():
    X, y = noise(500)
    member = cb.Regressor(cb.Stack({"bag": cb.Encode(BAG)}, "mean")).fit(X, y).model_.members["bag"]
    assert member.summary()[["loss", "member_loss"]].isna().all(axis=None)
    hidden = cb.Regressor(cb.Encode(Copied(cb.Stack(["linear", "stump"])))).fit(X, y)
    assert hidden.summary()["loss"].isna().all()


def notes(rows):
    words = np.random.default_rng(0).choice(["किताब", "कातिब", *map(str, range(40))], (rows, 4))
    X = pd.DataFrame({"note": [" ".join(row) for row in words]})
    return X, (words == "किताब").sum(axis=1) - (words == "कातिब").sum(axis=1)


@pytest.fixture
def dear_text(monkeypatch):
    """The clock stands still, and only single words can be read in an hour."""
    monkeypatch.setattr(clock, "now", lambda: 0.0)
    monkeypatch.setattr(terms, "COSTS", terms.COSTS | {"words": (1e7, 1e7)})


@pytest.mark.usefixtures("dear_text")
@pytest.mark.parametrize("learner", [STACK, cb.Encode("linear")])
def test_a_tight_limit_reads_less_of_each_text_and_keeps_the_rows(learner):
    X, y = notes(700)
    model = cb.Regressor(learner, time_limit=3600, random_state=0).fit(X[:600], y[:600])
    assert model.score(X[600:], y[600:]) > 0.9
    assert "read only the single words" in model.summary()["status"].iloc[0]
    cb.save(model, file := io.BytesIO())
    assert_same(cb.load(io.BytesIO(file.getvalue())), X[600:])


@pytest.mark.usefixtures("dear_text")
def test_scores_that_a_stack_shares_have_not_seen_its_held_out_rows():
    X, y = notes(600)

    def members(y):
        return cb.Regressor(STACK, time_limit=3600, random_state=0).fit(X, y).held_out_

    before = members(y)
    is_held = before["linear"].notna().to_numpy()
    assert is_held.sum() == 120
    pd.testing.assert_frame_equal(members(np.where(is_held, y[::-1], y)), before)


def test_a_limit_that_allows_every_fold_changes_nothing():
    X, y = notes(300)
    free, limited = (
        cb.Regressor(STACK, time_limit=limit, random_state=0).fit(X, y) for limit in (None, 3600)
    )
    assert np.array_equal(free.predict(X), limited.predict(X))


def test_a_digest_takes_as_many_rows_as_the_limit_allows(monkeypatch):
    X = sparse.random_array((1500, 3000), density=0.005, rng=0, format="csr")
    y = X @ np.random.default_rng(0).normal(size=3000)
    monkeypatch.setattr(clock, "now", lambda: 0.0)
    monkeypatch.setattr(digest, "SECONDS_A_CELL", 1500 / (2 * X.nnz))  # a second a row
    model = cb.Regressor(STACK, time_limit=2001, random_state=0).fit(X, y)
    assert "scored once, on 800 of 1,500 rows" in model.summary()["status"].iloc[0]
    assert model.score(X, y) > 0.15
    assert len(model.model_.held_out.y) == 1500
    assert model.held_out_.notna().sum().tolist() == [200, 200]
