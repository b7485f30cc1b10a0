"""The decorator for numba kernels."""

import functools
import gc
import hashlib
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

NOTICE = (
    "combinator is compiling its kernels. This takes about a quarter of a minute, and happens once."
)
_ELSEWHERE = "or set NUMBA_CACHE_DIR to a folder that can be written to."


class _Watcher(event.Listener):  # type: ignore[misc]
    """Tells the user why they wait, and spares the compiler the garbage collector's visits.

    numba compiles one function at a time, and announces no kernel that it loads from the cache.
    """

    def __init__(self) -> None:
        self.kernels: set[Callable[..., Any]] = set()
        self.given = False
        self.paused_for = None

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func not in self.kernels:
            return
        if not self.given and sys.stderr:
            print(NOTICE, file=sys.stderr, flush=True)
        self.given = True
        if gc.isenabled():
            self.paused_for = started.data
            gc.disable()

    def on_end(self, ended: Any) -> None:
        if ended.data is self.paused_for:
            self.paused_for = None
            gc.enable()


_watcher = _Watcher()
event.register("numba:compile", _watcher)


def kernel(function: Function) -> Function:
    """Compile a serial kernel that releases the GIL and is cached on disk.

    Kernels that call each other belong in one folder. A change to any module there compiles them
    anew.
    """
    # numba notices changes to the kernel's own file only, but it files the cache under this name.
    function.__qualname__ += "_" + _digest(Path(function.__code__.co_filename).parent)
    _watcher.kernels.add(function)
    compile_with = functools.partial(
        numba.njit, function, nogil=True, error_model="numpy", no_cfunc_wrapper=True
    )
    try:
        compiled = compile_with(cache=True)
    except RuntimeError:  # there is no folder that the cache could be written to
        compiled = compile_with()
    else:
        compiled.compile = functools.partial(_compile_despite_cache, compiled)
    return cast(Function, compiled)


def _compile_despite_cache(compiled: Any, signature: Any) -> Any:
    """Compile anew if the kernel's files are damaged, and go on if they cannot be written.

    numba holds a kernel in memory before it writes it, so a try after a failed write succeeds.
    """
    folder, faults = Path(compiled.stats.cache_path), []
    for _ in ("reading", "writing", "neither"):
        try:
            return type(compiled).compile(compiled, signature)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            faults.append(error)
        name = compiled.py_func.__qualname__.rpartition(".")[2]
        with suppress(OSError):
            for path in folder.glob(f"*.{name}-*.nb[ci]"):
                path.unlink()
        if isinstance(faults[-1], OSError):
            _tell_once(
                f"combinator cannot keep its compiled kernels in {folder} ({faults[-1].strerror}), "
                f"so every process compiles them anew. Free some space there, {_ELSEWHERE}"
            )
    raise OSError(
        f"the compiled kernels in {folder} cannot be read or replaced. Delete that folder, "
        + _ELSEWHERE
    ) from faults[-1]


@functools.cache
def _tell_once(message: str) -> None:
    if sys.stderr:
        print(message, file=sys.stderr, flush=True)


@functools.cache
def _digest(folder: Path) -> str:
    sources = (path.read_bytes() for path in sorted(folder.glob("[!.]*.py")))
    return hashlib.blake2b(b"".join(sources), digest_size=4).hexdigest()
