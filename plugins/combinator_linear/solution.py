"""What a penalised solver returns."""

from typing import Self

import attrs

import combinator.plugin as cb


@attrs.frozen(eq=False)
class Solution:
    """
    intercept, coefficients : () and (columns,) for values, and for the log odds of the second of
        two classes; (classes,) and (columns, classes) for more.
    mean_log_likelihood : per unit of weight.
    n_parameters : the effective number, with intercepts and, for values, the variance.
    """

    intercept: cb.Floats
    coefficients: cb.Floats
    penalty: float
    mean_log_likelihood: float
    n_parameters: float

    def scores(self, design: cb.Floats) -> cb.Floats:
        return design @ self.coefficients + self.intercept

    def unscaled(self, centre: cb.Floats, factor: cb.Floats) -> Self:
        """The same function of the original columns, given one of (original − centre) × factor."""
        coefficients = (self.coefficients.T * factor).T
        intercept = self.intercept - centre @ coefficients
        return attrs.evolve(self, intercept=intercept, coefficients=coefficients)
