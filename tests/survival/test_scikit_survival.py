"""scikit-survival's estimators as members, and as peers."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import combinator as cb
from tests.survival.test_cox import PLAIN, WEIGHT, X, Y

linear, ensemble, svm = (
    pytest.importorskip(f"sksurv.{name}") for name in ("linear_model", "ensemble", "svm")
)
OUTCOMES = np.rec.fromarrays([Y["event"], Y["time"]], names="event,time")
TIMES = [1, 4, 9]


def curves_of(peer, rows):
    return np.array([curve(TIMES) for curve in peer.predict_survival_function(rows)])


def test_a_member_gives_its_own_curves_with_weights():
    forest = ensemble.RandomSurvivalForest(5, min_samples_leaf=10, random_state=0)
    found = cb.Survival(forest).fit(X, Y, WEIGHT).predict_survival(X, TIMES)
    assert_allclose(found, curves_of(forest.fit(X, OUTCOMES, WEIGHT), X))


def test_a_pipeline_that_picks_columns_gets_the_frame_and_its_parameters():
    picking = make_column_transformer((StandardScaler(), ["age"]))
    pipeline = make_pipeline(picking, linear.CoxPHSurvivalAnalysis())
    model = cb.Survival(pipeline).set_params(learner__coxphsurvivalanalysis__alpha=30.0).fit(X, Y)
    pipeline.set_params(coxphsurvivalanalysis__alpha=30.0).fit(X, OUTCOMES)
    assert_allclose(model.predict_survival(X, TIMES), curves_of(pipeline, X))


@pytest.mark.parametrize(
    "peer",
    [
        linear.CoxnetSurvivalAnalysis(alphas=[0.001]),
        svm.FastSurvivalSVM(rank_ratio=0.5, fit_intercept=True),
    ],
)
def test_scores_of_either_sign_become_curves(peer):
    found, wanted = (cb.Survival(each).fit(X, Y).predict_raw(X) for each in (peer, PLAIN))
    assert np.abs(found - wanted).mean() < 0.04


def test_a_stack_of_them_is_saved_and_asks_for_trust(tmp_path):
    members = [linear.CoxPHSurvivalAnalysis(), ensemble.RandomSurvivalForest(3)]
    model = cb.Survival(cb.Stack(members, "mean", cv=2), random_state=0).fit(X, Y)
    with pytest.warns(cb.CombinatorWarning, match="will need trusted") as said:
        cb.save(model, path := tmp_path / "model.zip")
    with pytest.raises(cb.DataError, match=r"not trusted.*sksurv"):
        cb.load(path)
    loaded = cb.load(path, trusted=re.findall("'(.+?)'", str(said[0].message)))
    assert_allclose(loaded.predict_raw(X), model.predict_raw(X))


def test_a_search_that_ignores_groups_says_so():
    search = GridSearchCV(linear.CoxPHSurvivalAnalysis(), {"alpha": [1.0]}, cv=2)
    with pytest.warns(cb.CombinatorWarning, match="folds of its own"):
        cb.Survival(search).fit(X, Y, groups=np.arange(len(X)) // 2)


def test_a_ridge_penalty_means_the_same():
    scaled = StandardScaler().fit_transform(X)
    peer = linear.CoxPHSurvivalAnalysis(alpha=7.0, ties="efron").fit(scaled, OUTCOMES)
    found = cb.Survival(cb.learner("cox", penalty=7.0)).fit(scaled, Y).summary()
    assert_allclose(found["coefficient"], peer.coef_, rtol=1e-5)


def test_boosted_stumps_rank_rows_as_theirs_do():
    peer = ensemble.GradientBoostingSurvivalAnalysis(n_estimators=50, max_depth=1).fit(X, OUTCOMES)
    found = cb.Survival(cb.Boost("stump", rounds=50)).fit(X, Y).predict_survival(X, TIMES)
    assert np.abs(found - curves_of(peer, X)).mean() < 0.03
