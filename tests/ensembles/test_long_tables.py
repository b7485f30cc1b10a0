"""The rules for long tables, with limits so low that small tables meet them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import combinator as cb
from combinator.ensembles.presets import NAMES
from tests.samples import Spy, classes, classify, numbered, regress, tree, values

BOOST = cb.Boost("stump", rounds=30, learning_rate=0.3, patience=5)
MEMBERS = {"linear": "linear", "bag": cb.Bag(tree(min_leaf=5), size=30), "boost": BOOST}
SHORT = cb.Stack(MEMBERS, most_held_out=100, sample_above={"bag": 200})


def spied(rows, most, **structure):
    """The training and the held-out rows of each fold."""
    spy = Spy()
    regress(cb.Stack({"spy": spy}, most_held_out=most), *numbered(rows), **structure)
    return [(data.origin, held) for data, held in spy.asked]


@pytest.mark.parametrize(
    ("most", "sizes"), [(300, [60] * 5), (299, [60] * 4), (120, [60, 60]), (119, [60]), (25, [25])]
)
def test_no_more_rows_are_held_out_than_the_limit_and_all_others_are_fitted(most, sizes):
    folds = spied(300, most)
    assert [len(held) for _, held in folds] == sizes
    for train, held in folds:
        assert_array_equal(np.sort(np.r_[train, held]), np.arange(300))


def test_one_set_keeps_groups_whole_and_goes_forward_in_time():
    unit = np.random.default_rng(0).permutation(600) // 3
    ((train, held),) = spied(600, 75, groups=unit)
    assert len(held) == 75
    assert not set(unit[train]) & set(unit[held])
    ((train, held),) = spied(600, 75, time=unit)
    assert (unit[train].max(), unit[held].min(), len(held)) == (174, 175, 75)


@pytest.mark.parametrize("role", ["groups", "time"])
@pytest.mark.parametrize(("units", "held"), [(12, 10), (60, 20), (300, 20)])
def test_the_limit_leaves_enough_groups_or_periods_for_intervals(role, units, held):
    structure = {role: np.arange(600) % units}
    rows = np.concatenate([rows for _, rows in spied(600, 10, **structure)])
    assert held <= len(set(structure[role][rows])) <= held + 4
    X, y = values(600)
    model = regress(cb.Stack(["linear", "stump"], most_held_out=10), X, y, **structure)
    assert np.isfinite(model.predict_interval(X, 0.8)).all()


@pytest.mark.parametrize(("cv", "most"), [("auto", 300), (5, 20)])
def test_a_short_table_and_chosen_folds_keep_their_numbers(cv, most):
    X, y = values(300)
    plain = cb.Stack(MEMBERS, cv=cv)
    limited = plain.replace(most_held_out=most, sample_above={"bag": 300})
    first, second = regress(plain, X, y), regress(limited, X, y)
    assert first.held_out_.equals(second.held_out_)
    assert_array_equal(first.predict(X), second.predict(X))


@pytest.mark.parametrize("n_classes", [0, 3])
def test_all_members_are_judged_on_the_same_rows_and_the_gaps_are_named(n_classes, tmp_path):
    fit, (X, y) = (classify, classes(800, n_classes)) if n_classes else (regress, values(800))
    cb.save(fit(SHORT, X, y), tmp_path / "model.zip")
    model = cb.load(tmp_path / "model.zip")
    with pytest.warns(cb.CombinatorWarning, match="Only 100 of the 800 rows.*most_held_out"):
        held_out = model.held_out_
    with pytest.warns(cb.CombinatorWarning, match="Only 100 of the 800 rows"):
        own = model.held_out_prediction_
    known = ~np.isnan(own.reshape(800, -1)[:, 0])
    assert known.sum() == 100
    assert held_out.notna().eq(known, axis=0).all(axis=None)
    if n_classes:
        loss = -np.log(own[known, y[known]]).mean()
    else:
        loss = np.sqrt(np.mean((own - y)[known] ** 2))
    assert model.summary()["loss"]["ensemble"] == pytest.approx(loss)
    assert "common_loss" not in model.summary()


def test_under_time_the_warning_counts_the_rows_that_the_ensemble_predicts():
    stack = cb.Stack({"linear": "linear", "stump": "stump"}, most_held_out=200)
    model = regress(stack, *values(800), time=np.arange(800))
    with pytest.warns(cb.CombinatorWarning, match="Only") as caught:
        known = np.count_nonzero(~np.isnan(model.held_out_prediction_))
    assert known < np.count_nonzero(~np.isnan(model.model_.held_out.predictions[:, 0]))
    assert f"Only {known} of the 800" in str(caught[0].message)


def test_intervals_from_one_set_cover_and_evaluate_predicts_every_row():
    X, y = values(5000)
    stack = SHORT.replace(most_held_out=400)
    low, high = regress(stack, X[:3000], y[:3000]).predict_interval(X[3000:], 0.9).T
    assert np.mean((low <= y[3000:]) & (y[3000:] <= high)) == pytest.approx(0.9, abs=0.04)
    predictions = cb.cross_fit(cb.Regressor(SHORT), X[:800], y[:800], cv=2)
    assert predictions.notna().all(axis=None)


@pytest.mark.parametrize("time_limit", [None, 1000])
@pytest.mark.parametrize("combiner", ["simplex", "mean"])
def test_a_sampled_member_learns_from_no_more_rows_than_its_limit(combiner, time_limit):
    spy, (X, y) = Spy(), numbered(300)
    stack = cb.Stack({"spy": spy}, combiner, sample_above={"spy": 120})
    model = cb.Regressor(stack, time_limit=time_limit).fit(X, y)
    assert len(spy.fits[-1]) == 120
    assert "status" not in model.summary()
    if combiner == "simplex":
        assert model.held_out_.notna().all(axis=None)
        for data, held in spy.asked[-5:]:
            assert (len(data), len(held)) == (120, 60)
            assert not set(data.origin) & set(held)


def test_a_member_is_skipped_below_its_limit():
    X, y = values(60)
    stack = cb.Stack(["linear", "stump"], skip_below={"stump": {"rows": 60}})
    assert list(regress(stack, X, y).weights_) == ["linear", "stump"]
    assert list(regress(stack, X[:59], y[:59]).weights_) == ["linear"]
    with pytest.raises(cb.SpecError, match="skip_below: every member is skipped on 59 rows"):
        regress(stack.replace(members=["stump"]), X[:59], y[:59])


def test_a_member_can_wait_for_a_column_of_many_levels():
    X, y = values(60)
    stack = cb.Stack(["linear", "stump"], skip_below={"stump": {"levels": 6}})
    assert list(regress(stack, X, y).weights_) == ["linear"]
    for levels, members in [("abcde", ["linear"]), ("abcdef", ["linear", "stump"])]:
        table = pd.DataFrame({"x": X[:, 0], "kind": np.resize(list(levels), 60)})
        assert list(regress(stack, table, y).weights_) == members


def test_evidence_from_a_sample_is_refused():
    by_bic = cb.combiner("bma", evidence="bic")
    stack = cb.Stack({"a": "linear", "b": "linear"}, by_bic, sample_above={"b": 50})
    with pytest.raises(cb.SpecError, match='"b" learns from a sample'):
        regress(stack, *values())


@pytest.mark.filterwarnings("ignore:Only")
@pytest.mark.parametrize("member", ["linear", MEMBERS["bag"]])
@pytest.mark.parametrize("sample", [None, {"member": 900}])
def test_level_scores_do_not_see_the_one_held_out_set(member, sample):
    rng = np.random.default_rng(0)
    level = rng.integers(150, size=1200)
    X = pd.DataFrame({"level": [f"level {code}" for code in level], "x": rng.normal(size=1200)})
    X["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(99, size=1200), "D")
    y = rng.normal(size=150)[level] + 0.3 * rng.normal(size=1200)
    if member == "linear":
        member = cb.learner("linear", penalty=1.0)
    stack = cb.Stack({"member": member}, wrapper="encode", most_held_out=200, sample_above=sample)
    model = regress(stack, X, y)
    before = model.held_out_["member"].dropna()
    assert np.std(before - y[before.index]) < 0.5
    assert np.std(model.predict(X) - y) < 0.5
    for row in before.index[:3]:
        after = regress(stack, X, y + 50 * (np.arange(1200) == row)).held_out_["member"]
        assert after[row] == pytest.approx(before[row], abs=1e-6)


@pytest.mark.parametrize(
    ("above", "same"),
    [
        (400, {}),
        (100, {"learning_rate": 0.2, "rounds": 20, "patience": 4}),
        (1, {"learning_rate": 0.4, "rounds": 10, "patience": 2}),
    ],
)
def test_steps_lengthen_with_the_root_of_the_rows(above, same):
    X, y = values(400)
    boost = cb.Boost("stump", rounds=40, learning_rate=0.1, patience=8)
    longer = regress(boost.replace(longer_steps_above=above), X, y)
    assert_allclose(longer.predict(X), regress(boost.replace(**same), X, y).predict(X))


@pytest.mark.parametrize("name", [name for name in NAMES if name != "pretrained"])
@pytest.mark.parametrize("task", ["regression", "classification"])
def test_a_preset_samples_only_its_own_members_and_only_on_long_tables(name, task):
    stack = cb.preset(name, task)
    assert stack.sample_above.keys() <= stack.members.keys()
    assert min(stack.most_held_out, *stack.sample_above.values()) >= 50_000


@pytest.mark.filterwarnings("ignore:A class within a single group")
@pytest.mark.parametrize("most", [150, 75])
def test_a_class_that_lives_in_one_group_is_not_lost_to_the_one_held_out_set(most):
    X, y = classes(600, 2)
    groups, stack = np.arange(600) // 6, cb.Stack({"boost": BOOST}, most_held_out=most)
    for group in range(0, 100, 5):
        is_rare = groups == group
        marked = np.column_stack([X, is_rare])
        model = classify(stack, marked, np.where(is_rare, 2, y), groups=groups)
        assert (model.predict(marked[is_rare]) == 2).all(), group
