"""How the errors of rows vary together, given their weights, groups, periods and copies.

An error is the sum of a part of its own and of parts that it shares with other rows. The variances
of the parts come from the method of moments, which allows exactly for what a regression absorbs.
"""

from itertools import combinations_with_replacement, pairwise
from typing import Any

import attrs
import numpy as np
import pandas as pd
from scipy import sparse, special

from combinator.arrays import Floats, Ints
from combinator.data.dataset import Data

# Runs of periods come in lengths of 1, 3, 9 and so on, which together mimic any fading memory.
RUN_GROWTH = 3
FEWEST_RUNS = 2
# Rows count as independent unless a test at this level shows that they share something.
SIGNIFICANCE = 0.005
# Each shared part then counts if its variance is this many standard errors above 0.
CLEAR_OF_CHANCE = 2.0
FEWEST_DEGREES, AMPLE_DEGREES = 2.0, 5.0
MOST_SLOPES = 20
REWEIGHTINGS = 3
LEAST_SHARE_LEFT = 0.25
NEGLIGIBLE = 1e-9


@attrs.frozen(eq=False)
class ErrorCovariance:
    """The covariance of a target's errors. Make it with `ErrorCovariance.of`.

    Attributes
    ----------
    weight : (rows,) floats
        The rows' weights, at mean 1.
    own : (rows,) floats
        The variance of the part of each row's error that it shares with no other.
    shared : list of sparse (effects, rows) matrices
        For each other part, how much each of its standard normal effects adds to each row.
    variance : float
        The weighted mean of the rows' variances.
    is_reliable : bool
        False if the regressors absorbed so much of the rows or groups that little was left to
        measure.
    """

    weight: Floats
    own: Floats
    shared: list[Any]
    variance: float
    is_reliable: bool

    @classmethod
    def of(
        cls, targets: Floats, data: Data, regressors: Floats | None = None
    ) -> list["ErrorCovariance"]:
        """Estimate one covariance for each target.

        Parameters
        ----------
        targets : (rows, targets) floats
            Each must vary.
        data : Data
            The rows, for their weights, groups, periods and copies.
        regressors : (rows, columns) floats, optional
            The errors are what these and an intercept leave of a target. They should be centred.

        Returns
        -------
        list of ErrorCovariance
        """
        weight = data.unit_weight / data.unit_weight.mean()
        columns = np.ones((len(data), 1))
        if regressors is not None:
            columns = np.hstack([columns, regressors])
        shape = _variance_by_weight(targets, columns, weight)
        basis, errors = _regressed(targets, columns, shape)
        shared, runs = _shared_parts(data, basis * np.sqrt(shape)[:, None])
        rescaling = sparse.diags_array(shape**-0.5, format="csr")
        parts = [sparse.eye_array(len(data), format="csr"), *(part @ rescaling for part in shared)]
        products = _expected_products(parts, basis)
        squares = np.array([np.square(part @ errors).sum(axis=0) for part in parts])

        left = products[0] / [np.square(part.data).sum() for part in parts]
        is_reliable = left[0] > LEAST_SHARE_LEFT
        if _has_groups(data):
            # Groups recur in a panel, so there a regression may learn all their levels.
            are_learnt = data.time is not None and left[1] <= NEGLIGIBLE
            is_reliable &= left[1] > LEAST_SHARE_LEFT or are_learnt
        measurable, found = np.flatnonzero((left > NEGLIGIBLE) & (left[0] > NEGLIGIBLE)), []
        products = products[np.ix_(measurable, measurable)]
        degrees = np.full(len(parts), np.inf)
        degrees[measurable] = np.square(products[:1]).ravel() / products.diagonal()
        # A variance from few groups or runs is uncertain, so it is widened as Student's t would be.
        widening = special.stdtrit(np.maximum(degrees, FEWEST_DEGREES), 0.975) / special.ndtri(
            0.975
        )
        by_row = [shape, *(part.power(2).sum(axis=0) for part in shared)]
        mean_squares = np.average(by_row, axis=1, weights=weight)
        for own_squares in squares[measurable].T:
            variances = np.zeros(len(parts))
            if own_squares.any():
                variances[measurable] = _variances(products, own_squares, degrees[measurable])
            for shorter, longer in pairwise(1 + np.array(runs)):
                if degrees[longer] < AMPLE_DEGREES:  # too few runs to show that the memory fades
                    variances[longer] = max(variances[longer], variances[shorter])
            sizes = (np.sqrt(variances) * widening)[1:]
            sized = [size * part for size, part in zip(sizes, shared, strict=True) if size]
            variance = float(variances @ mean_squares)
            found.append(cls(weight, variances[0] * shape, sized, variance, bool(is_reliable)))
        return found

    def design_effects(self, columns: Floats) -> Floats:
        """The covariance of the sums of weight × column × error, in units of `variance`.

        Parameters
        ----------
        columns : (rows, columns) floats
            Orthonormal under the weights.

        Returns
        -------
        (columns, columns) floats
            The identity, if rows are independent and their weights are their precisions.
        """
        if not self.variance:
            return np.eye(columns.shape[1])
        total = (columns.T * (self.weight**2 * self.own)) @ columns
        for part in self.shared:
            sums = part @ (self.weight[:, None] * columns)
            total += sums.T @ sums
        return np.asarray(total / self.variance)

    @property
    def design_effect(self) -> float:
        """How many rows it takes to tell as much about the mean as one independent row does."""
        constant = np.full((len(self.weight), 1), len(self.weight) ** -0.5)
        return max(float(self.design_effects(constant)[0, 0]), 1.0)


def largest_design_effect(scores: Floats, data: Data) -> float:
    """Among the weighted means of (rows, columns) scores. It is 1 for plain rows."""
    if data.is_independent and not data.is_weighted:
        return 1.0
    spread = np.ptp(scores, axis=0)
    varies = np.isfinite(spread) & (spread > NEGLIGIBLE * np.abs(scores).max(axis=0))
    if not varies.any():
        return 1.0
    scaled = scores[:, varies] / spread[varies]
    return max(each.design_effect for each in ErrorCovariance.of(scaled, data))


def _regressed(targets: Floats, columns: Floats, shape: Floats) -> tuple[Floats, Floats]:
    """An orthonormal basis of the columns, and the residuals, with rows scaled to one variance."""
    root = shape[:, None] ** -0.5
    columns = root * columns
    columns /= np.linalg.norm(columns, axis=0)
    sizes, axes = np.linalg.eigh(columns.T @ columns)
    basis = columns @ (axes[:, sizes > NEGLIGIBLE] / np.sqrt(sizes[sizes > NEGLIGIBLE]))
    return basis, root * targets - basis @ (basis.T @ (root * targets))


def _variance_by_weight(targets: Floats, columns: Floats, weight: Floats) -> Floats:
    """Each row's relative variance: a blend of 1 / weight and a constant.

    The first suits precisions and exposures, and the second survey weights. The second is the
    safer, so it gets the largest share whose log likelihood is within 1 of the best.
    """
    shape, shares = np.ones(len(weight)), np.r_[1, special.expit(np.linspace(6, -6, 25)), 0]
    for _ in range(REWEIGHTINGS if np.ptp(weight) else 0):
        basis, errors = _regressed(targets, columns, shape)
        left = np.maximum(1 - np.vecdot(basis, basis), NEGLIGIBLE)
        squares, logs = np.square(errors) * shape[:, None], np.empty(len(shares))
        for number, share in enumerate(shares):
            shape = (1 - share) / weight + share
            scales = (1 / shape) @ squares + np.finfo(float).tiny
            logs[number] = -left @ (np.log(scales).mean() + np.log(shape)) / 2
        share = shares[np.argmax(logs >= logs.max() - 1)]
        shape = (1 - share) / weight + share
    return shape


def _has_groups(data: Data) -> bool:
    return data.groups is not None and 1 < len(np.unique(data.groups)) < len(data)


def _shared_parts(data: Data, basis: Floats) -> tuple[list[Any], list[int]]:
    """The ways in which rows may share an error, groups first; and which are runs of periods."""
    partitions: list[Ints] = []

    def position(key: Ints | None) -> int | None:
        """Of the partition by this key, which is added if it is new and says anything."""
        if key is None or not 1 < (codes := pd.factorize(key)[0]).max() + 1 < len(key):
            return None
        for number, known in enumerate(partitions):
            if np.array_equal(codes, known):
                return number
        partitions.append(codes)
        return len(partitions) - 1

    position(data.groups)
    position(data.origin if data.copies is None else data.copies)
    runs = []
    if data.time is not None:
        distinct, periods = np.unique(data.time, return_inverse=True)
        count = len(distinct)
        while count >= FEWEST_RUNS:
            run = periods * count // len(distinct)
            runs.append(position(run))
            position(None if data.groups is None else data.groups * count + run)
            count = round(count / RUN_GROWTH)
    parts = [_indicators(codes, np.ones(len(data))) for codes in partitions]
    if _has_groups(data) and basis.shape[1] > 1:
        # Groups have slopes of their own, if only because errors and columns both drift in them.
        slopes = [_indicators(partitions[0], column) for column in basis.T[-MOST_SLOPES:]]
        parts.append(sparse.vstack(slopes, format="csr"))
    return parts, [number for number in runs if number is not None]


def _indicators(codes: Ints, values: Floats) -> Any:
    """A sparse (codes, rows) matrix that sums the rows of each code, times their values."""
    return sparse.csc_array((values, codes, np.arange(len(codes) + 1))).tocsr()


def _expected_products(parts: list[Any], basis: Floats) -> Floats:
    """[a, b] is what a unit of b's variance adds to the residuals' squared sums over a's codes."""
    sums, products = [part @ basis for part in parts], np.empty((len(parts), len(parts)))
    absorbed, transposed = [s.T @ s for s in sums], [part.T.tocsr() for part in parts]
    for a, b in combinations_with_replacement(range(len(parts)), 2):
        overlap = parts[a] @ transposed[b]
        products[a, b] = products[b, a] = (
            np.square(overlap.data).sum()
            - 2 * np.vdot(sums[a], overlap @ sums[b])
            + np.vdot(absorbed[a], absorbed[b])
        )
    return products


def _variances(products: Floats, squares: Floats, degrees: Floats) -> Floats:
    """Of the rows' own part, then of the shared ones; 0 for those that chance could explain."""
    scale, kept = np.sqrt(products.diagonal()), np.arange(len(squares))
    overlaps = products / np.outer(scale, scale) + NEGLIGIBLE * np.eye(len(scale))
    if_independent = squares[0] / products[0, 0]
    # Under independence each ratio is beta, as a share of the residuals' sum of squares.
    shares = np.minimum(squares / (if_independent * products[0]) * degrees / degrees[0], 1)[1:]
    rest = np.maximum(degrees[0] - degrees[1:], NEGLIGIBLE)
    if not (special.betaincc(degrees[1:] / 2, rest / 2, shares) < SIGNIFICANCE).any():
        kept = kept[:1]
    while True:
        inverse = np.linalg.inv(overlaps[np.ix_(kept, kept)])
        solved = inverse @ (squares / scale)[kept]
        clearness = (solved / np.sqrt(2 * inverse.diagonal()))[1:]
        if not len(clearness) or clearness.min() > CLEAR_OF_CHANCE * if_independent:
            break
        kept = np.delete(kept, 1 + clearness.argmin())
    variances = np.zeros(len(squares))
    variances[kept] = np.maximum(solved, 0) / scale[kept]
    return variances
