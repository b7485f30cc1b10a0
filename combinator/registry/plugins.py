"""Loading the installed plugins, each apart from the others, and looking names up in them."""

import functools
from collections.abc import Iterable, Mapping
from importlib import metadata
from typing import Any, NamedTuple

import pluggy

from combinator.contracts.booster import Booster
from combinator.contracts.combiner import Combiner
from combinator.contracts.learner import Learner
from combinator.contracts.loss import Loss
from combinator.contracts.recipe import Recipe
from combinator.errors import CombinatorError, SpecError, suggest, warn
from combinator.registry import hooks

HOOKS: dict[type[Recipe], str] = {
    Learner: "combinator_learners",
    Combiner: "combinator_combiners",
    Booster: "combinator_boosters",
    Loss: "combinator_losses",
}


class Plugin(NamedTuple):
    name: str
    package: str
    version: str
    recipes: Mapping[type[Recipe], Mapping[str, type[Recipe]]]

    def __str__(self) -> str:
        return f'"{self.name}" (from {self.package})'


class Registry:
    def __init__(self, entry_points: Iterable[metadata.EntryPoint]) -> None:
        self.plugins: list[Plugin] = []
        self.failures: dict[str, str] = {}
        self._manager = _new_manager()
        for entry in sorted(entry_points, key=lambda entry: (entry.name, entry.value)):
            package, version = (entry.dist.name, entry.dist.version) if entry.dist else ("?", "?")
            plugin = Plugin(entry.name, package, version, {})
            try:
                self._add(plugin, entry.load())
            except (Exception, SystemExit) as error:
                self.failures[str(plugin)] = f"{type(error).__name__}: {error}"
                warn(f"The plugin {plugin} failed to load: {self.failures[str(plugin)]}")

    def _add(self, plugin: Plugin, module: object) -> None:
        alone = _new_manager()
        alone.register(module)
        alone.check_pending()
        recipes = {}
        for role, hook in HOOKS.items():
            for offered in getattr(alone.hook, hook)():
                if not isinstance(offered, Mapping):
                    raise TypeError(f"{hook} must return a mapping of names to classes")
                recipes[role] = offered
        self._manager.register(module, name=str(plugin))
        self.plugins.append(plugin._replace(recipes=recipes))

    def find(self, name: str, roles: tuple[type[Recipe], ...]) -> type[Recipe]:
        """The class with this name, in the first role that has one."""
        for role in roles:
            owners = [plugin for plugin in self.plugins if name in plugin.recipes.get(role, ())]
            if len(owners) > 1:
                raise SpecError(
                    f'the name "{name}" is claimed by the plugins '
                    f"{' and '.join(map(str, owners))}. Uninstall one of them."
                )
            if owners:
                found = owners[0].recipes[role][name]
                if not (isinstance(found, type) and issubclass(found, role)):
                    raise SpecError(
                        f'"{name}" of the plugin {owners[0]} is no {role.__name__} class.'
                    )
                return found
        known = [known for role in roles for known in self.names(role)]
        broken = "".join(
            f" The plugin {p} failed to load: {why}" for p, why in self.failures.items()
        )
        wanted = " or ".join(role.__name__.lower() for role in roles)
        raise SpecError(f'unknown {wanted} "{name[:100]}". {suggest(name, known)}{broken}')

    def names(self, role: type[Recipe]) -> list[str]:
        """Plain names first, then families such as `sklearn.*`."""
        found = {name for plugin in self.plugins for name in plugin.recipes.get(role, ())}
        return sorted(found, key=lambda name: ("." in name, name))

    def name_of(self, recipe: Recipe) -> str | None:
        if recipe.kind:
            return recipe.kind
        offers = [offered for plugin in self.plugins for offered in plugin.recipes.values()]
        # A mapping that makes its classes on demand is costly to walk, and they state their kind.
        for offered in sorted(offers, key=lambda offered: not isinstance(offered, dict)):
            for name, recipe_class in offered.items():
                if recipe_class is type(recipe):
                    return name
        return None

    def adapt(self, obj: object) -> Learner | None:
        for adapter in reversed(self._manager.hook.combinator_adapt.get_hookimpls()):
            try:
                adapted: Any = adapter.function(*[obj for _ in adapter.argnames])
            except CombinatorError:
                raise
            except Exception as error:
                warn(f"The plugin {adapter.plugin_name} failed to adapt an object: {error!r}")
                continue
            if isinstance(adapted, Learner):
                return adapted
        return None


def _new_manager() -> pluggy.PluginManager:
    manager = pluggy.PluginManager(hooks.PROJECT)
    manager.add_hookspecs(hooks)
    return manager


@functools.cache
def installed() -> Registry:
    """The registry of this environment, read on first use."""
    return Registry(metadata.entry_points(group=hooks.PROJECT))
