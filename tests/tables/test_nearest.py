"""The wrapper `nearest`, against brute force and against what no honest model can know."""

import attrs
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import combinator as cb
from combinator_encode.nearest import search
from combinator_encode.nearest.recipe import Nearest
from combinator_encode.nearest.search import Cells
from tests.exporting import running
from tests.samples import regress, values


def data_of(X, y, **structure):
    return cb.Data(cb.Features.of(X), y, **structure)


def added(data):
    learnt = Nearest("linear").learn(data, cb.Context())
    return learnt.training_features(data.x).values[:, len(data.x.columns) :]


@pytest.mark.parametrize(("rows", "least_found"), [(21, 1), (1999, 1), (20_000, 0.9)])
def test_the_search_finds_what_brute_force_does(rows, least_found):
    points = np.random.default_rng(0).normal(0, 400, (rows + 50, 6)).astype(np.int16)
    cells = Cells.of(points[50:], np.arange(rows)[:, None], np.ones(rows))
    squares, places = cells.nearest(points[:50], 16)
    truth = cdist(points[:50], points[50:], "sqeuclidean")
    assert np.array_equal(squares, np.take_along_axis(truth, cells.targets[places, 0], 1))
    assert (squares <= np.sort(truth)[:, 15:16]).mean() >= least_found


def test_the_columns_are_weighted_means_of_the_nearest_targets():
    (X, y), new = values(), cb.Features.of(values(9, seed=1)[0])
    weight = np.random.default_rng(0).uniform(0.1, 5, len(y))
    learnt = Nearest("linear").learn(data := data_of(X, y, weight=weight), cb.Context())
    distances = cdist(learnt.space.points(new), learnt.space.points(data.x))
    for found, own in zip(learnt.features(new).values[:, 3:], distances, strict=True):
        nearest = [np.argsort(own)[:count] for count in (1, 4, 16)]
        means = [np.average(y[rows], weights=weight[rows] / (1 + own[rows])) for rows in nearest]
        assert found == pytest.approx([*means, own.min(), own[nearest[-1]].mean()])


@pytest.mark.parametrize("structure", ["origin", "groups", "copies", "time"])
def test_no_row_sees_its_own_target_its_unit_or_its_future(structure):
    X, y = values(120)
    unit = np.arange(120) // (1 if structure == "origin" else 4)
    moved = unit >= 20 if structure == "time" else unit == 20
    before, after = (added(data_of(X, own, **{structure: unit})) for own in (y, y + 9 * moved))
    blind = unit <= 20 if structure == "time" else moved
    assert np.array_equal(before[blind], after[blind], equal_nan=True)
    assert (after[~blind] > before[~blind]).any()


def test_it_finds_a_fine_pattern_that_its_learner_cannot():
    X = np.random.default_rng(0).uniform(size=(1500, 2))
    y = np.sin(14 * (X[:, 0] + X[:, 1]))
    assert regress(Nearest("linear"), X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.95


def test_a_target_of_the_group_alone_is_not_predicted():
    rng, groups = np.random.default_rng(0), np.arange(400) // 5
    X, y = rng.normal(size=(80, 3))[groups] + rng.normal(0, 0.01, (400, 3)), rng.normal(size=80)
    stack = cb.Stack({"near": Nearest("linear"), "constant": "constant"})
    loss = regress(stack, X, y[groups], groups=groups).summary()["loss"]
    assert loss["near"] > 0.95 * loss["constant"]


def test_what_it_holds_is_bounded(monkeypatch):
    monkeypatch.setattr(search, "MOST_ROWS", 256)
    X = np.random.default_rng(0).normal(size=(600, 300))
    learnt = Nearest("linear").learn(data_of(X, X[:, 0]), cb.Context())
    assert learnt.cells.points.size == 256 * 16
    with pytest.raises(ValueError, match="do not agree"):
        attrs.evolve(learnt, cells=attrs.evolve(learnt.cells, weight=np.ones(3)))


@pytest.mark.parametrize(("rows", "n_classes"), [(9, 0), (150, 3), (2500, 0)])
def test_it_exports_saves_and_explains(rows, n_classes, tmp_path):
    model = running.fitted(Nearest("linear"), n_classes, running.table(rows, 0))
    running.assert_same(model, running.new_rows())
    x = running.table(rows, 0)[:5]
    cb.save(model, tmp_path / "near.zip")
    assert np.array_equal(cb.load(tmp_path / "near.zip").predict(x), model.predict(x))
    assert np.shape(cb.explain(model, x).values) == x.shape


def test_columns_that_never_vary_give_the_mean():
    model = regress(Nearest("constant"), np.ones((30, 2)), np.arange(30.0))
    assert model.predict([[1, 1]]) == pytest.approx(14.5)
