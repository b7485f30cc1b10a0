"""The learner `componentwise`: the best straight line in one column (Bühlmann and Yu 2003)."""

from collections.abc import Sequence

import attrs
import numpy as np
import pandas as pd

import combinator.plugin as cb


@attrs.frozen(eq=False)
class Components(cb.Model, cb.Additive, cb.Exports):
    """
    positions, slopes : the columns that it uses, among `names`, and their coefficients.
    chosen : how many fits picked each of those.
    """

    names: tuple[str, ...]
    intercept: float
    positions: cb.Ints
    slopes: cb.Floats
    chosen: cb.Ints

    def predict(self, x: cb.Features) -> cb.Floats:
        cells = x.whole().values[:, self.positions]
        return (cells if x.rows is None else cells[x.rows]) @ self.slopes + self.intercept

    def export(self, x: cb.Traced) -> cb.Floats:
        return x.values[:, self.positions] @ self.slopes + self.intercept

    def by_column(self, x: cb.Features) -> cb.Floats:
        return x.values * np.bincount(self.positions, self.slopes, len(self.names))

    def weighted_sum(
        self, models: Sequence["Components"], weights: cb.Floats, constant: float
    ) -> "Components":
        slopes, chosen = np.zeros(len(self.names)), np.zeros(len(self.names), np.int64)
        for model, weight in zip(models, weights, strict=True):
            slopes[model.positions] += weight * model.slopes
            chosen[model.positions] += model.chosen
            constant += weight * model.intercept
        used = np.flatnonzero(chosen)
        return Components(self.names, float(constant), used, slopes[used], chosen[used])

    def summary(self) -> pd.DataFrame:
        """The intercept, then each column's `coefficient` and how often it was `chosen`."""
        coefficients, chosen = np.zeros(len(self.names) + 1), np.zeros(len(self.names) + 1, int)
        coefficients[0] = self.intercept
        coefficients[self.positions + 1], chosen[self.positions + 1] = self.slopes, self.chosen
        rows = pd.Index(["(intercept)", *self.names], name="column")
        return pd.DataFrame({"coefficient": coefficients, "chosen": chosen}, rows)


class _Lines:
    def __init__(self, x: cb.Features) -> None:
        spans = np.ptp(x.values, axis=0)
        # Powers of two keep the squares in range and cost no digits.
        self.units = np.ldexp(1.0, np.frexp(spans)[1])
        values = x.values * (spans > 0) / self.units
        self.names, self.centre = x.names, values.mean(axis=0)
        self.columns = values - self.centre
        self.squares = np.square(self.columns)

    def fit(self, problem: cb.Problem, seed: int) -> Components:
        share = np.ones(len(problem.y))
        for factor in (problem.weight, problem.counts):
            if factor is not None:
                share *= factor
        share /= share.sum()
        y_mean = float(share @ problem.y)
        means, covariances = np.stack([share, share * (problem.y - y_mean)]) @ self.columns
        squares = share @ self.squares
        variances = squares - means**2
        varies = variances > 1e-12 * squares
        slopes = np.divide(covariances, variances, np.zeros_like(means), where=varies)
        gains = slopes * covariances
        best = np.flatnonzero(gains >= gains.max() * (1 - 1e-10))[:1]  # rounding breaks no tie
        intercept = y_mean - float(slopes[best] @ (means + self.centre)[best])
        slope = slopes[best] / self.units[best]
        return Components(self.names, intercept, best, slope, np.ones(1, np.int64))

    def last_leaves(self) -> None:
        return None


@attrs.frozen
class Componentwise(cb.Learner):
    """Least squares on the one column that fits best. Its boost is a sparse linear model."""

    traits = cb.Traits(tasks=("regression",), weights=True, counts=True)

    def prepare(self, x: cb.Features, context: cb.Context) -> _Lines:
        return _Lines(x)

    def fit(self, data: cb.Data, context: cb.Context) -> Components:
        return _Lines(data.x).fit(cb.Problem(data.y, data.weight, data.counts), context.seed)
