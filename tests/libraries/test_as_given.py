"""A foreign estimator that handles levels and gaps itself."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, RegressorMixin

import combinator as cb

pytestmark = pytest.mark.filterwarnings("ignore::combinator.CombinatorWarning")


class TownMeans(RegressorMixin, BaseEstimator):
    def __init__(self, shift=0.0):
        self.shift = shift

    def fit(self, X, y):
        self.means_ = pd.Series(y).groupby(X["town"].fillna("?").to_numpy()).mean().to_dict()
        return self

    def predict(self, X):
        return X["town"].fillna("?").map(self.means_).to_numpy() + self.shift


class TaggedTownMeans(TownMeans):
    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.allow_nan = True
        return tags


X = pd.DataFrame({"town": ["a", "b", None] * 10})
Y = np.tile([1.0, 2.0, 7.0], 10)
AS_GIVEN = cb.learner("sklearn.AsGiven", estimator=TownMeans())


@pytest.mark.parametrize("learner", [TaggedTownMeans(), AS_GIVEN])
def test_it_gets_the_frame_in_every_fold(learner):
    assert_allclose(cb.Regressor(cb.Stack([learner, "constant"], cv=2)).fit(X, Y).predict(X), Y)


def test_its_parameters_can_be_set_and_it_saves(tmp_path):
    model = cb.Regressor(AS_GIVEN).set_params(learner__estimator__shift=1.0).fit(X, Y)
    cb.save(model, path := tmp_path / "model.zip")
    assert_allclose(cb.load(path, trusted=[f"{__name__}.TownMeans"]).predict(X), Y + 1)
