"""Random tables with numbers, categories and missing cells."""

import numpy as np

import combinator as cb
from combinator.data.features import Table


def features(matrix, levels=None):
    """`levels` maps the position of each category to its number of levels."""
    columns = tuple(
        cb.plugin.Column(f"x{position}", "category", tuple(range(levels[position])))
        if position in (levels or {})
        else cb.plugin.Column(f"x{position}")
        for position in range(matrix.shape[1])
    )
    return cb.Features(Table(columns, matrix))


def random_data(seed, rows=300, *, n_classes=0, missing=0.0, levels=None, weighted=False):
    rng = np.random.default_rng(seed)
    matrix = np.column_stack([rng.integers(size, size=rows) / 4 for size in (250, 40, 7, 2, 120)])
    for position, n_levels in (levels or {}).items():
        matrix[:, position] = rng.integers(n_levels, size=rows)
    y = np.sin(matrix[:, 0] / 9) + np.cos(5 * matrix[:, 1]) * matrix[:, 2] + rng.normal(size=rows)
    if n_classes:
        y = np.argsort(np.argsort(y)) * n_classes // rows
    matrix[rng.random(matrix.shape) < missing] = np.nan
    weight = rng.uniform(0.1, 3, rows) if weighted else None
    return cb.Data(features(matrix, levels), y, n_classes, weight)
