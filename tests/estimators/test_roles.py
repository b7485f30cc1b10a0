"""Columns of X as groups, time, weights and exposure, against the same given as arguments."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from sklearn.base import clone
from sklearn.metrics import accuracy_score, mean_poisson_deviance, r2_score

import combinator as cb

ROWS = 120
rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "firm": np.arange(ROWS) % 12,
        "a": rng.normal(size=ROWS),
        "years": rng.uniform(0.5, 3, ROWS),
        "b": rng.normal(size=ROWS),
        "share": rng.uniform(0.5, 2, ROWS),
    }
)
LEARNT, YEARS, SHARE = TABLE[["a", "b"]], TABLE["years"].to_numpy(), TABLE["share"].to_numpy()
CLAIMS = rng.poisson(YEARS * np.exp(1 + 0.4 * TABLE["a"]))
BY_NAME = {"groups": "firm", "exposure": "years", "weight": "share"}
BY_POSITION = {"groups": 0, "exposure": 2, "weight": -1}
STACK = cb.Stack(["linear", "constant"], cv=3)
AS_ARGUMENTS = {"sample_weight": YEARS * SHARE, "groups": TABLE["firm"]}


def regressor(roles=None, learner=STACK):
    return cb.Regressor(learner, random_state=0, roles=roles)


@pytest.fixture(scope="module")
def rates():
    return regressor().fit(LEARNT, CLAIMS / YEARS, **AS_ARGUMENTS)


@pytest.fixture(scope="module")
def model():
    return regressor(BY_NAME).fit(TABLE, CLAIMS)


@pytest.mark.parametrize(
    ("convert", "roles"),
    [
        (pd.DataFrame, BY_NAME),
        (pd.DataFrame, BY_POSITION),
        (lambda frame: pl.DataFrame(frame.to_dict("list")), BY_NAME),
        (np.asarray, BY_POSITION),
        (lambda frame: frame.to_numpy().tolist(), BY_POSITION),
        (lambda frame: sparse.csr_array(frame.to_numpy()), BY_POSITION),
    ],
)
def test_only_the_exposure_is_needed_to_predict(rates, convert, roles):
    model = clone(regressor(roles)).fit(convert(TABLE), CLAIMS)
    assert model.n_features_in_ == 5
    for new in TABLE, TABLE[["a", "years", "b"]], TABLE.assign(firm=np.nan, share=np.nan):
        assert_allclose(model.predict(convert(new)), rates.predict(LEARNT) * YEARS)
    with pytest.raises(cb.DataError, match=r'lacks the column "years"|or the 3 that'):
        model.predict(convert(LEARNT))


def test_every_prediction_is_a_rate_times_the_exposure(model, rates):
    assert model.feature_names_in_.tolist() == TABLE.columns.tolist()
    for predict in (
        lambda m, x: m.predict_members(x).to_numpy(),
        lambda m, x: m.held_out_.to_numpy(),
        lambda m, x: m.held_out_prediction_[:, None],
    ):
        assert_allclose(predict(model, TABLE), predict(rates, LEARNT) * YEARS[:, None])
    assert model.predict(TABLE[:0]).shape == (0,)


def test_a_poisson_exposure_is_an_offset():
    glm = cb.learner("sklearn.PoissonRegressor", alpha=0, tol=1e-10)
    x = TABLE[["a", "years", "b"]]
    design = np.column_stack([np.ones(ROWS), LEARNT])
    root = optimize.root(lambda b: design.T @ (CLAIMS - YEARS * np.exp(design @ b)), [1, 0, 0]).x
    predicted = regressor({"exposure": "years"}, glm).fit(x, CLAIMS).predict(x)
    assert_allclose(predicted, YEARS * np.exp(design @ root), rtol=1e-5)


def test_stages_are_amounts():
    model = regressor(BY_NAME, cb.Boost("linear", rounds=3)).fit(TABLE, CLAIMS)
    assert_allclose(list(model.staged_predict(TABLE))[-1], model.predict(TABLE))


def test_evaluate_and_cross_fit_score_amounts(model):
    of_rates = cb.cross_fit(regressor(), LEARNT, CLAIMS / YEARS, cv=3, **AS_ARGUMENTS)
    crossed = cb.cross_fit(model, TABLE, CLAIMS, cv=3)
    assert_allclose(crossed, of_rates.mul(YEARS, axis=0))
    table = cb.evaluate(model, TABLE, CLAIMS, cv=3, metrics=["mae"])
    errors = CLAIMS - crossed["ensemble"]
    assert table.loc["ensemble", "loss"] == pytest.approx(np.average(errors**2, 0, SHARE) ** 0.5)
    assert table.loc["ensemble", "mae"] == pytest.approx(np.average(errors.abs(), 0, SHARE))
    table = cb.evaluate(regressor(BY_NAME, "constant"), TABLE, CLAIMS, cv=3, loss="poisson")
    crossed = cb.cross_fit(regressor(BY_NAME, "constant"), TABLE, CLAIMS, cv=3)["ensemble"]
    deviance = mean_poisson_deviance(CLAIMS, crossed, sample_weight=SHARE)
    assert table.loc["ensemble", "loss"] == pytest.approx(deviance)


def test_score_is_weighted_by_the_role(model):
    predicted = model.predict(TABLE)
    assert model.score(TABLE, CLAIMS) == r2_score(CLAIMS, predicted, sample_weight=SHARE)
    assert model.score(TABLE.drop(columns="share"), CLAIMS) == r2_score(CLAIMS, predicted)
    with pytest.raises(cb.SpecError, match="given twice"):
        model.score(TABLE, CLAIMS, SHARE)


def test_a_classifier_goes_forward_in_its_time_column():
    x, y = TABLE.drop(columns="years"), CLAIMS > 4
    model = cb.Classifier(STACK, random_state=0, roles={"time": "firm", "weight": "share"}).fit(
        x, y
    )
    learnt = x.drop(columns="share")
    plain = cb.Classifier(STACK, random_state=0).fit(learnt, y, SHARE, time=TABLE["firm"])
    assert_allclose(model.held_out_, plain.held_out_)
    assert_allclose(model.predict_proba(learnt), plain.predict_proba(learnt))
    assert model.score(x, y) == accuracy_score(y, plain.predict(learnt), sample_weight=SHARE)


def test_zero_exposure_teaches_nothing_and_predicts_zero(model):
    idle = TABLE[:2].assign(years=0.0)
    x, y = pd.concat([idle, TABLE]), np.r_[0, 0, CLAIMS]
    longer = regressor(BY_NAME).fit(x, y)
    assert_allclose(longer.predict(x), np.r_[0, 0, model.predict(TABLE)])
    assert_allclose(longer.held_out_prediction_, np.r_[0, 0, model.held_out_prediction_])
    assert not longer.predict_interval(idle).any()
    assert not cb.cross_fit(longer, x, y, cv=2)[:2].to_numpy().any()
    with pytest.raises(
        cb.DataError, match='"years", row 1: the exposure is 0, but the target is 3'
    ):
        longer.fit(x, np.r_[0, 3, CLAIMS])


def test_a_row_of_weight_zero_needs_no_exposure(model):
    x = pd.concat([TABLE[:1].assign(years=np.nan, share=0.0), TABLE])
    longer = regressor(BY_NAME).fit(x, np.r_[7, CLAIMS])
    assert_allclose(longer.held_out_prediction_, np.r_[np.nan, model.held_out_prediction_])


@pytest.mark.parametrize("value", [-1.0, np.nan, np.inf, "long"])
def test_a_bad_exposure_is_named(model, value):
    x = TABLE.assign(years=[*YEARS[:3], value, *YEARS[4:]]).set_axis(TABLE.index + 10)
    for call in model.predict, lambda x: clone(model).fit(x, CLAIMS):
        with pytest.raises(cb.DataError, match='Column "years", row 3'):
            call(x)


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"group": "firm"}, 'Did you mean "groups"'),
        ({"groups": "frim"}, 'roles.groups: X has no column "frim". Did you mean "firm"'),
        ({"time": 5}, "no position 5 among 5"),
        ({"time": ["a"]}, "one column"),
        ("firm", "must be a mapping"),
    ],
)
def test_mistaken_roles(roles, message):
    with pytest.raises(cb.SpecError, match=message):
        regressor(roles).fit(TABLE, CLAIMS)


def test_what_cannot_be_is_refused(model):
    for call in clone(model).fit, lambda *given, **more: cb.evaluate(model, *given, **more):
        for argument in "groups", "sample_weight":
            with pytest.raises(cb.SpecError, match=f"given twice.*{argument}="):
                call(TABLE, CLAIMS, **{argument: SHARE})
    with pytest.raises(cb.SpecError, match="not for classification"):
        cb.Classifier(STACK, roles=BY_NAME).fit(TABLE, CLAIMS > 4)
    with pytest.raises(cb.SpecError, match="none is left"):
        regressor({"groups": 0}).fit(TABLE[["firm"]], CLAIMS)


def test_an_array_keeps_the_numbers_of_its_columns():
    x = TABLE.to_numpy(copy=True)
    x[7, 3] = np.inf
    with pytest.raises(cb.DataError, match='"x3", row 7'):
        regressor(BY_POSITION).fit(x, CLAIMS)


def test_roles_survive_files(model, tmp_path):
    cb.save(model, tmp_path / "model.zip")
    (tmp_path / "spec.toml").write_text(cb.to_toml(model))
    from_spec = cb.from_toml(tmp_path / "spec.toml").fit(TABLE, CLAIMS)
    for again in cb.load(tmp_path / "model.zip"), pickle.loads(pickle.dumps(model)), from_spec:
        assert again.roles == BY_NAME
        assert_array_equal(again.predict(TABLE), model.predict(TABLE))
        assert_array_equal(again.held_out_, model.held_out_)
