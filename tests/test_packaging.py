"""The built wheel works outside the checkout, with and without the optional libraries."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import combinator as cb
from combinator import command_line

ROOT = Path(__file__).parents[1]
PLUGINS = sorted(path.parent.name for path in ROOT.glob("plugins/*/__init__.py"))

FIT_WITHOUT_EXTRAS = """
import numpy as np
import combinator as cb

X = np.random.default_rng(0).normal(size=(80, 2))
y = X @ [1.0, -2.0]
members = ["linear", "sklearn.Ridge", cb.Bag("tree", size=5), cb.Boost("stump", rounds=5)]
for recipe in (None, cb.Stack(members)):
    assert cb.Regressor(recipe, random_state=0).fit(X, y).score(X, y) > 0.9
"""

ASK_FOR_EXTRAS = """
for name in ("xgboost", "lightgbm"):
    try:
        cb.learner(name)
    except cb.SpecError as error:
        print(error)
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder with the wheel, built offline, installed in it."""
    folder = tmp_path_factory.mktemp("site")
    options = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation", "--target", folder]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, ROOT], check=True)
    return folder


@pytest.fixture
def python(site, tmp_path):
    """Runs Python on the installed wheel, away from the checkout, and returns what it prints."""

    def run(*arguments):
        command, environment = [sys.executable, *arguments], os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    return run


def test_every_package_comes_from_the_wheel_and_is_typed(python, site):
    packages = ["combinator", *PLUGINS]
    folders = python("-c", f"for name in {packages}: print(*__import__(name).__path__)")
    assert folders.splitlines() == [str(site / name) for name in packages]
    assert {path.parent.name for path in site.glob("*/py.typed")} == set(packages)


@pytest.fixture
def kernels(site):
    """Lends the wheel what the checkout has compiled. numba ignores it if the source differs."""
    for package in (ROOT / "combinator", *(ROOT / "plugins" / name for name in PLUGINS)):
        for path in package.rglob("*.nb[ic]"):
            copy = site / path.relative_to(package.parent)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy)


@pytest.mark.usefixtures("kernels")
def test_the_wheel_runs_the_main_job_and_needs_the_extras_only_for_their_learners(python, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    *members, ensemble = map(str.split, python("examples/penguins.py").splitlines()[3:])
    assert [row[0] for row in members] == [
        "forest",
        "boosted_trees",
        "ridge",
        "xgboost",
        "lightgbm",
    ]
    assert sum(float(row[1]) for row in members) == pytest.approx(1, abs=0.005)
    # RMSE is convex, so a weighted mean of members loses no more than the same mean of losses.
    assert float(ensemble[1]) < sum(float(weight) * float(loss) for _, weight, loss in members)

    imported = python("-c", FIT_WITHOUT_EXTRAS + "import sys; print(*sys.modules)").split()
    assert not {"xgboost", "lightgbm", "onnx", "combinator_onnx.rows"} & set(imported)

    hide = "import sys; sys.modules.update(xgboost=None, lightgbm=None)"
    errors = python("-c", hide + FIT_WITHOUT_EXTRAS + ASK_FOR_EXTRAS)
    assert 'pip install "combinator-ml[xgboost]"' in errors
    assert 'pip install "combinator-ml[lightgbm]"' in errors


def names_used(path):
    """The dotted names that a file imports, with `cb.name` written out."""
    source = path.read_text(encoding="utf-8")
    home = "combinator.plugin" if "import combinator.plugin as cb" in source else "combinator"
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names=aliases):
                yield from (alias.name for alias in aliases)
            case ast.ImportFrom(module=module, names=aliases):
                yield from (f"{module}.{alias.name}" for alias in aliases)
            case ast.Attribute(value=ast.Name(id="cb" | "combinator"), attr=name):
                yield f"{home}.{name}"
            case ast.Attribute(attr="table"):  # what `Features` views has no public name
                yield "combinator.data.features.Table"


def test_plugins_use_only_public_names():
    public = {f"combinator.{name}" for name in cb.__all__}
    public |= {
        f"combinator.plugin.{name}" for name in [*cb.plugin.__all__, *cb.plugin._ON_FIRST_USE]
    }
    public |= {f"combinator.command_line.{name}" for name in [*command_line.__all__, "Job"]}
    files = [*ROOT.glob("plugins/**/*.py"), *ROOT.glob("examples/*/combinator_*/**/*.py")]
    used = {name for path in files for name in names_used(path) if name.startswith("combinator.")}
    assert "combinator.plugin.hookimpl" in used
    assert used - public == set()
