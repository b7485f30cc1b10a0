"""Recipes from names, tables of parameters and foreign objects."""

import itertools
import math
import typing
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from typing import Any, Literal, TypeVar, cast

from combinator.contracts.booster import Booster
from combinator.contracts.combiner import Combiner
from combinator.contracts.fields import FrozenMap, conform, options_of
from combinator.contracts.learner import Learner
from combinator.contracts.loss import Loss
from combinator.contracts.metric import Metric
from combinator.contracts.recipe import Recipe
from combinator.engine.registry.plugins import HOOKS, installed
from combinator.errors import CombinatorError, SpecError, brief, located, suggest

Built = TypeVar("Built", bound=Recipe)
MOST_IN_GRID = 1000


def learner(name: str, /, **parameters: Any) -> Learner:
    """Make the learner that has this registry name.

    Parameters
    ----------
    name : str
        The name of a learner of any installed plugin. `combinator plugins` lists them.
    **parameters
        The learner's own parameters. Any learner also takes `columns`, a list of the only columns
        that it may see.

    Returns
    -------
    Learner
        A recipe: a frozen value that can be compared, printed and written as TOML.

    Raises
    ------
    SpecError
        If the name or a parameter is unknown, or a value is of the wrong type or out of range.

    Examples
    --------
    >>> import combinator as cb
    >>> cb.learner("tree", max_depth=3).max_depth
    3
    >>> cb.learner("linear", columns=["age"]) == cb.Select("linear", ["age"])
    True
    """
    return cast(Learner, _from_name(name, parameters, (Learner,)))


def combiner(name: str, /, **parameters: Any) -> Combiner:
    """Make the combiner that has this registry name.

    Parameters
    ----------
    name : str
        The name of a combiner of any installed plugin. `combinator plugins` lists them.
    **parameters
        The combiner's own parameters.

    Returns
    -------
    Combiner
        A recipe: a frozen value that can be compared, printed and written as TOML.

    Raises
    ------
    SpecError
        If the name or a parameter is unknown, or a value is of the wrong type or out of range.

    Examples
    --------
    >>> import combinator as cb
    >>> stack = cb.Stack(["linear", "tree"], cb.combiner("nnls", normalize=True))
    >>> stack.combiner
    Nnls(normalize=True)
    """
    return cast(Combiner, _from_name(name, parameters, (Combiner,)))


def booster(name: str, /, **parameters: Any) -> Booster:
    """Make the booster that has this registry name.

    Parameters
    ----------
    name : str
        The name of a booster of any installed plugin. `combinator plugins` lists them.
    **parameters
        The booster's own parameters.

    Returns
    -------
    Booster
        A recipe: a frozen value that can be compared, printed and written as TOML.

    Raises
    ------
    SpecError
        If the name or a parameter is unknown, or a value is of the wrong type or out of range.

    Examples
    --------
    >>> import combinator as cb
    >>> cb.Boost("tree", cb.booster("newton")).booster
    Newton()
    """
    return cast(Booster, _from_name(name, parameters, (Booster,)))


def loss(name: str, /, **parameters: Any) -> Loss:
    """Make the loss that has this registry name.

    Parameters
    ----------
    name : str
        The name of a loss of any installed plugin. `combinator plugins` lists them.
    **parameters
        The loss's own parameters.

    Returns
    -------
    Loss
        A recipe: a frozen value that can be compared, printed and written as TOML.

    Raises
    ------
    SpecError
        If the name or a parameter is unknown, or a value is of the wrong type or out of range.

    Examples
    --------
    >>> import combinator as cb
    >>> cb.Boost("tree", loss=cb.loss("quantile", level=0.9)).loss
    Quantile(level=0.9)
    """
    return cast(Loss, _from_name(name, parameters, (Loss,)))


def metric(name: str, /, **parameters: Any) -> Metric:
    """Make the metric that has this registry name.

    Parameters
    ----------
    name : str
        The name of a metric of any installed plugin. `combinator plugins` lists them.
    **parameters
        The metric's own parameters.

    Returns
    -------
    Metric
        A recipe: a frozen value that can be compared, printed and written as TOML.

    Raises
    ------
    SpecError
        If the name or a parameter is unknown, or a value is of the wrong type or out of range.

    Examples
    --------
    >>> import combinator as cb
    >>> cb.combiner("best", metric=cb.metric("auc"))
    Best(metric=Auc(positive=None))
    """
    return cast(Metric, _from_name(name, parameters, (Metric,)))


def grid(recipe: Any, /, **lists: Any) -> dict[str, Learner]:
    """Make a learner for each combination of the listed values.

    Parameters
    ----------
    recipe : Learner, str or a foreign estimator
        The learner to vary, or its registry name.
    **lists
        For each parameter to vary, a list of its values. They may make up to 1,000 combinations.
        A path such as `learner__max_leaves` reaches a nested parameter.

    Returns
    -------
    dict of str to Learner
        The learners by name, ready to be members of a `Stack` or candidates of a `Boost`.

    Examples
    --------
    >>> import combinator as cb
    >>> stack = cb.Stack({"linear": "linear", **cb.grid("tree", max_depth=[2, 4])})
    >>> list(stack.members)
    ['linear', 'tree(max_depth=2)', 'tree(max_depth=4)']
    >>> list(cb.grid(cb.Boost("tree"), learner__max_leaves=[4, 8]))
    ['boost(learner.max_leaves=4)', 'boost(learner.max_leaves=8)']
    """
    if isinstance(recipe, str):
        return _grid(recipe, recipe, {}, lists)
    base = resolve(recipe, Learner)
    return _members_at(kind_of(base), lists, (), lambda _, value: value, partial(_changed, base))


def build(recipe_class: type[Built], parameters: Mapping[str, Any]) -> Built:
    """An instance, with names and tables among the parameters turned into recipes."""
    signature = recipe_class.signature()
    named_defaults = {
        name: parameter.default
        for name, parameter in signature.items()
        if isinstance(parameter.default, str) and _takes_recipes(parameter.annotation)
    }
    conformed = _conformed(recipe_class, {**named_defaults, **parameters})
    for name, parameter in signature.items():
        if parameter.required and name not in parameters:
            raise SpecError(f'the parameter "{name}" is required.', name)
    try:
        return recipe_class(**conformed)
    except CombinatorError:
        raise
    except (TypeError, ValueError, ImportError) as error:  # a plugin's own validation
        raise SpecError(str(error)) from error


def resolve(value: Any, *roles: type[Recipe]) -> Any:
    """A recipe in one of the roles, from a recipe, a name, a table or a foreign object."""
    if isinstance(value, roles):
        return value
    if isinstance(value, str):
        return _from_name(value, {}, roles)
    if isinstance(value, Mapping):
        kind, parameters = split_table(value)
        return _from_name(kind, parameters, roles, "kind")
    is_foreign = not isinstance(value, Recipe | int | float | list | None)
    if Learner in roles and is_foreign and (adapted := installed().adapt(value)):
        return adapted
    wanted = " or ".join(role.__name__.lower() for role in roles)
    raise SpecError(f"expected a {wanted} or its name, but got {brief(value)}.")


def split_table(table: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """A table's `kind`, and its other keys."""
    parameters = dict(table)
    if "kind" not in parameters:
        _check_reserved(parameters, ["kind"], ())
        raise SpecError('the table needs a "kind", such as kind = "tree".', "kind")
    with located("kind"):
        return conform(parameters.pop("kind"), str), parameters


def resolve_members(value: Any) -> FrozenMap[Learner]:
    """Named learners, from a mapping, from a list (named by kind) or from a grid."""
    if _is_recipe_table(value):
        value = [value]
    if not isinstance(value, Mapping | list | tuple) or not value:
        raise SpecError(f"expected a mapping or list of learners, but got {brief(value)}.")
    is_named = isinstance(value, Mapping)
    entries = value.items() if isinstance(value, Mapping) else enumerate(value)
    members: dict[str, Learner] = {}
    seen: Counter[str] = Counter()
    for key, entry in entries:
        name = key if is_named else None
        if isinstance(entry, tuple) and len(entry) == 2 and not is_named:
            name, entry = entry
        with located(key if isinstance(key, str) else brief(key)):
            for label, member in _expand(name, entry).items():
                if name is None:
                    seen[label] += 1
                    label += f"_{seen[label]}" if seen[label] > 1 else ""
                _check_name(label, members)
                members[label] = member
    return FrozenMap(members)


def resolve_learners(value: Any) -> Learner | FrozenMap[Learner]:
    """One learner, or several by name."""
    if _is_recipe_table(value):
        is_one = "grid" not in value
    elif isinstance(value, Mapping):  # a number is no member, so this table has lost its kind
        is_one = any(isinstance(item, int | float) for item in value.values())
    else:
        is_one = not isinstance(value, list | tuple)
    return cast(Learner, resolve(value, Learner)) if is_one else resolve_members(value)


def kind_of(recipe: Recipe) -> str:
    """A short name: the registry's if it has one, and the inner learner's for a mere view."""
    if recipe.takes_inner_name:
        return kind_of(recipe.parameters()["learner"])
    return installed().name_of(recipe) or type(recipe).__name__.lower().strip("_")


def _check_reserved(keys: Iterable[str], reserved: list[str], known: Collection[str]) -> None:
    """Refuse a key whose nearest spelling is a reserved word."""
    for key in keys:
        if key not in known and key not in reserved:
            hint = suggest(key, [*reserved, *known])
            if any(f'"{word}"' in hint for word in reserved):
                raise SpecError(f'unknown key "{key}". {hint}', str(key))


def _is_recipe_table(value: Any) -> bool:
    return isinstance(value, Mapping) and isinstance(value.get("kind"), str)


def _expand(name: Any, entry: Any) -> dict[Any, Learner]:
    if _is_recipe_table(entry) and "grid" in entry:
        kind, fixed = split_table(entry)
        with located("grid"):
            lists = conform(fixed.pop("grid"), dict[str, Any])
        return _grid(name or kind, kind, fixed, lists)
    member = resolve(entry, Learner)
    return {kind_of(member) if name is None else name: member}


def _check_name(name: Any, taken: Mapping[str, Learner]) -> None:
    if not isinstance(name, str) or not name:
        raise SpecError(f"a member's name must be text, but is {brief(name)}.")
    if name in ("ensemble", "(mean)", "(best)"):
        raise SpecError(f'"{name}" names a row of the summaries. Choose another name.')
    if "__" in name:
        raise SpecError('a name may not hold "__", which separates the parts of a parameter path.')
    if name in taken:
        raise SpecError(f'two members are named "{name}".')


def _from_name(
    name: str, parameters: Mapping[str, Any], roles: tuple[type[Recipe], ...], *place: str
) -> Recipe:
    with located(*place):
        recipe_class = installed().find(conform(name, str), roles)
    selects = issubclass(recipe_class, Learner) and "columns" not in recipe_class.signature()
    if selects:
        _check_reserved(parameters, ["columns", "grid"], recipe_class.signature())
    if selects and "columns" in parameters:
        inner = build(recipe_class, {k: v for k, v in parameters.items() if k != "columns"})
        return _from_name(
            "select", {"learner": inner, "columns": parameters["columns"]}, (Learner,)
        )
    built: Recipe = build(recipe_class, parameters)
    return built


def _conformed(recipe_class: type[Recipe], parameters: Mapping[str, Any]) -> dict[str, Any]:
    recipe_class.check_keys(parameters)
    signature, conformed = recipe_class.signature(), {}
    for name, value in parameters.items():
        with located(name):
            conformed[name] = conform(value, signature[name].annotation, _resolve_nested)
    return conformed


def _resolve_nested(value: Any, options: tuple[Any, ...]) -> Any:
    roles = tuple(role for option in options for role in HOOKS if _is_role(option, role))
    if value is None and type(None) in options:
        return NotImplemented
    for option in options:
        is_literal = typing.get_origin(option) is Literal
        if is_literal and isinstance(value, str) and value in typing.get_args(option):
            return NotImplemented
    if Mapping[str, Learner] in options:
        return resolve_learners(value) if Learner in roles else resolve_members(value)
    takes_more = any(option is not type(None) and not _takes_recipes(option) for option in options)
    if takes_more and isinstance(value, int | float | list | tuple):
        return NotImplemented
    return resolve(value, *roles) if roles else NotImplemented


def _takes_recipes(annotation: Any) -> bool:
    return any(_is_role(option, Recipe) for option in options_of(annotation))


def _is_role(option: Any, role: type[Recipe]) -> bool:
    return (
        typing.get_origin(option) is None and isinstance(option, type) and issubclass(option, role)
    )


def _grid(
    prefix: str, kind: str, fixed: dict[str, Any], lists: Mapping[str, Any]
) -> dict[str, Learner]:
    with located("kind"):
        recipe_class = installed().find(kind, (Learner,))

    def built(key: str, value: Any) -> Any:
        # Nested recipes are built here, once, so that grids within grids do not multiply the work.
        is_own = key != "columns" and "__" not in key
        return _conformed(recipe_class, {key: value})[key] if is_own else value

    def make(point: dict[str, Any]) -> Learner:
        paths = {key: point.pop(key) for key in list(point) if "__" in key}
        return _changed(learner(kind, **fixed, **point), paths)

    fixed = {key: built(key, value) for key, value in fixed.items()}
    return _members_at(prefix, lists, fixed, built, make)


def _changed(recipe: Learner, changes: dict[str, Any]) -> Learner:
    from combinator.engine.specs.paths import with_parameters  # it builds on this module

    if "columns" in changes and "columns" not in recipe.signature():
        columns = changes.pop("columns")
        return learner("select", learner=_changed(recipe, changes), columns=columns)
    return cast(Learner, with_parameters(recipe, changes)) if changes else recipe


def _members_at(
    prefix: str,
    lists: Mapping[str, Any],
    fixed: Collection[str],
    built: Callable[[str, Any], Any],
    make: Callable[[dict[str, Any]], Learner],
) -> dict[str, Learner]:
    """A member for each point of a grid, named by its values."""
    axes = []
    with located("grid"):
        if not lists:
            raise SpecError("a grid needs a list of values for at least one parameter.")
        for key, values in lists.items():
            with located(key):
                if isinstance(values, range) and values[MOST_IN_GRID:]:
                    raise SpecError(f"the grid passes the limit of {MOST_IN_GRID:,} members.")
                values = conform(values, list[Any])
                if not values or key in fixed:
                    raise SpecError("list one or more values, and set the parameter nowhere else.")
            axes.append([(key, _label(value), built(key, value)) for value in values])
        if (size := math.prod(map(len, axes))) > MOST_IN_GRID:
            count = f"{size:,}" if size < 10**18 else "too many"
            raise SpecError(f"the grid has {count} members; the limit is {MOST_IN_GRID:,}.")
        members = {}
        for point in itertools.product(*axes):
            name = f"{prefix}({', '.join(f'{key}={label}' for key, label, _ in point)})"
            name = name.replace("__", ".")
            if name in members:
                raise SpecError(f"the grid holds {name} twice.")
            members[name] = make({key: value for key, _, value in point})
    return members


def _label(value: Any) -> str:
    if isinstance(value, int):
        return brief(value)
    return f"{value:.12g}" if isinstance(value, float) else str(value).replace("__", "_")
