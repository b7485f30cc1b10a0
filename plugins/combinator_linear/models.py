"""Fitted linear models, in the columns' own units."""

import attrs
import numpy as np
import pandas as pd
from scipy import special

import combinator as cb


@attrs.frozen(eq=False)
class LinearModel(cb.Model):
    """
    coefficients : (columns,), for the columns in `names`.
    penalty : the one given or chosen, on standardised columns.
    """

    names: tuple[str, ...]
    intercept: float | cb.Floats
    coefficients: cb.Floats
    penalty: float
    log_likelihood: float
    n_parameters: float

    def predict(self, x: cb.Features) -> cb.Floats:
        return self._scores(x)

    def evidence(self) -> cb.Evidence:
        return cb.Evidence(self.log_likelihood, self.n_parameters)

    def summary(self) -> pd.DataFrame:
        """The intercept, then a row for each column."""
        return self._table(["coefficient"])

    def _scores(self, x: cb.Features) -> cb.Floats:
        return x.values @ self.coefficients + self.intercept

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

    def votes(self, x: cb.Features) -> cb.Floats:
        return self._scores(x)

    def summary(self) -> pd.DataFrame:
        """With more than two classes, a column of coefficients for each."""
        return self._table(list(self.labels)) if len(self.labels) > 2 else super().summary()


def probabilities(scores: cb.Floats) -> cb.Floats:
    """(rows, classes) from (rows,) log odds or (rows, classes) scores."""
    if scores.ndim == 1:
        return np.asarray(special.expit(np.column_stack([-scores, scores])))
    return np.asarray(special.softmax(scores, axis=1))
