"""Metrics and their standard errors, against scikit-learn and plain formulas."""

from functools import partial

import attrs
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as peer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_predict

import combinator as cb
from combinator.contracts.combiner import HeldOut
from combinator.data.targets import Classes
from combinator.data.training import read_training

ROWS = 120
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(ROWS, 2)).round(), columns=["a", "b"], index=range(7, 7 + ROWS))
VALUES = (X["a"] + X["b"] + RNG.normal(size=ROWS)).to_numpy()
TWO = np.where(VALUES > 1, "yes", "no")
THREE = np.digitize(VALUES, [-0.5, 1])
WEIGHT = RNG.uniform(0.2, 3, ROWS)
HALVES = [np.arange(ROWS) // size % 2 == 0 for size in (2, 4, 12)]
OVERLAPPING = [(np.flatnonzero(half), np.flatnonzero(~half)) for half in HALVES]
TWO_FOLDS = [OVERLAPPING[0], OVERLAPPING[0][::-1]]
LINEAR = cb.learner("linear", penalty=1.0)
STACK = cb.Stack({"both": LINEAR, "one": cb.Select(LINEAR, ["a"])}, "mean", cv=2)
CLASSIFIER, REGRESSOR = cb.Classifier(STACK, random_state=0), cb.Regressor(STACK, random_state=0)


@pytest.mark.parametrize("y", [TWO, THREE], ids=["two", "three"])
def test_metrics_of_classes_are_scikit_learns(y):
    stated = cb.cross_fit(CLASSIFIER, X, y, TWO_FOLDS, WEIGHT)["ensemble"]
    said, truth = stated.idxmax(axis=1), pd.get_dummies(y).to_numpy(float)
    judged = slice(1, None) if y is TWO else slice(None)
    ranked = truth[:, judged], stated.to_numpy()[:, judged]

    def by_fold(metric):
        folds = [test for _, test in TWO_FOLDS]
        figures = [metric(*(a[r] for a in ranked), sample_weight=WEIGHT[r]) for r in folds]
        return np.average(figures, weights=[WEIGHT[rows].sum() for rows in folds])

    wanted = {
        "auc": by_fold(peer.roc_auc_score),
        "average_precision": by_fold(peer.average_precision_score),
        "brier": np.average(np.square(np.subtract(*ranked)).sum(axis=1), weights=WEIGHT),
        "accuracy": peer.accuracy_score(y, said, sample_weight=WEIGHT),
        "balanced_accuracy": peer.balanced_accuracy_score(y, said, sample_weight=WEIGHT),
        "f1": peer.f1_score(y, said, average=None, sample_weight=WEIGHT)[judged].mean(),
        "precision": peer.precision_score(y, said, average=None, sample_weight=WEIGHT)[
            judged
        ].mean(),
        "recall": peer.recall_score(y, said, average=None, sample_weight=WEIGHT)[judged].mean(),
        "log_loss": peer.log_loss(y, stated, sample_weight=WEIGHT),
    }
    table = cb.evaluate(CLASSIFIER, X, y, TWO_FOLDS, sample_weight=WEIGHT, metrics=list(wanted))
    assert table.loc["ensemble", list(wanted)].to_dict() == pytest.approx(wanted)
    scaled = cb.evaluate(
        CLASSIFIER, X, y, TWO_FOLDS, sample_weight=1e6 * WEIGHT, metrics=list(wanted)
    )
    pd.testing.assert_frame_equal(scaled, table)


def test_metrics_of_values_are_scikit_learns():
    stated = cb.cross_fit(REGRESSOR, X, VALUES, 2, WEIGHT)["one"]
    names = ["mae", "r2", "rmse", "mape"]
    row = cb.evaluate(REGRESSOR, X, VALUES, 2, None, WEIGHT, metrics=names).loc["one"]
    pair = {"y_true": VALUES, "y_pred": stated, "sample_weight": WEIGHT}
    assert row["rmse"] == pytest.approx(peer.root_mean_squared_error(**pair))
    assert row["rmse_se"] == pytest.approx(row["se"])
    assert row["mape"] == pytest.approx(peer.mean_absolute_percentage_error(**pair))
    assert row["r2"] == pytest.approx(peer.r2_score(VALUES, stated, sample_weight=WEIGHT))
    assert row["mae"] == pytest.approx(np.average(abs(VALUES - stated), weights=WEIGHT))


def test_mape_refuses_a_target_of_zero():
    with pytest.raises(cb.SpecError, match="divides by the target"):
        cb.evaluate(REGRESSOR, X, VALUES.round(), 2, metrics=["mape"])


def test_aucs_errors_are_delongs():
    def wins(stated):
        return (np.sign(stated[TWO == "yes", None] - stated[TWO == "no"]) + 1) / 2

    def delong(pairs):
        return np.sqrt(sum(pairs.mean(a).var(ddof=1) / pairs.shape[1 - a] for a in (0, 1)))

    stated = 1 / (1 + np.exp(-X))
    own, base = wins(stated["a"].to_numpy()), wins(stated.mean(axis=1).to_numpy())
    row = cb.evaluate(cb.combine(stated, TWO, "mean", "classification"), metrics=["auc"]).loc["a"]
    found = row[["auc", "auc_se", "auc_difference", "auc_difference_se"]].tolist()
    assert found == pytest.approx(
        [own.mean(), delong(own), (own - base).mean(), delong(own - base)]
    )


def my_mae(y, predicted, sample_weight):
    return np.average(abs(y - predicted), weights=sample_weight)


@pytest.mark.parametrize(
    "rows",
    [
        {"groups": np.arange(ROWS) // 6, "sample_weight": WEIGHT, "cv": 2},
        {"time": np.arange(ROWS) // 2, "horizon": 3, "cv": 2},
        {"groups": np.arange(ROWS) // 2, "cv": OVERLAPPING},
    ],
    ids=["groups", "time", "repeats"],
)
def test_a_mean_has_the_errors_of_the_same_loss(rows):
    table = cb.evaluate(REGRESSOR, X, VALUES, loss="absolute", metrics=["mae", my_mae], **rows)
    for name in ("mae", "my_mae"):
        np.testing.assert_allclose(table[name], table["loss"])
        for column in ("se", "difference", "difference_se", "p_value"):
            np.testing.assert_allclose(table[f"{name}_{column}"], table[column], 1e-5, 1e-12)


def test_labels_follow_the_costs_and_a_function_gets_what_it_can_take():
    def flagged(y, labels):
        return np.mean(labels == "yes")

    def area(y, predicted):
        return np.mean(predicted[y == "yes", None] > predicted[y == "no"])

    model = cb.Classifier(LINEAR, costs={"yes": 9})
    said = cross_val_predict(model, X, TWO, cv=KFold(2))
    metrics = ["accuracy", "auc", flagged, area, partial(peer.recall_score, pos_label="yes")]
    row = cb.evaluate(model, X, TWO, KFold(2), metrics=metrics).loc["ensemble"]
    assert row["accuracy"] == pytest.approx(np.mean(said == TWO))
    assert row["flagged"] == pytest.approx(np.mean(said == "yes"))
    assert row["recall_score"] == pytest.approx(np.mean(said[TWO == "yes"] == "yes"))
    assert row["area"] == pytest.approx(row["auc"], abs=0.03)


@pytest.mark.parametrize(
    ("metrics", "message"),
    [
        (["acu"], 'unknown metric "acu"'),
        (["auc"], "does not serve regression"),
        (["mae", "mae"], 'two columns would be named "mae"'),
        ([lambda y, predicted: 0.0], "takes none"),
        ([lambda y, predicted, sample_weight: y], "return one number"),
        ([3], "expected a metric"),
    ],
)
def test_mistakes_are_named(metrics, message):
    with pytest.raises(cb.SpecError, match=message):
        cb.evaluate(REGRESSOR, X, VALUES, sample_weight=WEIGHT, metrics=metrics)


def test_cross_fit_keeps_the_tables_rows():
    found = cb.cross_fit(cb.Regressor(LinearRegression()), X, VALUES, KFold(3))
    wanted = cross_val_predict(LinearRegression(), X, VALUES, cv=KFold(3))
    pd.testing.assert_frame_equal(found, pd.DataFrame({"ensemble": wanted}, X.index))
    time, weight = np.arange(ROWS)[::-1], np.arange(ROWS) != 3
    found = cb.cross_fit(REGRESSOR, X, VALUES, 2, weight * 1.0, time=time)
    assert list(found) == ["ensemble", "both", "one"]
    assert found["ensemble"].isna().to_numpy()[[0, 3, -1]].tolist() == [False, True, True]


@pytest.mark.parametrize("name", ["best", "greedy"])
def test_a_combiner_aims_at_its_metric(name):
    data = read_training(X, TWO, Classes()).data
    timid, bold = 0.5 + 0.001 * VALUES, 1 / (1 + np.exp(2 - X["a"] - X["b"]))
    second = np.column_stack([bold, timid])
    stated = np.stack([1 - second, second], axis=2)
    held_out = HeldOut(("bold", "timid"), stated, data.x, data, cb.loss("log"))
    assert cb.combiner(name).fit(held_out, cb.Context()).weights[0] > 0.5
    assert cb.combiner(name, metric="auc").fit(held_out, cb.Context()).weights.tolist() == [0, 1]
    with pytest.raises(cb.SpecError, match=r"combiner.metric.*does not serve regression"):
        cb.Regressor(cb.Stack([LINEAR], cb.combiner(name, metric="auc"))).fit(X, VALUES)


def test_the_kit_finds_a_careless_metric():
    @attrs.frozen
    class Careless(cb.Metric):
        def measure(self, y, predictions, weight):
            return float(np.mean(abs(y - predictions)))

        def influence(self, y, predictions, weight):
            return y

    with pytest.raises(AssertionError, match=r"(?s)3 checks.*direction.*weights.*influence"):
        cb.testing.check_metric(Careless(), skip=["in a stack", "TOML", "saving"])
