"""An array that holds no numbers, and records what NumPy is asked to do with it."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from combinator_onnx.graph import TYPE_CODES, Graph

# NumPy's elementwise functions by name, with the operator that is each.
OPERATORS = {
    **{name: name.title() for name in ("add", "exp", "log", "sqrt", "floor", "ceil", "sign")},
    **{name: name.title() for name in ("sin", "tanh", "less", "greater", "equal")},
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "power": "Pow",
    "negative": "Neg",
    "absolute": "Abs",
    "maximum": "Max",
    "minimum": "Min",
    "rint": "Round",
    "isnan": "IsNaN",
    "less_equal": "LessOrEqual",
    "greater_equal": "GreaterOrEqual",
    "logical_and": "And",
    "logical_or": "Or",
    "logical_not": "Not",
}
ON_MASKS = {"bitwise_and": np.logical_and, "bitwise_or": np.logical_or, "invert": np.logical_not}
FORMULAS: dict[str, Callable[..., Any]] = {
    "square": lambda a: a * a,
    "cos": lambda a: np.sin(a + np.pi / 2),  # older runtimes have no cosine of doubles
    "not_equal": lambda a, b: ~(a == b),
    "expm1": lambda a: np.exp(a) - 1,
    "log1p": lambda a: np.log(1 + a),
    "expit": lambda a: 1 / (1 + np.exp(-a)),
    "hypot": lambda a, b: np.sqrt(a * a + b * b),
    "floor_divide": lambda a, b: np.floor(a / b).astype(_result_type(a, b)),
    "remainder": lambda a, b: a - a // b * b,
    "vecdot": lambda a, b: (a * b).sum(axis=-1),
}
# NumPy's other functions, which `functions.py` fills in.
FUNCTIONS: dict[Any, Callable[..., Any]] = {}


class Untraceable(Exception):
    """Something was asked of a tensor that no graph can record."""


class Tensor(NDArrayOperatorsMixin):
    """A named value in a graph. Its first axis is the rows, and all its floats have 64 bits."""

    def __init__(self, graph: Graph, name: str, row_shape: Sequence[int], dtype: Any) -> None:
        self.graph, self.name, self.dtype = graph, name, _widened(dtype)
        self.shape, self.ndim = (-1, *row_shape), 1 + len(row_shape)
        self.is_view = False
        graph.widest = max(graph.widest, math.prod(row_shape))

    def node(self, operator: str, inputs: Sequence[str], like: Any, **attributes: Any) -> Any:
        """The result of an operator, shaped and typed as NumPy's result `like` for no rows."""
        if like.shape[:1] != (0,):
            raise Untraceable("an operation across the rows")
        name = self.graph.on_block(operator, *inputs, **attributes)
        return Tensor(self.graph, name, like.shape[1:], like.dtype)

    def name_of(self, value: Any, dtype: Any) -> str:
        """Of a tensor or a constant, in this type."""
        if isinstance(value, Tensor):
            return str(value.astype(_widened(dtype)).name)
        return self.graph.constant(np.asarray(value, _widened(dtype)))

    def within_rows(self, axis: Any) -> int:
        if not isinstance(axis, int) or axis % self.ndim == 0:
            raise Untraceable("an operation across the rows")
        return axis % self.ndim

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        (out,) = options.pop("out", (None,))
        if method == "accumulate" and self.ndim == 2 and options in ({"axis": 1}, {"axis": -1}):
            columns = [self[:, at] for at in range(empty(self).shape[1])]
            return np.column_stack(list(itertools.accumulate(columns, ufunc)))
        if method != "__call__" or options:
            raise Untraceable(f"this form of {ufunc.__name__}")
        result = self._elementwise(ufunc, inputs)
        if out is None:
            return result
        if not isinstance(out, Tensor) or out.is_view:
            raise Untraceable("writing into an array")
        out.name = result.astype(out.dtype).name
        return out

    def _elementwise(self, ufunc: Any, inputs: Sequence[Any]) -> Any:
        name = ufunc.__name__
        if name in FORMULAS:
            return FORMULAS[name](*inputs)
        like, dtype = ufunc(*map(empty, inputs)), _result_type(*inputs)
        if name in ON_MASKS and dtype.kind == "b":
            return ON_MASKS[name](*inputs)
        if name == "matmul" and inputs[0] is self:
            return self._times(inputs[1], like)
        if name not in OPERATORS:
            raise Untraceable(f"this use of {name}")
        check_aligned(inputs, like)
        if name.startswith("logical"):
            dtype = like.dtype
        elif like.dtype.kind == "f" or dtype.kind == "b" or name == "isnan":
            dtype = np.dtype(np.float64)
        names = [self.name_of(each, dtype) for each in inputs]
        is_test = name.startswith(("less", "greater", "equal", "isnan"))
        result = self.node(OPERATORS[name], names, like if is_test else like.astype(dtype))
        return result.astype(_widened(like.dtype))

    def _times(self, other: Any, like: Any) -> Any:
        if np.ndim(empty(other)) == 1:
            return (self @ np.asarray(other)[:, None])[..., 0].copy()
        names = [self.name_of(each, np.float64) for each in (self, other)]
        return self.node("MatMul", names, like.astype(np.float64))

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function not in FUNCTIONS:
            raise Untraceable(f"np.{function.__name__}")
        return FUNCTIONS[function](*arguments, **options)

    def __getattr__(self, name: str) -> Any:
        """A method such as `sum` is NumPy's function of that name."""
        if name.startswith("_") or (function := FUNCTIONS.get(getattr(np, name, None))) is None:
            raise AttributeError(f"an exported array has no {name}")
        return lambda *arguments, **options: function(self, *arguments, **options)

    def __getitem__(self, key: Any) -> Any:
        keys = list(key) if isinstance(key, tuple) else [key]
        if any(isinstance(each, Tensor) for each in keys):
            raise Untraceable("indexing by cells, for which there are np.where and x.lookup,")
        like = empty(self)[key]
        lists = [each for each in keys if np.ndim(each)]
        for at in [at for at, each in enumerate(keys) if each is Ellipsis]:
            used = sum(each is not None for each in keys) - 1
            keys[at : at + 1] = [slice(None)] * (self.ndim - used)
        if len(lists) > 1 or not isinstance(keys[0], slice) or keys[0] != slice(None):
            raise Untraceable("this kind of indexing")
        result: Any = self
        for axis, each in list(enumerate(k for k in keys if k is not None))[:0:-1]:
            every = np.arange(self.shape[axis])
            if not np.array_equal(np.ravel(every[each]), every):
                result = np.take(result, every[each], axis=axis)
        return result.reshape(-1, *like.shape[1:])

    def reshape(self, *shape: Any) -> Any:
        rows, *rest = shape[0] if isinstance(shape[0], tuple) else shape
        if rows != -1 or math.prod(rest) != math.prod(self.shape[1:]):
            raise Untraceable("a new shape for the rows")
        view = self.copy()
        if (rows, *rest) != self.shape:
            inputs = self.name, self.graph.integers(0, *rest)  # 0 keeps the count of rows
            view = self.node("Reshape", inputs, np.empty((0, *rest), self.dtype))
        view.is_view = True
        return view

    @property
    def mT(self) -> Any:
        # Older runtimes fuse a Transpose and a MatMul into a kernel that takes no doubles.
        self.within_rows(-2)
        return np.einsum("...ab->...ba", self)

    def astype(self, dtype: Any, copy: bool = True) -> Any:
        like = empty(self).astype(dtype)
        if like.dtype == np.float32:
            rounded = self.graph.on_block("Cast", self.name, to=TYPE_CODES["float32"])
            return self.node("Cast", [rounded], like, to=TYPE_CODES["float64"])
        if _widened(dtype) == self.dtype:
            return self.copy()
        return self.node("Cast", [self.name], like, to=TYPE_CODES[_widened(dtype).name])

    def copy(self) -> Any:
        return Tensor(self.graph, self.name, self.shape[1:], self.dtype)

    def __array__(self, *arguments: Any, **options: Any) -> NoReturn:
        raise Untraceable("np.asarray, or a function that calls it,")

    def __bool__(self) -> NoReturn:
        raise Untraceable("an if on the cells, for which there is np.where,")

    def __len__(self) -> NoReturn:
        raise Untraceable("counting the rows")

    def __setitem__(self, key: Any, value: Any) -> NoReturn:
        raise Untraceable("writing into an array, for which there is np.where,")


def empty(value: Any) -> Any:
    """For a tensor, an array of no rows, on which NumPy works out shapes and types."""
    return np.empty((0, *value.shape[1:]), value.dtype) if isinstance(value, Tensor) else value


def check_aligned(values: Sequence[Any], like: Any) -> None:
    """Broadcasting must leave each tensor's rows on the first axis of the result."""
    if any(isinstance(value, Tensor) and value.ndim != like.ndim for value in values):
        raise Untraceable("an operation across the rows")


def _result_type(*values: Any) -> Any:
    return np.result_type(*(np.asarray(v) if isinstance(v, list) else empty(v) for v in values))


def _widened(dtype: Any) -> np.dtype[Any]:
    found: np.dtype[Any] = np.dtype(dtype)
    if found.kind not in "biuf":
        raise Untraceable(f"an array of {found}")
    if found.name in ("bool", "int32"):
        return found
    return np.dtype(np.float64 if found.kind == "f" else np.int64)
