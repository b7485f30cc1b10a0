"""Only rows that one fit predicted are ranked together, so a constant knows nothing."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as peer

import combinator as cb
from combinator.tools.reporting import scores

RNG = np.random.default_rng(0)
GROUPS, TIME = np.indices((10, 18)).reshape(2, -1)
X = pd.DataFrame(RNG.normal(size=(180, 2)), columns=["a", "b"])
Y = RNG.uniform(size=180) < RNG.uniform(0.1, 0.6, 10)[GROUPS] * (0.4 + TIME / 15)
BAG = cb.Bag("constant", size=400)
CONSTANT = cb.Classifier("constant", random_state=0)


def reported_auc(model):
    return float(re.search(r"Held-out AUC <b>([\d.]+)", cb.report(model))[1])


@pytest.fixture(autouse=True)
def without_plots(monkeypatch):
    monkeypatch.setattr("combinator.tools.reporting.page.can_plot", lambda: False)


@pytest.mark.parametrize("rows", [{"groups": GROUPS}, {"time": TIME}, {"cv": "loo"}], ids=list)
def test_a_constant_ranks_by_chance(rows):
    def own(y, predicted):
        return (1 + np.sign(predicted[y, None] - predicted[~y]).mean()) / 2

    table = cb.evaluate(CONSTANT, X, Y, metrics=["auc", "average_precision", own], **rows)
    share = Y[cb.cross_fit(CONSTANT, X, Y, **rows).notna().all(axis=1)].mean()
    assert table.iloc[0][["auc", "own", "average_precision"]].tolist() == pytest.approx(
        [0.5, 0.5, share]
    )


def test_a_correlation_of_values_is_taken_within_folds():
    def correlation(y, predicted):
        return np.corrcoef(y, predicted)[0, 1]

    y = 3 * RNG.normal(size=10)[GROUPS] + RNG.normal(size=180)
    table = cb.evaluate(cb.Regressor("linear"), X, y, 10, groups=GROUPS, metrics=[correlation])
    assert abs(table["correlation"].item()) < 0.2


@pytest.mark.parametrize(
    ("learner", "rows"),
    [
        (cb.Stack(["constant"]), {"groups": GROUPS}),
        (cb.Stack(["constant"]), {"time": TIME}),
        (cb.Stack(["constant"], "constant"), {"groups": GROUPS}),
        (cb.Stack(["constant"], cv="loo"), {}),
        (cb.Bag("constant", size=20), {"time": TIME}),
    ],
)
def test_the_report_gives_a_constant_a_half(learner, rows):
    model = cb.Classifier(learner, random_state=0).fit(X, Y, **rows)
    assert reported_auc(model) == 0.5
    curve = scores.rankings(model.model_.held_out, [1])[1]
    np.testing.assert_allclose(curve.recall, curve.false_alarms, atol=1e-7)


@pytest.mark.parametrize("learner", [BAG, cb.Stack([BAG])], ids=["alone", "stacked"])
@pytest.mark.parametrize("rows", [{}, {"groups": GROUPS}], ids=["rows", "groups"])
def test_out_of_bag_rows_do_not_lean(learner, rows):
    model = cb.Classifier(learner, random_state=0).fit(X, Y, **rows)
    assert peer.roc_auc_score(Y, model.held_out_prediction_[:, 1]) < 0.4
    assert reported_auc(model) == pytest.approx(0.5, abs=0.1)


def test_the_curve_has_the_area_that_the_report_gives():
    model = cb.Classifier(cb.Stack(["linear"], cv=4), random_state=0).fit(
        X.assign(c=Y + X["a"] * X["b"]), Y
    )
    curve = scores.rankings(model.model_.held_out, [1])[1]
    area = peer.auc(np.r_[0, curve.false_alarms], np.r_[0, curve.recall])
    assert area == pytest.approx(reported_auc(model), abs=1e-3)


def test_a_combiner_is_not_misled_by_a_fold_s_base_rate():
    y = TIME % 6 < 1 + TIME // 6 * 2
    weak = pd.DataFrame({"weak": (0.5 + 0.003 * y + 0.01 * X["a"])})
    members = {"constant": "constant", "weak": cb.learner("column", source="weak")}
    stack = cb.Stack(members, cb.combiner("best", metric="auc"))
    assert cb.Classifier(stack).fit(weak, y, time=TIME).weights_["weak"] == 1
