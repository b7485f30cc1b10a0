"""The learner `kernel`."""

from typing import Annotated

import attrs
import numpy as np
from scipy import linalg, sparse

import combinator.plugin as cb
from combinator_linear.basis import design_of
from combinator_linear.basis_learner import BasisLearner, PositivePenalty
from combinator_linear.terms import WIDEST, Knots, Terms

# By the number of classes, with 0 for values.
RANKS = {0: 256, 2: 160}
RANK_FOR_MANY_CLASSES = 96
MOST_COORDINATES = 384
ROWS_FOR_EACH_LANDMARK = 12
CLUSTERING_STEPS = 2
# On the diagonal of the landmarks' kernel matrix, which is singular when two of them nearly meet.
JITTER = 1e-8
RANK_SHARE = 0.3


@attrs.frozen(eq=False)
class KernelMap:
    """Nyström features: their inner products approximate exp(−gamma × squared distance).

    landmarks : (width, coordinates), in the coordinates that `terms` gives a row.
    whitening : (width, width), from a row's kernel values at the landmarks to its features.
    """

    terms: Terms
    landmarks: cb.Floats
    gamma: float
    whitening: cb.Floats

    @property
    def width(self) -> int:
        return len(self.landmarks)

    def design(self, values: cb.Floats) -> cb.Floats:
        return self._likeness(values) @ self.whitening

    def scores(self, values: cb.Floats, coefficients: cb.Floats) -> cb.Floats:
        return self._likeness(values) @ (self.whitening @ coefficients)

    def export(self, x: cb.Traced, coefficients: cb.Floats) -> cb.Floats:
        likeness = _rbf(self.terms.export_design(x), self.landmarks, self.gamma)
        return likeness @ (self.whitening @ coefficients)

    def by_column(self, values: cb.Floats, coefficients: cb.Floats) -> None:
        return None

    def state(self) -> cb.State:
        fields = attrs.asdict(self, recurse=False)
        return {**fields.pop("terms").state(), **fields}

    def _likeness(self, values: cb.Floats) -> cb.Floats:
        return _rbf(self.terms.design(values), self.landmarks, self.gamma)


@attrs.frozen
class Kernel(BasisLearner):
    """Ridge or logistic regression on a low-rank map of the Gaussian kernel.

    Parameters
    ----------
    penalty : float or "auto", default "auto"
        Kernel ridge's `alpha`, above 0. "auto" chooses it as `linear` does.
    rank : int, optional
        The most landmarks. By default 256 for values, 160 for two classes and 96 for more.
    bandwidth : float, default 1.0
        The kernel's length, as a multiple of the root mean square distance between rows.
    loss : Loss or str, optional
        "poisson", "gamma" or "tweedie" makes it a generalised linear model under a log link.

    Examples
    --------
    >>> import combinator as cb
    >>> stack = cb.Stack(cb.grid("kernel", bandwidth=[0.5, 1.0, 2.0]))
    """

    penalty: PositivePenalty = "auto"
    rank: Annotated[int, cb.Bounds(1, WIDEST)] | None = None
    bandwidth: Annotated[float, cb.Bounds(0.001, 1000)] = 1.0
    loss: cb.Loss | None = attrs.field(default=None, kw_only=True)

    least_penalty = 0.003

    def basis(self, x: cb.Features, n_classes: int) -> KernelMap:
        rank = self.rank or RANKS.get(n_classes, RANK_FOR_MANY_CLASSES)
        terms = Terms.of(x, _coordinate, MOST_COORDINATES)
        # A fixed order, so that members with different seeds can share one basis.
        rows = np.random.default_rng(0).permutation(len(x))[: ROWS_FOR_EACH_LANDMARK * rank]
        points = design_of(terms, x.take(rows))
        mean_square_distance = 2 * float(points.var(axis=0).sum()) or 1.0
        gamma = 1 / (2 * self.bandwidth**2 * mean_square_distance)
        landmarks = _landmarks(points, rank)
        gram = _rbf(landmarks, landmarks, gamma) + JITTER * np.eye(len(landmarks))
        whitening = linalg.lapack.dtrtri(np.linalg.cholesky(gram), lower=1)[0].T
        return KernelMap(terms, landmarks, gamma, whitening)

    def restore_basis(self, state: cb.State) -> KernelMap:
        terms = Terms.restore(state)
        return KernelMap(terms, state["landmarks"], state["gamma"], state["whitening"])


def _coordinate(knots: Knots) -> cb.Floats:
    """A blend of the value and its rank, so that a long tail does not rule the distances."""
    return knots.standardise((1 - RANK_SHARE) * knots.position + RANK_SHARE * knots.rank)[:, None]


def _landmarks(points: cb.Floats, count: int) -> cb.Floats:
    """Centres of clusters, which cover the rows better than as many single rows do."""
    # On this grid the sums below are exact, so the columns' units cannot settle a tie.
    grid = np.rint(points * 2**10)
    firsts = {point.tobytes(): row for row, point in enumerate(grid + 0.0)}
    centres = points[list(firsts.values())[:count]]
    for _ in range(CLUSTERING_STEPS if len(firsts) > count else 0):
        on_grid = np.rint(centres * 2**10)
        nearest = np.argmax(grid @ on_grid.T - np.vecdot(on_grid, on_grid) / 2, axis=1)
        _, cluster, sizes = np.unique(nearest, return_inverse=True, return_counts=True)
        centres = sparse.csr_array((1 / sizes[cluster], (cluster, np.arange(len(points))))) @ points
    return centres


def _rbf(points: cb.Floats, landmarks: cb.Floats, gamma: float) -> cb.Floats:
    exponents: cb.Floats = points @ (2 * gamma * landmarks.T)
    exponents -= gamma * np.vecdot(points, points)[:, None]
    exponents -= gamma * np.vecdot(landmarks, landmarks)
    return np.exp(exponents, out=exponents)
