"""Weighted least squares under the elastic-net penalty, with a free intercept."""

from typing import Any

import numpy as np
from scipy import sparse

import combinator.plugin as cb

# The inner products of more columns than this are not formed.
MOST_PRODUCTS = 512
# Added to each second derivative, so that a column which is constant on these rows stays put.
DAMPING = 1e-10


class Quadratic:
    """columns : (rows, columns), dense or compressed by column. curvature : (rows,)."""

    def __init__(self, columns: Any, curvature: cb.Floats) -> None:
        self.columns, self.curvature, self.mass = columns, curvature, float(curvature.sum())
        self.means = curvature @ columns / self.mass
        self.products = None
        if sparse.issparse(columns) or columns.shape[1] > MOST_PRODUCTS:
            cells = sparse.csc_array(columns)
            self.cells = cells.indptr.astype(np.int64), cells.indices.astype(np.int64), cells.data
            squares = curvature @ cells.power(2) - self.mass * self.means**2
            self.squares = np.maximum(squares, 0) + DAMPING
        else:
            scaled = (columns - self.means) * np.sqrt(curvature)[:, None]
            self.products = scaled.T @ scaled + DAMPING * np.eye(len(self.means))

    def step(
        self, residuals: cb.Floats, slopes: cb.Floats, l1: float, l2: float, tolerance: float
    ) -> tuple[float, cb.Floats]:
        """The moves of the intercept and of `slopes`, given minus the derivative by each score."""
        from combinator_linear.lasso.kernels import descend_on_cells, descend_on_products  # numba

        moved, total = slopes.copy(), float(residuals.sum())
        if self.products is None:
            moments = self.curvature, self.means, self.squares
            descend_on_cells(
                *self.cells, *moments, residuals.copy(), total, self.mass, moved, l1, l2, tolerance
            )
        else:
            pulls = residuals @ self.columns - total * self.means
            descend_on_products(self.products, pulls, moved, l1, l2, tolerance)
        moved -= slopes
        return total / self.mass - float(self.means @ moved), moved
