"""The principal axes of a weighted design matrix, along which a ridge penalty acts separately."""

from collections.abc import Iterator

import numpy as np
from scipy import linalg

import combinator.plugin as cb

BLOCK_ROWS = 4096
# An axis this much shorter than the data is rounding error: its columns are collinear.
RANK_TOLERANCE = 1e-10


def row_blocks(n_rows: int, size: int = BLOCK_ROWS) -> Iterator[slice]:
    """Runs of rows whose temporary arrays stay small."""
    return (slice(start, start + size) for start in range(0, n_rows, size))


class Axes:
    """The singular value decomposition of √weight × (design − centre), without empty axes.

    directions : (columns, axes), orthonormal.
    lengths : (axes,) singular values, falling.
    along, beyond : the coordinates of √weight × `target` on the left singular vectors, and the
        squared length of the rest of it.
    """

    def __init__(self, design: cb.Floats, weight: cb.Floats, target: cb.Floats | None = None):
        self.design = design
        self.centre: cb.Floats = weight @ design / weight.sum()
        reduced = self._reduce(np.sqrt(weight), np.zeros(len(design)) if target is None else target)
        right, lengths, left = _svd(reduced[:, :-1].T)
        offset = np.sqrt(weight.sum()) * np.linalg.norm(self.centre)
        kept = lengths > RANK_TOLERANCE * lengths.max(initial=offset)
        self.directions: cb.Floats = right[:, kept]
        self.lengths: cb.Floats = lengths[kept]
        self.along: cb.Floats = left[kept] @ reduced[:, -1]
        self.beyond = float(np.sum((reduced[:, -1] - self.along @ left[kept]) ** 2))

    @property
    def largest_square(self) -> float:
        """The penalty that halves the best determined coefficient of a least-squares fit."""
        return float(self.lengths[0] ** 2) if len(self.lengths) else 1.0

    def coordinates(self) -> cb.Floats:
        """(rows, 1 + axes): a column of ones, then the centred design along each axis."""
        coordinates = np.ones((len(self.design), 1 + len(self.lengths)))
        for rows in row_blocks(len(self.design)):
            coordinates[rows, 1:] = (self.design[rows] - self.centre) @ self.directions
        return coordinates

    def _reduce(self, root: cb.Floats, target: cb.Floats) -> cb.Floats:
        """Few rows with the inner products of the weighted design and target.

        QR keeps the digits that forming those inner products would lose.
        """
        width = self.design.shape[1] + 1
        reduced = np.empty((0, width))
        for rows in row_blocks(len(target), max(BLOCK_ROWS, 4 * width)):
            block = np.column_stack([self.design[rows] - self.centre, target[rows]])
            reduced = np.vstack([reduced, block * root[rows, None]])
            if len(reduced) > width:
                factored, _, _ = linalg.lapack.dgeqrt(min(width, 32), reduced)
                reduced = np.triu(factored[:width])
        return reduced


def _svd(matrix: cb.Floats) -> tuple[cb.Floats, cb.Floats, cb.Floats]:
    try:
        return np.linalg.svd(matrix, full_matrices=False)
    except np.linalg.LinAlgError:  # the quick driver can fail on many equal singular values
        left, lengths, right = linalg.svd(matrix, full_matrices=False, lapack_driver="gesvd")
        return left, lengths, right
