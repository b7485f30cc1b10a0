"""Giving back the memory that reading a table has freed."""

import ctypes
import sys


def release_freed_memory() -> None:
    """Arrow and glibc keep it for themselves, where the large arrays of a fit cannot use it."""
    if arrow := sys.modules.get("pyarrow"):
        arrow.default_memory_pool().release_unused()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
