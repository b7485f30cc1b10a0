"""The second derivatives of a penalised multinomial log loss, and what follows from them."""

from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, cg

import combinator.plugin as cb
from combinator_linear.principal_axes import row_blocks

MOST_COUPLED_SCORES = 12
MOST_COUPLED_PARAMETERS = 512
STEP_TOLERANCE = 0.03
MOST_STEP_ITERATIONS = 200


def is_formed_whole(n_scores: int, width: int) -> bool:
    """Whether the whole matrix is cheap enough to form. If not, each score's own block is."""
    few = n_scores <= MOST_COUPLED_SCORES and n_scores * width <= MOST_COUPLED_PARAMETERS
    return few or n_scores == 1


class Hessian:
    """By parameters of shape (scores, width), at one point.

    basis : (rows, width).
    contrasts : (classes, scores), from the free scores to those of the classes.
    probabilities : (classes, rows).
    penalties : (width,) added to the diagonal.
    """

    def __init__(
        self,
        basis: cb.Floats,
        weight: cb.Floats,
        contrasts: cb.Floats,
        probabilities: cb.Floats,
        penalties: cb.Floats,
    ) -> None:
        self.basis, self.weight, self.penalties = basis, weight, penalties
        self.contrasts, self.probabilities = contrasts, probabilities
        self.means = contrasts.T @ probabilities
        self.shape = contrasts.shape[1], basis.shape[1]
        self.is_whole = is_formed_whole(*self.shape)
        self._products: dict[tuple[int, int], cb.Floats] = {}

    def with_penalties(self, penalties: cb.Floats) -> "Hessian":
        """At the same point, without another pass over the rows."""
        other = Hessian(self.basis, self.weight, self.contrasts, self.probabilities, penalties)
        other._products = self._products
        return other

    def solve(self, gradient: cb.Floats) -> cb.Floats:
        """The Newton step: exact, or by conjugate gradients when only the blocks are formed."""
        step = self._divide(gradient.ravel())
        if not self.is_whole:
            shape = gradient.size, gradient.size
            step, _ = cg(
                LinearOperator(shape, self._multiply, dtype=float),
                gradient.ravel(),
                M=LinearOperator(shape, self._divide, dtype=float),
                rtol=STEP_TOLERANCE,
                maxiter=MOST_STEP_ITERATIONS,
            )
        return step.reshape(self.shape)

    def effective_parameters(self) -> float:
        """The trace of the hat matrix; from the blocks alone, if the rest is not formed."""
        diagonal = np.sum(self._inverse_roots**2, axis=1).reshape(self.shape)
        return float(np.sum(1 - diagonal * self.penalties))

    def left_out_moves(self, pulls: cb.Floats) -> cb.Floats:
        """(scores, rows): how one Newton step without each row would move its own scores.

        pulls : (scores, rows), the derivatives of the weighted loss. Needs the whole matrix.
        """
        n_scores, width = self.shape
        roots = self._inverse_roots[0].reshape(-1, n_scores, width)
        pairs = np.ndindex(n_scores, n_scores)
        curvature = np.column_stack([self._curvature(*pair) for pair in pairs])
        moves = np.empty_like(pulls)
        for rows in row_blocks(len(self.basis), 1024):
            whitened = [self.basis[rows] @ roots[:, score].T for score in range(n_scores)]
            variance = np.empty((len(whitened[0]), n_scores, n_scores))
            for a, b in combinations_with_replacement(range(n_scores), 2):
                variance[:, a, b] = variance[:, b, a] = np.vecdot(whitened[a], whitened[b])
            slack = np.eye(n_scores) - variance @ curvature[rows].reshape(variance.shape)
            moves[:, rows] = np.linalg.solve(slack, variance @ pulls.T[rows, :, None])[..., 0].T
        return moves

    def _curvature(self, a: int, b: int) -> cb.Floats:
        """(rows,) second derivatives of the weighted loss by two scores."""
        products = (self.contrasts[:, a] * self.contrasts[:, b]) @ self.probabilities
        curvature: cb.Floats = self.weight * (products - self.means[a] * self.means[b])
        return curvature

    def _block(self, a: int, b: int) -> cb.Floats:
        if (a, b) not in self._products:
            self._products[a, b] = self._product(a, b)
        return self._products[a, b] + np.diag(self.penalties * (a == b))

    def _product(self, a: int, b: int) -> cb.Floats:
        curvature = self._curvature(a, b)
        block = np.zeros((self.shape[1], self.shape[1]))
        for rows in row_blocks(len(self.basis), 1024):
            if a == b:  # a product of a matrix with itself takes half the work
                scaled = self.basis[rows] * np.sqrt(np.abs(curvature[rows, None]))
                block += scaled.T @ scaled
            else:
                block += self.basis[rows].T @ (self.basis[rows] * curvature[rows, None])
        return block

    @cached_property
    def _inverse_roots(self) -> cb.Floats:
        """The inverse Cholesky factor of the whole matrix, or of each block, along axis 0."""
        scores = range(self.shape[0])
        if self.is_whole:
            blocks = {pair: self._block(*pair) for pair in combinations_with_replacement(scores, 2)}
            matrices = [np.block([[blocks[min(a, b), max(a, b)] for b in scores] for a in scores])]
        else:
            matrices = [self._block(a, a) for a in scores]
        return np.array([linalg.lapack.dtrtri(np.linalg.cholesky(m), lower=1)[0] for m in matrices])

    def _divide(self, flat: cb.Floats) -> cb.Floats:
        roots = self._inverse_roots
        return (roots.mT @ (roots @ flat.reshape(len(roots), -1, 1))).ravel()

    def _multiply(self, flat: cb.Floats) -> cb.Floats:
        direction = flat.reshape(self.shape)
        shifts = self.probabilities * (self.contrasts @ (direction @ self.basis.T))
        shifts -= self.probabilities * shifts.sum(axis=0)
        product = (self.contrasts.T @ shifts * self.weight) @ self.basis
        return np.ravel(product + self.penalties * direction)
