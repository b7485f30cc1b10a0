"""The table as a correlation matrix, in which each column's dummies stand together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import combinator.plugin as cb
from combinator_linear.standardised import ROUNDING


class Design(NamedTuple):
    """A regressor is an encoded column that varies, other than a category's base level.

    sources : (encoded columns,) the position in the table that each comes from.
    regressors : positions among the encoded columns; those that are always included come first.
    candidates : the positions in the table that a model may include or leave out.
    starts : candidate c has the regressors from `starts[c]` up to `starts[c + 1]`.
    centre, length : the weighted mean and root sum of squares of each regressor, then the target.
    correlation : of the regressors, then the target.
    n_rows : how many rows there are.
    design_effect : that of the intercept: its variance, over what independent rows would give it.
    """

    sources: cb.Ints
    regressors: cb.Ints
    candidates: cb.Ints
    starts: cb.Ints
    centre: cb.Floats
    length: cb.Floats
    correlation: cb.Floats
    n_rows: int
    design_effect: float = 1.0


def design_of(data: cb.Data, always: Sequence[int], never: Sequence[int]) -> Design:
    weight = data.unit_weight / data.unit_weight.mean()
    encoding = cb.encoding(data.x.columns, missing=False, categories=False)
    sources = np.array([derived.source for derived in encoding], dtype=np.int64)
    values = np.column_stack([data.x.encoded().values, data.y])
    low, high = values.min(axis=0), values.max(axis=0)
    varies = high - low > ROUNDING * np.maximum(high, -low)
    # Going by way of the unit interval keeps sums accurate and squares in range.
    values -= low
    values /= np.where(varies, high - low, np.inf)
    mean = weight @ values / len(data)
    values -= mean
    values *= np.sqrt(weight)[:, None]

    used = varies[:-1] & ~np.isin(sources, never)
    for position, levels in enumerate(data.x.categories):
        if levels:
            dummies = np.flatnonzero(sources == position)
            used[dummies[np.argmax(mean[dummies].round(12))]] = False
    is_fixed = np.isin(sources, always)
    fixed, free = np.flatnonzero(used & is_fixed), np.flatnonzero(used & ~is_fixed)
    candidates, widths = np.unique(sources[free], return_counts=True)
    kept = np.r_[fixed, free, len(sources)]

    products = (values.T @ values)[np.ix_(kept, kept)]
    length = np.sqrt(products.diagonal())
    divisor = np.where(length > 0, length, 1.0)
    correlation = products / np.outer(divisor, divisor)
    np.fill_diagonal(correlation, 1.0)  # nothing explains a constant target
    return Design(
        sources,
        kept[:-1],
        candidates,
        np.cumsum(np.r_[len(fixed), widths]),
        (low + mean * (high - low))[kept],
        length * (high - low)[kept],
        correlation,
        len(data),
    )
