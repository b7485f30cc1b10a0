"""Ridge regression on more rows than a design matrix may hold, one block of rows at a time."""

import numpy as np

import combinator.plugin as cb
from combinator_linear.basis import Basis, value_blocks
from combinator_linear.penalty_search import row_weight

# Inner products keep half the digits of a decomposition, so shorter axes count as empty.
RANK_TOLERANCE = 1e-13


class StreamedRidge:
    """The fit that `Ridge` gives at one penalty, from the design's inner products."""

    def __init__(self, basis: Basis, data: cb.Data, penalty: float, context: cb.Context) -> None:
        self.basis, self.data, self.penalty, self.context = basis, data, penalty, context
        self.weight = weight = row_weight(data)
        total = weight.sum()
        mean = data.y[0] + weight @ (data.y - data.y[0]) / total
        target, root = (data.y - mean) * np.sqrt(weight), np.sqrt(weight)
        products, sums, moments = np.zeros((basis.width,) * 2), *np.zeros((2, basis.width))
        for rows, values in value_blocks(data.x):
            context.report()
            design = basis.design(values) * root[rows, None]
            products += design.T @ design
            sums += root[rows] @ design
            moments += target[rows] @ design
        self.centre = sums / total
        squares, directions = np.linalg.eigh(products - np.outer(sums, self.centre))
        kept = squares > RANK_TOLERANCE * np.trace(products)
        squares = squares[kept]
        self.whitening = directions[:, kept] / np.sqrt(squares + penalty)
        self.coefficients = self.whitening @ (moments @ self.whitening)
        self.intercept = mean - self.centre @ self.coefficients

    def left_out(self) -> cb.Floats:
        """(rows,) what a fit without each row predicts for it."""
        y, left_out, total = self.data.y, np.empty(len(self.data)), self.weight.sum()
        for rows, values in value_blocks(self.data.x):
            self.context.report()
            design = self.basis.design(values)
            whitened = (design - self.centre) @ self.whitening
            leverage = self.weight[rows] * (1 / total + np.vecdot(whitened, whitened))
            residual = y[rows] - self.intercept - design @ self.coefficients
            left_out[rows] = y[rows] - residual / (1 - leverage)
        return left_out
