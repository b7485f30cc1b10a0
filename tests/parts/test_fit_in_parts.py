"""`fit` on a Dask DataFrame, with parts so small that a little table has several."""

import pickle

import attrs
import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import combinator as cb
from combinator_dask import parts, survey

STACK = cb.Stack({"line": "linear", "boost": cb.Boost("tree", rounds=20, learning_rate=0.3)})
SEEN = []


@pytest.fixture(autouse=True, scope="module")
def small_parts():
    with pytest.MonkeyPatch.context() as patch, dask.config.set(scheduler="synchronous"):
        patch.setattr(parts, "PART_ROWS", 2000)
        patch.setattr(survey, "SAMPLE_ROWS", 1500)
        yield


def table(n_rows=8000, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 2)).astype("float32"), columns=["a", "b"])
    frame["shop"] = rng.choice(["north", "south"], n_rows)
    signal = 2 * frame["a"] + frame["b"].abs() + frame["shop"].eq("north")
    return frame.assign(y=signal + rng.normal(size=n_rows))


def fit(estimator, frame, **roles):
    lazy = dd.from_pandas(frame.reset_index(drop=True), npartitions=5)
    given = {role: lazy[name] for role, name in roles.items()}
    return estimator.fit(lazy.drop(columns=["y", *roles.values()]), lazy["y"], **given)


@attrs.frozen
class Spy(cb.Learner):
    """Notes the rows that it is given, by their first column."""

    traits = cb.plugin.Traits(weights=True, missing=True, categories=True)

    def fit(self, data, context):
        SEEN.append(data.x.column(0).astype(int))
        return context.fit("constant", data)


@attrs.frozen
class Faulty(cb.Learner):
    def fit(self, data, context):
        raise ValueError("no luck")


def spied(frame, cv="auto", roles=None, **arguments):
    """The rows of each fit, and those that were held out."""
    SEEN.clear()
    frame = frame.assign(a=np.arange(len(frame), dtype=float))
    estimator = cb.Regressor(cb.Stack({"spy": Spy()}, cv=cv), random_state=0, roles=roles)
    model = fit(estimator, frame, **arguments)
    return list(SEEN), np.flatnonzero(model.held_out_["spy"].notna())


@pytest.fixture(scope="module")
def model(small_parts):
    return fit(cb.Regressor(STACK, random_state=0), table().sort_values("y"))


NEW = table(4000, seed=1)
NEW_X = NEW.drop(columns="y")


def test_a_table_sorted_by_its_target_gives_as_good_a_model_as_one_in_memory(model):
    whole = cb.Regressor(STACK, random_state=0).fit(table().drop(columns="y"), table()["y"])
    errors = [np.std(own.predict(NEW_X) - NEW["y"]) for own in (model, whole)]
    assert errors[0] < 1.01 * errors[1]


def test_intervals_hold_their_level(model):
    low, high = model.predict_interval(NEW_X, 0.9).T
    assert NEW["y"].between(low, high).mean() == pytest.approx(0.9, abs=0.025)


def test_the_summary_says_how_each_member_was_fitted():
    stack = cb.Stack(["linear", "tree"], sample_above={"tree": 500})
    model = fit(cb.Regressor(stack, random_state=0), table())
    held = model.held_out_["tree"].count()
    assert model.summary()["fitted_on"].to_dict() == {
        "linear": f"{8000 - held:,} rows in 4 parts, averaged",
        "tree": "a sample of 500 rows",
        "ensemble": f"{held:,} held-out rows",
    }


def test_the_model_is_an_ordinary_one(model, tmp_path):
    cb.save(model, path := tmp_path / "model.cbm")
    for copy in cb.load(path), pickle.loads(pickle.dumps(model)):
        assert_array_equal(copy.predict_interval(NEW_X), model.predict_interval(NEW_X))
        assert copy.summary().equals(model.summary())
    assert not [line for line in path.read_bytes().split() if b"combinator_dask" in line]
    assert "boost" in cb.leaderboard(model, NEW_X, NEW["y"]).index
    assert cb.drift(model, NEW_X.assign(b=NEW_X["b"] + 1)).index[0] == "b"


def test_it_is_exported_explained_and_reported(model, tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    rows = NEW_X[:5]
    cb.to_onnx(model, path := tmp_path / "model.onnx")
    session = runtime.InferenceSession(path)
    inputs = {name: rows[[name]].to_numpy(object if name == "shop" else float) for name in rows}
    assert_allclose(session.run(None, inputs)[0].ravel(), model.predict(rows), rtol=1e-5)
    explanation = cb.explain(model, rows)
    assert_allclose(explanation.base + explanation.values.sum(axis=1), model.predict(rows))
    assert "of 4 parts" in cb.report(model)


def test_a_sample_in_memory_shrinks_it_without_a_refit(tmp_path):
    model = fit(cb.Regressor(cb.Bag("tree", size=5), random_state=0), table())
    sample = table(1500, seed=2)
    cb.save(cb.shrink(model, sample.drop(columns="y"), sample["y"]), path := tmp_path / "small.cbm")
    small = cb.load(path)
    assert small.shrinking_["kilobytes"]["kept"] < small.shrinking_["kilobytes"]["given"] / 3
    errors = [np.std(own.predict(NEW_X) - NEW["y"]) for own in (small, model)]
    assert errors[0] < 1.02 * errors[1]
    low, high = small.predict_interval(NEW_X, 0.9).T
    assert NEW["y"].between(low, high).mean() == pytest.approx(0.9, abs=0.04)
    with pytest.raises(cb.DataError, match="too few rows"):
        cb.shrink(model, NEW_X[:50], NEW["y"][:50])


def test_a_part_keeps_no_rows_in_the_model():
    boost = cb.Boost("stump", rounds=5, patience=2)
    averaged = fit(cb.Regressor(boost, random_state=0), table()).model_.members["boost"]
    assert [len(pickle.dumps(own)) < 10_000 for own in averaged.fits] == [True] * 4


def test_every_row_is_in_one_part_or_held_out():
    seen, held = spied(table())
    assert len(seen) == 4
    assert_array_equal(np.sort(np.concatenate([*seen, held])), np.arange(8000))


def test_no_part_sees_a_held_out_row_if_each_pass_finds_another_order():
    rng, frame = np.random.default_rng(0), table().assign(a=np.arange(8000.0))
    lazy = dd.from_map(lambda at: frame[at::5].sample(frac=1, random_state=rng), range(5))
    SEEN.clear()
    stack = cb.Stack({"spy": Spy()})
    model = cb.Regressor(stack, random_state=0).fit(lazy[["a", "b"]], lazy["y"])
    unseen = frame["y"].drop(np.concatenate(SEEN))
    assert_array_equal(np.sort(model.model_.held_out.y), np.sort(unseen))


def test_equal_rows_that_are_no_copies_are_held_out_one_by_one():
    frame = table()[["shop", "y"]].assign(y=lambda own: (own["y"] > 1) * 1.0)
    is_held = fit(cb.Regressor("linear", random_state=0), frame).held_out_["linear"].notna()
    assert_allclose(is_held.groupby([frame["shop"], frame["y"]]).mean(), 1500 / 8000, atol=0.03)


@pytest.mark.parametrize("is_lazy", [True, False])
def test_a_target_in_another_order_than_its_rows_is_refused(is_lazy):
    frame = table(300).sample(frac=1, random_state=0)
    lazy = dd.from_pandas(frame, npartitions=3)  # which sorts it
    y = lazy["y"].map_partitions(lambda own: own[::-1]) if is_lazy else frame["y"]
    with pytest.raises(cb.DataError, match="y has the row labels of X in another order"):
        cb.Regressor("linear").fit(lazy[["a"]], y)


def test_few_groups_are_all_held_out_in_turn():
    frame = table().assign(g=np.arange(8000) % 3, y=lambda own: 4.0 ** own["g"])
    model = fit(cb.Regressor("constant", random_state=0), frame, groups="g")
    by_group = model.held_out_["constant"].groupby(frame["g"])
    for said in by_group.min(), by_group.max():  # the mean of the other two
        assert_allclose(said, [10, 8.5, 2.5], atol=0.05)
    assert_allclose(model.predict(NEW_X[:1]), 7, atol=0.05)


def test_no_group_judges_whose_rows_a_part_saw_in_another_group():
    frame = pd.concat([table(4000)] * 2).assign(g=np.arange(8000) // 4)
    seen, held = spied(frame, groups="g")
    assert len(held) > 200
    assert not set(held % 4000) & set(np.concatenate(seen[:4]) % 4000)


def test_no_part_sees_a_held_out_group():
    groups = np.arange(8000) % 2000
    seen, held = spied(table().assign(g=groups), groups="g")
    assert len(held) > 500
    assert not set(groups[held]) & set(groups[np.concatenate(seen[:4])])


def test_no_part_sees_a_copy_of_a_held_out_row():
    seen, held = spied(pd.concat([table(4000)] * 2))
    assert len(held) > 500
    assert not set(held % 4000) & set(np.concatenate(seen[:4]) % 4000)


@pytest.mark.parametrize("is_role", [True, False])
def test_held_out_rows_are_later_by_the_gap_and_the_last_fits_see_all(is_role):
    month = np.arange(8000) // 400
    frame = table().assign(month=pd.date_range("2020", periods=20, freq="MS")[month])
    how = {"roles": {"time": "month"}} if is_role else {"time": "month"}
    seen, held = spied(frame, cb.folds("time", gap=2), **how)
    assert month[held].min() - month[np.concatenate(seen[:4])].max() == 3
    assert_array_equal(np.sort(np.concatenate(seen[4:])), np.arange(8000))


def test_a_table_of_few_months_has_intervals_at_their_level():
    frame = table().assign(month=np.arange(8000) // 800)
    model = fit(cb.Regressor("linear", random_state=0), frame, time="month")
    low, high = model.predict_interval(NEW_X, 0.9).T
    assert NEW["y"].between(low, high).mean() == pytest.approx(0.9, abs=0.03)
    with pytest.raises(cb.DataError, match="no rows can be held out"):
        fit(cb.Regressor("linear"), frame.assign(month=np.arange(8000) > 1), time="month")


@pytest.mark.parametrize(("column", "place"), [("b", 'Column "b"'), ("y", "y")])
def test_a_wild_cell_is_named_wherever_it_lies(column, place):
    frame = table()
    frame.loc[6543, column] = 1e9
    with pytest.warns(cb.CombinatorWarning, match=f"{place}, row 6543: .* is far"):
        fit(cb.Regressor("constant", random_state=0), frame)


@pytest.mark.parametrize("n_rows", [300, 8000])
def test_a_classifier_keeps_its_costs_and_its_positive_class(n_rows):
    frame = table(n_rows).assign(y=lambda own: np.where(own["y"] > 1, "high", "low"))
    model = fit(cb.Classifier("constant", costs={"low": 100}, positive="high"), frame)
    assert (model.positive_, *set(model.predict(NEW_X))) == ("high", "low")


def test_the_order_of_rows_may_be_the_time():
    seen, held = spied(table(), "time")
    assert np.concatenate(seen[:4]).max() < held.min()


def test_weights_count_and_a_zero_removes_the_row():
    frame = table().assign(w=np.tile([0.0, 1, 3, 1], 2000), y=np.tile([np.nan, 0, 1, 0], 2000))
    model = fit(cb.Regressor("constant", random_state=0, roles={"weight": "w"}), frame)
    assert_allclose(model.predict(NEW_X[:1]), 0.6, atol=0.02)


def test_levels_classes_and_gaps_of_one_partition_are_known():
    frame = table().assign(y=lambda own: np.where(own["y"] > 1, "high", "low"))
    frame.loc[7990:7992, "y"] = "odd"
    frame.loc[5, "shop"], frame.loc[4000, "b"] = "west", np.nan
    model = fit(cb.Classifier("linear", random_state=0), frame)
    whole = cb.Classifier("constant").fit(frame.drop(columns="y"), frame["y"])
    assert model.classes_.tolist() == ["high", "low", "odd"]
    for own, wanted in zip(*(m.result_.schema.columns for m in (model, whole)), strict=True):
        assert (own.levels, own.span, own.has_missing) == (
            wanted.levels,
            wanted.span,
            wanted.has_missing,
        )
    sets = model.predict_set(NEW_X, 0.9, by_class=False)
    assert np.where(NEW["y"] > 1, sets["high"], sets["low"]).mean() == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("is_lazy", [True, False])
def test_narrow_columns_of_parquet_files_stay_beside_their_rows(tmp_path, is_lazy):
    frame = table(3000).assign(**{f"idle{number}": 0.0 for number in range(20)})
    dd.from_pandas(frame, npartitions=12).to_parquet(tmp_path)
    lazy = dd.read_parquet(tmp_path)
    y = lazy["y"] if is_lazy else frame["y"]
    model = cb.Regressor("linear", random_state=0).fit(lazy[["a", "b", "shop"]], y)
    assert model.score(NEW_X, NEW["y"]) > 0.7


def test_a_table_of_one_part_gives_the_numbers_of_memory():
    frame = table(300)
    model = fit(cb.Regressor(STACK, random_state=0), frame)
    whole = cb.Regressor(STACK, random_state=0).fit(frame.drop(columns="y"), frame["y"])
    assert_array_equal(model.predict(NEW_X), whole.predict(NEW_X))
    assert set(model.summary()["fitted_on"]) == {"one part of 300 rows"}


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("y", np.nan, "y, row 6543: the value is missing"),
        ("b", np.inf, 'Column "b", row 6543: the cell is infinite'),
        ("w", -1, "sample_weight, row 6543: -1.0 is negative"),
    ],
)
def test_a_bad_cell_is_named_by_its_row_in_the_whole_table(column, cell, message):
    frame = table().assign(w=1.0)
    frame.loc[6543, column] = cell
    with pytest.raises(cb.DataError, match=message):
        fit(cb.Regressor("linear", random_state=0), frame, sample_weight="w")


def untouchable():
    def fail(number):
        raise AssertionError("a partition was read")

    return dd.from_map(fail, range(2), meta=table(1).iloc[:0])


@pytest.mark.parametrize(
    ("estimator", "name"),
    [
        (cb.Regressor(time_limit=5), "time_limit"),
        (cb.Regressor(warm_start=True), "warm_start"),
        (cb.Regressor(cache="folder"), "cache"),
        (cb.Regressor(roles={"exposure": "a"}), "exposure"),
        (cb.Regressor(cb.Stack(["linear"], cv="loo")), "cv"),
        (cb.Regressor(cb.Encode(cb.Stack(["linear"], cv=[([0], [1])]))), "cv"),
        (cb.Regressor(cb.Stack(["linear", "tree"], second_layer=["tree"])), "second_layer"),
        (cb.Regressor(cb.Stack(["linear"], cb.combiner("bma", evidence="bic"))), "combiner"),
        (cb.Ordinal(), "ordinal"),
        (cb.Survival(), "survival"),
    ],
)
def test_what_needs_all_rows_is_refused_before_any_is_read(estimator, name):
    lazy = untouchable()
    with pytest.raises(cb.SpecError, match=name):
        estimator.fit(lazy[["a", "b"]], lazy["y"])


@pytest.mark.parametrize("call", [cb.evaluate, cb.leaderboard, cb.importance])
def test_no_other_call_gathers_a_dask_frame(model, call):
    lazy = untouchable()
    with pytest.raises(cb.DataError, match="X is a Dask DataFrame"):
        call(model, lazy.drop(columns="y"), lazy["y"])


def test_a_second_layer_with_a_limit_on_rows_is_left_out_by_name():
    stack = cb.Stack(["linear", "tree"], second_layer=["tree"], skip_above={"tree": {"rows": 1e5}})
    summary = fit(cb.Regressor(cb.Encode(stack), random_state=0), table()).summary()
    assert summary["fitted_on"]["ensemble"].endswith("without the second layer tree")


def test_a_member_that_fails_on_a_part_may_be_dropped():
    members = {"line": "linear", "faulty": Faulty()}
    with pytest.raises(cb.FitError, match=r"faulty.*no luck"):
        fit(cb.Regressor(cb.Stack(members)), table())
    with pytest.warns(cb.CombinatorWarning, match='"faulty" was dropped'):
        model = fit(cb.Regressor(cb.Stack(members, on_error="drop")), table())
    assert model.weights_ == {"line": 1}


def test_several_targets_are_refused():
    lazy = untouchable()
    with pytest.raises(cb.SpecError, match="several columns"):
        cb.Regressor().fit(lazy[["a"]], lazy[["b", "y"]])
