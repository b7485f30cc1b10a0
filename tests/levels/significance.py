"""Standard errors and p-values.

A test is of two rivals that are equally good. An interval is a figure with two standard errors on
each side, and covers the figure that the same predictions would have on endless new rows.
"""

from functools import partial

import numpy as np
import pandas as pd
from scipy import signal, stats

import combinator as cb
from tests.levels.cell import Cell

COLUMNS = {name: cb.learner("column", source=name) for name in "ab"}
LINES = {name: cb.Select(cb.learner("linear", penalty=1.0), [name]) for name in "ab"}
TREES = {name: cb.Select("tree", [name]) for name in "ab"}
FIRST = cb.combiner("fixed", weights=[1, 0])
FORECAST = cb.Regressor(COLUMNS["a"], random_state=0)


def persistent(rng, memory, *shape):
    """Standard normal series along the last axis."""
    shocks = rng.normal(size=shape)
    shocks[..., 1:] *= np.sqrt(1 - memory**2)
    return signal.lfilter([1], [1, -memory], shocks)


def independent(rng, rows=30):
    return rng.normal(size=(2, rows)), {}


def skewed(rng, rows=60):
    """One forecaster is always about as far off, and the other is seldom, but then far."""
    return np.array([np.sqrt(0.99) + 0.1 * rng.normal(size=rows), rng.normal(size=rows)]), {}


def long_tailed(rng, rows=200):
    """Centred lognormal errors, of shape 0.6."""
    errors = stats.lognorm(0.6)
    return (errors.rvs((2, rows), rng) - errors.mean()) / errors.std(), {}


def weighted(rng, rows=200):
    return rng.normal(size=(2, rows)), {"sample_weight": rng.lognormal(0, 1.5, rows)}


def grouped(rng, count=10):
    groups = np.repeat(np.arange(count), np.geomspace(8, 60, count).astype(int))
    errors = rng.normal(size=(2, count))[:, groups] + rng.normal(size=(2, len(groups)))
    return errors / np.sqrt(2), {"groups": groups}


def series(rng, periods=80, memory=0.8):
    return persistent(rng, memory, 2, periods), {"time": np.arange(periods)}


def overlapping(rng, periods=80):
    errors = signal.convolve(rng.normal(size=(2, periods + 3)), np.ones((1, 4)) / 2, "valid")
    return errors, {"time": np.arange(periods), "gap": 3}


def panel(rng, common=0.0, countries=30, years=25):
    errors = persistent(rng, 0.8, 2, countries, years) + common * rng.normal(size=(2, 1, years))
    groups, time = np.indices((countries, years)).reshape(2, -1)
    return errors.reshape(2, -1) / np.hypot(1, common), {"groups": groups, "time": time}


def of_forecasts(draw, rng, **settings):
    """The table's row for b. Its errors have a mean square of 1, as the ensemble's have."""
    errors, structure = draw(rng)
    y = rng.normal(size=errors.shape[1])
    combined = cb.combine(dict(zip("ab", y + errors, strict=True)), y, FIRST, **structure)
    return cb.evaluate(combined, **settings).loc["b"]


def of_chances(rng, rows, share, metrics):
    """Two forecasts of a class whose scores lie one standard deviation above the others'."""
    y = rng.permutation(rows) < share * rows
    scores = y + rng.normal(size=(2, rows))
    table = pd.DataFrame(dict(zip("ab", stats.norm.cdf(scores - 0.5), strict=True)))
    stack = cb.Classifier(cb.Stack(COLUMNS, FIRST, cv=2), random_state=0)
    return cb.evaluate(stack, table, y, metrics=metrics).loc["b"]


def rejects(draw, column="p_value", **settings):
    return lambda rng: of_forecasts(draw, rng, **settings)[column] < 0.05


def covers(draw):
    def trial(rng):
        row = of_forecasts(draw, rng)
        return abs(row["loss"] - 1) < 2 * row["se"]

    return trial


def capped_error(y, predicted):
    return np.mean(np.minimum(np.abs(y - predicted), 2))


def rare_auc_rejects(rng):
    return of_chances(rng, 400, 0.05, ["auc"])["auc_p_value"] < 0.05


def rare_auc_covers(rng):
    row = of_chances(rng, 400, 0.05, ["auc"])
    return abs(row["auc"] - stats.norm.cdf(0.5**0.5)) < 2 * row["auc_se"]


def rare_f1_rejects(rng):
    y = rng.uniform(size=300) < 0.08
    chances = stats.norm.cdf(1.5 * y + rng.normal(size=(2, 300)) - 1.2)
    combined = cb.combine(dict(zip("ab", chances, strict=True)), y, FIRST, "classification")
    return cb.evaluate(combined, metrics=["f1"]).loc["b", "f1_p_value"] < 0.05


def refitted_rejects(rng, rows, slope, groups=None, members=LINES):
    """Each member sees one of two columns that matter alike."""
    X = pd.DataFrame(rng.normal(size=(rows, 2)), columns=list("ab"))
    noise = rng.normal(size=rows)
    if groups is not None:
        X, noise = X + rng.normal(size=(rows, 2))[groups], noise + rng.normal(size=rows)[groups]
    model = cb.Regressor(cb.Stack(members, FIRST, cv=5), random_state=0)
    table = cb.evaluate(model, X, slope * X.sum(axis=1) + noise, groups=groups)
    return table.loc["b", "p_value"] < 0.05


def exposed_rejects(rng, rows=300):
    exposure, rate = rng.lognormal(0, 1, rows), 3 * rng.lognormal(0, 0.5, rows)
    X = pd.DataFrame(rate[:, None] * rng.lognormal(0, 0.3, (rows, 2)), columns=list("ab"))
    stack = cb.Stack(COLUMNS, FIRST, cv=2, loss="poisson")
    model = cb.Regressor(stack, random_state=0, roles={"exposure": "years"})
    table = cb.evaluate(model, X.assign(years=exposure), rng.poisson(rate * exposure), cv=2)
    return table.loc["b", "p_value"] < 0.05


def importance_covers(draw):
    """Shuffling a forecast of variance 1, whose errors are as large, triples their mean square."""

    def trial(rng):
        (forecast, error), structure = draw(rng)
        X, y = pd.DataFrame({"a": forecast}), forecast + error
        row = cb.importance(FORECAST.fit(X, y), X, y, repeats=2, **structure).loc["a"]
        return abs(row["importance"] - (np.sqrt(3) - 1)) < 2 * row["se"]

    return trial


def of_test(figure, data, trial, trials=400, **settings):
    return Cell(f"5% test of {figure}", data, 0.05, trial, trials, **settings)


def of_error(figure, data, trial, trials=400, **settings):
    return Cell(f"Two standard errors of {figure}", data, 0.95, trial, trials, **settings)


PANEL = "30 groups × 25 periods, errors that persist"
SERIES = "80 periods, errors that persist"
GROUPS = "10 groups of 8 to 60 rows"
RARE = "400 rows, 20 of the rare class"
CELLS = [
    of_test("losses", "30 rows", rejects(independent)),
    of_test("losses", "60 rows, skewed differences", rejects(skewed)),
    of_test("losses", "200 rows, lognormal weights", rejects(weighted), quick_trials=60),
    of_test("losses", GROUPS, rejects(grouped)),
    of_test("losses", SERIES, rejects(series), quick_trials=60),
    of_test("losses", f"{SERIES}, horizon=1", rejects(series, horizon=1)),
    of_test("losses", "80 periods, 4 ahead, horizon=4", rejects(overlapping, horizon=4)),
    of_test("losses", PANEL, rejects(panel), quick_trials=60),
    of_test("losses", f"{PANEL}, common shocks", rejects(partial(panel, common=1.0))),
    of_test("losses", "300 counts with exposure", exposed_rejects, 200),
    of_test(
        "refitted lines",
        "40 rows, no signal",
        partial(refitted_rejects, rows=40, slope=0),
        100,
        bound="above",
    ),
    of_test("refitted lines", "60 rows", partial(refitted_rejects, rows=60, slope=0.5), 200),
    of_test(
        "refitted lines",
        "15 groups of 8 rows",
        partial(refitted_rejects, rows=120, slope=0.3, groups=np.arange(120) // 8),
        150,
    ),
    of_test(
        "refitted trees",
        "60 rows",
        partial(refitted_rejects, rows=60, slope=0.5, members=TREES),
        150,
    ),
    of_test("`mae`", PANEL, rejects(panel, "mae_p_value", metrics=["mae"]), 300),
    of_test("a function", GROUPS, rejects(grouped, "f_p_value", metrics={"f": capped_error}), 300),
    of_test("`auc`", RARE, rare_auc_rejects, 150),
    of_test("`f1`", "300 rows, 8% of the rare class", rare_f1_rejects, 300),
    of_error("RMSE", "30 rows", covers(independent)),
    of_error("RMSE", "200 rows, lognormal errors", covers(long_tailed)),
    of_error("RMSE", "200 rows, lognormal weights", covers(weighted)),
    of_error("RMSE", GROUPS, covers(grouped)),
    of_error("RMSE", SERIES, covers(series)),
    of_error("RMSE", PANEL, covers(panel), 300, quick_trials=60),
    of_error("`auc`", RARE, rare_auc_covers, 150),
    of_error(
        "importance",
        SERIES.replace("80", "200"),
        importance_covers(partial(series, periods=200)),
        200,
    ),
    of_error("importance", PANEL, importance_covers(panel), 200, quick_trials=40),
]
