"""NumPy's functions, beyond the elementwise ones, that a tensor can record."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from combinator_onnx.tensor import FUNCTIONS, Tensor, check_aligned, empty

Function = Callable[..., Any]


def _records(*functions: Any) -> Callable[[Function], Function]:
    def register(own: Function) -> Function:
        FUNCTIONS.update(dict.fromkeys(functions, own))
        return own

    return register


def _tensor_among(values: Sequence[Any]) -> Tensor:
    return next(value for value in values if isinstance(value, Tensor))


@_records(np.where)
def _where(mask: Any, yes: Any, no: Any) -> Any:
    like, any_one = np.where(*map(empty, (mask, yes, no))), _tensor_among((mask, yes, no))
    check_aligned((mask, yes, no), like)
    dtype = np.int64 if like.dtype == bool else like.dtype
    names = [any_one.name_of(mask, bool), any_one.name_of(yes, dtype), any_one.name_of(no, dtype)]
    return any_one.node("Where", names, like.astype(dtype)).astype(like.dtype)


@_records(np.clip)
def _clip(cells: Any, low: Any, high: Any) -> Any:
    cells = cells if low is None else np.maximum(cells, low)
    return cells if high is None else np.minimum(cells, high)


@_records(np.round)
def _round(cells: Any, decimals: int = 0) -> Any:
    return np.rint(cells * 10.0**decimals) / 10.0**decimals


def _reduction(operator: str, function: Any) -> Function:
    def reduce(cells: Tensor, axis: Any = None, keepdims: bool = False) -> Any:
        axes = cells.graph.integers(cells.within_rows(axis))
        like = function(empty(cells), axis=axis, keepdims=keepdims)
        names = [cells.name_of(cells, np.float64), axes]
        reduced = cells.node(operator, names, like.astype(np.float64), keepdims=int(keepdims))
        return reduced.astype(like.dtype)

    return _records(function)(reduce)


_sum = _reduction("ReduceSum", np.sum)
_reduction("ReduceMax", np.max)
_reduction("ReduceMin", np.min)


@_records(np.mean)
def _mean(cells: Tensor, axis: Any = None, keepdims: bool = False) -> Any:
    return _sum(cells, axis, keepdims) / cells.shape[axis]


@_records(np.any)
def _any(cells: Tensor, axis: Any = None, keepdims: bool = False) -> Any:
    return _sum(cells.astype(bool), axis, keepdims) > 0


@_records(np.argmax)
def _argmax(cells: Tensor, axis: Any = None) -> Any:
    axis, name = cells.within_rows(axis), cells.name_of(cells, np.float64)
    return cells.node("ArgMax", [name], empty(cells).argmax(axis), axis=axis, keepdims=0)


@_records(np.sort)
def _sort(cells: Tensor, axis: int = -1) -> Any:
    count = cells.graph.integers(cells.shape[cells.within_rows(axis)])
    return cells.node("TopK", [cells.name, count], empty(cells), axis=axis, largest=0)


@_records(np.concatenate)
def _concatenate(parts: Sequence[Any], axis: int = 0) -> Any:
    first = _tensor_among(parts)
    like = np.concatenate([empty(part) for part in parts], first.within_rows(axis))
    names = [first.name_of(part, like.dtype) for part in parts if part.shape[axis]]
    return first.node("Concat", names or [first.name], like, axis=axis)


@_records(np.stack)
def _stack(parts: Sequence[Any], axis: int = 0) -> Any:
    before = (slice(None),) * (axis % (parts[0].ndim + 1))
    return _concatenate([part[(*before, None)] for part in parts], axis)


@_records(np.column_stack)
def _column_stack(parts: Sequence[Any]) -> Any:
    return _concatenate([part[:, None] if part.ndim == 1 else part for part in parts], 1)


@_records(np.hstack)
def _hstack(parts: Sequence[Any]) -> Any:
    return _concatenate(parts, 1)


@_records(np.take)
def _take(cells: Tensor, places: Any, axis: Any = None) -> Any:
    axis, like = cells.within_rows(axis), empty(cells).take(places, axis)
    return cells.node("Gather", [cells.name, cells.name_of(places, np.int64)], like, axis=axis)


def lookup(table: Any, some: Tensor) -> Function:
    """`table[places]` as a function of traced places. The table is stored once for all calls."""
    graph, stored = some.graph, some.name_of(table, table.dtype)

    def take(places: Tensor) -> Any:
        like = np.empty((*empty(places).shape, *table.shape[1:]), table.dtype)
        if table.ndim > 1:
            return places.node("Gather", [stored, places.name], like)
        # Gather copies single numbers several times more slowly than this.
        flat = graph.on_block("Reshape", places.name, graph.integers(-1))
        found = graph.on_block("GatherElements", stored, flat)
        return places.node("Reshape", [found, graph.integers(-1, *places.shape[1:])], like)

    return take


@_records(np.take_along_axis)
def _take_along_axis(cells: Tensor, places: Tensor, axis: int) -> Any:
    like = empty(places).astype(cells.dtype)
    names = [cells.name, places.name]
    return cells.node("GatherElements", names, like, axis=cells.within_rows(axis))


@_records(np.searchsorted)
def _searchsorted(knots: Any, cells: Any, side: str = "left") -> Any:
    """By bisection, among constant knots."""
    steps = len(knots).bit_length()
    knot_before = lookup(np.r_[0.0, knots, np.full(2**steps - len(knots), np.nan)], cells)
    count = np.isnan(cells).astype(np.int64) * len(knots)
    for step in 2 ** np.arange(steps)[::-1]:
        knot = knot_before(np.minimum(count + step, 2**steps))
        count = count + step * (knot < cells if side == "left" else knot <= cells)
    return count


@_records(np.einsum)
def _einsum(formula: str, *operands: Any) -> Any:
    like, first = np.einsum(formula, *map(empty, operands)), _tensor_among(operands)
    names = [first.name_of(each, np.float64) for each in operands]
    return first.node("Einsum", names, like.astype(np.float64), equation=formula)
