"""Loading the installed plugins, each apart from the others, and looking names up in them."""

import contextlib
import functools
import pkgutil
from collections.abc import Iterable, Iterator, Mapping
from importlib import metadata
from typing import Any, NamedTuple

import pluggy

from combinator.contracts.booster import Booster
from combinator.contracts.combiner import Combiner
from combinator.contracts.exporting import Exporter
from combinator.contracts.fields import conform
from combinator.contracts.learner import Learner
from combinator.contracts.loss import Loss
from combinator.contracts.metric import Metric
from combinator.contracts.recipe import Recipe
from combinator.data.targets import Target, Task
from combinator.engine.registry import hooks
from combinator.errors import CombinatorError, SpecError, suggest, warn

HOOKS: dict[type[Recipe], str] = {
    Learner: "combinator_learners",
    Combiner: "combinator_combiners",
    Booster: "combinator_boosters",
    Loss: "combinator_losses",
    Metric: "combinator_metrics",
}
_ALL_HOOKS: dict[type, str] = {**HOOKS, Target: "combinator_targets"}


class Plugin(NamedTuple):
    name: str
    package: str
    version: str
    recipes: Mapping[type, Mapping[str, Any]]
    exporters: Mapping[str, Exporter] = {}

    def __str__(self) -> str:
        return f'"{self.name}" (from {self.package})'


class Registry:
    def __init__(self, entry_points: Iterable[metadata.EntryPoint]) -> None:
        self.plugins: list[Plugin] = []
        self.failures: dict[str, str] = {}
        self._manager = _new_manager()
        self.hook = self._manager.hook
        self._hookless: list[tuple[Plugin, object]] = []
        for entry in sorted(entry_points, key=lambda entry: (entry.name, entry.value)):
            package, version = (entry.dist.name, entry.dist.version) if entry.dist else ("?", "?")
            plugin = Plugin(entry.name, package, version, {})
            with self._apart(plugin):
                self._add(plugin, entry.load())

    @contextlib.contextmanager
    def _apart(self, plugin: Plugin) -> Iterator[None]:
        """Report a plugin's failure once, and go on."""
        try:
            yield
        except (Exception, SystemExit) as error:
            why = f"{type(error).__name__}: {error}"
            if self.failures.get(str(plugin)) != why:
                self.failures[str(plugin)] = why
                warn(f"The plugin {plugin} failed to load: {why}")

    def _add(self, plugin: Plugin, module: object) -> None:
        alone = _new_manager()
        alone.register(module)
        callers = alone.get_hookcallers(module)
        if not callers:
            self._hookless.append((plugin, module))
            self.failures[str(plugin)] = "it has no function marked with @cb.hookimpl."
            return
        for caller in callers:
            if not caller.has_spec() and not caller.get_hookimpls()[0].optionalhook:
                hint = suggest(
                    caller.name, [*_ALL_HOOKS.values(), "combinator_adapt", "combinator_exporters"]
                )
                raise ValueError(f'unknown hook "{caller.name}". {hint}')
        recipes = {}
        for role, hook in _ALL_HOOKS.items():
            for offered in getattr(alone.hook, hook)():
                if not isinstance(offered, Mapping):
                    raise TypeError(f"{hook} must return a mapping of names to classes")
                recipes[role] = offered
        exporters = dict(*alone.hook.combinator_exporters())
        self._manager.register(module, name=str(plugin))
        self.plugins.append(plugin._replace(recipes=recipes, exporters=exporters))
        self.failures.pop(str(plugin), None)

    def _catch_up(self) -> None:
        """A plugin that builds a recipe while it is imported is first seen without its hooks."""
        waiting, self._hookless = self._hookless, []
        for plugin, module in waiting:
            with self._apart(plugin):
                self._add(plugin, module)

    def find(self, name: str, roles: tuple[type, ...]) -> Any:
        """The class with this name, in the first role that has one."""
        name = conform(name, str)  # or else a plugin would take the blame
        self._catch_up()
        for role in roles:
            claims = {}
            for plugin in self.plugins:
                with self._apart(plugin):
                    if name in plugin.recipes.get(role, ()):
                        claims[str(plugin)] = plugin.recipes[role][name]
            if claims:
                return _only_claim(name, role, claims)
        known = [known for role in roles for known in self.names(role)]
        wanted = " or ".join(role.__name__.lower() for role in roles)
        raise SpecError(f'unknown {wanted} "{name[:100]}". {suggest(name, known)}{self._broken()}')

    def exporter(self, name: str) -> Exporter:
        """The function that writes the format of this name."""
        self._catch_up()
        owners = [plugin for plugin in self.plugins if name in plugin.exporters]
        if not owners:
            raise SpecError(f'no plugin writes the format "{name}".{self._broken()}')
        if len(owners) > 1:
            raise SpecError(
                f'the format "{name}" is claimed by the plugins {" and ".join(map(str, owners))}. '
                "Keep only one."
            )
        return owners[0].exporters[name]

    def _broken(self) -> str:
        return "".join(f" The plugin {p} failed to load: {why}" for p, why in self.failures.items())

    def names(self, role: type) -> list[str]:
        """Plain names first, then families such as `sklearn.*`."""
        self._catch_up()
        found: set[str] = set()
        for plugin in self.plugins:
            with self._apart(plugin):
                found.update(conform(name, str) for name in plugin.recipes.get(role, ()))
        return sorted(found, key=lambda name: ("." in name, name))

    def name_of(self, recipe: Recipe) -> str | None:
        if recipe.kind:
            return recipe.kind
        self._catch_up()
        offers = [(p, offered) for p in self.plugins for offered in p.recipes.values()]
        # A mapping that makes its classes on demand is costly to walk, and they state their kind.
        for plugin, offered in sorted(offers, key=lambda offer: not isinstance(offer[1], dict)):
            with self._apart(plugin):
                for name, recipe_class in offered.items():
                    if recipe_class is type(recipe):
                        return name
        return None

    def adapt(self, obj: object) -> Learner | None:
        self._catch_up()
        for adapter in reversed(self._manager.hook.combinator_adapt.get_hookimpls()):
            try:
                adapted = adapter.function(*[obj for _ in adapter.argnames])
                if not isinstance(adapted, Learner | None):
                    raise TypeError("combinator_adapt must return a learner or None")
            except CombinatorError:
                raise
            except Exception as error:
                warn(f"The plugin {adapter.plugin_name} failed to adapt an object: {error!r}")
                continue
            if adapted is not None:
                return adapted
        return None


def _only_claim(name: str, role: type, claims: Mapping[str, Any]) -> Any:
    owners = " and ".join(claims)
    if len(claims) > 1:
        raise SpecError(f'the name "{name}" is claimed by the plugins {owners}. Keep only one.')
    [found] = claims.values()
    if not (isinstance(found, type) and issubclass(found, role)):
        raise SpecError(f'"{name}" of the plugin {owners} is no {role.__name__} class.')
    parameters = found.signature() if issubclass(found, Recipe) else {}
    if reserved := sorted({"kind", "grid"} & set(parameters)):
        raise SpecError(
            f'"{name}" of the plugin {owners} has a parameter "{reserved[0]}", a word that specs '
            "reserve. The plugin must rename it."
        )
    return found


def _new_manager() -> pluggy.PluginManager:
    manager = pluggy.PluginManager(hooks.PROJECT)
    manager.add_hookspecs(hooks)
    return manager


@functools.cache
def installed() -> Registry:
    """The registry of this environment, read on first use."""
    return Registry(metadata.entry_points(group=hooks.PROJECT))


def target_of(task: Task) -> Target:
    """The kind of target of this name, before it has read any."""
    kind: Target = installed().find(task, (Target,))()
    return kind


def estimator_of(task: Task) -> Any:
    """The estimator class that fits this kind of target."""
    return pkgutil.resolve_name(target_of(task).estimator)
