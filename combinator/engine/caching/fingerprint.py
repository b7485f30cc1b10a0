"""A digest of any value that is the same in every process, and changes with the user's code.

Released code counts by its name and version. The user's own counts as it runs: by its compiled
code, and the value of every global that it names. Its source would not do, since a file may have
been edited after its import. Nor would cloudpickle's bytes, which differ in every process.
"""

import copyreg
import hashlib
import inspect
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any, NamedTuple

import attrs
import numpy as np

from combinator.engine.caching.releases import release_of
from combinator.stateful import INCIDENTAL

_ATOMS = (type(None), bool, int, float, complex, str, bytes, type(...))
# These play no part in a fit, and attrs writes them differently in each process.
_IGNORED_METHODS = ("__eq__", "__hash__", "__replace__", "__repr__")
# Compiled or memoised functions, whose own state changes as they run.
_WRAPPERS = ("CPUDispatcher", "_lru_cache_wrapper")


class Fingerprint(NamedTuple):
    """`code` lists the classes and functions met on the way that belong to no release."""

    digest: str
    code: tuple[Any, ...]


def fingerprint(*values: Any) -> Fingerprint:
    """For a value that cannot be pickled, this raises what pickling would."""
    walk = _Walk()
    walk.add(values)
    return Fingerprint(walk.hash.hexdigest(), tuple(walk.code))


class _Walk:
    """Unlike a pickle, it does not depend on which equal parts are one object, or on set order."""

    def __init__(self) -> None:
        self.hash = hashlib.sha256()
        self.code: list[Any] = []
        self._ancestors: list[int] = []
        self._taken_apart: set[int] = set()

    def add(self, value: Any) -> None:
        if type(value) in _ATOMS:
            self.hash.update(f"{value!a},".encode())
        elif id(value) in self._ancestors:
            self.add(f"cycle to {self._ancestors.index(id(value))}")
        else:
            self._ancestors.append(id(value))
            try:
                self.hash.update(f"{type(value).__name__}(".encode())
                for part in self._parts(value):
                    self.add(part)
                self.hash.update(b")")
            finally:
                self._ancestors.pop()

    def _parts(self, value: Any) -> Iterable[Any]:
        kind = type(value)
        if kind in (tuple, list):
            return list(value)
        if kind in (dict, MappingProxyType):
            return list(value.items())
        if kind in (set, frozenset):
            return sorted(value, key=lambda item: fingerprint(item).digest)
        if kind is np.ndarray:
            if value.dtype.hasobject:
                return value.shape, value.tolist()
            self.hash.update(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
            return value.shape, str(value.dtype)
        if isinstance(value, ModuleType):
            return value.__name__, release_of(value.__name__)
        if isinstance(value, type | FunctionType):
            return self._definition(value)
        if isinstance(value, CodeType):
            words = value.co_names, value.co_varnames
            return value.co_code, value.co_consts, value.co_exceptiontable, words
        if isinstance(value, property):
            return value.fget, value.fset, value.fdel
        if isinstance(value, cached_property):
            return (value.func,)
        if isinstance(value, classmethod | staticmethod) or kind.__name__ in _WRAPPERS:
            return (value.__wrapped__,)
        if attrs.has(kind):
            names = {*getattr(value, "__dict__", ()), *attrs.fields_dict(kind)}
            names -= {field.name for field in attrs.fields(kind) if field.metadata == INCIDENTAL}
            stored = (n for n in names if not isinstance(getattr(kind, n, None), cached_property))
            return kind, {name: getattr(value, name, None) for name in sorted(stored)}
        return kind, _reduced(value)

    def _definition(self, value: Any) -> Iterator[Any]:
        yield value.__qualname__
        release = not _is_own_function(value) and release_of(value.__module__ or "")
        if release and "<" not in value.__qualname__:
            # A learner that wraps a library names it, so that its version counts too.
            library = getattr(value, "library", None)
            yield value.__module__, release, isinstance(library, str) and release_of(library)
        elif (place := next((n for n, c in enumerate(self.code) if c is value), None)) is not None:
            yield place
        else:
            self.code.append(value)
            yield from self._class(value) if isinstance(value, type) else self._function(value)

    def _class(self, kind: type) -> Iterator[Any]:
        yield type(kind), kind.__bases__
        members = {
            name: member
            for name, member in vars(kind).items()
            if name not in _IGNORED_METHODS and (_is_code(member) or not name.startswith("__"))
        }
        self._add_named(members)

    def _function(self, function: FunctionType) -> Iterator[Any]:
        code = function.__code__
        yield code
        cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
        read = {name: cell.cell_contents for name, cell in cells}
        if _is_own_function(function):
            names = set(_names_in(code))
            read |= {name: function.__globals__[name] for name in names & set(function.__globals__)}
            read |= _module_members(read, names) | {f".{n}": v for n, v in vars(function).items()}
        self._add_named(read | {"*": function.__defaults__, "**": function.__kwdefaults__})

    def _add_named(self, values: Mapping[str, Any]) -> None:
        for name, value in sorted(values.items()):
            self.add(name)
            try:
                self.add(value)
            except Exception:  # a lock cannot be pickled, but the settings beside it count
                self.add(type(value).__name__)
                if id(value) not in self._taken_apart:
                    self._taken_apart.add(id(value))
                    held = value if isinstance(value, dict) else getattr(value, "__dict__", {})
                    self._add_named({str(key): item for key, item in held.items()})


def _module_members(read: Mapping[str, Any], used: set[str]) -> dict[str, Any]:
    """What code may take from the user's own modules, as in `package.module.function`."""
    members: dict[str, Any] = {}
    waiting, seen = sorted(read.items()), set()
    for name, module in waiting:
        if isinstance(module, ModuleType) and module not in seen:
            seen.add(module)
            if not release_of(module.__name__):
                own = {f"{name}.{n}": vars(module)[n] for n in sorted(used & vars(module).keys())}
                members |= own
                waiting += own.items()
    return members


def _reduced(value: Any) -> Any:
    reduce = copyreg.dispatch_table.get(type(value))
    reduced: Any = reduce(value) if reduce else value.__reduce_ex__(4)
    if isinstance(reduced, str):
        module = getattr(value, "__module__", None)
        return reduced, sys.modules.get(module or "")
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _is_code(value: Any) -> bool:
    return inspect.isroutine(value) or isinstance(value, type | ModuleType)


def _is_own_function(value: Any) -> bool:
    return isinstance(value, FunctionType) and not release_of(value.__globals__.get("__name__", ""))


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
