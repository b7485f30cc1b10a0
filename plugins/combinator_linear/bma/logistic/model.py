"""A fitted average of logistic regressions."""

import attrs
import numpy as np
import pandas as pd
from scipy import special

import combinator.plugin as cb
from combinator_linear.bma.model import ranked_models
from combinator_linear.principal_axes import row_blocks

BLOCK_ROWS = 256


@attrs.frozen(eq=False)
class AveragedLogits(cb.Model, cb.Exports):
    """Slopes are on the log odds of the class that has the code `positive` and the name `label`.

    names, inclusion, coefficients, sd, method, inclusion_error, columns, top : as for values.
    above_zero : the probability that each slope is above 0, given that it is in the model.
    separating : the columns that separate the classes, if the fit looked for them.
    intercepts, slopes, weights : of the models that predict; `slopes` is (names, models).
    """

    positive: int
    label: str
    names: tuple[str, ...]
    inclusion: cb.Floats
    coefficients: cb.Floats
    sd: cb.Floats
    above_zero: cb.Floats
    method: str
    inclusion_error: float
    columns: tuple[str, ...]
    separating: tuple[str, ...]
    top: cb.Array
    top_probabilities: cb.Floats
    top_log_bayes_factors: cb.Floats
    intercepts: cb.Floats
    slopes: cb.Floats
    weights: cb.Floats

    def predict(self, x: cb.Features) -> cb.Floats:
        values, found = x.encoded().values, np.empty((len(x), 2))
        for rows in row_blocks(len(x), BLOCK_ROWS):
            found[rows] = self._probabilities(values[rows])
        return found

    def export(self, x: cb.Traced) -> cb.Floats:
        return self._probabilities(x.encoded().values)

    def summary(self) -> pd.DataFrame:
        """As for values. The slopes are on the log odds of `class`."""
        table = {
            "inclusion": self.inclusion,
            "mean": self.coefficients,
            "sd": self.sd,
            "positive": self.above_zero,
            "class": self.label,
        }
        return pd.DataFrame(table, pd.Index(self.names, name="column"))

    def top_models(self, count: int = 10) -> pd.DataFrame:
        """The most probable models, up to 100. Bayes factors are against the intercept alone."""
        ranked = self.top, self.top_probabilities, self.top_log_bayes_factors
        return ranked_models(self.columns, *ranked).head(count)

    def _probabilities(self, values: cb.Floats) -> cb.Floats:
        chances = special.expit(values @ self.slopes + self.intercepts) @ self.weights
        chances = np.minimum(chances, 1.0)
        both = [1 - chances, chances]
        return np.column_stack(both if self.positive else both[::-1])
