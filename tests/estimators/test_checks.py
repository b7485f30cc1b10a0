"""scikit-learn's own checks of an estimator."""

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import combinator as cb

QUICK = cb.Stack({"linear": cb.learner("linear", penalty=0.1), "constant": "constant"}, cv=2)

WHY = (
    "The copies of a repeated row fall into different inner folds, while a weighted row stays in "
    "one, so the combiner learns from other held-out predictions."
)
EXCUSED = {
    "check_sample_weight_equivalence_on_dense_data": WHY,
    "check_sample_weight_equivalence_on_sparse_data": WHY,
}


@pytest.mark.filterwarnings("ignore::combinator.CombinatorWarning")
@parametrize_with_checks(
    [cb.Regressor(QUICK), cb.Classifier(QUICK)],
    expected_failed_checks=lambda estimator: EXCUSED,
    xfail_strict=True,
)
def test_the_estimators_pass_the_checks_of_scikit_learn(estimator, check):
    check(estimator)
