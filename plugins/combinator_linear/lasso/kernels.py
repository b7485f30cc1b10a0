"""Coordinate descent on a penalised quadratic. Both kernels change `slopes` in place.

They stop after a sweep in which no coordinate's derivative was off by more than `tolerance`.
"""

import combinator.plugin as cb

MOST_SWEEPS = 300


@cb.kernel
def descend_on_products(
    products: cb.Floats, pulls: cb.Floats, slopes: cb.Floats, l1: float, l2: float, tolerance: float
) -> None:
    """products : the second derivatives. pulls : minus the first ones, kept up to date."""
    for _ in range(MOST_SWEEPS):
        worst = 0.0
        for column in range(len(slopes)):
            square = products[column, column]
            pull = pulls[column] + square * slopes[column]
            shrunk = pull - l1 if pull > l1 else pull + l1 if pull < -l1 else 0.0
            step = shrunk / (square + l2) - slopes[column]
            if step != 0:
                slopes[column] += step
                worst = max(worst, abs(step) * (square + l2))
                for other in range(len(slopes)):
                    pulls[other] -= step * products[column, other]
        if worst <= tolerance:
            break


@cb.kernel
def descend_on_cells(
    starts: cb.Ints,
    rows: cb.Ints,
    cells: cb.Floats,
    curvature: cb.Floats,
    means: cb.Floats,
    squares: cb.Floats,
    residuals: cb.Floats,
    total: float,
    mass: float,
    slopes: cb.Floats,
    l1: float,
    l2: float,
    tolerance: float,
) -> None:
    """On compressed columns, as if `means` had been taken off them.

    total, mass : the sums of `residuals` and of `curvature`, which have an entry for each row.
    """
    for _ in range(MOST_SWEEPS):
        worst = 0.0
        for column in range(len(slopes)):
            square = squares[column]
            pull = square * slopes[column] - means[column] * total
            for cell in range(starts[column], starts[column + 1]):
                pull += cells[cell] * residuals[rows[cell]]
            shrunk = pull - l1 if pull > l1 else pull + l1 if pull < -l1 else 0.0
            step = shrunk / (square + l2) - slopes[column]
            if step != 0:
                slopes[column] += step
                worst = max(worst, abs(step) * (square + l2))
                total -= step * means[column] * mass
                for cell in range(starts[column], starts[column + 1]):
                    residuals[rows[cell]] -= step * cells[cell] * curvature[rows[cell]]
        if worst <= tolerance:
            break
