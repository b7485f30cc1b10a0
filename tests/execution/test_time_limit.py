"""Time limits, on a clock that only the members move."""

import itertools
import warnings

import attrs
import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.dummy import DummyRegressor
from sklearn.tree import DecisionTreeRegressor

import combinator as cb
from combinator.engine.execution import clock
from combinator.estimators.settings import deadline_of
from tests.execution.members import Level, assert_same, mixed

X = np.random.default_rng(0).normal(size=(2000, 2))
Y = 0.5 * X[:, 0] + np.random.default_rng(1).normal(size=2000)
FITS = []  # (who, rows, seconds)


@pytest.fixture(autouse=True)
def fake_clock(monkeypatch):
    FITS.clear()
    monkeypatch.setattr(clock, "now", spent)


def spent():
    return sum(seconds for _, _, seconds in FITS)


def spend(who, rows, seconds):
    import tests.execution.test_time_limit as own  # the cache would take a global for a setting

    own.FITS.append((who, rows, seconds))


@attrs.frozen
class Rounds(cb.Learner):
    """Twenty rounds, of which it makes as many as there is time for."""

    each: float

    def fit(self, data, context):
        for done in range(1, 21):
            spend("rounds", len(data), self.each)
            if done < 20 and context.seconds_left < self.each:
                context.cut_short(f"stopped after {done} of 20 rounds")
                break
        return Level(done / 1000)


class Deaf(RegressorMixin, BaseEstimator):
    """Takes `seconds` on all rows, and knows nothing of limits."""

    def __init__(self, seconds=1.0, power=1, learner=None):
        self.seconds, self.power, self.learner = seconds, power, learner

    def fit(self, X, y):
        spend(self.seconds, len(y), self.seconds * (len(y) / 2000) ** self.power)
        self.model_ = clone(self.learner or DummyRegressor()).fit(X, y)
        return self

    def predict(self, X):
        return self.model_.predict(X)


@attrs.frozen
class Surprising(cb.Learner):
    """Free on a sample, and endless on the real folds."""

    def fit(self, data, context):
        while len(data) > 1000:
            spend("surprising", len(data), 0.1)
            context.report()
        return Level(0.0)


def fit(learner, limit, structure=None, **settings):
    model = cb.Regressor(learner, random_state=0, time_limit=limit, **settings)
    return model.fit(X, Y, **(structure or {}))


def test_the_items_of_a_map_share_the_time_and_pass_on_what_they_leave():
    context = cb.Context(deadline=deadline_of(cb.Regressor(time_limit=12)))

    def work(seconds):
        left = context.seconds_left
        spend("item", 0, seconds)
        return left

    assert context.map(work, [4, 1, 0]) == [4, 4, 7]
    assert (context.within(2).seconds_left, context.within(99).seconds_left) == (2, 7)


def test_a_generous_limit_changes_no_number():
    x, y = X[:120], Y[:120]
    limited = cb.Regressor(mixed(), random_state=0, time_limit=1000).fit(x, y)
    assert_same(limited, cb.Regressor(mixed(), random_state=0).fit(x, y), x)
    assert "status" not in limited.summary()


@pytest.mark.parametrize("combiner", ["simplex", "mean"])
@pytest.mark.parametrize("structure", [{}, {"groups": np.arange(2000) % 50}, {"time": range(2000)}])
def test_cheap_members_go_first_and_the_others_stop_early_or_use_fewer_rows(combiner, structure):
    members = {"dear": Deaf(60, power=2), "rounds": Rounds(0.4), "cheap": Deaf(0.5)}
    model = fit(cb.Stack(members, combiner, cv="auto", keep_all=True), 60, structure)
    status = model.summary()["status"]
    assert spent() <= 60
    assert next(who for who, rows, _ in FITS if rows == 2000) == 0.5
    assert status["cheap"] == ""
    most = max(rows for who, rows, _ in FITS if who == 60)
    assert status["dear"] == f"cut short: fitted on {most:,} of 2,000 rows"
    assert combiner == "mean" or status["rounds"].startswith("cut short: stopped after")
    assert np.isfinite(model.predict_members(X)).all(axis=None)


@pytest.mark.parametrize("structure", [{}, {"groups": np.arange(2000) // 2}])
def test_a_member_on_fewer_rows_predicts_every_row_without_its_target(structure):
    noise = np.random.default_rng(2).normal(size=2000)
    if structure:
        noise = noise[structure["groups"]]
    forest = cb.Bag(Deaf(20, learner=DecisionTreeRegressor()), size=10)
    model = cb.Regressor(cb.Stack({"forest": forest}), random_state=0, time_limit=200)
    model.fit(X[structure.get("groups", ...)], noise, **structure)
    assert "fitted on" in model.summary()["status"]["forest"]
    assert abs(np.corrcoef(model.held_out_["forest"], noise)[0, 1]) < 0.1


def test_a_member_is_skipped_if_no_sample_is_cheap_enough():
    model = fit(cb.Stack({"fixed": Deaf(3, power=0), "linear": "linear"}), 10)
    assert spent() <= 10
    assert model.summary().loc["fixed", ["weight", "status"]].tolist() == [
        0,
        "skipped: out of time",
    ]


def test_a_saved_model_remembers_what_was_skipped(tmp_path, monkeypatch):
    monkeypatch.setattr(clock, "now", itertools.chain([0], itertools.repeat(1)).__next__)
    model = fit(cb.Stack(["linear", "constant"]), 1)
    assert model.summary()["status"].tolist() == [
        "cut short: fitted on 100 of 2,000 rows",
        "skipped: out of time",
        "",
    ]
    cb.save(model, tmp_path / "model.zip")
    assert cb.load(tmp_path / "model.zip").summary().equals(model.summary())


def test_a_member_that_outruns_its_estimate_is_given_up():
    model = fit(cb.Stack({"linear": "linear", "surprising": Surprising()}), 10)
    assert spent() < 10.2
    assert model.summary()["status"]["surprising"].startswith("skipped")


def test_a_member_that_cannot_be_interrupted_is_named():
    with pytest.warns(cb.CombinatorWarning, match='"slow" could not be interrupted, and took 50 s'):
        model = fit(cb.Stack({"slow": Deaf(50, power=0), "linear": "linear"}), 10)
    assert model.weights_ == {"linear": 1.0}
    assert "could not be interrupted" in model.summary()["status"]["slow"]
    with pytest.warns(cb.CombinatorWarning, match="ran 40 s past its time limit"):
        fit(Deaf(50), 10)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_nested_stacks_keep_to_the_limit(n_jobs):
    inner = cb.Stack({"a": Rounds(0.1), "b": Rounds(0.2)}, cv=3)
    model = fit(cb.Stack({"inner": inner, "linear": "linear"}, cv=3), 30, n_jobs=n_jobs)
    assert spent() <= 36
    assert model.summary()["status"]["inner"].startswith("cut short")


def test_a_fit_that_was_cut_short_never_enters_the_cache(tmp_path):
    with pytest.warns(cb.CombinatorWarning, match="stopped after 5 of 20 rounds"):
        fit(Rounds(1.0), 5, cache=tmp_path)
    assert not list(tmp_path.iterdir())
    assert fit(Rounds(1.0), None, cache=tmp_path).model_.value == 0.02
    assert list(tmp_path.iterdir())


@pytest.mark.parametrize(("limit", "draws"), [(0.5, 1), (30, 30)])
def test_a_bag_makes_the_draws_that_there_is_time_for(limit, draws, tmp_path):
    model = fit(cb.Bag(Deaf(limit / draws, power=0), size=100), limit, cache=tmp_path)
    assert len(model.model_.members) == len(FITS) == draws
    assert set(model.summary()["status"]) == {f"cut short: stopped after {draws} of 100 draws"}
    assert not list(tmp_path.iterdir())


def test_evaluate_gives_each_fold_the_whole_limit():
    cb.evaluate(cb.Regressor(Rounds(1.0), time_limit=4), X, Y, cv=3)
    assert spent() == 12


@pytest.mark.parametrize("limit", [0, -1, float("nan"), "1m", True])
def test_a_limit_must_be_a_positive_number(limit):
    with pytest.raises(cb.SpecError, match="time_limit"):
        fit("linear", limit)


def test_the_settings_stand_in_a_spec(tmp_path):
    (tmp_path / "spec.toml").write_text(cb.to_toml(cb.Regressor(time_limit=90, warm_start=True)))
    read = cb.from_toml(tmp_path / "spec.toml")
    assert (read.time_limit, read.warm_start) == (90, True)


def test_a_limit_that_starves_every_member_draws_a_warning():
    with pytest.warns(cb.CombinatorWarning, match="let no member learn from"):
        fit(cb.Stack({"dear": Deaf(100)}), 1)


def test_a_member_that_needs_more_than_its_share_of_an_ample_limit_is_whole():
    """It takes 36 s of 100, but its share among so many members is less."""
    stack = cb.Stack({"rounds": Rounds(0.3), **{f"flat {n}": Rounds(0.001 * n) for n in range(4)}})
    stack = cb.Stack({"inner": stack, "last": Deaf(0.1)}, "mean")
    with warnings.catch_warnings(action="error"):
        limited = fit(stack, 100)
    assert 36 < spent() < 100
    assert "status" not in limited.summary()
    assert (limited.predict(X) == fit(stack, None).predict(X)).all()


@attrs.frozen
class Thrifty(cb.Learner):
    """Keeps back nine tenths of its time for a step that turns out to be free."""

    def fit(self, data, context):
        return context.within(context.seconds_left / 10).fit(Rounds(1.0), data)


def test_time_that_was_kept_back_in_vain_is_used_but_never_exceeded():
    assert fit(Thrifty(), 30).model_.value == 0.02
    assert spent() == 3 + 20
    FITS.clear()
    with pytest.warns(cb.CombinatorWarning, match="stopped after 2 of 20"):
        assert fit(Thrifty(), 20).model_.value == 0.002
    assert spent() == 20
