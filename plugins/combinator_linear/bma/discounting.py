"""The design of independent rows that would tell as much as the real rows do.

Least squares on all the regressors keeps its slopes, and their covariance becomes the sandwich
that allows for weights, groups and time. Each column thus loses only what it must: one that is
constant within groups counts the groups, and one that varies freely counts the rows.
"""

from itertools import pairwise

import numpy as np

import combinator.plugin as cb
from combinator_linear.bma.design import Design

# A direction or a residual with a smaller sum of squares is rounding error.
NEGLIGIBLE = 1e-10


def without_copies(data: cb.Data) -> cb.Data:
    """One row for each set of copies, with their summed weight."""
    originals = data.origin if data.copies is None else data.copies
    _, firsts, codes = np.unique(originals, return_index=True, return_inverse=True)
    if len(firsts) == len(data):
        return data
    return data.take(firsts).replace(weight=np.bincount(codes, data.unit_weight), weight_unit=1.0)


def discounted(design: Design, data: cb.Data) -> Design:
    """`design` is that of all the rows, and `data` has no copies."""
    if not design.length[-1]:
        return design._replace(n_rows=len(data))
    # The lengths are sums over the rows, to which copies added.
    length = design.length * np.sqrt(len(data) / design.n_rows)
    design = design._replace(length=length, n_rows=len(data))
    if data.is_independent and not data.is_weighted:
        return design
    values = np.column_stack([data.x.encoded().values[:, design.regressors], data.y])
    values = (values - design.centre) / length
    columns, target = values[:, :-1], values[:, -1:]

    whitener, loadings = _whitened(design.correlation, np.arange(columns.shape[1]))
    for used in (_without_idle_categories(design, loadings, data), np.arange(design.starts[0])):
        (errors,) = cb.ErrorCovariance.of(target, data, columns[:, used])
        if errors.is_reliable:
            break
    pilot = _whitened(design.correlation, used)[1]

    effects, axes = np.linalg.eigh(errors.design_effects(columns @ whitener))
    lost = np.sqrt(1 - 1 / np.maximum(effects, 1))[:, None] * (axes.T @ loadings)
    products = design.correlation - lost.T @ lost
    if _unexplained(pilot) > NEGLIGIBLE:
        # Residuals understate the errors of new rows, since a fit absorbs some of what rows share.
        widening = errors.variance * (len(data) - 1 - len(pilot)) / _unexplained(pilot)
        products[-1, -1] += max(widening - 1, 0) * _unexplained(loadings)
    scale = np.sqrt(products.diagonal())
    return design._replace(
        length=length * scale,
        correlation=products / np.outer(scale, scale),
        design_effect=errors.design_effect,
    )


def _without_idle_categories(design: Design, loadings: cb.Floats, data: cb.Data) -> cb.Ints:
    """The regressors, less any category with as many levels as groups that BIC would drop.

    A column of the groups' names would otherwise hide what groups share from the models without it.
    """
    everything = used = np.arange(len(design.regressors))
    if data.groups is None:
        return used
    n_groups = len(np.unique(data.groups))
    for start, stop in pairwise(design.starts):
        if stop - start >= max(n_groups - 1, 2):
            others = np.delete(everything, slice(start, stop))
            without = _unexplained(_whitened(design.correlation, others)[1])
            if without < _unexplained(loadings) * design.n_rows ** ((stop - start) / design.n_rows):
                used = np.intersect1d(used, others)
    return used


def _whitened(correlation: cb.Floats, used: cb.Ints) -> tuple[cb.Floats, cb.Floats]:
    """What makes these regressors orthonormal, and every column's slopes on the result."""
    sizes, axes = np.linalg.eigh(correlation[np.ix_(used, used)])
    whitener = axes[:, sizes > NEGLIGIBLE] / np.sqrt(sizes[sizes > NEGLIGIBLE])
    return whitener, whitener.T @ correlation[used]


def _unexplained(loadings: cb.Floats) -> float:
    return max(1 - float(loadings[:, -1] @ loadings[:, -1]), 0.0)
