"""A stranger's estimator brings its own outer folds and rivals to `evaluate`."""

import numpy as np
import pytest

import combinator.plugin as plugin
from combinator import evaluate

Y = np.random.default_rng(0).normal(size=40)
SIZE, HALF = np.linspace(1, 3, 40), np.arange(40) % 2 + 1


class Guess(plugin.Metric):
    needs = "model"

    def ask(self, model, x):
        return model * x

    def measure(self, y, predictions, weight):
        return np.average(predictions, weights=weight)


class Backwards(plugin.Estimator):
    task = "regression"

    def trials(self, X, y, cv, sample_weight, groups, time, horizon):
        runs = (
            plugin.Trial(rows, {"ensemble": y[rows] / 2, "zero": 0 * y[rows]}, 3, y[rows])
            for rows in np.split(np.arange(40)[::-1], cv)
        )
        return plugin.Trials(
            data=plugin.Data(plugin.Features.of(X), y),
            runs=runs,
            subject="every row",
            parts=("half", HALF),
            loss="absolute",
            scaled=("scaled", SIZE),
        )


def test_the_table_has_the_whole_and_each_part():
    table = evaluate(Backwards(), Y[:, None], Y, metrics={"mae": "mae", "guess": Guess()})
    assert table.index.names == ["half", "member"]
    assert table.columns.name == "scaled; every row"
    for part, rows in {"all": HALF > 0, 1: HALF == 1, 2: HALF == 2}.items():
        errors, own = np.abs(Y / SIZE)[rows], table.loc[part]
        assert own["loss"].tolist() == pytest.approx([errors.mean() / 2, errors.mean()])
        plain = errors.std(ddof=1) / 2 / np.sqrt(rows.sum())
        assert own["difference_se"]["zero"] == pytest.approx(plain, rel=0.06)
        assert own["mae"]["zero"] == pytest.approx(np.abs(Y[rows]).mean())
        assert own["guess"]["ensemble"] == pytest.approx(3 * Y[rows].mean())


def test_a_chosen_loss_is_in_the_units_of_the_target():
    table = evaluate(Backwards(), Y[:, None], Y, loss="squared")
    assert table.loc[("all", "zero"), "loss"] == pytest.approx(np.sqrt(np.mean(Y**2)))
    assert table.attrs["loss"] == "squared"
