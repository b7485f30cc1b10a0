"""The decorator for numba kernels."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a serial kernel that releases the GIL and is cached on disk.

    Kernels that call each other belong in one module: numba's cache does not notice a change to
    a callee in another file.
    """
    try:
        compiled = numba.njit(function, nogil=True, error_model="numpy", cache=True)
    except RuntimeError:  # there is no folder that the cache could be written to
        compiled = numba.njit(function, nogil=True, error_model="numpy")
    return cast(Function, compiled)
