"""Reductions on the same rows, and on other rows with something learnt."""

import attrs
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import combinator as cb
from combinator import plugin

rng = np.random.default_rng(0)
X = rng.normal(size=(60, 2))
y = X[:, 0] + rng.normal(0, 0.3, len(X))
DATA = plugin.Data(plugin.Features.of(X), y)


@attrs.frozen
class Halves(plugin.Reduction):
    tasks = ("regression",)

    def pose(self, data):
        return {name: data.replace(y=data.y / 2) for name in "ab"}

    def output(self, predictions):
        return predictions["a"] + predictions["b"]


@attrs.frozen
class Steps(plugin.Reduction):
    """A value is the least one, plus each step times the chance of passing its middle."""

    tasks = ("regression",)
    edges: tuple[float, ...] = ()

    def learn(self, data):
        return self.replace(edges=tuple(np.linspace(data.y.min(), data.y.max(), 9).tolist()))

    @property
    def middles(self):
        return np.convolve(self.edges, [0.5, 0.5], "valid")

    def features(self, x):
        step = plugin.Features.of(np.tile(self.middles, len(x))[:, None], ["step"])
        return x.take(np.arange(len(x)).repeat(8)).beside(step)

    def pose(self, data):
        long = data.take(np.arange(len(data)).repeat(8)).replace(x=self.features(data.x))
        passes = (data.y[:, None] > self.middles).ravel().astype(np.intp)
        return {"passes": long.posed(passes, plugin.Classes(2))}

    def output(self, predictions):
        return self.edges[0] + predictions["passes"][:, 1].reshape(-1, 8) @ np.diff(self.edges)


def test_the_learners_shortcut_passes_through():
    line, request = cb.learner("linear", penalty=1.0), plugin.Request((), leave_one_out=True)
    found = cb.Context().hold_out(Halves(line), DATA, cv=request)
    others = [DATA.take(np.delete(np.arange(len(y)), row)) for row in range(5)]
    wanted = [cb.Context().fit(line, own).predict(DATA.x)[row] for row, own in enumerate(others)]
    assert_allclose(found.predictions[:5], wanted, atol=0.01)
    assert_allclose(found.predictions, cb.Context().hold_out(line, DATA, cv=request).predictions)
    assert cb.Context().hold_out(Steps(line), DATA, cv=request) is None


def test_it_predicts_from_other_rows_and_walks():
    model = cb.Regressor(Steps("linear"), random_state=0).fit(X, y)
    assert np.abs(model.predict(X) - X[:, 0]).mean() < 0.15
    assert [path for path, _ in plugin.walk(model.model_)] == [(), ("passes",)]


def test_the_rows_of_a_subject_stay_together_and_nothing_is_learnt_from_a_fold():
    seen = []

    @attrs.frozen
    class Spy(cb.Learner):
        def fit(self, data, context):
            seen.append(data)
            return context.fit("constant", data)

    cb.Regressor(Steps(cb.Stack([Spy(), "constant"], cv=3)), random_state=0).fit(X, y)
    assert min(map(len, seen)) < 8 * len(X)
    for data in seen:
        assert set(np.unique(data.origin, return_counts=True)[1]) == {8}
    seen.clear()
    cb.Regressor(cb.Stack([Steps(Spy()), "constant"], cv=3), random_state=0).fit(X, y)
    for data in seen:
        own = y[data.origin]
        assert_allclose(data.x.values[0, -1], own.min() + np.ptp(own) / 16)


@pytest.mark.filterwarnings("ignore:.*registry name")
def test_it_passes_the_kit():
    cb.testing.check_learner(Steps("linear"), skip=["in a boost"])


def test_what_was_learnt_is_in_its_state():
    model = Steps("linear").fit(DATA, cb.Context())
    again = Steps("linear").restore(model.state())
    assert_array_equal(again.predict(DATA.x), model.predict(DATA.x))
