import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import combinator as cb
from tests.samples import held_out

RNG = np.random.default_rng(0)
Y = RNG.normal(size=300)
FORECASTS = Y[:, None] * [0.9, 0.7, 1.2] + RNG.normal(size=(300, 3)) * [0.5, 0.6, 1.5]
LABELS = RNG.integers(3, size=300)
CHANCES = np.exp(RNG.normal(size=(300, 3, 3)) + np.eye(3)[LABELS, None] * [[1.0], [0.8], [0.1]])
CHANCES /= CHANCES.sum(axis=2, keepdims=True)
WEIGHT = RNG.uniform(0.2, 3, 300)
GRID = [np.array([a, b, 50 - a - b]) / 50 for a, b in itertools.product(range(51), repeat=2)]


def weights(name, rows, **parameters):
    return cb.combiner(name, **parameters).fit(rows, cb.Context()).weights


@pytest.mark.parametrize(
    ("predictions", "y", "loss"),
    [(FORECASTS, Y, "squared"), (CHANCES, LABELS, "log"), (CHANCES, LABELS, "exponential")],
)
def test_no_point_of_a_fine_grid_beats_simplex(predictions, y, loss):
    rows = held_out(predictions, y, WEIGHT, cb.loss(loss))

    def loss_at(mix):
        return rows.loss.measure(y, cb.Weighted(mix).predict(rows), WEIGHT)

    found = weights("simplex", rows)
    assert found.min() >= 0
    assert found.sum() == pytest.approx(1)
    assert loss_at(found) <= min(loss_at(mix) for mix in GRID if mix.min() >= 0) + 1e-12


@pytest.mark.parametrize("name", ["simplex", "nnls", "bma"])
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_weights_stay_when_the_units_change(name, unit):
    scaled = weights(name, held_out(FORECASTS * unit, Y * unit))
    assert_allclose(scaled, weights(name, held_out(FORECASTS, Y)), atol=1e-9)


def test_bma_weighs_by_the_held_out_gaussian_density():
    errors = FORECASTS[:12] - Y[:12, None]
    density = stats.norm.pdf(errors, scale=np.sqrt((errors**2).mean(axis=0))).prod(axis=0)
    assert_allclose(weights("bma", held_out(FORECASTS[:12], Y[:12])), density / density.sum())


def test_tree_on_votes_ignores_increasing_transforms():
    bent = np.column_stack([np.exp(FORECASTS[:, 0]), FORECASTS[:, 1] ** 3, 5 * FORECASTS[:, 2]])
    results = []
    for votes in (FORECASTS, bent):
        fitted = cb.combiner("tree_on_votes").fit(held_out(votes[:200], Y[:200]), cb.Context())
        results.append(fitted.predict(held_out(votes[200:], Y[200:])))
    assert_allclose(*results)
    assert np.corrcoef(results[0], Y[200:])[0, 1] > 0.8
