"""The docstrings' examples work as printed, and the reference leaves nothing out."""

import doctest
import importlib
import inspect
import re
import runpy
import tomllib
from pathlib import Path

import griffe
import pytest
from matplotlib import pyplot

import combinator as cb
from combinator.engine.registry.plugins import HOOKS, installed

ROOT = Path(__file__).parents[1]


def modules_with_examples():
    for top, pattern in ((ROOT, "combinator/**/*.py"), (ROOT / "plugins", "**/*.py")):
        for path in sorted(top.glob(pattern)):
            if ">>> " in path.read_text(encoding="utf-8"):
                name = ".".join(path.relative_to(top).with_suffix("").parts)
                yield name.removesuffix(".__init__")


@pytest.mark.filterwarnings("error::combinator.CombinatorWarning")
@pytest.mark.parametrize("name", list(modules_with_examples()))
def test_a_modules_examples_print_what_they_show(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    # With no globals, an example must import what it uses, as its reader must.
    for example in doctest.DocTestFinder().find(importlib.import_module(name), globs={}):
        runner.run(example)
    pyplot.close("all")
    assert runner.tries
    assert not runner.failures


def entries(page):
    """The dotted names that a page of the reference shows, once its lists are filled in."""
    fill = runpy.run_path(str(ROOT / "docs" / "site_hooks.py"))["on_page_markdown"]
    return re.findall(r"^::: (\S+)", fill((ROOT / "docs" / page).read_text(encoding="utf-8")), re.M)


@pytest.fixture(scope="module")
def source():
    """The package as the site reads it, where a type alias can have a docstring too."""
    return griffe.load("combinator", search_paths=[ROOT])


def test_every_public_name_has_a_docstring_of_its_own(source):
    paths = [*cb.__all__, *(f"plugin.{name}" for name in cb.plugin.__all__)]
    assert [path for path in paths if not source[path].docstring] == []


def test_every_public_name_is_in_the_reference():
    paths = entries("reference.md") + entries("plugin-reference.md")
    shown = {part for path in paths for part in path.split(".")[1:]}
    assert {*cb.__all__, *cb.plugin.__all__} - shown == set()


def documented_parameters(thing):
    sections = griffe.Docstring(inspect.getdoc(thing)).parse("numpy", warnings=False)
    listed = [section.value for section in sections if section.kind.value == "parameters"]
    return {parameter.name.lstrip("*") for section in listed for parameter in section}


def test_a_users_name_has_an_example_and_documents_each_parameter():
    names = [path.split(".")[1] for path in entries("reference.md") if path.count(".") == 1]
    things = [getattr(cb, name) for name in names if name != "plots"]
    things += [getattr(cb.plots, name) for name in cb.plots.__all__]
    assert [thing.__name__ for thing in things if ">>> " not in thing.__doc__] == []
    for thing in things:
        if not (inspect.isclass(thing) and issubclass(thing, Exception)):
            assert documented_parameters(thing) == set(inspect.signature(thing).parameters), thing


@pytest.mark.parametrize("role", HOOKS, ids=lambda role: role.__name__)
def test_a_bundled_recipe_documents_each_parameter(role):
    bundled = [plugin for plugin in installed().plugins if plugin.package == "combinator-ml"]
    offers = [plugin.recipes.get(role, {}) for plugin in bundled if plugin.name != "sklearn"]
    recipes = [recipe for offer in offers for recipe in offer.values()]
    assert recipes
    for recipe in recipes:
        assert recipe.__doc__, recipe
        # These take the parameters of a library, or the names of the installed kinds of target.
        if not issubclass(recipe, cb.plugin.LibraryLearner | cb.ByTask):
            assert documented_parameters(recipe) == set(recipe.signature()), recipe


def test_the_version_is_the_projects():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert cb.__version__ == project["version"]
