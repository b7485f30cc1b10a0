"""The decorator for numba kernels."""

import functools
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

NOTICE = "combinator is compiling its kernels. This takes up to half a minute, and happens once."


class _Notice(event.Listener):  # type: ignore[misc]
    """Tells a terminal why it waits. numba announces no kernel that it loads from the cache."""

    def __init__(self) -> None:
        self.kernels: set[Callable[..., Any]] = set()
        self.given = False

    def on_start(self, started: Any) -> None:
        if not self.given and started.data["dispatcher"].py_func in self.kernels:
            self.given = True
            if sys.stderr and sys.stderr.isatty():
                print(NOTICE, file=sys.stderr, flush=True)

    def on_end(self, ended: Any) -> None:
        pass


_notice = _Notice()
event.register("numba:compile", _notice)


def kernel(function: Function) -> Function:
    """Compile a serial kernel that releases the GIL and is cached on disk.

    Kernels that call each other belong in one folder. A change to any module there compiles them
    anew.
    """
    # numba notices changes to the kernel's own file only, but it files the cache under this name.
    function.__qualname__ += "_" + _digest(Path(function.__code__.co_filename).parent)
    _notice.kernels.add(function)
    compile_with = functools.partial(
        numba.njit, function, nogil=True, error_model="numpy", no_cfunc_wrapper=True
    )
    try:
        compiled = compile_with(cache=True)
    except RuntimeError:  # there is no folder that the cache could be written to
        compiled = compile_with()
    return cast(Function, compiled)


@functools.cache
def _digest(folder: Path) -> str:
    sources = (path.read_bytes() for path in sorted(folder.glob("[!.]*.py")))
    return hashlib.blake2b(b"".join(sources), digest_size=4).hexdigest()
