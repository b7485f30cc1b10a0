"""Many draws in one call, and the out-of-bag record made from them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import combinator as cb
from combinator.engine.resampling.draws import draw_runs
from combinator_trees import Tree
from combinator_trees.refitter import TreeRefitter
from combinator_trees.sorting_networks import all_networks
from combinator_trees.workspace import BATCH, SORTED_ROWS
from tests.trees.tables import random_data


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize("tree", [Tree(max_features=2), Tree(min_leaf=400), Tree(l2=3.0)])
def test_draws_fitted_together_equal_draws_fitted_alone(tree, n_classes):
    data = random_data(1, 700, n_classes=n_classes, missing=0.1, levels={1: 20}, weighted=True)
    data = data.take(np.arange(100, 700))
    counts, seeds = draw_runs(len(data), 1, 1.0, range(3), 0), np.array([5, 6, 7])
    problem = cb.Problem(data.y, data.unit_weight, None, n_classes)
    refitter = tree.prepare(data.x, cb.Context())
    together = refitter.fit_draws(cb.plugin.Draws(problem, counts, seeds, predict=True))
    left_out = []
    for model, drawn, seed in zip(together.models, counts, seeds, strict=True):
        alone = refitter.fit(cb.Problem(data.y, data.unit_weight, drawn, n_classes), seed)
        model.forest().validate()
        assert_array_equal(model.predict(data.x), alone.predict(data.x))
        left_out.append(alone.predict(data.x)[drawn == 0])
    assert_array_equal(together.predictions, np.concatenate(left_out))


@pytest.mark.parametrize("learner", [Tree(max_features=2), cb.Select(Tree(), [0, 2])])
@pytest.mark.parametrize("combiner", ["mean", "median"])
@pytest.mark.parametrize("n_classes", [0, 3])
def test_a_bag_is_the_same_without_the_ability(learner, combiner, n_classes, monkeypatch):
    data = random_data(2, 120, n_classes=n_classes, missing=0.1)
    bag = cb.Bag(learner, size=23, combiner=combiner)
    quick = bag.fit(data, cb.Context())
    monkeypatch.setattr(TreeRefitter, "fit_draws", lambda self, draws: None)
    slow = bag.fit(data, cb.Context())
    assert_array_equal(quick.predict(data.x), slow.predict(data.x))
    assert_array_equal(quick.held_out.ensemble, slow.held_out.ensemble)


@pytest.mark.parametrize("n_classes", [0, 3])
def test_the_record_holds_the_mean_and_variance_of_the_draws_that_left_a_row_out(n_classes):
    data, context = random_data(3, 80, n_classes=n_classes), cb.Context()
    model = cb.Bag(Tree(min_leaf=3), size=40).fit(data, context)
    counts = draw_runs(len(data), 1, 1.0, range(40), context.child("draws").seed)
    predictions = np.array([draw.predict(data.x) for draw in model.draws])
    predictions[counts > 0] = np.nan
    assert_allclose(model.held_out.ensemble, np.nanmean(predictions, axis=0), atol=1e-12)
    assert_allclose(model.variance, np.nanvar(predictions, axis=0, ddof=1).mean())


@pytest.mark.parametrize("run", [1, 4])
def test_a_draw_does_not_depend_on_its_batch_and_every_unit_is_as_likely(run):
    counts = draw_runs(30, run, 0.5, range(4000), seed=9)
    assert_array_equal(counts[7:12], draw_runs(30, run, 0.5, range(7, 12), seed=9))
    assert_array_equal(counts.sum(axis=1), 15)
    assert_allclose(counts.mean(axis=0), 0.5, atol=0.05)


def test_every_sorting_network_sorts():
    network, starts = all_networks(SORTED_ROWS, BATCH)
    for size in range(2, SORTED_ROWS + 1):
        keys = np.random.default_rng(size).random((size, 200))
        truth = np.sort(keys, axis=0)
        for low, high in network[starts[size] : starts[size + 1]].reshape(-1, 2) // BATCH:
            keys[low], keys[high] = (
                np.minimum(keys[low], keys[high]),
                np.maximum(*keys[[low, high]]),
            )
        assert_array_equal(keys, truth)
