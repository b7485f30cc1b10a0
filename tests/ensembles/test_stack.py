import attrs
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import nnls
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor

import combinator as cb
from tests.samples import Spy, classes, classify, numbered, regress, tree, values

X, Y = values()
FOLDS = list(KFold(5, shuffle=True, random_state=0).split(X))
PEERS = {"ridge": Ridge(), "near": KNeighborsRegressor(7)}


@attrs.frozen
class Failing(cb.Learner):
    how: str

    def fit(self, data, context):
        if self.how == "raises":
            raise RuntimeError("singular matrix")
        return NanModel()


class NanModel(cb.Model):
    def predict(self, x):
        return np.full(len(x), np.nan)


def test_a_stack_equals_a_loop_of_cross_val_predict_and_nnls():
    model = regress(cb.Stack(PEERS, "nnls", cv=FOLDS), X, Y)
    held_out = np.column_stack([cross_val_predict(p, X, Y, cv=FOLDS) for p in PEERS.values()])
    weights = nnls(held_out, Y)[0]
    refitted = np.column_stack([peer.fit(X, Y).predict(X) for peer in PEERS.values()])
    assert_allclose(model.held_out_, held_out)
    assert_allclose(list(model.weights_.values()), weights)
    assert_allclose(model.predict(X), refitted @ weights)
    assert_allclose(model.summary()["loss"][:2], np.sqrt(((held_out.T - Y) ** 2).mean(axis=1)))


def test_one_nearest_neighbour_gets_about_no_weight_on_noisy_data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 3))
    y = X[:, 0] + 2 * rng.normal(size=1000)
    model = regress(cb.Stack({"line": "linear", "one": KNeighborsRegressor(1)}), X, y)
    assert model.weights_["one"] < 0.05


@pytest.mark.parametrize("combiner", ["mean", "median", "nnls", "simplex", "bma", "tree_on_votes"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_probabilities_are_positive_sum_to_one_and_beat_guessing(combiner, n_classes):
    X, y = classes(600, n_classes)
    stack = cb.Stack(["linear", tree(max_depth=3, min_leaf=20, l2=1.0), "constant"], combiner)
    chances = classify(stack, X[:400], y[:400]).predict_proba(X[400:])
    assert chances.min() > 0
    assert_allclose(chances.sum(axis=1), 1)
    assert -np.log(chances[np.arange(200), y[400:]]).mean() < 0.9 * np.log(n_classes)


def test_a_combiner_that_learns_nothing_costs_no_folds():
    spy = Spy()
    regress(cb.Stack([spy], "mean"), *numbered())
    assert [len(data) for data in spy.fits] == [120]


def test_a_member_of_weight_zero_is_neither_refitted_nor_asked():
    X, _ = numbered()
    spy = Spy()
    model = regress(cb.Stack({"line": "linear", "spy": spy}, cv=3), X, 2 * X[:, 1])
    model.predict(X)
    assert model.weights_["spy"] == 0
    assert len(spy.fits) == len(spy.asked) == 3
    with pytest.raises(KeyError, match="keep_all"):
        model.model_.members["spy"]


def test_a_list_is_named_by_kind():
    assert list(cb.Stack(["tree", "tree", "linear"]).members) == ["tree", "tree_2", "linear"]


@pytest.mark.parametrize("how", ["raises", "nan"])
def test_a_failed_member_is_named_with_its_fold_or_dropped(how):
    members = {"line": "linear", "bad": Failing(how)}
    with pytest.raises(cb.FitError, match=r"members\.bad: in fold 0"):
        regress(cb.Stack(members), X, Y)
    with pytest.warns(cb.CombinatorWarning, match='"bad" was dropped'):
        model = regress(cb.Stack(members, on_error="drop"), X, Y)
    assert model.summary().loc["bad", "status"].startswith("dropped")
    assert_allclose(model.predict(X), regress("linear", X, Y).predict(X))


def test_select_equals_fitting_on_those_columns():
    for learner in ("linear", cb.Bag("tree", 5), cb.Boost("stump", rounds=5)):
        selected = regress(cb.Select(learner, [2, 0]), X, Y).predict(X)
        assert_allclose(selected, regress(learner, X[:, [2, 0]], Y).predict(X[:, [2, 0]]))


@pytest.mark.parametrize("cv", ["loo", LeaveOneOut(), 200])
def test_leave_one_out_by_any_name_is_refused_a_free_combiner(cv):
    with pytest.raises(cb.SpecError, match="read the answer off"):
        regress(cb.Stack(["constant"], "linear", cv), X, Y)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_groups", [6, 10, 14])
def test_a_free_combiner_gets_three_groups_in_each_fold_by_itself(n_groups):
    x, y = numbered(140)
    spy, groups = Spy(), np.arange(140) % n_groups
    regress(cb.Stack([spy], "ols"), x, y, groups=groups)
    held = [len(set(groups[rows])) for _, rows in spy.asked]
    assert len(held) == n_groups // 3
    assert np.mean(held) >= 3


def test_a_free_combiner_on_one_group_a_fold_is_warned_of():
    with pytest.warns(cb.CombinatorWarning, match="fewer than 3 groups"):
        regress(cb.Stack(["constant"], "linear"), X, Y, groups=np.arange(200) // 40)


@pytest.mark.filterwarnings("error")
def test_a_calibrated_member_is_not_taken_for_one_with_a_threshold():
    svm, moved = cb.learner("sklearn.LinearSVC"), []
    for seed in range(6):
        x, y = values(100, seed, noise=2)
        model = classify(cb.Stack({"svm": svm}, cv=2), x, y > 1)
        moved.append(np.mean(model.model_.members["svm"].native.predict(x) != model.predict(x)))
    assert max(moved) > 0.02
    x, y = values(200, noise=2)
    with pytest.warns(cb.CombinatorWarning, match="a rule of its own"):
        classify(cb.Stack([svm.replace(class_weight="balanced")], cv=2), x, y > 2)


def test_in_time_the_summary_also_compares_on_common_rows():
    summary = regress(cb.Stack(["linear"]), X, Y, time=np.arange(200)).summary()
    assert summary["common_loss"].tolist() == pytest.approx([summary["loss"]["ensemble"]] * 2)


def test_a_nested_stack_survives_a_first_fold_of_one_period():
    nested = cb.Stack([cb.Stack(["linear", "stump"]), "constant"])
    with pytest.warns(cb.CombinatorWarning, match="plain mean"):
        assert regress(nested, X, Y, time=np.arange(200) % 6).score(X, Y) > 0.5


def test_above_a_members_limits_the_stack_is_one_without_it():
    X, y = values(60)
    limits = {"stump": {"rows": 59}, "linear": {"rows": 60, "classes": 0}}
    stack = cb.Stack(["linear", "stump", "constant"], skip_above=limits)
    skipping, without = (regress(each, X, y) for each in (stack, cb.Stack(["linear", "constant"])))
    assert skipping.summary().equals(without.summary())
    assert "stump" in regress(stack, X[:59], y[:59]).weights_
    assert cb.evaluate(cb.Regressor(stack), X, y, cv=2)["loss"].notna().all()
    with pytest.raises(cb.SpecError, match="skip_above: every member is skipped on 60 rows"):
        regress(stack.replace(members=["stump"]), X, y)


@pytest.mark.parametrize(
    ("argument", "limit"),
    [("skip_above", {"rows": 9}), ("skip_below", {"rows": 99}), ("sample_above", 9)],
)
@pytest.mark.parametrize("around", [lambda stack: stack, cb.Encode, lambda s: cb.Bag(s, size=1)])
def test_a_limit_for_a_misspelt_member_is_named(argument, limit, around):
    stack = cb.Stack(["linear", "stump"], cv=2, **{argument: {"stmup": limit}})
    with pytest.warns(cb.CombinatorWarning, match=f'{argument} names "stmup".*mean "stump"'):
        regress(around(stack), *values(40))


@pytest.mark.filterwarnings("error")
def test_a_member_dropped_from_a_preset_takes_its_limits_along():
    preset = cb.preset("default", "regression")
    kept = {name: preset.members[name] for name in ("linear", "kernel")}
    by_path = cb.Regressor(random_state=0).set_params(learner__members=kept)
    assert by_path.learner.regression == preset.replace(members=kept)
    assert dict(by_path.learner.regression.skip_above) == {"kernel": preset.skip_above["kernel"]}
    assert list(by_path.fit(*values(60)).weights_) == ["linear", "kernel"]


def test_a_spec_that_lost_a_member_but_not_its_limit_still_fits_and_saves(tmp_path):
    (tmp_path / "spec.toml").write_text(
        'task = "regression"\n[ensemble]\nkind = "stack"\nmembers = ["linear"]\n'
        "skip_above.gp = { rows = 10 }"
    )
    X, y = values(40)
    with pytest.warns(cb.CombinatorWarning, match='"gp"'):
        model = cb.from_toml(tmp_path / "spec.toml").fit(X, y)
    cb.save(model, tmp_path / "model.zip")
    assert (cb.load(tmp_path / "model.zip").predict(X) == model.predict(X)).all()


@pytest.mark.parametrize("limit", [None, 1000])
def test_leave_one_out_by_a_shortcut_builds_no_split(limit, monkeypatch):
    """Each split has as many entries as there are rows, so all of them would cost rows²."""
    monkeypatch.setattr("combinator.engine.resampling.cv._LeftOut.__getitem__", None)
    model = cb.Regressor(cb.Stack(["linear"], cv="loo"), time_limit=limit).fit(*values(60))
    assert model.held_out_.notna().all(axis=None)
