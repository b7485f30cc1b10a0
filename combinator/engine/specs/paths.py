"""Parameters at any depth, by paths such as `members__xgb__max_depth`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from combinator.contracts.forwarding import Forwarding
from combinator.contracts.learner import Learner
from combinator.contracts.recipe import Recipe
from combinator.data.targets import Task
from combinator.engine.specs.building import build
from combinator.errors import SpecError, located, suggest


def nested_parameters(value: Any) -> Iterator[tuple[str, Any]]:
    for name, part in _parts(value).items():
        yield name, part
        for path, inner in nested_parameters(part):
            yield f"{name}__{path}", inner


def with_parameters(value: Any, changes: Mapping[str, Any], task: Task | None = None) -> Any:
    """A copy of a recipe, or of a mapping of members, with these paths set.

    task : refuse a path that only the recipe for another task has, since no fit would heed it.
    """
    if task and isinstance(value, Learner) and task in (names := value.signature()):
        # A recipe that only a preset's name stands for is written out, so that it can be changed.
        is_implied = task not in _parts(value) and any(_head(path) not in names for path in changes)
        if is_implied and (implied := value.for_task(task)) is not value:
            value = value.replace(**{task: implied})
    changed = _with_parameters(value, changes, task)
    if task and isinstance(changed, Learner) and "learner" not in (parts := _parts(changed)):
        passed_on = {path: new for path, new in changes.items() if _head(path) not in parts}
        if passed_on and (own := changed.for_task(task)) is not changed:
            with_parameters(own, passed_on)
    return changed


def reach(value: Any, path: str) -> int:
    """How many of the path's names, from the first on, lead to something within this value."""
    name, _, rest = path.partition("__")
    if name in (parts := _parts(value)):
        return 1 + (reach(parts[name], rest) if rest else 0)
    if isinstance(value, Forwarding):
        return max((reach(p, path) for p in parts.values() if isinstance(p, Learner)), default=0)
    return int(isinstance(value, Recipe) and name in value.signature())


def _head(path: str) -> str:
    return path.partition("__")[0]


def _with_parameters(value: Any, changes: Mapping[str, Any], task: Task | None) -> Any:
    parts = _parts(value)
    if isinstance(value, Forwarding) and "learner" in parts:  # a wrapper answers for its learner
        changes = {
            path if _head(path) in parts else f"learner__{path}": new
            for path, new in changes.items()
        }
    direct = {path: new for path, new in changes.items() if "__" not in path}
    deeper: dict[str, dict[str, Any]] = defaultdict(dict)
    foreign = {}
    for path, new in changes.items():
        name, _, rest = path.partition("__")
        if name not in parts and not isinstance(value, Recipe):
            raise SpecError(f'there is no member "{name}". {suggest(name, parts)}', name)
        if rest and (name in direct or _has_parts(parts.get(name))):
            deeper[name][rest] = new
        elif rest:
            foreign[path] = new
    if direct:
        others = {path: new for path, new in changes.items() if path not in direct}
        return _with_parameters(_rebuilt(value, direct), others, task)
    for name, inner in deeper.items():
        with located(name):
            direct[name] = with_parameters(parts[name], inner, task)
    changed = _rebuilt(value, direct) if direct else value
    return changed.replace(**foreign) if foreign else changed


def _rebuilt(value: Any, changes: dict[str, Any]) -> Any:
    if not isinstance(value, Recipe):
        return {**value, **changes}
    if type(value).replace is not Recipe.replace:
        return value.replace(**changes)
    return build(type(value), value.parameters() | changes)


def _has_parts(value: Any) -> bool:
    return isinstance(value, Recipe) or bool(_parts(value))


def _parts(value: Any) -> Mapping[str, Any]:
    if isinstance(value, Recipe):
        return value.parameters()
    if isinstance(value, Mapping) and any(isinstance(part, Recipe) for part in value.values()):
        return value
    return {}


def learners_in(name: str, value: Any) -> dict[str, Learner]:
    """The learners that a parameter holds, by name."""
    parts = value if isinstance(value, Mapping) else {name: value}
    return {key: part for key, part in parts.items() if isinstance(part, Learner)}
