"""Ranking only the rows that one fit predicted.

A fit that lacks some rows leans away from their targets. Ranked across fits, even a constant then
seems to know something.
"""

from contextlib import suppress

import numpy as np

from combinator.arrays import Array, Floats, Ints, floored, one_hot, softmax
from combinator.contracts.metric import Metric
from combinator.data.dataset import Data


def compares_rows(metric: Metric, data: Data) -> bool:
    """Whether its figure stays the same when all predictions move alike, as an AUC does."""
    y, n_classes, kind = data.y, data.n_classes, data.target
    if metric.ranks_rows or metric.needs != "raw" or not (kind.holds_labels or kind.is_number):
        return metric.ranks_rows
    # Evenly spaced among the sorted targets, so that a rare class at either end is there too.
    y = np.sort(y)[np.linspace(0, len(y) - 1, 200).astype(np.intp)]
    rng, weight = np.random.default_rng(0), np.ones(len(y))
    if n_classes:
        y = np.r_[np.arange(n_classes), y[n_classes:]][: len(y)]
        predicted = softmax(one_hot(y, n_classes) + rng.normal(size=(len(y), n_classes)))
        moved = (predicted + np.eye(n_classes)[0]) / 2
    else:
        predicted = 0.6 * y + 0.4 * rng.permutation(y)
        moved = predicted + np.ptp(y) / 4
    # The moved predictions may be out of a metric's range. Any real fault shows on the real ones.
    with suppress(Exception), np.errstate(all="ignore"):
        first, second = (metric.measure(y, each, weight) for each in (predicted, moved))
        return bool(np.isclose(first, second, rtol=1e-9, atol=0))
    return False


def rankable_fits(y: Array, fits: Ints | None) -> list[Ints]:
    """The rows of each fit whose targets differ. The others have nothing to rank."""
    if fits is None:
        fits = np.zeros(len(y), np.intp)
    order = np.argsort(fits, kind="stable")
    each = np.split(order, np.flatnonzero(np.diff(fits[order])) + 1)
    return [rows for rows in each if len(rows) > 1 and np.ptp(y[rows], axis=0).any()]


def within_fits(
    metric: Metric, y: Array, predictions: Floats, weight: Floats, fits: list[Ints]
) -> float:
    """The mean of the fits' own figures, by the weight of their rows; NaN if none has one."""
    figures = np.array([metric.measure(y[rows], predictions[rows], weight[rows]) for rows in fits])
    sizes, known = np.array([weight[rows].sum() for rows in fits]), ~np.isnan(figures)
    return float(np.average(figures[known], weights=sizes[known])) if known.any() else np.nan


def without_held_out_bias(
    y: Array, predictions: Floats, weight: Floats, clusters: Ints | None, share: float = 1.0
) -> Floats:
    """Leave-one-out or out-of-bag predictions, made fit to rank.

    Each comes from a fit of its own, whose base rate or mean lacks that row or its cluster. This
    is put back, and differences smaller than one row makes count as ties.

    share : how much of each prediction is of that kind.
    """
    clusters = np.arange(len(y)) if clusters is None else clusters
    if not share or not np.ptp(clusters):
        return predictions
    are_values = predictions.ndim == 1
    truth = y[:, None] if are_values else one_hot(y, predictions.shape[1])
    totals = np.column_stack([np.bincount(clusters, weight * column) for column in truth.T])
    others = weight.sum() - np.bincount(clusters, weight)[clusters, None]
    whole, without = totals.sum(axis=0) / weight.sum(), (totals.sum(axis=0) - totals)[clusters]
    if are_values:
        step = (y.std() or 1.0) / len(y)
        restored = predictions - whole + share * (whole - (without / others)[:, 0])
        return np.asarray(whole + step * np.round(restored / step))
    whole, step = floored(whole), 1 / np.maximum(truth.sum(axis=0), 1)
    lacking = np.where(without > 0, without / others, whole)
    restored = np.log(floored(predictions) / whole) + share * np.log(whole / lacking)
    return softmax(np.log(whole) + step * np.round(restored / step))
