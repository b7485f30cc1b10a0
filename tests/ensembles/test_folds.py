"""Every way to hold rows out, seen from the learner's side."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import model_selection
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.tree import DecisionTreeRegressor

import combinator as cb
from tests.samples import Spy, classify, numbered, regress, tree, values

X, Y = numbered()
ROW = np.arange(120)
FIRM = ROW % 10
YEAR = np.random.default_rng(0).permutation(12)[ROW // 10]
OLS = cb.learner("linear", penalty=0)


def splits_seen(cv, **structure):
    """The (train, test) rows of each fold, and the fitted stack."""
    spy = Spy()
    model = regress(cb.Stack({"spy": spy}, cv=cv), X, Y, **structure)
    return [(data.origin, rows) for data, rows in spy.asked], model


def draws_seen(structure=None, **settings):
    """(draws, rows): how often each draw holds each row."""
    spy = Spy()
    regress(cb.Bag(spy, **settings), X, Y, **structure or {})
    own = spy.fits[-settings["size"] :]  # with time, the draws of forward folds come first
    return np.array([np.bincount(data.origin, minlength=120) for data in own])


def periods(time, rows):
    return np.unique(time[rows]).tolist()


def span(first, last):
    return list(range(first, last + 1))


@pytest.mark.parametrize(
    ("cv", "sizes", "times_held_out"),
    [
        ("auto", [24] * 5, 1),
        (7, [18] + [17] * 6, 1),
        (cb.folds("kfold", count=5, repeats=2), [24] * 10, 2),
        ({"kind": "kfold", "count": 3}, [40] * 3, 1),
        ("loo", [1] * 120, 1),
    ],
)
def test_folds_share_the_rows_out_evenly(cv, sizes, times_held_out):
    splits, _ = splits_seen(cv)
    assert [len(test) for _, test in splits] == sizes
    assert len({tuple(test) for _, test in splits}) == len(sizes)
    assert set(np.bincount(np.concatenate([test for _, test in splits]))) == {times_held_out}
    for train, test in splits:
        assert_array_equal(np.sort(np.r_[train, test]), ROW)


@pytest.mark.parametrize("cv", [4, 0.25, cb.folds("kfold", count=4, repeats=2)])
def test_classes_are_stratified(cv):
    y = np.random.default_rng(0).permutation(np.repeat([0, 1, 2], [96, 20, 4]))
    chances = classify(cb.Stack(["constant"], cv=cv), X, y).held_out_.dropna()
    assert_allclose(chances, np.tile(np.bincount(y) / 120, (len(chances), 1)), atol=1e-9)


@pytest.mark.parametrize(
    "cv",
    ["auto", 3, 50, 0.3, "loo", cb.folds("kfold", repeats=2), model_selection.GroupKFold(4)],
)
def test_no_group_straddles_a_fold(cv):
    uneven = np.random.default_rng(0).choice(list("abcdefghijkl"), 120)
    splits, _ = splits_seen(cv, groups=uneven)
    assert splits
    for train, test in splits:
        assert not set(uneven[train]) & set(uneven[test])
        assert len(train) + len(test) == 120


def test_leave_one_out_with_groups_leaves_one_group_out():
    model = regress(cb.Stack([OLS], cv="loo"), X, Y, groups=FIRM)
    by_group = model_selection.LeaveOneGroupOut()
    expected = model_selection.cross_val_predict(LinearRegression(), X, Y, groups=FIRM, cv=by_group)
    assert_allclose(model.held_out_["linear"], expected)


@pytest.mark.parametrize(("count", "gap", "window"), [(5, 0, None), (4, 3, None), (6, 2, 20)])
def test_forward_folds_in_row_order_equal_scikit_learns(count, gap, window):
    splits, _ = splits_seen(cb.folds("time", count=count, gap=gap, window=window))
    peer = model_selection.TimeSeriesSplit(count, gap=gap, max_train_size=window)
    np.testing.assert_equal(splits, list(peer.split(X)))


@pytest.mark.parametrize(
    ("cv", "expected"),
    [
        (2, [(span(0, 3), span(4, 7)), (span(0, 7), span(8, 11))]),
        (0.25, [(span(0, 8), span(9, 11))]),
        (cb.folds("time", count=2, gap=1), [(span(0, 2), span(4, 7)), (span(0, 6), span(8, 11))]),
        (cb.folds("time", count=2, gap=1, window=2), [([1, 2], span(4, 7)), ([5, 6], span(8, 11))]),
    ],
)
@pytest.mark.parametrize("time", [YEAR, 1990 + YEAR**2, pd.to_datetime(YEAR, unit="D")])
def test_a_shuffled_panel_goes_forward_by_whole_periods(cv, expected, time):
    splits, _ = splits_seen(cv, groups=FIRM, time=time)
    assert [(periods(YEAR, train), periods(YEAR, test)) for train, test in splits] == expected
    assert all(len(rows) == 10 * len(set(YEAR[rows])) for split in splits for rows in split)


@pytest.mark.parametrize("nest", [lambda s: s, lambda s: cb.Bag(s, 3)], ids=["stack", "bag"])
def test_row_order_and_the_gap_reach_nested_folds(nest):
    spy = Spy()
    inner = cb.Stack({"spy": spy, "line": OLS}, cv=2)
    regress(cb.Stack([nest(inner)], cv=cb.folds("time", count=2, gap=4)), X, X[:, 0])
    assert min(rows.min() - data.origin.max() for data, rows in spy.asked) == 5


@pytest.mark.parametrize(
    "splitter",
    [
        model_selection.KFold(4),
        model_selection.ShuffleSplit(3, test_size=0.2, random_state=0),
        model_selection.TimeSeriesSplit(3),
        model_selection.PredefinedSplit(ROW % 4 - 1),
    ],
    ids=lambda splitter: type(splitter).__name__,
)
def test_a_splitter_and_its_index_pairs_are_followed(splitter):
    expected = [(np.sort(train), np.sort(test)) for train, test in splitter.split(X)]
    for cv in (splitter, splitter.split(X)):
        np.testing.assert_equal(splits_seen(cv)[0], expected)


def test_a_training_row_named_twice_is_fitted_twice():
    pairs = [([0, 0, 0, 1, 2, 2], [3, 4])]
    np.testing.assert_equal(splits_seen(pairs)[0], pairs)


def test_a_splitter_without_a_seed_takes_the_estimators():
    splitter = model_selection.KFold(3, shuffle=True)
    np.testing.assert_equal(splits_seen(splitter)[0], splits_seen(splitter)[0])
    assert splitter.random_state is None


@pytest.mark.parametrize(
    "cv",
    [[(ROW[:60], ROW[60:])], model_selection.PredefinedSplit(np.where(ROW < 60, -1, 0))],
    ids=["pairs", "predefined"],
)
def test_positions_stay_those_of_the_table_when_rows_weigh_nothing(cv):
    kept = ROW % 7 > 0
    splits, model = splits_seen(cv, sample_weight=kept.astype(float))
    np.testing.assert_equal(splits, [(ROW[kept & (ROW < 60)], ROW[kept & (ROW >= 60)])])
    assert_array_equal(model.held_out_["spy"].notna(), kept & (ROW >= 60))


@pytest.mark.parametrize(
    "cv",
    [
        4,
        0.3,
        "loo",
        model_selection.KFold(3),
        model_selection.PredefinedSplit(ROW % 3),
        [(ROW[:60], ROW[60:])],
    ],
)
def test_copies_of_a_drawn_row_stay_on_one_side(cv):
    spy = Spy()
    regress(cb.Bag(cb.Stack({"spy": spy, "line": OLS}, cv=cv), 1), X, X[:, 0])
    assert any(len(set(data.origin)) < len(data) for data, _ in spy.asked)
    assert not any(set(data.origin) & set(rows) for data, rows in spy.asked)


@pytest.mark.parametrize(
    ("cv", "structure", "message"),
    [
        ([(ROW[:61], ROW[60:])], {}, "both fits and holds out row 60"),
        ([(ROW[:60], ROW[60:] + 1)], {}, "names row 120, but there are 120 rows"),
        (model_selection.PredefinedSplit(np.arange(130) % 2), {}, "names row 129"),
        ([(ROW[:60], [])], {}, "non-empty"),
        ([(ROW[:60], [-1])], {}, "row positions"),
        ([(ROW[:60], ROW[60:])], {"groups": FIRM}, "a group on both sides"),
        (model_selection.KFold(3), {"time": ROW}, "does not go forward in time"),
        (model_selection.GroupKFold(3), {}, "cannot split these rows"),
        ("loo", {"time": ROW}, "the past from the future"),
        (cb.folds("kfold", repeats=2), {"time": ROW}, "cannot be repeated"),
        (3, {"groups": np.zeros(120)}, "one group"),
        (cb.folds("time", gap=11), {"time": YEAR}, "12 period.* gap of 11"),
        ("lou", {}, "loo"),
        (1, {}, "at least 2"),
        (True, {}, "got True"),
    ],
)
def test_folds_that_would_leak_or_cannot_be_made_are_refused(cv, structure, message):
    with pytest.raises((cb.SpecError, cb.DataError), match=f"cv.*{message}"):
        splits_seen(cv, **structure)


@pytest.mark.parametrize(
    ("cv", "n_held_out"),
    [(cb.folds("time", count=4), 96), (0.25, 30), (cb.folds("kfold", count=5, repeats=2), 120)],
)
def test_the_combiner_gets_the_rows_held_out_with_repeats_averaged(cv, n_held_out):
    y = Y + X[:, 1]
    splits, _ = splits_seen(cv)
    by_fold = [
        pd.Series(LinearRegression().fit(X[train], y[train]).predict(X[test]), test)
        for train, test in splits
    ]
    expected = pd.concat(by_fold).groupby(level=0).mean()
    model = regress(cb.Stack([OLS], "nnls", cv), X, y)
    assert len(expected) == n_held_out
    assert_allclose(model.held_out_["linear"], expected.reindex(ROW))
    slope = expected @ y[expected.index] / (expected @ expected)
    assert model.weights_["linear"] == pytest.approx(slope)


def test_auto_takes_the_shortcuts_beside_a_non_negative_combiner():
    spy = Spy()
    model = regress(cb.Stack({"line": OLS, "bag": cb.Bag(spy, 30)}), X, Y)
    one_out = model_selection.LeaveOneOut()
    expected = model_selection.cross_val_predict(LinearRegression(), X, Y, cv=one_out)
    assert_allclose(model.held_out_["line"], expected)
    assert len(spy.fits) == 30


@pytest.mark.parametrize(("combiner", "structure"), [("linear", {}), ("simplex", {"time": YEAR})])
def test_auto_shares_five_folds_for_a_free_combiner_and_in_time(combiner, structure):
    members = {"line": OLS, "bag": cb.Bag("stump", 30)}
    auto, five = (regress(cb.Stack(members, combiner, cv), X, Y, **structure) for cv in ("auto", 5))
    assert_allclose(auto.held_out_, five.held_out_)


@pytest.mark.parametrize(
    ("settings", "structure"),
    [
        ({"size": 3}, {}),
        ({"size": 30, "fraction": 5}, {}),
        ({"size": 30, "bootstrap": "blocks", "block": 115}, {}),
        ({"size": 30}, {"groups": ROW % 2}),
    ],
)
def test_auto_gives_folds_to_a_bag_that_leaves_too_little_out(settings, structure):
    bag = cb.Bag("stump", **settings)
    auto, five = (regress(cb.Stack([bag], cv=cv), X, Y, **structure) for cv in ("auto", 5))
    assert_allclose(auto.held_out_, five.held_out_)


@pytest.mark.parametrize("combiner", ["ols", "tree"])
def test_leave_one_out_of_a_constant_is_kept_from_a_combiner_that_could_invert_it(combiner):
    with pytest.raises(cb.SpecError, match="read the answer off"):
        regress(cb.Stack(["constant"], combiner, "loo"), X, Y)


def test_many_repeats_beside_a_free_combiner_are_warned_of():
    stack = cb.Stack(["constant"], OLS, cb.folds("kfold", count=5, repeats=23))
    with pytest.warns(cb.CombinatorWarning, match="about 50% of pure noise"):
        loss = regress(stack, X, Y).summary().loc["ensemble", "loss"]
    assert 1 - loss**2 / Y.var() == pytest.approx(0.5, abs=0.15)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("combiner", "repeats"), [(OLS, 2), ("simplex", 23)])
def test_repeats_that_give_nothing_away_pass_quietly(combiner, repeats):
    stack = cb.Stack(["constant"], combiner, cb.folds("kfold", count=5, repeats=repeats))
    assert regress(stack, X, Y).summary().loc["ensemble", "loss"] > 0.95 * Y.std()


FOREST = cb.Bag(tree(max_features=2), 30)


@pytest.mark.parametrize("recipe", [FOREST, cb.Stack([FOREST]), cb.Stack([FOREST], cv=4)])
def test_a_forest_cannot_predict_a_group_from_its_own_rows(recipe):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(20), 10)
    X = rng.normal(size=(20, 5))[groups] + 0.01 * rng.normal(size=(200, 5))
    y = rng.normal(size=20)[groups]
    assert r2_score(y, regress(recipe, X, y).held_out_) > 0.9
    assert r2_score(y, regress(recipe, X, y, groups=groups).held_out_) < 0.1


def test_members_already_fitted_are_fitted_again():
    X, y = values(noise=1.5)
    fresh, fitted = (
        {"ridge": Ridge(), "tree": DecisionTreeRegressor(random_state=0)} for _ in range(2)
    )
    for member in fitted.values():
        member.fit(X, y)
    weights = regress(cb.Stack(fitted), X, y).weights_
    assert weights == regress(cb.Stack(fresh), X, y).weights_
    assert weights["tree"] < 0.3


@pytest.mark.parametrize("structure", ["groups", "time"])
@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_patience_watches_rows_from_the_training_side_of_each_fold(library, structure, monkeypatch):
    learner = cb.learner(library, n_estimators=5, patience=2)
    train, seen = type(learner).train, []

    def recorded(self, parameters, data, watched, context):
        seen.append((data.origin, watched.origin))
        return train(self, parameters, data, watched, context)

    monkeypatch.setattr(type(learner), "train", recorded)
    cv = 3 if structure == "groups" else cb.folds("time", count=2, gap=1)
    regress(cb.Stack([learner], cv=cv), X, Y, **{structure: YEAR})
    sides = [side for side, _ in splits_seen(cv, **{structure: YEAR})[0]]
    for side, (fitted, watched) in zip([*sides, ROW], seen, strict=True):
        assert set(fitted) | set(watched) <= set(side)
        assert not set(YEAR[fitted]) & set(YEAR[watched])
        assert structure == "groups" or YEAR[fitted].max() + 1 < YEAR[watched].min()


def test_a_bag_draws_whole_groups():
    counts = draws_seen({"groups": FIRM}, size=200).reshape(200, 12, 10)
    assert (counts == counts[:, :1]).all()
    assert set(counts[:, 0].sum(axis=1)) == {10}
    assert (counts == 0).mean() == pytest.approx(0.9**10, abs=0.03)


@pytest.mark.parametrize(
    ("time", "structure"),
    [(ROW, {}), (YEAR, {"time": YEAR, "groups": FIRM})],
    ids=["rows", "panel"],
)
def test_a_block_is_a_run_of_whole_periods_that_wraps_around(time, structure):
    total = time.max() + 1
    runs = {tuple(((time - start) % total < 3).astype(int)) for start in range(total)}
    draws = draws_seen(structure, size=100, bootstrap="blocks", block=3, fraction=3 / total)
    seen = {tuple(counts) for counts in draws}
    assert seen <= runs
    assert len(seen) >= min(total, 50)


def test_blocks_fill_a_draw_and_favour_no_period():
    counts = draws_seen({"time": YEAR}, size=400, bootstrap="blocks", block=5)
    assert set(counts.sum(axis=1)) == {120}
    assert_allclose(counts.mean(axis=0), 1, atol=0.12)


def test_blocks_of_a_panel_need_its_periods():
    with pytest.raises(cb.SpecError, match="Pass time="):
        draws_seen({"groups": FIRM}, bootstrap="blocks")


@pytest.mark.parametrize(
    ("settings", "structure"),
    [({}, {}), ({}, {"groups": FIRM}), ({"bootstrap": "blocks", "block": 8}, {})],
    ids=["rows", "groups", "blocks"],
)
@pytest.mark.parametrize("weight", [None, 1 + ROW % 3], ids=["even", "weighted"])
def test_a_bags_summary_equals_brute_force(settings, structure, weight):
    class WeighingSpy(Spy):
        traits = cb.Traits(weights=True)

    spy = WeighingSpy()
    model = regress(cb.Bag(spy, 8, **settings), X, Y, sample_weight=weight, **structure)
    by_draw = model.predict_members(X)
    for number, data in enumerate(spy.fits):
        by_draw.iloc[np.unique(data.origin), number] = np.nan

    def mean(cells):
        cells = np.ma.masked_invalid(np.reshape(cells.to_numpy(), (120, -1)))
        return np.ma.average(cells.T.ravel(), weights=np.resize(weights, cells.size))

    weights = 1.0 if weight is None else weight
    variance = mean(by_draw.var(axis=1))
    assert model.summary().loc["ensemble"].to_dict() == pytest.approx(
        {
            "size": 8,
            "loss": mean((by_draw.mean(axis=1) - Y) ** 2) ** 0.5,
            "member_loss": mean(by_draw.sub(Y, axis=0) ** 2) ** 0.5,
            "spread": variance**0.5,
            "removable_variance": variance / 8,
        }
    )


def test_removable_variance_is_the_distance_to_a_much_larger_bag():
    (X, y), new = values(), values(500, seed=1)[0]
    small, large = (
        cb.Regressor(cb.Bag("tree", size), random_state=size).fit(X, y) for size in (10, 400)
    )
    distance = np.mean((small.predict(new) - large.predict(new)) ** 2)
    assert small.summary().loc["ensemble", "removable_variance"] == pytest.approx(distance, rel=0.3)


def test_an_interval_is_the_conformal_quantile_of_the_held_out_errors():
    model = regress(cb.Stack([OLS], cv=5), X, Y)
    ends = np.quantile(Y - model.held_out_["linear"], [0.05, 0.95], method="weibull")
    assert_allclose(model.predict_interval(X), model.predict(X)[:, None] + ends)


def test_intervals_hold_with_more_members_than_rows():
    members = {f"m{column}": cb.Select(OLS, [column]) for column in range(50)}
    covered = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(530, 50))
        y = X[:, 0] + rng.normal(size=530)
        model = regress(cb.Stack(members, "nnls"), X[:30], y[:30])
        low, high = model.predict_interval(X[30:]).T
        covered.append(np.mean((low <= y[30:]) & (y[30:] <= high)))
    assert np.mean(covered) == pytest.approx(0.9, abs=0.05)
    with pytest.raises(cb.DataError, match=r"30 held-out rows support a level of at most 0\.967"):
        model.predict_interval(X, level=0.99)


@pytest.mark.parametrize(
    ("recipe", "advice"), [("linear", "Put it in a Stack"), (cb.Stack([OLS], "mean"), "cv=5")]
)
def test_an_interval_without_held_out_rows_says_how_to_get_them(recipe, advice):
    with pytest.raises(cb.SpecError, match=advice):
        regress(recipe, X, Y).predict_interval(X)
