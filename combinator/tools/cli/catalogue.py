"""`combinator plugins`: what is installed."""

import inspect
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator

from combinator.contracts.fields import describe
from combinator.contracts.recipe import Recipe
from combinator.data.targets import Target
from combinator.engine.registry.plugins import HOOKS, Plugin, Registry, installed
from combinator.engine.specs.building import kind_of
from combinator.errors import SpecError, suggest
from combinator.tools.cli import output

WIDTH = 100


def plugins(name: str | None) -> None:
    registry = installed()
    # Listing the names also finds the plugins that fail only then.
    names = [known for role in (*HOOKS, Target) for known in registry.names(role)]
    working = [plugin for plugin in registry.plugins if str(plugin) not in registry.failures]
    if name is None:
        parts = [_overview(plugin, in_full=False) for plugin in working]
        parts += [[f"{plugin} failed to load: {why}"] for plugin, why in registry.failures.items()]
        parts.append(["For a recipe's parameters or a plugin's full list: combinator plugins NAME"])
    else:
        parts = [_overview(plugin, in_full=True) for plugin in working if plugin.name == name]
        parts += [
            _details(name, role, plugin, registry)
            for plugin in working
            for role, offered in plugin.recipes.items()
            if name in names and name in offered
        ]
    if not parts:
        hint = suggest(name, [*names, *(plugin.name for plugin in working)])
        raise SpecError(f'No plugin or recipe that is installed and working is "{name}". {hint}')
    output.write("\n\n".join("\n".join(lines) for lines in parts) + "\n")


def _overview(plugin: Plugin, in_full: bool) -> Iterable[str]:
    yield f"{plugin.name} ({plugin.package} {plugin.version})"
    for role, offered in plugin.recipes.items():
        names = sorted(offered)
        if not in_full:
            families = Counter(name.partition(".")[0] for name in names if "." in name)
            names = [name for name in names if "." not in name]
            names += [f"{family}.* ({size})" for family, size in families.items()]
        heading = f"  {HOOKS.get(role, 'targets').removeprefix('combinator_')}: "
        yield textwrap.fill(
            ", ".join(names), WIDTH, initial_indent=heading, subsequent_indent="    "
        )
    if plugin.exporters:
        yield f"  exporters: {', '.join(sorted(plugin.exporters))}"


def _details(name: str, role: type, plugin: Plugin, registry: Registry) -> Iterator[str]:
    recipe = registry.find(name, (role,))
    source = f'the plugin "{plugin.name}" ({plugin.package} {plugin.version})'
    yield f"{name}: a {role.__name__.lower()} of {source}"
    summary, meanings = _read_docstring(recipe.__doc__ or "")
    if summary:
        yield f"\n{textwrap.indent(summary, '  ')}"
    if role is Target:
        yield f"\nFit it with --task {name}, or with {recipe.estimator.replace(':', '.')}."
        yield f"Its loss is {recipe.loss}, and its combiner {recipe.combiner}."
        yield f"Its metrics: {', '.join(recipe.metrics) or 'none'}."
        return
    signature = recipe.signature()
    yield "\nParameters:" if signature else "\nIt has no parameters."
    for key, parameter in signature.items():
        default = parameter.default
        shown = repr(kind_of(default) if isinstance(default, Recipe) else default)
        setting = f"{key} (required)" if parameter.required else f"{key} = {shown}"
        yield f"  {setting:<32} {describe(parameter.annotation)}"
        if key in meanings:
            yield textwrap.indent(meanings.pop(key), "  ")
    for meaning in meanings.values():  # of several at once, such as `**parameters`
        yield f"\n{textwrap.indent(textwrap.dedent(meaning), '  ')}"


def _read_docstring(docstring: str) -> tuple[str, dict[str, str]]:
    """The text before any numpydoc section, and the indented description of each parameter."""
    summary, *rest = re.split(r"\n+(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(docstring))
    sections = dict(zip(rest[::2], rest[1::2], strict=True))
    entries = re.findall(r"^([*\w]+).*\n((?: .*\n?)+)", sections.get("Parameters", ""), re.M)
    return summary, {key: meaning.rstrip() for key, meaning in entries}
