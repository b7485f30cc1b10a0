"""What MkDocs needs to build the site: its files, and the lists of names in the reference."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

import combinator as cb
from combinator.engine.registry.plugins import HOOKS, installed

ROOT = Path(__file__).parents[1]
PUBLISHED = (
    "README.md",
    "LICENSE",
    "docs/*.md",
    "docs/*.png",
    "examples/*.*",
    "examples/*/README.md",
    "examples/combinator-compass/*/*.py",
    "tests/reference/README.md",
)
# An author needs every field and method, but a user only a recipe's docstring.
FOR_AN_AUTHOR = "{heading_level: 2, show_if_no_docstring: true, inherited_members: true}"
FOR_A_RECIPE = "{members: false, show_bases: false, show_root_heading: false}"


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Lay the site out as the repository is, so that the same links work in both."""
    theme = [file for file in files if file.src_dir != config.docs_dir]
    paths = [path.relative_to(ROOT) for pattern in PUBLISHED for path in ROOT.glob(pattern)]
    ours = [
        File(str(path), str(ROOT), config.site_dir, config.use_directory_urls) for path in paths
    ]
    return Files([*theme, *ours])


def on_page_markdown(markdown: str, **_: Any) -> str:
    """Replace each `<!-- list: WHAT -->` by its entries, so that a new name appears unasked."""
    return re.sub(r"<!-- list: (\w+) -->", lambda mark: "\n".join(_entries(mark[1])), markdown)


def _entries(what: str) -> Iterator[str]:
    if what == "plugin":
        for_users = re.findall(
            r"::: combinator\.(\w+)", (ROOT / "docs/reference.md").read_text("utf-8")
        )
        for name in sorted({*cb.plugin.__all__, "testing"} - set(for_users), key=str.lower):
            # The kit is loaded on first use, so a static reader finds it only at its own address.
            home = "combinator" if name == "testing" else "combinator.plugin"
            yield f"::: {home}.{name}\n    options: {FOR_AN_AUTHOR}\n"
        return
    [role] = [role for role, hook in HOOKS.items() if hook == f"combinator_{what}"]
    bundled = [plugin for plugin in installed().plugins if plugin.package == "combinator-ml"]
    names = [name for plugin in bundled for name in plugin.recipes.get(role, ()) if "." not in name]
    for name in sorted(names):
        recipe = installed().find(name, (role,))
        if getattr(cb, recipe.__name__, None) is not recipe:  # `Bag` has an entry of its own
            yield f"### `{name}`\n"
            yield f"::: {recipe.__module__}.{recipe.__name__}\n    options: {FOR_A_RECIPE}\n"


class FieldLists(griffe.Extension):
    """Show the `name : meaning` lines of a docstring without numpydoc sections as a list."""

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring and "\n---" not in obj.docstring.value:
            text = obj.docstring.value
            obj.docstring.value = re.sub(r"^(\w+(?:, \w+)*) : ", r"- `\1`: ", text, flags=re.M)
