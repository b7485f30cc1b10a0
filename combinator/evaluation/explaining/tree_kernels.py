"""Interventional Shapley values of trees, from patterns of rows (Nadel and Wettenstein 2025).

A *player* is one of the user's columns, and the players on the way to a node are numbered in
*slots*. There, a row's *pattern* has a bit for each slot whose splits the row fails. A mixture of a
row and a background row reaches a leaf only if their patterns share no bit. Each player that the
background row fails then gains, and each that the row fails loses, by the two patterns' sizes.

In every kernel, `cells` is (columns, rows) and `values` is (players, rows). `odds[a, b]` is the
chance that a player comes after a given others and before b more.
"""

from typing import Any

import numpy as np

from combinator.arrays import Array, Floats, Ints
from combinator.compiling import kernel
from combinator.contracts.forests.traversal import COLUMN, LEVEL_SET, MISSING

MOST_SLOTS = MASK_ROWS = 63
TABLE_SLOTS = 8
DEPTH, SPLIT, SIDE, SLOT, SLOTS, PLAYER, CHILD = range(7)
# A power of two, times this number, has top bits that tell its exponent.
DE_BRUIJN = 0x03F79D71B4CB0A89
EXPONENTS = np.argsort([(DE_BRUIJN << exponent) >> 58 & 63 for exponent in range(64)])


@kernel
def list_edges(splits: Ints, root: int, sources: Ints, edges: Ints) -> Ints:
    """A tree's edges, depth first. They are written to `edges`, which has room for them."""
    waiting: list[tuple[int, Any, int, int]] = [(0, root, 1, 0), (0, root, 0, 0)]
    players, n_edges = [0], 0
    while waiting:
        depth, split, side, n_slots = waiting.pop()
        player, child = sources[splits[split, COLUMN]], np.int64(splits[split, side])
        while len(players) > n_slots:
            players.pop()
        slot = 0
        while slot < n_slots and players[slot] != player:
            slot += 1
        if slot == n_slots:
            players.append(player)
        for field, number in enumerate((depth, split, side, slot, len(players), player, child)):
            edges[n_edges, field] = number
        n_edges += 1
        if child >= 0:
            waiting.append((depth + 1, child, 1, len(players)))
            waiting.append((depth + 1, child, 0, len(players)))
    return edges[:n_edges]


@kernel
def _find_failing(
    splits: Ints, thresholds: Floats, level_sets: Array, edge: Ints, cells: Floats, fails: Array
) -> None:
    """Mark the cells that do not take this edge."""
    split, is_right = edge[SPLIT], edge[SIDE] == 1
    missing_fails, level_set = splits[split, MISSING] != edge[CHILD], splits[split, LEVEL_SET]
    if level_set < 0:
        threshold = thresholds[split]
        for row in range(len(cells)):
            fails[row] = (
                missing_fails if np.isnan(cells[row]) else (cells[row] > threshold) != is_right
            )
        return
    for row in range(len(cells)):
        cell, is_listed = cells[row], False
        if 0 <= cell < 8 * level_sets.shape[1]:
            is_listed = level_sets[level_set, int(cell) >> 3] >> (int(cell) & 7) & 1 == 1
        fails[row] = missing_fails if np.isnan(cell) else is_listed == is_right


@kernel
def _lowest(bits: int) -> np.uint64:
    return np.uint64(EXPONENTS[np.uint64(bits & -bits) * np.uint64(DE_BRUIJN) >> np.uint64(58)])


@kernel
def _size(bits: int) -> int:
    size = 0
    while bits:
        bits &= bits - 1
        size += 1
    return size


@kernel
def _tabulate(counts: Floats, odds: Floats, earned: Floats) -> None:
    """Fill (slots, patterns) with what a row earns, from the background's count of each pattern."""
    earned[:, : len(counts)] = 0.0
    for other in range(len(counts)):
        free = own = len(counts) - 1 - other
        while counts[other] and own >= 0:
            gained = counts[other] * odds[_size(other) - 1, _size(own)]
            lost = counts[other] * odds[_size(other), _size(own) - 1]
            for slot in range(len(earned)):
                earned[slot, own] += gained * (other >> slot & 1) - lost * (own >> slot & 1)
            own = (own - 1) & free if own else -1


@kernel
def add_by_tables(
    splits: Ints,
    thresholds: Floats,
    level_sets: Array,
    edges: Ints,
    leaves: Floats,
    cells: Floats,
    odds: Floats,
    values: Floats,
) -> None:
    """For a tree with few slots: each leaf has a table by pattern, so no pair of rows is visited.

    cells : the rows to explain, and after them the background.
    """
    n_rows, n_all = values.shape[1], cells.shape[1]
    patterns = np.zeros((edges[:, DEPTH].max() + 2, n_all), np.uint8)
    fails, players = np.empty(n_all, np.uint8), np.zeros(TABLE_SLOTS, np.int64)
    counts, earned = np.empty(1 << TABLE_SLOTS), np.empty((TABLE_SLOTS, 1 << TABLE_SLOTS))
    for edge in edges:
        players[edge[SLOT]], bit = edge[PLAYER], np.uint8(1 << edge[SLOT])
        _find_failing(
            splits, thresholds, level_sets, edge, cells[splits[edge[SPLIT], COLUMN]], fails
        )
        above, here = patterns[edge[DEPTH]], patterns[edge[DEPTH] + 1]
        for row in range(n_all):
            here[row] = above[row] | bit * fails[row]
        if edge[CHILD] >= 0 or not leaves[~edge[CHILD]]:
            continue
        counts[: 1 << edge[SLOTS]] = 0.0
        for pattern in here[n_rows:]:
            counts[pattern] += leaves[~edge[CHILD]]
        _tabulate(counts[: 1 << edge[SLOTS]], odds, earned[: edge[SLOTS]])
        for slot in range(edge[SLOTS]):
            table, own = earned[slot], values[players[slot]]
            for row in range(n_rows):
                own[row] += table[here[row]]


@kernel
def add_by_masks(
    splits: Ints,
    thresholds: Floats,
    level_sets: Array,
    edges: Ints,
    leaves: Floats,
    cells: Floats,
    others: Floats,
    odds: Floats,
    values: Floats,
) -> None:
    """For any tree: a row goes down with a mask of the background rows that it can still mix with.

    others : the cells of at most `MASK_ROWS` background rows.
    """
    n_rows, n_others, n_depths = values.shape[1], others.shape[1], edges[:, DEPTH].max() + 2
    rows, n_alive = np.empty((n_depths, n_rows), np.uint32), np.zeros(n_depths, np.int64)
    masks, patterns = np.empty((n_depths, n_rows), np.int64), np.zeros((n_depths, n_rows), np.int64)
    other_patterns, sizes = np.zeros((n_depths, n_others), np.int64), np.zeros(n_others, np.int64)
    players, gathered = np.zeros(MOST_SLOTS, np.uint64), np.empty(n_rows)
    fails = np.empty(max(n_rows, n_others), np.uint8)
    n_alive[0] = n_rows
    for row in range(n_rows):
        rows[0, row], masks[0, row] = row, (1 << n_others) - 1
    for edge in edges:
        above, here, slot = np.uint64(edge[DEPTH]), np.uint64(edge[DEPTH] + 1), edge[SLOT]
        n_alive[here], column = 0, np.uint64(splits[edge[SPLIT], COLUMN])
        if not n_alive[above] or (edge[CHILD] < 0 and not leaves[~edge[CHILD]]):
            continue
        players[slot], failing, n_kept = edge[PLAYER], 0, np.uint64(0)
        _find_failing(splits, thresholds, level_sets, edge, others[column], fails)
        for other in range(n_others):
            pattern = other_patterns[above, other] | np.int64(fails[other]) << slot
            other_patterns[here, other] = pattern
            failing |= (pattern >> slot & 1) << other
        for at in range(n_alive[above]):
            gathered[at] = cells[column, rows[above, at]]
        _find_failing(splits, thresholds, level_sets, edge, gathered[: n_alive[above]], fails)
        for at in range(n_alive[above]):
            pattern = patterns[above, at] | np.int64(fails[at]) << slot
            mask = masks[above, at] & ~(failing & -(pattern >> slot & 1))
            rows[here, n_kept], masks[here, n_kept] = rows[above, at], mask
            patterns[here, n_kept] = pattern
            n_kept += np.uint64(mask != 0)
        n_alive[here] = n_kept
        if edge[CHILD] >= 0:
            continue
        leaf = leaves[~edge[CHILD]]
        for other in range(n_others):
            sizes[other] = _size(other_patterns[here, other])
        for at in range(n_alive[here]):
            row, mask, own = rows[here, at], masks[here, at], patterns[here, at]
            size, lost = _size(own), 0.0
            while mask:
                mate = _lowest(mask)
                mask &= mask - 1
                lost += leaf * odds[sizes[mate], size - 1]
                gained, bits = leaf * odds[sizes[mate] - 1, size], other_patterns[here, mate]
                while bits:
                    values[players[_lowest(bits)], row] += gained
                    bits &= bits - 1
            while own:
                values[players[_lowest(own)], row] -= lost
                own &= own - 1
