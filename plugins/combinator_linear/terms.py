"""A bounded number of piecewise linear functions, each of one column, that never read `y`."""

from collections.abc import Callable
from typing import NamedTuple, Self, TypeAlias

import attrs
import numpy as np
from scipy import sparse

import combinator.plugin as cb
from combinator_linear.standardised import ROUNDING

QUANTILE_KNOTS = 33
EVEN_KNOTS = 17
WIDEST = 4096
# The height of the step for a level, a missing cell or a column of two values. Steps are not
# standardised, so that a rare one is shrunk more than a common one.
STEP = 1.5
# The part of the design's columns that the terms beyond its size have to share.
SHARED_PART = 0.25


class Knots(NamedTuple):
    """Rising values of a column of numbers. Each array has one entry a knot.

    position, rank : from 0 to 1, by value and by the rows below.
    share : of the column's filled cells that are nearest to the knot.
    """

    values: cb.Floats
    position: cb.Floats
    rank: cb.Floats
    share: cb.Floats
    n_distinct: int

    def standardise(self, heights: cb.Floats) -> cb.Floats:
        centred = heights - self.share @ heights
        standardised: cb.Floats = centred / np.sqrt(self.share @ centred**2)
        return standardised


# (knots, terms) heights. The first term is essential; the others only refine it.
Shapes: TypeAlias = Callable[[Knots], cb.Floats]


class _Candidates(NamedTuple):
    """The terms of one column. Entry i gives term `term[i]` its `height[i]` at node `node[i]`."""

    nodes: cb.Floats
    node: cb.Ints
    term: cb.Ints
    height: cb.Floats
    variance: cb.Floats
    essential: cb.Array


@attrs.frozen(eq=False)
class Terms:
    """Straight between knots, and level beyond the outermost.

    nodes : column after column, its knots or codes and then NaN, which stands for a missing cell.
    starts : (columns + 1,) where each column's nodes begin.
    pointers, slots, heights : the (nodes, width) matrix of the terms' heights, as sparse rows.
    """

    nodes: cb.Floats
    starts: cb.Ints
    pointers: cb.Ints
    slots: cb.Ints
    heights: cb.Floats
    width: int

    @classmethod
    def of(cls, x: cb.Features, shapes: Shapes, size: int) -> Self:
        columns = [
            _of_numbers(cells, shapes) if levels is None else _of_levels(cells, len(levels))
            for cells, levels in zip(x.each_column(), x.categories, strict=True)
        ]
        starts = np.cumsum([0, *(len(column.nodes) for column in columns)])
        firsts = np.cumsum([0, *(len(column.variance) for column in columns)])
        shifted = [
            column._replace(node=column.node + start, term=column.term + first)
            for column, start, first in zip(columns, starts, firsts, strict=False)
        ]
        every = _Candidates(*map(np.concatenate, zip(*shifted, strict=True)))
        shape = starts[-1], firsts[-1]
        heights = sparse.csr_array((every.height, (every.node, every.term)), shape)
        matrix = heights @ _placing(every.variance, every.essential, size)
        pointers, slots = matrix.indptr.astype(np.intp), matrix.indices.astype(np.intp)
        return cls(every.nodes, starts, pointers, slots, matrix.data, int(matrix.shape[1]))

    def design(self, values: cb.Floats) -> cb.Floats:
        """(rows, width)"""
        from combinator_linear.interpolation import add_terms  # importing numba takes a while

        if values.shape[1] != len(self.starts) - 1:
            raise cb.DataError(f"expected {len(self.starts) - 1} columns, not {values.shape[1]}.")
        design = np.zeros((len(values), self.width))
        cells = np.array(values, order="C")  # always writable, so that one kernel is compiled
        add_terms(cells, self.nodes, self.starts, self.pointers, self.slots, self.heights, design)
        return design

    def scores(self, values: cb.Floats, coefficients: cb.Floats) -> cb.Floats:
        return self.design(values) @ coefficients

    def by_column(self, values: cb.Floats, coefficients: cb.Floats) -> cb.Floats:
        at_nodes = self._matrix() @ coefficients
        parts = np.empty(values.shape)
        for column, (first, last) in enumerate(zip(self.starts, self.starts[1:] - 1, strict=False)):
            cells, parts[:, column] = values[:, column], at_nodes[last]
            if first < last:
                known = ~np.isnan(cells)
                knots = self.nodes[first:last], at_nodes[first:last]
                parts[known, column] = np.interp(cells[known], *knots)
        return parts

    def export(self, x: cb.Traced, coefficients: cb.Floats) -> cb.Floats:
        nodes, shares = self._neighbours(x)
        at_nodes = x.lookup(self._matrix() @ coefficients, nodes)
        shares = shares if coefficients.ndim == 1 else shares[:, :, None]
        scores: cb.Floats = (at_nodes * shares).sum(axis=1)
        return scores

    def export_design(self, x: cb.Traced) -> cb.Floats:
        nodes, shares = self._neighbours(x)
        counts, design = np.diff(self.pointers), x.repeated(np.zeros(self.width))
        for entry in range(counts.max()):
            places = np.minimum(self.pointers[:-1] + entry, len(self.slots) - 1)
            heights = x.lookup(np.where(entry < counts, self.heights[places], 0), nodes)
            design += x.totals(x.lookup(self.slots[places], nodes), shares * heights, self.width)
        return design

    def _neighbours(self, x: cb.Traced) -> tuple[cb.Ints, cb.Floats]:
        """(rows, 2 × columns) the two nodes around each cell, by bisection, and their shares."""
        cells, first, for_missing = x.values, self.starts[:-1], self.starts[1:] - 1
        last = np.maximum(for_missing - 1, first)
        low = np.where(np.isnan(cells), for_missing, first)
        for step in 2 ** np.arange(int((last - first).max()).bit_length())[::-1]:
            ahead = np.minimum(low + step, last)
            low = np.where(x.lookup(self.nodes, ahead) <= cells, ahead, low)
        high = np.minimum(low + 1, last)
        below, above = x.lookup(self.nodes, low), x.lookup(self.nodes, high)
        onward = np.where((high > low) & (cells > below), (cells - below) / (above - below), 0)
        return np.hstack([low, high]), np.hstack([1 - onward, onward])

    def _matrix(self) -> sparse.csr_array:
        shape = len(self.nodes), self.width
        return sparse.csr_array((self.heights, self.slots, self.pointers), shape)

    def state(self) -> cb.State:
        return attrs.asdict(self, recurse=False)

    @classmethod
    def restore(cls, state: cb.State) -> Self:
        terms = cls(**{name: state[name] for name in attrs.fields_dict(cls)})
        if not terms._is_sound():
            raise cb.DataError("the terms of a basis are damaged. Fit or save the model again.")
        return terms

    def _is_sound(self) -> bool:
        """Whether the kernel, which checks nothing, stays inside the arrays."""
        floats, ints = (self.nodes, self.heights), (self.starts, self.pointers, self.slots)
        return bool(
            all(array.ndim == 1 and array.dtype == np.float64 for array in floats)
            and all(array.ndim == 1 and array.dtype == np.intp for array in ints)
            and _rises_to(self.starts, len(self.nodes))
            and np.all(np.diff(self.starts))
            and _rises_to(self.pointers, len(self.slots))
            and (len(self.pointers), len(self.heights)) == (len(self.nodes) + 1, len(self.slots))
            and 0 <= self.slots.min(initial=0) <= self.slots.max(initial=0) < self.width
            and self.width <= WIDEST
        )


def _rises_to(positions: cb.Ints, end: int) -> bool:
    return bool((positions[0], positions[-1]) == (0, end) and all(positions[:-1] <= positions[1:]))


def _of_levels(cells: cb.Floats, n_levels: int) -> _Candidates:
    codes = np.arange(n_levels + 1)
    found = np.where(np.isnan(cells), n_levels, cells).astype(np.intp)
    share = np.bincount(found, minlength=len(codes)) / len(cells)
    heights, variance = np.full(len(codes), STEP), STEP**2 * share * (1 - share)
    if n_levels == 2 and not share[-1]:  # one step tells the two apart
        halves = np.array([-STEP, STEP, 0]) / 2
        return _Candidates(np.r_[0, 1, np.nan], codes, 0 * codes, halves, variance[:1], np.r_[True])
    return _Candidates(np.r_[codes[:-1], np.nan], codes, codes, heights, variance, variance > 0)


def _of_numbers(cells: cb.Floats, shapes: Shapes) -> _Candidates:
    filled = np.sort(cells[~np.isnan(cells)])
    values, heights, share = np.zeros(1), np.zeros((1, 1)), np.ones(1)
    if len(filled) and filled[-1] - filled[0] > ROUNDING * max(filled[-1], -filled[0]):
        low = np.searchsorted(filled, filled[0], "right")
        if filled[low] == filled[-1]:
            values, heights = filled[[0, -1]], np.array([[0.0], [STEP]])
            share = np.array([low, len(filled) - low]) / len(filled)
        else:
            knots = _knots(filled)
            values, heights, share = knots.values, shapes(knots), knots.share
    # A missing cell gets the mean of each term, and a step of its own.
    heights = heights - share @ heights
    (count, n_terms), present = heights.shape, len(filled) / len(cells)
    node, term = np.divmod(np.arange(heights.size), n_terms)
    return _Candidates(
        nodes=np.append(values, np.nan),
        node=np.append(node, count),
        term=np.append(term, n_terms),
        height=np.append(heights, STEP),
        variance=present * np.append(share @ heights**2, STEP**2 * (1 - present)),
        essential=np.arange(n_terms + 1) % n_terms == 0,
    )


def _knots(cells: cb.Floats) -> Knots:
    """At quantiles of the sorted cells, and evenly spaced too, so that thin tails can bend."""
    places = np.linspace(0, len(cells) - 1, QUANTILE_KNOTS)
    quantiles = np.unique(np.interp(places, np.arange(len(cells)), cells))
    values = np.union1d(quantiles, np.linspace(cells[0], cells[-1], EVEN_KNOTS))
    middle = np.searchsorted(cells, quantiles) + np.searchsorted(cells, quantiles, "right")
    rank = np.interp(values, quantiles, (middle - middle[0]) / (middle[-1] - middle[0]))
    # Each cell is split between its two knots, so that rounding cannot move it to another.
    place = np.interp(cells, values, np.arange(len(values)))
    below = np.minimum(place.astype(np.intp), len(values) - 2)
    share = np.bincount(below + 1, place - below, len(values))
    share += np.bincount(below, 1 - place + below, len(values))
    position = (values - values[0]) / (values[-1] - values[0])
    return Knots(
        values, position, rank, share / len(cells), 1 + int(np.count_nonzero(np.diff(cells)))
    )


def _placing(variance: cb.Floats, essential: cb.Array, size: int) -> sparse.csr_array:
    """(terms, width): a design column for each of the terms that vary most.

    Of the rest, refinements are left out, and essential terms are added to the last columns with
    alternating signs.
    """
    order = np.argsort(-variance.round(9), kind="stable")
    order = order[variance[order] > 0]
    own, rest = order[:size], order[size:]
    rest = rest[essential[rest]]
    lap, place = np.divmod(np.arange(len(rest)), max(1, int(SHARED_PART * size)))
    signs = np.r_[np.ones(len(own)), (-1.0) ** (lap + 1)]
    cells = np.r_[own, rest], np.r_[np.arange(len(own)), size - 1 - place]
    return sparse.csr_array((signs, cells), (len(variance), max(1, len(own))))
