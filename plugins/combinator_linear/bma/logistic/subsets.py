"""The logistic regression on any subset of the candidates, with its score."""

from typing import NamedTuple

import numpy as np

import combinator.plugin as cb
from combinator_linear.bma import search
from combinator_linear.bma.design import Design
from combinator_linear.bma.logistic.bayes_factor import weighed
from combinator_linear.bma.logistic.discount import discount_of
from combinator_linear.bma.logistic.newton import Logit, logit
from combinator_linear.bma.posterior import Space

# A column has wild cells if its usual distance from the median is below this share of its spread.
WILD = 1e-3


class Fit(NamedTuple):
    """
    model : a mask over the candidates.
    inside : positions in `Subsets.columns`, to which `mean` and `variance` refer.
    score : log(prior × Bayes factor).
    """

    model: cb.Array
    inside: cb.Ints
    mean: cb.Floats
    variance: cb.Floats
    score: float
    shrinkage: float
    is_separated: bool


class Subsets:
    """
    columns : (1 + regressors, rows), the intercept and then the standardised regressors.
    y : 1 for the rows of the positive class.
    """

    def __init__(
        self, design: Design, space: Space, data: cb.Data, positive: int, context: cb.Context
    ) -> None:
        self.space, self.context = space, context
        self.y = (data.y == positive).astype(float)
        self.weight = data.unit_weight / data.unit_weight.mean()
        values = data.x.encoded().values[:, design.regressors]
        # By a mean and a standard deviation, one wild cell would make the others look all alike.
        self.centre = np.median(values, axis=0)
        self.scale = np.array([np.median(gap[gap > 0]) for gap in np.abs(values - self.centre).T])
        spread = design.length[:-1] / np.sqrt(len(data))
        is_wild = self.scale < WILD * spread
        self.centre = np.where(is_wild, self.centre, design.centre[:-1])
        self.scale = np.where(is_wild, self.scale, spread)
        self.columns = _with_intercept((values - self.centre) / self.scale)
        self.discount = None
        if (data.is_weighted or not data.is_independent) and np.ptp(self.y):
            centred = _with_intercept((values - design.centre[:-1]) / spread)
            self.discount = discount_of(centred, space.starts + 1, self.y, self.weight, data)
        self.null_deviance = logit(self.columns[:1], self.y, self.weight).deviance
        if self.discount:
            self.null_deviance = self.discount.applied(np.arange(1), self.null_deviance)[0]

    def fit(self, model: cb.Array, near: Fit | None = None) -> tuple[Fit, Logit] | None:
        """None if the rows cannot fit so many regressors. The search starts from `near`."""
        is_allowed, spanning = search.scored(self.space, model[None], self.context)
        if is_allowed[0] == -np.inf:
            return None
        inside = np.flatnonzero(np.append(True, spanning[0]))
        columns, start = self.columns[inside], np.zeros(len(self.columns))
        if near:
            start[near.inside] = near.mean
        found = logit(columns, self.y, self.weight, start[inside])
        deviance, variance = found.deviance, found.covariance.diagonal()
        if self.discount:
            deviance, widening = self.discount.applied(inside, deviance)
            variance = variance * widening
        log_factor, shrinkage, doubt = weighed(
            self.null_deviance - deviance, len(inside) - 1, self.space.n_rows, self.space.g
        )
        mean = shrinkage * found.coefficients
        # Log odds shrink towards the point at which the intercept is independent of the slopes.
        information = self.weight * found.chances * (1 - found.chances)
        mean[0] += (
            (1 - shrinkage) * found.coefficients @ (columns @ information) / information.sum()
        )
        variance = shrinkage * variance + doubt * found.coefficients**2
        score = log_factor + float(self.space.log_prior_of(model[None])[0])
        return Fit(model, inside, mean, variance, score, shrinkage, found.is_separated), found


def _with_intercept(values: cb.Floats) -> cb.Floats:
    return np.ascontiguousarray(np.vstack([np.ones(len(values)), values.T]))
