"""The names by which files know fitted classes, wherever those classes live."""

from collections.abc import Iterator

from combinator.engine.registry.plugins import installed
from combinator.stateful import Stateful


def stored_name(kind: type) -> str:
    """The name that the class itself states, or else its top package and its own name."""
    return vars(kind).get("stored_name") or default_name(import_path(kind))


def default_name(path: str) -> str:
    return f"{path.partition('.')[0]}.{path.rpartition('.')[2]}"


def import_path(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def fitted_class(name: str, path: str) -> type[Stateful]:
    """The class of that name among those that are already defined. Nothing is imported for it.

    path : where it lived when it was saved. This only decides between classes of one name.
    """
    installed()
    # A later class replaces an earlier one, which attrs leaves behind when it adds slots.
    found = {import_path(k): k for k in _subclasses(Stateful) if stored_name(k) == name}
    if path in found:
        return found[path]
    if len(found) > 1:
        raise ValueError(f"{' and '.join(found)} need different values of stored_name")
    if not found:
        raise ValueError(f"no installed plugin defines {name[:200]}")
    return found.popitem()[1]


def _subclasses(kind: type[Stateful]) -> Iterator[type[Stateful]]:
    for subclass in kind.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)
