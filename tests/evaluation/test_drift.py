import io
import warnings
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import combinator as cb
from combinator.data.profile import MOST_ROWS, MOST_SPARSE_COLUMNS, Profile
from combinator.evaluation.changes import SAME, changes


def loans(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "rate": rng.uniform(5, 25, n_rows),
            "debt": rng.lognormal(8, 1, n_rows) * (rng.random(n_rows) < 0.7),
            "shop": rng.choice(["a", "b", "c"], n_rows),
            "age": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(40, 5, n_rows)),
        }
    )
    return X, X["rate"] + 5 * X["shop"].eq("a") + rng.normal(0, 3, n_rows)


X, y = loans(1000, 0)
NEW = loans(600, 1)[0]
FRACTIONS = NEW.assign(rate=NEW["rate"] / 100)


def reloaded(model):
    cb.save(model, file := io.BytesIO())
    return cb.load(io.BytesIO(file.getvalue()))


def said(call, *arguments):
    with warnings.catch_warnings(record=True, action="always") as caught:
        call(*arguments)
    return [own.message for own in caught]


@pytest.fixture(scope="module")
def model():
    return reloaded(cb.Regressor("linear").fit(X, y))


def test_the_distance_of_numbers_is_kolmogorov_and_smirnovs(model):
    later = NEW.assign(rate=NEW["rate"] + 6)
    table = cb.drift(model, later)
    assert set(table.index[:2]) == {"rate", "(prediction)"}
    for name, was, now in [
        ("rate", X["rate"], later["rate"]),
        ("(prediction)", model.predict(X), model.predict(later)),
    ]:
        exact = stats.ks_2samp(was, now).statistic
        assert table.loc[name, "distance"] == pytest.approx(exact, abs=0.04)
        assert table.loc[name, "change"].startswith("higher: median")
    assert set(table["change"][2:]) == {SAME}


def test_the_distance_of_levels_is_their_total_variation(model):
    later = NEW.assign(shop=NEW["shop"].replace("c", "d"))
    shares = [own["shop"].value_counts(normalize=True) for own in (X, later)]
    row = cb.drift(model, later).loc["shop"]
    assert row["distance"] == pytest.approx(shares[0].sub(shares[1], fill_value=0).abs().sum() / 2)
    assert row["change"] == f"new levels in {shares[1]['d']:.0%} of rows"


@pytest.mark.parametrize(
    ("name", "cells", "words"),
    [
        ("age", np.nan, "missing in 100% of rows, was"),
        ("shop", None, "missing in 100% of rows, was 0%"),
        ("age", 40 + 3 * (NEW["age"] - 40), "more spread out"),
        ("age", 40 + (NEW["age"] - 40) / 3, "less spread out"),
    ],
)
def test_the_change_is_named(model, name, cells, words):
    assert cb.drift(model, NEW.assign(**{name: cells})).loc[name, "change"].startswith(words)


def test_chance_is_seldom_called_a_change():
    rng = np.random.default_rng(0)
    levels = cb.plugin.Column("level", "category", tuple(range(6)))
    columns = [cb.plugin.Column("number")] * 500 + [levels] * 500
    was, now = (
        cb.Features.of(np.c_[rng.normal(size=(n, 500)), rng.integers(6, size=(n, 500))], columns)
        for n in (400, 100)
    )
    assert np.mean([own.words != SAME for own in changes(Profile.of(was), now)]) <= 0.015


def test_reliance_is_that_of_the_fit_though_the_column_is_broken():
    # Two draws of the rate differ by 20/3 on average, and two of the shop's term by 5 * 4/9.
    encoder = make_column_transformer((OneHotEncoder(), ["shop"]), ("passthrough", ["rate"]))
    for learner in ("linear", make_pipeline(encoder, Ridge())):
        table = cb.drift(cb.Regressor(learner).fit(X, y), FRACTIONS.assign(shop="a"))
        assert table["reliance"][["rate", "shop"]].tolist() == pytest.approx([0.75, 0.25], abs=0.07)


@pytest.mark.parametrize(
    ("estimator", "target", "row"),
    [
        (cb.Classifier(cb.Stack(["linear"])), y > 20, "(probability of True)"),
        (cb.Regressor("linear"), pd.DataFrame({"up": y, "down": -y}), "(prediction of down)"),
        (cb.Ordinal("ordered_logit"), np.digitize(y, [12, 20]), "(probability of 0)"),
        (cb.Survival("cox"), pd.DataFrame({"time": y + 9, "event": X.index % 5 > 0}), "(risk)"),
    ],
)
def test_every_kind_of_target(estimator, target, row):
    model = reloaded(estimator.fit(X, target))
    assert cb.drift(model, NEW).loc[row, "distance"] < 0.1
    assert cb.drift(model, FRACTIONS).loc[row, "distance"] > 0.6
    assert [type(own) for own in said(model.predict, FRACTIONS)] == [cb.DriftWarning]


@pytest.mark.parametrize("member", ["constant", cb.learner("tree", max_depth=2)])
def test_predictions_of_few_values_do_not_seem_to_move(member):
    model = reloaded(cb.Regressor(cb.Stack([member]), random_state=0).fit(X, y))
    assert cb.drift(model, NEW).loc["(prediction)", "change"] == SAME


def test_forecasts():
    days = X[["rate"]][:160].assign(day=pd.date_range("2024-01-01", periods=160))
    model = cb.Forecaster("linear", horizon=2, roles={"time": "day"}).fit(days[:100], y[:100])
    assert cb.drift(reloaded(model), days[100:].assign(rate=1)).loc["rate", "distance"] > 0.9
    pair = pd.DataFrame({"a": X["rate"], "b": X["rate"] + 2 * X["shop"].eq("a")})
    assert cb.drift(cb.combine(pair, y), pair.assign(b=pair["b"] + 9)).index[0] == "b"


@pytest.mark.parametrize(("name", "factor"), [("rate", 0.01), ("rate", 0.1), ("debt", 0.001)])
def test_other_units_draw_one_warning(model, name, factor):
    batch = NEW.assign(**{name: NEW[name] * factor})
    [warning] = said(model.predict, batch)
    assert isinstance(warning, cb.DriftWarning)
    assert str(warning).startswith(f'Column "{name}": ')
    assert "times smaller" in str(warning)
    assert not said(model.predict, batch[:1])
    assert not said(cb.drift, model, batch)


def test_cents_in_a_long_tail_draw_a_warning():
    dollars = np.exp(1.5 * stats.norm.ppf(np.linspace(0.0005, 0.9995, 1000)))[:, None]
    model = cb.Regressor("constant").fit(dollars, y)
    assert "times larger" in str(*said(model.predict, 100 * dollars[50:950]))


def test_a_warning_of_cells_is_not_doubled(model):
    batch = NEW.assign(rate=NEW["rate"] * 100, shop="z")
    kinds = [type(own) for own in said(model.predict, batch)]
    assert kinds == [cb.RangeWarning, cb.NewLevelWarning]


def test_new_levels_that_are_read_as_text_draw_a_warning():
    towns = pd.DataFrame({"town": [f"town {row % 120}" for row in range(1000)]})
    model = cb.Regressor(cb.Encode("linear")).fit(towns, y)
    assert not said(model.predict, towns[:100])
    [warning] = said(model.predict, towns[:100] + " north")
    assert isinstance(warning, cb.DriftWarning)
    assert "100% of its cells" in str(warning)


def test_sound_batches_draw_no_warning(model):
    batches = [NEW, NEW.astype({"rate": "float32"}), *(rows for _, rows in NEW.groupby("shop"))]
    for name in ("rate", "debt", "age"):
        ordered = NEW.sort_values(name)
        batches += [ordered[start : start + 20] for start in range(0, len(NEW), 20)]
    assert not [warning for batch in batches for warning in said(model.predict, batch)]
    assert not said(cb.effect, model, NEW, "debt")
    assert not said(cb.explain, model, NEW[:30])


def test_a_counter_is_no_change_of_units():
    counter = np.arange(1.0, 5001)[:, None]
    model = cb.Regressor("constant").fit(counter[:1000], y)
    for start in range(1000, 5000, 500):
        assert cb.DriftWarning not in map(type, said(model.predict, counter[start:][:500]))


def test_the_summary_holds_no_rare_cell():
    rng = np.random.default_rng(0)
    for n_rows in (5, 20, 21, 100, 1000):
        cells = np.c_[rng.lognormal(size=(n_rows, 20)), np.zeros(n_rows), np.zeros(n_rows)]
        cells[0, -2:] = 73_512.25, 1
        level = cb.plugin.Column("level", "category", ("common", "rare"))
        profile = Profile.of(cb.Features.of(cells, [*"abcdefghijklmnopqrstu", level]))
        assert not np.isin(np.c_[profile.cuts, profile.sizes], cells[cells % 1 > 0]).any()
        assert profile.level_counts.tolist() == [(n_rows - 1) * (n_rows > 10), 0]


def test_the_summary_of_a_long_or_sparse_table_is_bounded():
    assert Profile.of(cb.Features.of(np.zeros((50_000, 1)))).n_rows == MOST_ROWS
    words = sparse.random_array((1500, 3000), density=0.002, format="lil", random_state=0)
    words[:, -1] = np.resize(X[["rate"]], (1500, 1))
    model = cb.Regressor("constant").fit(words := words.tocsr(), np.resize(y, 1500))
    assert len(model.result_.column_profile.positions) == MOST_SPARSE_COLUMNS
    assert "x2999" in str(*said(model.predict, words / 100))
    assert cb.drift(model, words / 100).index[0] == "x2999"


def test_what_cannot_be_compared_is_refused(model):
    old = cb.load(Path(__file__).parents[1] / "saving/format_3/awkward_groups.zip")
    with pytest.raises(cb.SpecError, match="saved without a summary"):
        cb.drift(old, NEW)
    with pytest.raises(cb.DataError, match="no rows"):
        cb.drift(model, NEW[:0])
    profile = attrs.evolve(model.result_.column_profile, positions=np.arange(1, 5))
    broken = cb.Regressor().adopt(attrs.evolve(model.result_, column_profile=profile))
    with pytest.raises(cb.SpecError, match="contradict"):
        reloaded(broken)


def test_sharp_probabilities_do_not_seem_to_move():
    penguins = pd.read_csv(Path(__file__).parents[2] / "examples" / "penguins.csv")
    rows, boost = penguins.sample(frac=1, random_state=8), cb.Boost("tree", rounds=20)
    species, stack = rows.pop("species"), cb.Stack(["linear", boost], "log_pool")
    model = cb.Classifier(stack, random_state=8).fit(rows[:220], species[:220])
    assert set(cb.drift(model, rows[220:]).filter(like="probability", axis=0)["change"]) == {SAME}
