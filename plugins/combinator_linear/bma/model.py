"""A fitted average of linear models."""

from collections.abc import Iterator

import attrs
import numpy as np
import pandas as pd
from scipy import special

import combinator.plugin as cb
from combinator_linear.bma.predictive import Predictive
from combinator_linear.bma.regression import Regression, regression_on
from combinator_linear.principal_axes import row_blocks

INTERVAL_ROWS = 1024
# A regressor with less of its variance left unexplained cannot be added to a model.
SPANNED = 1e-9
# The normal scores of the levels at which skewed errors are tabulated.
SCORES = np.linspace(-5, 5, 101)


@attrs.frozen(eq=False)
class AveragedModel(cb.Model, cb.Additive, cb.HasQuantiles, cb.Exports):
    """
    names : the encoded columns, to which `inclusion`, `coefficients` and `sd` refer.
    inclusion_error : the largest Monte Carlo standard error of an inclusion probability, from
        the spread between chains; 0 if the models were enumerated.
    log_marginal, n_parameters : of the rows taken as independent. The first is None if the target
        is constant, and the second is a posterior mean.
    g : its value, or the name of a rule that has no one value.
    top : (models, columns of the table) masks, best first.
    regressors, centre, length, correlation, design_effect : as in `Design`.
    mixture : (models, regressors) masks for the predictive distribution.
    skewed_errors : the standardised residuals' quantiles at `SCORES`, if they are clearly skewed.
    """

    names: tuple[str, ...]
    intercept: float
    coefficients: cb.Floats
    sd: cb.Floats
    inclusion: cb.Floats
    method: str
    inclusion_error: float
    log_marginal: float | None
    g: float | str
    n_rows: int
    columns: tuple[str, ...]
    top: cb.Array
    top_probabilities: cb.Floats
    top_log_bayes_factors: cb.Floats
    regressors: cb.Ints
    centre: cb.Floats
    length: cb.Floats
    correlation: cb.Floats
    mixture: cb.Array
    mixture_weights: cb.Floats
    design_effect: float = 1.0
    n_parameters: float | None = None
    skewed_errors: cb.Floats | None = None

    def predict(self, x: cb.Features) -> cb.Floats:
        return x.encoded().values @ self.coefficients + self.intercept

    def by_column(self, x: cb.Features) -> cb.Floats:
        sources = [d.source for d in cb.encoding(x.columns, missing=False, categories=False)]
        parts = np.zeros((len(x), len(x.columns)))
        np.add.at(parts.T, sources, (x.encoded().values * self.coefficients).T)
        return parts

    def evidence(self) -> cb.Evidence:
        return cb.Evidence(n_parameters=self.n_parameters, log_marginal=self.log_marginal)

    def summary(self) -> pd.DataFrame:
        """A model that leaves a column out counts as a slope of 0 in `mean` and `sd`.

        `positive` is the probability that the slope is above 0, given that it is in the model.
        """
        table = {
            "inclusion": self.inclusion,
            "mean": self.coefficients,
            "sd": self.sd,
            "positive": self._positive(),
        }
        return pd.DataFrame(table, pd.Index(self.names, name="column"))

    def top_models(self, count: int = 10) -> pd.DataFrame:
        """The most probable models, up to 100. Bayes factors are against the intercept alone."""
        ranked = self.top, self.top_probabilities, self.top_log_bayes_factors
        return ranked_models(self.columns, *ranked).head(count)

    def quantiles(self, x: cb.Features, levels: cb.Floats) -> cb.Floats:
        found = np.empty((len(x), len(levels)))
        for rows in row_blocks(len(x), INTERVAL_ROWS):
            predictive = self.predictive(x.take(np.arange(len(x))[rows]))
            if self.skewed_errors is None:
                found[rows] = np.column_stack([predictive.quantile(level) for level in levels])
            else:
                found[rows] = predictive.at(
                    np.interp(special.ndtri(levels), SCORES, self.skewed_errors)
                )
        return found

    def with_skew_of(self, data: cb.Data) -> "AveragedModel":
        """This model, with intervals that follow the skew of its residuals on these rows."""
        errors, weight = data.y - self.predict(data.x), data.unit_weight
        errors /= np.abs(errors).max() or 1.0
        errors /= np.sqrt(np.average(errors**2, weights=weight)) or 1.0
        return attrs.evolve(
            self, skewed_errors=cb.error_quantiles(errors, weight, special.ndtr(SCORES))
        )

    def predictive(self, x: cb.Features) -> Predictive:
        """The distribution of the target at new rows of average weight."""
        values = (x.encoded().values[:, self.regressors] - self.centre[:-1]) / self.length[:-1]
        weights, locations, variances = [], [], []
        for weight, fit in self._regressions():
            rows = values[:, fit.inside] @ fit.whitener
            leverage = np.outer(np.vecdot(rows, rows), fit.shrinkage)
            weights.append(weight * fit.weights)
            locations.append(np.column_stack([u * rows @ fit.target for u in fit.shrinkage]))
            variances.append(fit.noise * (1 + self.design_effect / self.n_rows + leverage))
        centre, length = self.centre[-1], self.length[-1]
        location, scale = np.hstack(locations), np.sqrt(np.hstack(variances))
        return Predictive(
            np.concatenate(weights), centre + length * location, length * scale, self.n_rows - 1
        )

    def mixture_sd(self) -> cb.Floats:
        """`sd` from the models in `mixture` alone, by sums that lose no digits."""
        means, variances = np.zeros((2, *self.mixture.shape))
        for number, (_, fit) in enumerate(self._regressions()):
            means[number, fit.inside], variances[number, fit.inside] = fit.moments()
        variances += (means - self.mixture_weights @ means) ** 2
        sd, unit = np.zeros(len(self.names)), self.length[-1] / self.length[:-1]
        sd[self.regressors] = unit * np.sqrt(self.mixture_weights @ variances)
        return sd

    def _regressions(self) -> Iterator[tuple[float, Regression]]:
        for model, weight in zip(self.mixture, self.mixture_weights, strict=True):
            yield weight, regression_on(model, weight, self.correlation, self.n_rows, self.g)

    def _positive(self) -> cb.Floats:
        """NaN for a slope that is 0 in every model."""
        positive = np.full(len(self.names), np.nan)
        if not self.length[-1]:
            return positive
        above, within = np.zeros((2, len(self.regressors)))
        for weight, fit in self._regressions():
            above[fit.inside] += weight * fit.positive()
            within[fit.inside] += weight
        for rare in np.flatnonzero(within == 0).tolist():
            above[rare], within[rare] = self._positive_if_added(rare), 1.0
        positive[self.regressors] = np.minimum(above / within, 1.0)
        return positive

    def _positive_if_added(self, regressor: int) -> float:
        """In the likeliest model, for a regressor too rare to be in `mixture`."""
        model = self.mixture[np.argmax(self.mixture_weights)].copy()
        model[regressor] = True
        if model.sum() > self.n_rows - 3:
            return np.nan
        fit = regression_on(model, 0.0, self.correlation, self.n_rows, self.g)
        own = int(model[:regressor].sum())
        is_spanned = fit.whitener[own] @ fit.whitener[own] > 1 / SPANNED
        return np.nan if is_spanned else float(fit.positive()[own])


def ranked_models(
    names: tuple[str, ...], models: cb.Array, probabilities: cb.Floats, log_bayes_factors: cb.Floats
) -> pd.DataFrame:
    table = {
        "columns": [tuple(names[c] for c in np.flatnonzero(model)) for model in models],
        "probability": probabilities,
        "log_bayes_factor": log_bayes_factors,
    }
    return pd.DataFrame(table, pd.RangeIndex(1, len(models) + 1, name="rank"))
