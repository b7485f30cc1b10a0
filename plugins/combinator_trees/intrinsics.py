"""Machine operations that numba does not offer. LLVM finds the instructions for each processor.

Hot loops index pointers rather than arrays, which spares reference counts and the test for a
negative index. Nothing here checks bounds.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    compiled: Callable[..., Any] = intrinsic(definition)
    return compiled


@_intrinsic
def pointers(typing: Any, fields: Any) -> Any:
    """The same named tuple, with each C-ordered array replaced by a pointer to its entries.

    The caller must keep the arrays alive.
    """
    kinds = [types.CPointer(f.dtype) if isinstance(f, types.Array) else f for f in fields]
    result = types.NamedTuple(kinds, fields.instance_class)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(fields, cgutils.unpack_tuple(builder, arguments[0]), strict=True)
        ]
        return context.make_tuple(builder, result, values)

    return result(fields), build


@_intrinsic
def at(typing: Any, pointer: Any, offset: Any) -> Any:
    """The pointer that is `offset` entries further on."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.gep(arguments[0], [arguments[1]])

    return pointer(pointer, types.int64), build


@_intrinsic
def add_lanes(typing: Any, pointer: Any, numbers: Any) -> Any:
    """Add a tuple of floats to as many entries, as one vector."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), len(numbers))
        addend = ir.Constant(vector, None)
        for lane, number in enumerate(cgutils.unpack_tuple(builder, arguments[1])):
            addend = builder.insert_element(addend, number, ir.IntType(32)(lane))
        target = builder.bitcast(arguments[0], vector.as_pointer())
        builder.store(builder.fadd(builder.load(target, align=8), addend), target, align=8)

    return types.void(pointer, numbers), build


@_intrinsic
def count_bits(typing: Any, word: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), build


@_intrinsic
def prefetch(typing: Any, pointer: Any) -> Any:
    """Start to load an entry that will soon be read."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        int32 = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        address = builder.bitcast(arguments[0], cgutils.voidptr_t)
        for_reading, keep_close, as_data = int32(0), int32(3), int32(1)
        builder.call(function, [address, for_reading, keep_close, as_data])

    return types.void(pointer), build
