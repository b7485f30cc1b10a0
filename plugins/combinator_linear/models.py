"""Fitted linear models, in the columns' own units."""

from typing import cast

import attrs
import numpy as np
import pandas as pd
from scipy import special

import combinator.plugin as cb


@attrs.frozen(eq=False)
class LinearModel(cb.Model, cb.Additive, cb.Exports):
    """
    coefficients : (columns,), for the columns in `names`.
    penalty : the one given or chosen, on standardised columns.
    bounds : (4, columns) from `bounds_of`, or None if the lines run on without end.
    """

    names: tuple[str, ...]
    intercept: float | cb.Floats
    coefficients: cb.Floats
    penalty: float
    log_likelihood: float
    n_parameters: float
    bounds: cb.Floats | None = attrs.field(default=None, kw_only=True)

    def predict(self, x: cb.Features) -> cb.Floats:
        return self._scores(x)

    def export(self, x: cb.Traced) -> cb.Floats:
        values = x.values if self.bounds is None else _bounded(x.values, self.bounds)
        return values @ self.coefficients + self.intercept

    def by_column(self, x: cb.Features) -> cb.Floats | None:
        values = x.values if self.bounds is None else _bounded(x.values, self.bounds)
        return values * self.coefficients

    def evidence(self) -> cb.Evidence:
        return cb.Evidence(self.log_likelihood, self.n_parameters)

    def summary(self) -> pd.DataFrame:
        """The intercept, then a row for each column."""
        return self._table(["coefficient"])

    def _scores(self, x: cb.Features) -> cb.Floats:
        if x.is_sparse:
            return self._sparse_scores(x)
        values = x.values
        if self.bounds is not None:
            below, above = values < self.bounds[0], values > self.bounds[1]
            if np.count_nonzero(below) or np.count_nonzero(above):
                values = _bounded(values, self.bounds)
        return values @ self.coefficients + self.intercept

    def _sparse_scores(self, x: cb.Features) -> cb.Floats:
        cells, intercept = x.sparse, self.intercept
        if self.bounds is not None:
            zero = _bounded(np.zeros(cells.shape[1]), self.bounds)
            cells.data = _bounded(cells.data, self.bounds[:, cells.indices]) - zero[cells.indices]
            intercept = intercept + zero @ self.coefficients
        return np.asarray(cells @ self.coefficients + intercept)

    def _table(self, headings: list[str]) -> pd.DataFrame:
        rows = np.concatenate([np.asarray(self.intercept)[None], self.coefficients])
        return pd.DataFrame(rows, pd.Index(["(intercept)", *self.names], name="column"), headings)


@attrs.frozen(eq=False)
class LogisticModel(LinearModel):
    """With two classes, the scores are the log odds of the second.

    With more, `intercept` is (classes,) and `coefficients` is (columns, classes).
    """

    labels: tuple[str, ...]

    def predict(self, x: cb.Features) -> cb.Floats:
        return probabilities(self._scores(x))

    def export(self, x: cb.Traced) -> cb.Floats:
        return probabilities(self.export_votes(x))

    def export_votes(self, x: cb.Traced) -> cb.Floats:
        return super().export(x)

    def by_column(self, x: cb.Features) -> None:
        """Only the log odds are additive."""

    def votes(self, x: cb.Features) -> cb.Floats:
        return self._scores(x)

    def summary(self) -> pd.DataFrame:
        """With more than two classes, a column of coefficients for each."""
        return self._table(list(self.labels)) if len(self.labels) > 2 else super().summary()


def _bounded(values: cb.Floats, bounds: cb.Floats) -> cb.Floats:
    return np.where(values < bounds[0], bounds[2], np.where(values > bounds[1], bounds[3], values))


def bounds_of(x: cb.Features) -> cb.Floats:
    """(4, columns): the two ends of each column's reach, then what stands for a cell beyond each.

    That is the end itself, so a line levels off without a jump. Older files hold other values.
    """
    largest = np.finfo(np.float64).max
    bounds = np.tile([-largest, largest], (len(x.columns), 2))
    for row, column in zip(bounds, x.columns, strict=True):
        if column.reach:
            row[:] = *column.reach, *column.reach
    return bounds.T.copy()


def probabilities(scores: cb.Floats) -> cb.Floats:
    """(rows, classes) from (rows,) log odds or (rows, classes) scores."""
    if scores.ndim == 1:
        return cast(cb.Floats, special.expit(np.column_stack([-scores, scores])))
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return cast(cb.Floats, odds / odds.sum(axis=1, keepdims=True))
