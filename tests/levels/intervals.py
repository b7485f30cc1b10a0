"""Intervals, quantiles and sets of classes.

A trial fits a model to one table, and gives the share of many new rows that it covers.
"""

import warnings
from functools import partial
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

import combinator as cb
from tests.levels.cell import Cell

NEW_ROWS = 2000
MODELS = {
    "stack": cb.Stack(["linear", "stump"], cv=5),
    "bag": cb.Bag(cb.learner("tree", min_leaf=5), 60),
    "boost": cb.Boost("stump", learning_rate=0.3, patience=5),
    "`Transform`": cb.Transform(cb.Stack(["linear"], cv=5), "log"),
    "`gp`": cb.learner("gp"),
    "`linear_bma`": cb.learner("linear_bma"),
    "`fast`": cb.preset("fast"),
}


class Sample(NamedTuple):
    """`is_new` marks the rows to cover, and `structure` holds arguments of `fit` for all rows."""

    X: Any
    y: Any
    is_new: Any
    structure: Any = MappingProxyType({})
    roles: Any = None

    def fitted(self, estimator, name):
        old = ~self.is_new
        structure = {key: cells[old] for key, cells in self.structure.items()}
        model = estimator(MODELS[name], random_state=0, roles=self.roles)
        return model.fit(self.X[old], self.y[old], **structure)

    def share(self, is_covered, among=None):
        weight = self.structure.get("sample_weight", np.ones(len(self.y)))[self.is_new]
        if among is not None:
            weight = weight * among(self.X[self.is_new], self.y[self.is_new])
        return np.average(is_covered, weights=weight)


def quietly(trial):
    """A few of many new rows lie far outside a small table."""

    def run(rng):
        with warnings.catch_warnings(action="ignore", category=cb.RangeWarning):
            return trial(rng)

    return run


def columns(rng, rows):
    return rng.uniform(-2, 2, (rows + NEW_ROWS, 2)), np.arange(rows + NEW_ROWS) >= rows


def normal(rng, rows):
    X, is_new = columns(rng, rows)
    return Sample(X, X[:, 0] + rng.normal(size=len(X)), is_new)


def skewed(rng, rows):
    X, is_new = columns(rng, rows)
    return Sample(X, X[:, 0] + rng.lognormal(size=len(X)), is_new)


def prices(rng, rows=300):
    X, is_new = columns(rng, rows)
    return Sample(X, np.exp(X[:, 0] + rng.normal(0, 0.5, len(X))), is_new)


def surveyed(rng, rows=400):
    """Rows that weigh more are noisier, and no column says so."""
    X, is_new = columns(rng, rows)
    weight = rng.lognormal(size=len(X))
    y = X[:, 0] + weight**0.25 * rng.lognormal(size=len(X))
    return Sample(X, y, is_new, {"sample_weight": weight})


def grouped(rng, count=20, size=30):
    """Most of the noise is shared within a group, as is one column. New rows have new groups."""
    X, is_new = columns(rng, count * size)
    groups = np.where(is_new, np.arange(len(X)), np.arange(len(X)) // size)
    X[:, 1], effect = rng.normal(size=(2, len(X)))[:, groups]
    y = X[:, 0] + effect + 0.5 * rng.normal(size=len(X))
    return Sample(X, y, is_new, {"groups": groups})


def panel(rng, periods=40, size=10):
    """Each period has its shock, which a tree can read off a column of the period's own."""
    X, is_new = columns(rng, periods * size)
    time = np.where(is_new, np.arange(len(X)), np.arange(len(X)) // size)
    X[:, 1], shock = rng.normal(size=(2, len(X)))[:, time]
    return Sample(X, X[:, 0] + shock + 0.5 * rng.normal(size=len(X)), is_new, {"time": time})


def exposed(rng, draw, rows=3000):
    X, is_new = columns(rng, rows)
    X[:, 1] = rng.lognormal(0, 1.5, len(X))
    y = draw(rng, 5 * np.exp(X[:, 0] / 2) * X[:, 1])
    return Sample(X, y, is_new, roles={"exposure": 1})


def counts(rng, mean):
    return rng.poisson(mean)


def overdispersed(rng, mean):
    return rng.poisson(mean * rng.gamma(3, 1 / 3, len(mean)))


def claim_amounts(rng, mean):
    return rng.gamma(2 * rng.poisson(mean), 500)


def classes(rng, values, share):
    """The highest `share` of the values are of class 1."""
    sample = values(rng)
    return sample._replace(y=(sample.y > np.quantile(sample.y[sample.is_new], 1 - share)) * 1)


def smallest(X, y):
    return X[:, 1] < np.quantile(X[:, 1], 0.2)


def largest(X, y):
    return X[:, 1] > np.quantile(X[:, 1], 0.8)


def rare(X, y):
    return y == 1


def inside(bounds, y):
    return (bounds[:, 0] <= y) & (y <= bounds[:, 1])


def interval(name, data, draw, trials, among=None, **options):
    def trial(rng):
        sample = draw(rng)
        bounds = sample.fitted(cb.Regressor, name).predict_interval(sample.X[sample.is_new], 0.9)
        return sample.share(inside(bounds, sample.y[sample.is_new]), among)

    return Cell(f"Interval, {name}", data, 0.9, quietly(trial), trials, **options)


def quantile(name, data, draw, trials, level=0.5, **options):
    def trial(rng):
        sample = draw(rng)
        model = sample.fitted(cb.Regressor, name)
        found = model.predict_quantiles(sample.X[sample.is_new], [level])[:, 0]
        return sample.share(sample.y[sample.is_new] <= found)

    return Cell(f"Quantile, {name}", data, level, quietly(trial), trials, **options)


def sets(name, data, draw, trials, among=None, **options):
    """They need only reach their level, since each also holds the predicted class."""

    def trial(rng):
        sample = draw(rng)
        model, y = sample.fitted(cb.Classifier, name), sample.y[sample.is_new]
        found = model.predict_set(sample.X[sample.is_new], 0.9, by_class=among is not None)
        return sample.share(found.to_numpy()[np.arange(len(y)), y], among)

    kind = "Set by class" if among else "Set on average"
    return Cell(f"{kind}, {name}", data, 0.9, quietly(trial), trials, "below", **options)


def combined_in_real_time(rng, periods=80):
    """Two forecasters whose errors are skewed, combined from period 20 on."""
    y = rng.normal(size=periods + NEW_ROWS)
    forecasts = y[:, None] - rng.exponential(size=(len(y), 2)) * [1, 2]
    combined = cb.combine(forecasts[:periods], y[:periods], time=np.arange(periods), start=20)
    return inside(combined.predict_interval(forecasts[periods:], 0.9), y[periods:]).mean()


COUNTS, AMOUNTS = partial(exposed, draw=counts), partial(exposed, draw=claim_amounts)
OVERDISPERSED = partial(exposed, draw=overdispersed)
RARE = partial(classes, values=partial(normal, rows=1000), share=0.03)
GROUPS, PANEL = "20 groups of 30 rows; new groups", "40 periods with shocks; new periods"
SURVEY, SKEW = "400 skewed rows with survey weights", "90 rows with lognormal errors"

CELLS = [
    interval("stack", "15 rows", partial(normal, rows=15), 100, bound="below"),
    interval("stack", SKEW, partial(skewed, rows=90), 80),
    interval("stack", SURVEY, surveyed, 60),
    interval("stack", GROUPS, grouped, 80, quick_trials=20),
    interval("stack", "8 groups of 30 rows; new groups", partial(grouped, count=8), 80),
    interval("stack", PANEL, panel, 60),
    interval(
        "stack",
        "Counts; the smallest fifth of exposures",
        COUNTS,
        12,
        smallest,
        bound="below",
        quick_trials=4,
    ),
    interval("stack", "Counts; the largest fifth of exposures", COUNTS, 12, largest),
    interval(
        "stack", "Amounts; the smallest fifth of exposures", AMOUNTS, 12, smallest, bound="below"
    ),
    interval("stack", "Amounts; the largest fifth of exposures", AMOUNTS, 12, largest),
    interval(
        "stack",
        "64 overdispersed counts with exposures",
        partial(OVERDISPERSED, rows=64),
        60,
        bound="below",
    ),
    interval("bag", GROUPS, grouped, 40),
    interval("bag", PANEL, panel, 40, quick_trials=10),
    interval("boost", "300 rows with lognormal errors", partial(skewed, rows=300), 60),
    interval("boost", GROUPS, grouped, 60),
    interval(
        "boost", "Overdispersed counts; the largest fifth of exposures", OVERDISPERSED, 15, largest
    ),
    interval("`Transform`", "300 lognormal prices", prices, 40),
    interval("`gp`", "60 rows", partial(normal, rows=60), 40),
    interval(
        "`gp`",
        "12 groups of 10 rows; new groups",
        partial(grouped, count=12, size=10),
        60,
        quick_trials=20,
    ),
    interval(
        "`linear_bma`",
        "300 counts; the largest fifth of exposures",
        partial(COUNTS, rows=300),
        30,
        largest,
    ),
    interval("`fast`", GROUPS, grouped, 20),
    Cell(
        "Interval, `cb.combine`",
        "80 periods, in real time",
        0.9,
        quietly(combined_in_real_time),
        40,
    ),
    quantile("stack", SKEW, partial(skewed, rows=90), 60, quick_trials=15),
    quantile("stack", SURVEY, surveyed, 60, quick_trials=15),
    quantile("bag", SKEW, partial(skewed, rows=90), 60, 0.1),
    quantile("`gp`", SKEW, partial(skewed, rows=90), 40, quick_trials=10),
    quantile("`linear_bma`", SKEW, partial(skewed, rows=90), 40, quick_trials=10),
    quantile("stack", "Amounts with exposures", AMOUNTS, 12, 0.9),
    sets("stack", "A class of 3% in 1,000 rows", RARE, 40, rare, quick_trials=10),
    sets("bag", "A class of 3% in 1,000 rows", RARE, 30, rare),
    sets("stack", GROUPS, partial(classes, values=grouped, share=0.5), 60),
    sets(
        "stack",
        f"A class of 20% in {GROUPS}",
        partial(classes, values=grouped, share=0.2),
        60,
        rare,
    ),
    sets(
        "stack",
        f"A class of 20% in {SURVEY}",
        partial(classes, values=surveyed, share=0.2),
        40,
        rare,
    ),
    sets("bag", f"A class of 20% in {PANEL}", partial(classes, values=panel, share=0.2), 30, rare),
]
