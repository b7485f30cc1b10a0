"""The kernel that runs many rounds of a boost. See `cb.Descent` for what it is asked."""

from typing import NamedTuple

import numpy as np

import combinator as cb
from combinator_trees.binning import Bins
from combinator_trees.growing import grow, load_rows
from combinator_trees.workspace import Workspace


class Rule(NamedTuple):
    is_log: bool
    newton: bool
    learning_rate: float
    largest_step: float


class Rows(NamedTuple):
    """Empty weights or subsamples mean none. `positions` are those of the rows in `matrix`."""

    y: cb.Floats
    weight: cb.Floats
    taken: cb.Array
    scores: cb.Floats
    matrix: cb.Floats
    positions: cb.Ints


class Trees(NamedTuple):
    """Room for the arrays of a `cb.Forest`."""

    splits: cb.Ints
    thresholds: cb.Floats
    level_sets: cb.Array
    roots: cb.Ints
    values: cb.Floats


@cb.kernel
def descend(
    bins: Bins,
    work: Workspace,
    leaves: cb.Array,
    rule: Rule,
    rows: Rows,
    seeds: cb.Ints,
    trees: Trees,
) -> tuple[int, int]:
    """Fill `trees`, and move the scores. Returns the numbers of leaves and of level sets."""
    n_scores, n_rows = rows.scores.shape
    subsamples = len(rows.taken) > 0
    counts = np.empty(n_rows if subsamples else 0, np.int64)
    chances = np.empty((n_scores, n_rows if rule.is_log else 0))
    targets, curvatures = np.empty(n_rows), np.empty(n_rows if rule.is_log else 0)
    by_curvature = rule.is_log and rule.newton
    weight = np.empty(n_rows if by_curvature else len(rows.weight))
    for row in range(len(rows.weight)):
        weight[row] = rows.weight[row]
    all_leaves = all_sets = 0
    for round in range(len(seeds)):
        for row in range(len(counts)):
            counts[row] = rows.taken[round, row]
        if rule.is_log:
            _set_chances(rows.scores, chances)
        for column in range(n_scores):
            scores = rows.scores[column]
            if rule.is_log:
                _pose_log(rule, rows, chances, column, targets, curvatures, weight)
            else:
                for row in range(n_rows):
                    targets[row] = rows.y[row] - scores[row]
            n_loaded, centre = load_rows(
                work.rows,
                work.targets,
                work.row_cells,
                work.priors,
                work.count_lane,
                work.n_sums,
                targets,
                weight,
                counts,
                subsamples or work.l2 == 0,
            )
            n_leaves, n_sets = grow(bins, work, leaves, n_loaded, centre, seeds[round, column])
            for number in range(n_leaves):
                own = work.rows[leaves[number].start : leaves[number].stop]
                value = work.values[number, 0]
                if rule.is_log:
                    value *= 1.0 if rule.newton else _newton_factor(own, weight, curvatures)
                    value = min(max(value, -rule.largest_step), rule.largest_step)
                trees.values[all_leaves + number, 0] = value
                for row in own:
                    scores[row] += rule.learning_rate * value
            tree = round * n_scores + column
            _append(work, n_leaves, n_sets, trees, tree, all_leaves, all_sets)
            for row in range(len(counts)):
                if not counts[row]:
                    leaf = _walk(trees, tree, rows.matrix[rows.positions[row]])
                    scores[row] += rule.learning_rate * trees.values[leaf, 0]
            all_leaves += n_leaves
            all_sets += n_sets
    return all_leaves, all_sets


@cb.kernel
def _set_chances(scores: cb.Floats, chances: cb.Floats) -> None:
    n_scores, n_rows = scores.shape
    if n_scores == 1:
        for row in range(n_rows):
            chances[0, row] = 1 / (1 + np.exp(min(-scores[0, row], 700.0)))
        return
    for row in range(n_rows):
        top, total = -np.inf, 0.0
        for column in range(n_scores):
            top = max(top, scores[column, row])
        for column in range(n_scores):
            chances[column, row] = np.exp(scores[column, row] - top)
            total += chances[column, row]
        for column in range(n_scores):
            chances[column, row] /= total


@cb.kernel
def _pose_log(
    rule: Rule,
    rows: Rows,
    chances: cb.Floats,
    column: int,
    targets: cb.Floats,
    curvatures: cb.Floats,
    weight: cb.Floats,
) -> None:
    n_scores = len(chances)
    code, factor = (1, 1.0) if n_scores == 1 else (column, n_scores / (n_scores - 1))
    for row in range(len(targets)):
        chance = chances[column, row]
        targets[row] = (rows.y[row] == code) - chance
        curvatures[row] = factor * (chance * (1 - chance))
    if rule.newton:
        for row in range(len(targets)):
            least = abs(targets[row]) / (10 * rule.largest_step) + 1e-30
            curvature = max(curvatures[row], least)
            targets[row] /= curvature
            weight[row] = curvature * (rows.weight[row] if len(rows.weight) else 1.0)


@cb.kernel
def _newton_factor(rows: cb.Ints, weight: cb.Floats, curvatures: cb.Floats) -> float:
    """What turns a leaf's mean gradient into a Newton step."""
    mass = bend = 0.0
    for row in rows:
        own = weight[row] if len(weight) else 1.0
        mass += own
        bend += own * curvatures[row]
    return mass / max(bend, 1e-100)


@cb.kernel
def _append(
    work: Workspace,
    n_leaves: int,
    n_sets: int,
    trees: Trees,
    tree: int,
    first_leaf: int,
    first_set: int,
) -> None:
    first_split = first_leaf - tree
    trees.roots[tree] = first_split if n_leaves > 1 else ~first_leaf
    for number in range(n_leaves - 1):
        own, moved = work.splits[number], trees.splits[first_split + number]
        for side in range(3):
            moved[side] = own[side] - first_leaf if own[side] < 0 else own[side] + first_split
        moved[3], moved[4] = own[3], own[4] + first_set * (own[4] >= 0)
        trees.thresholds[first_split + number] = work.thresholds[number]
    for number in range(n_sets):
        for byte in range(trees.level_sets.shape[1]):
            trees.level_sets[first_set + number, byte] = work.level_sets[number, byte]


@cb.kernel
def _walk(trees: Trees, tree: int, cells: cb.Floats) -> int:
    place = trees.roots[tree]
    while place >= 0:
        split = trees.splits[place]
        cell = cells[split[3]]
        if np.isnan(cell):
            place = split[2]
        elif split[4] < 0:
            place = split[int(cell > trees.thresholds[place])]
        else:
            place = split[1 - (trees.level_sets[split[4], int(cell) >> 3] >> (int(cell) & 7) & 1)]
    return int(~place)
