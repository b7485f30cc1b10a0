"""Recipes as the plain values of a TOML document.

TOML has no null and only text keys, so None is spelt `{ none = true }` and a mapping with other
keys `{ items = [[key, value], ...] }`.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from combinator.contracts.recipe import Recipe
from combinator.engine.registry.plugins import installed
from combinator.errors import SpecError, brief, located

MOST_LEVELS = 16
DEEPEST_VALUE = 4 * MOST_LEVELS
TOO_DEEP = f"the spec nests too deeply; the limit is {MOST_LEVELS} levels."


def refuse_foreign(value: Any) -> Any:
    if isinstance(value, Recipe):
        raise SpecError(
            f"{type(value).__name__} has no registry name, so no file can name it. Pipelines "
            "and your own classes need a plugin that names them."
        )
    raise SpecError(
        f"{brief(value)} cannot be written in a spec, which holds only registry names, "
        "numbers, text, lists and tables."
    )


def to_plain(value: Any, foreign: Callable[[Any], Any] = refuse_foreign) -> Any:
    """Parameters at their defaults are left out. `foreign` gets what has no plain form."""
    if isinstance(value, Recipe):
        return _recipe_table(value, foreign)
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if value is None:
        return {"none": True}
    if isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple | range):
        return [to_plain(item, foreign) for item in value]
    if not isinstance(value, Mapping):
        return foreign(value)
    if all(isinstance(key, str) for key in value) and not _is_spelling(value):
        return {key: _placed(key, item, foreign) for key, item in value.items()}
    return {"items": [to_plain(pair, foreign) for pair in value.items()]}


def from_plain(value: Any, levels: int = 0, depth: int = 0) -> Any:
    """Undo the two special spellings. Tables stay tables, for `resolve` to build."""
    if isinstance(value, dict) and isinstance(value.get("kind"), str):
        levels += 1
    if levels > MOST_LEVELS or depth > DEEPEST_VALUE:
        raise SpecError(TOO_DEEP)
    if isinstance(value, list):
        return [from_plain(item, levels, depth + 1) for item in value]
    if not isinstance(value, dict):
        return value
    if not _is_spelling(value):
        table = {}
        for key, item in value.items():
            with located(key):
                table[key] = from_plain(item, levels, depth + 1)
        return table
    if "none" in value:
        return None
    with located("items"):
        return _from_pairs(from_plain(value["items"], levels, depth + 1))


def _from_pairs(pairs: list[Any]) -> dict[Any, Any]:
    mapping = {}
    for pair in pairs:
        if not isinstance(pair, list) or len(pair) != 2:
            raise SpecError(f"expected a [key, value] pair, but got {brief(pair)}.")
        key = _as_key(pair[0])
        if key in mapping:
            raise SpecError(f"the key {brief(key)} is given twice.")
        mapping[key] = pair[1]
    return mapping


def _as_key(value: Any) -> Any:
    if isinstance(value, dict):
        raise SpecError("a table cannot be a key.")
    return tuple(map(_as_key, value)) if isinstance(value, list) else value


def _is_spelling(table: Mapping[Any, Any]) -> bool:
    return len(table) == 1 and (
        table.get("none") is True or isinstance(table.get("items"), list | tuple)
    )


def _placed(key: str, value: Any, foreign: Callable[[Any], Any]) -> Any:
    with located(key):
        return to_plain(value, foreign)


def _recipe_table(recipe: Recipe, foreign: Callable[[Any], Any]) -> Any:
    kind = installed().name_of(recipe)
    if kind is None:
        return foreign(recipe)
    table, signature = {"kind": kind}, recipe.signature()
    for name, value in recipe.parameters().items():
        default = signature[name].default if name in signature else ...
        if value is default:
            continue
        plain = _placed(name, value, foreign)
        if repr(plain) not in (repr(to_plain(default, repr)), repr({"kind": default})):
            is_bare_name = isinstance(value, Recipe) and type(plain) is dict and len(plain) == 1
            takes_names = name in signature and signature[name].annotation is not Any
            table[name] = plain["kind"] if is_bare_name and takes_names else plain
    if kind == "select":
        inner: Any = table["learner"]
        inner = {"kind": inner} if isinstance(inner, str) else inner
        if type(inner) is dict and "columns" not in recipe.parameters()["learner"].signature():
            return {**inner, "columns": table["columns"]}
    return table
