"""`cb.evaluate` against loops, formulas and R."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.model_selection import KFold, cross_val_predict

import combinator as cb
from combinator.evaluation.inference import diebold_mariano
from tests.reference import Case
from tests.samples import Spy, classes, numbered, tree, values

X, Y = values(120)
OUTSIDE = pd.DataFrame({"a": Y + X[:, 0], "b": Y + 1.3 * X[:, 2]})
AVERAGE = cb.Regressor(cb.Stack({n: cb.learner("column", source=n) for n in "ab"}, "mean"))
SQUARES = OUTSIDE.assign(ensemble=OUTSIDE.mean(axis=1)).sub(Y, axis=0) ** 2


def test_diebold_mariano_matches_the_forecast_package():
    case, statistics, p_values = Case("forecast_diebold_mariano"), [], []
    for test in case.settings["tests"]:
        first, second = (
            (case.table[test[side]] - case.table[case.target]).abs().to_numpy() ** test["power"]
            for side in ("first", "second")
        )
        found = diebold_mariano(first - second, test["h"], test["variance"] == "bartlett")
        below = stats.t.cdf(found.statistic, found.freedom)
        statistics.append(found.statistic)
        p_values.append(
            {"less": below, "greater": 1 - below}.get(test["alternative"], found.p_value)
        )
    case.check(statistic=statistics, p_value=p_values)


def test_losses_are_those_of_a_plain_loop():
    members = {"line": cb.learner("linear", penalty=1.0), "tree": tree(), "flat": "constant"}
    model = cb.Regressor(cb.Stack(members, cv=KFold(3)))
    table = cb.evaluate(model, X, Y, cv=KFold(4))
    assert list(table.index) == ["ensemble", *members, "(mean)", "(best)"]
    rivals = {"(mean)": cb.Stack(members, "mean"), "(best)": cb.Stack(members, "best", KFold(3))}
    for name, learner in {"ensemble": model.learner, "line": members["line"], **rivals}.items():
        errors = cross_val_predict(cb.Regressor(learner), X, Y, cv=KFold(4)) - Y
        # Scaling and bins are made once here, and in each fold there.
        assert table.loc[name, "loss"] == pytest.approx(np.sqrt(np.mean(errors**2)), rel=0.05)
    flat = cross_val_predict(cb.Regressor("constant"), X, Y, cv=KFold(4)) - Y
    assert table.loc["flat", "loss"] == pytest.approx(np.sqrt(np.mean(flat**2)))


def test_independent_rows_get_a_paired_t_test():
    row = cb.evaluate(AVERAGE, OUTSIDE, Y).loc["b"]
    rmse = np.sqrt(SQUARES.mean())
    # The squares are skewed, which widens their error a little.
    assert 1 <= row["se"] / (SQUARES["b"].sem() / (2 * rmse["b"])) < 1.1
    assert row["difference"] == pytest.approx(rmse["b"] - rmse["ensemble"])
    peer = stats.ttest_rel(SQUARES["b"], SQUARES["ensemble"])
    assert row["p_value"] == pytest.approx(peer.pvalue)
    assert row["difference"] / row["difference_se"] == pytest.approx(peer.statistic, rel=1e-5)


def test_copies_of_a_row_in_one_group_add_no_precision():
    rows = np.repeat(np.arange(120), 5)
    copied = cb.evaluate(AVERAGE, OUTSIDE.iloc[rows], Y[rows], groups=rows)
    assert_allclose(copied.iloc[:4, :5], cb.evaluate(AVERAGE, OUTSIDE, Y).iloc[:4, :5])


def test_with_a_horizon_the_test_is_on_the_periods_means():
    period = np.arange(120) // 4
    table = cb.evaluate(AVERAGE, OUTSIDE, Y, time=period, horizon=1)
    means = SQUARES.groupby(period).mean().iloc[5:]
    assert table.loc["a", "rows"] == 100
    peer = stats.ttest_rel(means["a"], means["ensemble"])
    assert table.loc["a", "p_value"] == pytest.approx(peer.pvalue)


def test_weights_are_relative_and_repeats_add_no_rows():
    weight = np.random.default_rng(0).uniform(1, 3, 120)
    once = cb.evaluate(AVERAGE, OUTSIDE, Y, sample_weight=weight)
    again = cb.evaluate(AVERAGE, OUTSIDE, Y, cb.folds("kfold", repeats=2), None, 1e6 * weight)
    assert_allclose(once.iloc[:4], again.iloc[:4], atol=1e-12)
    assert once.loc["a", "loss"] ** 2 == pytest.approx(np.average(SQUARES["a"], weights=weight))


def test_a_stacks_own_time_order_and_gap_bind_the_outer_folds():
    spy = Spy()
    cb.evaluate(cb.Regressor(cb.Stack([spy], cv=cb.folds("time", gap=3))), *numbered())
    assert all(data.origin.max() + 3 < rows.min() for data, rows in spy.asked)


@pytest.mark.parametrize("combiner", ["simplex", "ols", "best", "greedy"])
def test_pure_noise_shows_no_skill(combiner):
    rng = np.random.default_rng(1)
    stack = cb.Stack(["constant", "linear", tree(), cb.Bag(tree(), 30)], combiner)
    table = cb.evaluate(
        cb.Regressor(stack, random_state=0), rng.normal(size=(200, 10)), rng.normal(size=200)
    )
    assert table.loc["constant", "difference"] < 2 * table.loc["constant", "difference_se"]
    assert table.loc["ensemble", "loss"] > 0.99 * table.loc["constant", "loss"]


def test_classes_and_lone_learners():
    table = cb.evaluate(cb.Classifier("constant", random_state=0), *classes(100))
    assert list(table.index) == ["ensemble"]
    assert table.loc["ensemble", "loss"] == pytest.approx(np.log(2))
    with pytest.raises(cb.SpecError, match="Wrap it"):
        cb.evaluate(tree(), X, Y)


def test_with_unequal_periods_the_test_is_of_the_difference_shown():
    weight = np.where(np.arange(120) % 8 < 4, 20.0, 1.0)
    row = cb.evaluate(AVERAGE, OUTSIDE, Y, sample_weight=weight, time=np.arange(120) // 4).loc["a"]
    statistic = abs(row["difference"] / row["difference_se"])
    assert (row["p_value"] < 0.05) == (statistic > 2)
    squares = SQUARES[20:].apply(np.average, weights=weight[20:]) ** 0.5
    assert row["difference"] == pytest.approx(squares["a"] - squares["ensemble"])


def test_one_held_out_period_is_said_to_give_no_errors():
    with pytest.warns(cb.CombinatorWarning, match="no standard errors"):
        cb.evaluate(AVERAGE, OUTSIDE, Y, cv=0.1, time=np.arange(120) // 12)


def test_a_stated_horizon_gives_the_forecast_packages_p_value():
    case = Case("forecast_diebold_mariano")
    for test, p_value in zip(case.settings["tests"], case.expected["p_value"], strict=True):
        if (test["variance"], test["alternative"]) == ("acf", "two.sided"):
            pair, y = case.table[[test["first"], test["second"]]], case.table[case.target]
            first = cb.combiner("fixed", weights=[1, 0])
            combined = cb.combine(pair, y, first, time=range(len(y)), gap=test["h"] - 1)
            loss = "squared" if test["power"] == 2 else "absolute"
            table = cb.evaluate(combined, loss=loss, horizon=test["h"])
            assert table["p_value"][test["second"]] == pytest.approx(p_value)
