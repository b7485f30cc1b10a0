"""Fixed sequences of comparisons that sort any keys."""

import functools

import numpy as np

import combinator.plugin as cb


def sorting_network(size: int) -> cb.Ints:
    """The (pairs, 2) rows that Batcher's odd-even merge sort compares, in its order."""
    rows, stages = np.arange(size), []
    for power in range((size - 1).bit_length()):
        run = 1 << power
        for gap in (run >> shift for shift in range(power + 1)):
            in_one_merge = rows // (2 * run) == (rows + gap) // (2 * run)
            low = rows[in_one_merge & (rows // gap % 2 == (gap < run))]
            stages.append(np.column_stack([low, low + gap]))
    return np.concatenate(stages)


@functools.cache
def all_networks(most_rows: int, stride: int) -> tuple[cb.Array, cb.Ints]:
    """For each number of rows, the pairs of keys to compare, where rows are `stride` apart.

    They stand one after another, so the second array says where each network begins. Each
    is filled up to a multiple of four pairs with its first ones, which by then change nothing.
    """
    pairs = (stride * sorting_network(most_rows)).astype(np.uint16)
    networks = [pairs[pairs[:, 1] < stride * size].ravel() for size in range(most_rows + 1)]
    networks = [np.resize(each, len(each) + -len(each) % 8) for each in networks]
    return np.concatenate(networks), np.cumsum([0, *map(len, networks)], dtype=np.int64)
