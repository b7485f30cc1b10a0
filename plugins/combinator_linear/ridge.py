"""Penalised least squares: every penalty, and its leave-one-out fit, from one decomposition."""

from functools import cached_property

import numpy as np

import combinator.plugin as cb
from combinator_linear.principal_axes import Axes, row_blocks
from combinator_linear.solution import Solution

# Closer than this to a leverage of 1, subtracting it from 1 leaves too few digits.
HIGH_LEVERAGE = 1e-4
# Residuals below this share of the target's spread are rounding error.
EXACT_FIT = 1e-12


class Ridge:
    """Minimises Σ weight × residual² + penalty × |coefficients|², with a free intercept.

    Penalty 0 gives the least-squares fit with the shortest coefficients.
    """

    def __init__(self, design: cb.Floats, y: cb.Floats, weight: cb.Floats) -> None:
        self.y, self.weight = y, weight
        shifted = y - y[0]  # a large offset would cost digits, and a constant must centre to 0
        mean = np.average(shifted, weights=weight)
        self.mean, self.centred = y[0] + mean, shifted - mean
        self.axes = Axes(design, weight, self.centred)

    def solve(self, penalty: float) -> Solution:
        axes, total = self.axes, self.weight.sum()
        coefficients = axes.directions @ self._slopes(np.array([penalty]))[:, 0]
        shrinkage = penalty / (axes.lengths**2 + penalty)
        unexplained = axes.beyond + np.sum((shrinkage * axes.along) ** 2)
        least = EXACT_FIT**2 * (self.weight @ self.centred**2)
        variance = max(unexplained / total, least / total, np.finfo(float).tiny)
        return Solution(
            intercept=self.mean - axes.centre @ coefficients,
            coefficients=coefficients,
            penalty=penalty,
            mean_log_likelihood=float(-(np.log(2 * np.pi * variance) + 1) / 2),
            n_parameters=float(np.sum(1 - shrinkage)) + 2,
        )

    def test_errors(
        self, penalties: cb.Floats, design: cb.Floats, y: cb.Floats, weight: cb.Floats
    ) -> cb.Floats:
        """(penalties,) weighted sums of squared errors on other rows."""
        coefficients = self.axes.directions @ self._slopes(penalties)
        errors = np.zeros(len(penalties))
        for rows in row_blocks(len(y)):
            moves = (design[rows] - self.axes.centre) @ coefficients
            errors += weight[rows] @ (y[rows, None] - self.mean - moves) ** 2
        return errors

    def left_out_errors(self, penalties: cb.Floats) -> cb.Floats:
        """(penalties,) weighted sums of squared leave-one-out errors. Needs two rows."""
        errors = np.zeros(len(penalties))
        for rows in row_blocks(len(self.y)):
            errors += self.weight[rows] @ self._left_out_residuals(rows, penalties) ** 2
        return errors

    def left_out(self, penalty: float) -> cb.Floats:
        """(rows,) what a fit without each row predicts for it. Needs two rows."""
        penalties = np.array([penalty])
        residuals = [self._left_out_residuals(rows, penalties) for rows in row_blocks(len(self.y))]
        return self.y - np.concatenate(residuals)[:, 0]

    def _slopes(self, penalties: cb.Floats) -> cb.Floats:
        """(axes, penalties)"""
        lengths = self.axes.lengths[:, None]
        return lengths * self.axes.along[:, None] / (lengths**2 + penalties)

    def _left_out_residuals(self, rows: slice, penalties: cb.Floats) -> cb.Floats:
        """(rows, penalties): residual / (1 − leverage).

        Each is its unpenalised value plus a multiple of the penalty. On a row of leverage 1 both
        unpenalised values are 0, so the penalty cancels and the ratio holds at penalty 0 too.
        """
        basis = self._basis[rows, 1:]
        residual, slack = (part[rows, None] for part in self._unpenalised)
        inverse = 1 / (self.axes.lengths[:, None] ** 2 + penalties)
        multiple = np.where(slack > 0, penalties, 1.0)
        residual = residual + multiple * (basis @ (self.axes.along[:, None] * inverse))
        slack = slack + multiple * (basis**2 @ inverse)
        ratio: cb.Floats = residual / (slack * np.sqrt(self.weight[rows, None]))
        return ratio

    @cached_property
    def _basis(self) -> cb.Floats:
        """(rows, 1 + axes) orthonormal columns that span the weighted intercept and design."""
        basis = self.axes.coordinates()
        basis /= np.r_[np.sqrt(self.weight.sum()), self.axes.lengths]
        basis *= np.sqrt(self.weight)[:, None]
        return basis

    @cached_property
    def _unpenalised(self) -> tuple[cb.Floats, cb.Floats]:
        """Each row's weighted residual and 1 − leverage; exactly 0 where the leverage is 1."""
        basis, lengths = self._basis, self.axes.lengths
        if basis.shape[1] >= len(basis):
            return np.zeros(len(basis)), np.zeros(len(basis))
        residual = np.sqrt(self.weight) * self.centred - basis[:, 1:] @ self.axes.along
        slack = 1 - np.einsum("ra,ra->r", basis, basis)
        rounding = 1e-13 * lengths[0] / lengths[-1] if len(lengths) else 0.0
        high = np.flatnonzero(slack < HIGH_LEVERAGE)
        # A row's column of I − hat has squared length 1 − leverage, which tells a far outlier from
        # a row that alone determines a coefficient.
        for some in row_blocks(len(high), 32):
            rows = high[some]
            columns = -basis[rows] @ basis.T
            columns[np.arange(len(rows)), rows] += 1
            columns -= (columns @ basis) @ basis.T
            squares = np.einsum("hr,hr->h", columns, columns)
            shared = squares > rounding**2
            slack[rows], residual[rows] = shared * squares, shared * (columns @ residual)
        return residual, slack
