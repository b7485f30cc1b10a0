"""Posterior probabilities and intervals."""

from functools import partial

import numpy as np
from scipy import signal

import combinator as cb
from tests.levels.cell import Cell

# Each kind of table gives nine unrelated columns, and the arguments of `fit` that describe its
# rows. The first column serves as the error.


def persistent(rng, series, periods, memory):
    shocks = np.sqrt(1 - memory**2) * rng.normal(size=(series, 50 + periods, 9))
    return signal.lfilter([1], [1, -memory], shocks, axis=1)[:, 50:].reshape(-1, 9)


def countries(rng):
    return persistent(rng, 40, 25, 0.9), {"groups": np.arange(1000) // 25}


def panel(rng):
    shared = np.tile(persistent(rng, 1, 25, 0.5), (40, 1))
    rows = np.arange(1000)
    return persistent(rng, 40, 25, 0.8) + shared / 2, {"groups": rows // 25, "time": rows % 25}


def few_groups(rng):
    groups = np.arange(300) // 25
    return rng.normal(size=(12, 9))[groups] + rng.normal(size=(300, 9)), {"groups": groups}


def series(rng):
    return persistent(rng, 1, 200, 0.9), {"time": np.arange(200)}


def survey(rng, rows=500):
    return rng.normal(size=(rows, 9)), {"sample_weight": rng.lognormal(size=rows)}


def skewed_survey(rng):
    return rng.lognormal(0, 0.7, (80, 9)), {"sample_weight": rng.lognormal(size=80)}


def exposures(rng):
    table, exposure = rng.normal(size=(500, 9)), rng.lognormal(0, 1.5, 500)
    table[:, 0] = rng.poisson(5 * exposure) / exposure
    return table, {"sample_weight": exposure}


def averaged(X, y, rows, **settings):
    return cb.Regressor(cb.learner("linear_bma", **settings), random_state=0).fit(X, y, **rows)


def noise_is_included(kind, rng):
    table, rows = kind(rng)
    return averaged(table[:, 1:], table[:, 0], rows).model_.inclusion.max() > 0.95


def slopes_are_covered(kind, rng):
    table, rows = kind(rng)
    X = table[:, 1:]
    model = averaged(X, X.sum(axis=1) + table[:, 0], rows, always=range(8), g=1e6).model_
    return np.mean(np.abs(model.coefficients - 1) < 1.96 * model.sd)


def new_rows_are_covered(kind, rng):
    (table, rows), (new, _) = kind(rng), kind(rng)
    model, new = averaged(table[:, 1:4], table[:, 1] + table[:, 0], rows), new[::5]
    low, high = model.predict_interval(new[:, 1:4], 0.9).T
    return np.mean((low < new[:, 1] + new[:, 0]) & (new[:, 1] + new[:, 0] < high))


def gp_covers_new_rows(rng):
    X = rng.normal(size=(230, 20))
    y = X.sum(axis=1) / 4 + rng.normal(size=230) / 2
    low, high = (
        cb.Regressor("gp", random_state=0).fit(X[:40], y[:40]).predict_interval(X[40:], 0.9).T
    )
    return np.mean((low < y[40:]) & (y[40:] < high))


def bic_is_sure_of_noise(kind, rng):
    table, rows = kind(rng)
    members = ["constant", *(cb.learner("linear", penalty=0, columns=[c]) for c in range(3))]
    stack = cb.Stack(members, cb.combiner("bma", evidence="bic"))
    model = cb.Regressor(stack, random_state=0).fit(table[:, 1:4], table[:, 0], **rows)
    return model.weights_["constant"] < 0.05


def weights(combiner, forecasts, y, rows):
    structure = {name.removeprefix("sample_"): value for name, value in rows.items()}
    data = cb.Data(cb.Features.of(forecasts), y, **structure)
    held_out = cb.HeldOut(("a", "b"), forecasts, data.x, data, cb.loss("squared"))
    return combiner.fit(held_out, cb.Context()).weights


def bma_is_sure_of_the_wrong_one(kind, rng):
    """The first forecaster is the true mean, and the second is near it."""
    table, rows = kind(rng)
    forecasts = table[:, [1]] * [0, 0.25]
    return weights(cb.combiner("bma"), forecasts, table[:, 0], rows)[1] > 0.95


def largest_of_equals(combiner, kind, distance, rng):
    """The true mean lies halfway between two forecasters, who are thus equally good."""
    table, rows = kind(rng)
    return weights(combiner, table[:, [1]] * [-distance, distance], table[:, 0], rows).max()


def bma_is_sure_of_one(kind, rng):
    return largest_of_equals(cb.combiner("bma"), kind, 0.05, rng) > 0.95


def bmc_is_sure_of_one(kind, rng):
    return largest_of_equals(cb.combiner("bmc", sweeps=40), kind, 0.2, rng) > 0.8


DATA = {
    countries: "40 countries × 25 persistent years, `groups`",
    panel: "The same with shared shocks, `groups` and `time`",
    few_groups: "12 groups of 25 rows",
    series: "One persistent series of 200 periods",
    survey: "500 rows, lognormal survey weights",
    skewed_survey: "80 skewed rows, survey weights",
    exposures: "500 Poisson rates, weighted by exposure",
}


def cells(figure, stated, trial, bound, trials, kinds):
    """`kinds` maps each kind of table to its quick trials."""
    return [
        Cell(figure, DATA[kind], stated, partial(trial, kind), trials, bound, quick)
        for kind, quick in kinds.items()
    ]


CELLS = [
    *cells(
        "`linear_bma` puts some noise column above 0.95",
        *(0.05, noise_is_included, "above", 200),
        {countries: 20, panel: 0, series: 20, survey: 30, skewed_survey: 0, exposures: 0},
    ),
    *cells(
        "`linear_bma`'s slope ± 1.96 sd",
        *(0.95, slopes_are_covered, "both", 150),
        {countries: 20, few_groups: 0, series: 0, survey: 20},
    ),
    *cells(
        "`linear_bma`'s interval",
        *(0.9, new_rows_are_covered, "both", 150),
        {few_groups: 0, survey: 0},
    ),
    Cell("`gp`'s interval", "40 rows of 20 columns", 0.9, gp_covers_new_rows, 80, "below", 12),
    *cells("`bma` by BIC is sure of noise", 0.05, bic_is_sure_of_noise, "above", 150, {panel: 15}),
    *cells(
        "`bma` is sure of the wrong member",
        *(0.05, bma_is_sure_of_the_wrong_one, "above", 300),
        {few_groups: 0},
    ),
    *cells(
        "`bma` is sure of one of two close equals",
        *(0.05, bma_is_sure_of_one, "above", 300),
        {countries: 30},
    ),
    *cells(
        "`bmc` gives one of two equals over 0.8",
        *(0.05, bmc_is_sure_of_one, "above", 200),
        {countries: 20},
    ),
]
