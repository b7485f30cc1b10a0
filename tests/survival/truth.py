"""Survival figures by their definitions, and rows whose true curves are known."""

import numpy as np
import pandas as pd


def simulated(rows=240, seed=0):
    """The hazard is exp(x0), and about a third of the rows are censored."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["x0", "x1"])
    ends, seen = rng.exponential(np.exp(-X["x0"])), rng.exponential(2, rows)
    return X, pd.DataFrame({"time": np.minimum(ends, seen), "event": ends <= seen})


def brier_times(old):
    return np.linspace(*np.quantile(old[old[:, 1] == 1, 0], [0.1, 0.8]), 20)


def chance_uncensored(old, times):
    time, is_censored = old[:, 0], old[:, 1] == 0
    steps, counts = np.unique(time[is_censored], return_counts=True)
    later = len(time) - np.searchsorted(np.sort(time), steps, side="right")
    return np.r_[1, np.cumprod(later / (later + counts))][np.searchsorted(steps, times, "right")]


def integrated_brier(old, new, curves):
    """`old` and `new` are (rows, 2) times and events, and `curves` are at `brier_times(old)`."""
    times, scores = brier_times(old), []
    for time, curve in zip(times, curves.T, strict=True):
        is_alive = new[:, 0] > time
        chance = chance_uncensored(old, np.minimum(new[:, 0], time))
        counts = (is_alive | (new[:, 1] == 1)) & (chance > 0)
        scores.append(np.sum((curve - is_alive)[counts] ** 2 / chance[counts]) / len(new))
    return np.trapezoid(scores, times) / np.ptp(times)


def concordance(y, risk, weight):
    time, ended = y[:, 0], y[:, 1] == 1
    is_first = ended[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~ended))
    pairs = is_first * np.outer(weight, weight)
    return (pairs * (np.sign(risk[:, None] - risk) + 1) / 2).sum() / pairs.sum()
