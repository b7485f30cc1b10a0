"""Which rows are copies of one another.

Rows that are equal in every column and the target are copies, if the table holds over three times
as many such rows as chance would give it. So then are rows that differ only in their target, if
they have few targets between them: what stayed in a fold would speak against what was held out.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from combinator.arrays import Array, Floats, Ints
from combinator.data.dataset import Data
from combinator.data.features import Features
from combinator.data.identifiers import are_identifiers
from combinator.data.row_numbers import holds_row_numbers
from combinator.data.sparse_cells import as_dense, filled
from combinator.errors import LeakWarning, warn

TIMES_CHANCE = 3
BUNDLES = 32
FEW_TARGETS = 3
FEWEST_SINGLE = 0.2
COMMON_CASE = 0.1  # a row that fills more of the table than this, such as all zeros, is no copy


def with_copies(data: Data) -> Data:
    """The data with its copies marked. Groups that share a copy become one group."""
    first = _first_copies(data)
    if first is None:
        return data
    groups = data.groups
    if groups is not None and data.time is None:
        groups = _joined(groups, first)
    return data.replace(copies=data.origin[first], groups=groups)


def looks_multiplied(data: Data) -> bool:
    """Whether the copies were made on purpose, so that new rows will not repeat these.

    Hardly a row comes once in a table that was appended to itself. Where rare classes were
    oversampled, the class with the most distinct rows has far less than its share of the copies.
    """
    _, first, counts = np.unique(data.units, return_index=True, return_counts=True)
    strata = np.zeros(len(first), np.intp) if data.strata is None else data.strata[first]
    in_largest = counts[strata == np.bincount(strata).argmax()]
    is_uneven = TIMES_CHANCE * (in_largest.mean() - 1) < counts.mean() - 1
    return bool(np.mean(counts == 1) < FEWEST_SINGLE or is_uneven)


def _first_copies(data: Data) -> Ints | None:
    """For each row, the position of the first of its copies; None if no row has one."""
    y = _one_column(data.y)
    keys = np.zeros(len(data), np.uint64)
    for position, cells in enumerate(_columns(data, y)):
        keys += _hashed(cells, position)
        if position.bit_count() == 1 and len(pd.unique(keys)) == len(keys):
            return None  # most tables are told apart by their first few columns
    _, first, kind, sizes = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    repeated = (sizes > 1) & (sizes <= COMMON_CASE * len(data))
    if not repeated.any() or _are_by_chance(int(repeated.sum()), _columns(data, y), keys, first):
        return None
    _, first_alike, alike, n_alike = np.unique(
        keys - _hashed(y, 0), return_index=True, return_inverse=True, return_counts=True
    )
    joins = (np.bincount(alike[first]) <= FEW_TARGETS) & (n_alike <= COMMON_CASE * len(data))
    copies = np.where(repeated[kind], first[kind], np.arange(len(data)))
    return np.where(joins[alike], first_alike[alike], copies)


def _one_column(y: Array) -> Array:
    """Equal where the rows' targets are equal in all of their columns."""
    if y.shape[1:]:
        return pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(y), index=False))[0]
    return y


def _columns(data: Data, y: Array) -> Iterator[Array]:
    """All that rows are compared by, one column at a time."""
    yield y
    if data.time is not None:
        yield data.time
    if data.x.is_sparse:
        yield from _bundled(data.x)
    else:
        for position, cells in enumerate(data.x.each_column()):
            yield from _compared(data.x, position, cells)


def _bundled(x: Features) -> list[Floats]:
    """The thin columns of a sparse table are summed, with random factors, into a few bundles."""
    cells = x.sparse
    is_full = filled(cells) == len(x)
    thin = np.flatnonzero(~is_full)
    factors = np.random.default_rng(0).uniform(1, 2, len(thin))
    bundles = coo_array((factors, (thin, thin % BUNDLES)), shape=(len(is_full), BUNDLES))
    full = as_dense(cells[:, np.flatnonzero(is_full)])
    cells.data[np.isnan(cells.data)] = np.pi  # or one gap would hide its whole bundle
    return [*(own for own in full.T if not holds_row_numbers(own)), *(cells @ bundles).toarray().T]


def _compared(x: Features, position: int, cells: Floats) -> list[Floats]:
    """A pooled column goes by its text. Copies may differ in a row number or an identifier."""
    if x.columns[position].pooled or x.columns[position].length:
        codes, texts = pd.factorize(x.text(position))
        return [cells if are_identifiers(codes, texts) else codes.astype(np.float64)]
    return [] if holds_row_numbers(cells) else [cells]


def _are_by_chance(repeated: int, columns: Iterable[Array], keys: Array, distinct: Ints) -> bool:
    """Whether about so many of the `distinct` rows would have a twin anyway.

    A row's twins are expected from how common each of its values is, and, since columns may go
    together, from the rows that differ from it in one column only.
    """
    if_unrelated, from_near = np.full(len(distinct), float(len(keys))), np.zeros(len(distinct))
    for position, cells in enumerate(columns):
        hashed = _hashed(cells, position)
        if_unrelated *= (_others_like(hashed)[distinct] + 1) / len(keys)
        near = _others_like((keys - hashed)[distinct])
        from_near = np.maximum(from_near, near * _others_like(hashed[distinct]) / len(distinct))
    expected = np.minimum(1, np.maximum(if_unrelated, from_near)).sum()
    return bool(repeated <= TIMES_CHANCE * expected)


def _others_like(keys: Array) -> Ints:
    codes = pd.factorize(keys)[0]
    return np.bincount(codes)[codes] - 1


def _hashed(cells: Array, position: int) -> Array:
    """64 bits a cell, which differ from column to column, so that their sum stands for a row."""
    plain = np.where(np.isnan(cells), np.nan, cells + 0.0)  # one zero, and one NaN
    return pd.util.hash_array(pd.util.hash_array(plain) + np.uint64(position + 1))


def _joined(groups: Ints, first: Ints) -> Ints:
    if np.array_equal(groups, groups[first]):
        return groups
    count = int(groups.max()) + 1
    links = coo_array((np.ones(len(groups)), (groups, groups[first])), shape=(count, count))
    joined: Ints = connected_components(links, directed=False)[1].astype(np.intp)[groups]
    if np.bincount(joined).max() <= max(len(groups) / 2, np.bincount(groups).max()):
        return joined
    warn(
        "Copies of a row lie in so many different groups that they cannot be held out together, "
        "so held-out figures may flatter. Drop the copies, or give them one group.",
        LeakWarning,
    )
    return groups
