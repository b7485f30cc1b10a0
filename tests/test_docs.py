"""The examples in the README and in every page under docs/ work as printed."""

import contextlib
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pandas as pd
import pytest

import combinator as cb
from combinator.engine.registry import hooks
from combinator.tools.cli.commands import main
from tests.installing import install_offline
from tests.processes import run_script

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    """Each fenced block's first line number and text."""
    text = page.read_text(encoding="utf-8")
    fence = rf"^ *```{language}\b[^\n]*\n(.*?)^ *```"
    return [
        (text.count("\n", 0, found.start(1)) + 1, textwrap.dedent(found[1]))
        for found in re.finditer(fence, text, re.MULTILINE | re.DOTALL)
    ]


def script_of(page):
    """The page's Python blocks, padded so that a traceback gives the page's line numbers."""
    script = ""
    for line, code in blocks(page, "python"):
        script += "\n" * (line - 1 - script.count("\n")) + code
    return script


SCRIPTS = {str(page.relative_to(ROOT)): script for page in PAGES if (script := script_of(page))}
SPECS = {
    f"{page.relative_to(ROOT)}:{line}": spec
    for page in PAGES
    for line, spec in blocks(page, "toml")
    if spec.startswith("task =")
}


@pytest.mark.parametrize("page", SCRIPTS)
def test_a_pages_python_blocks_run_in_order(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "page.py").write_text(SCRIPTS[page], encoding="utf-8")
    run_script(tmp_path / "page.py")


@pytest.mark.parametrize("place", SPECS)
def test_a_spec_loads(place, tmp_path):
    (tmp_path / "spec.toml").write_text(SPECS[place], encoding="utf-8")
    assert isinstance(cb.from_toml(tmp_path / "spec.toml"), cb.Regressor | cb.Classifier)


def run_commands(page, folder, environment=None):
    """The page's `combinator` commands, in order; in new processes if they need an environment."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    shell = "".join(code for _, code in blocks(page, "sh"))
    commands = re.findall(r"(?:^|bin/)(combinator .*)", shell, re.MULTILINE)
    for command in map(shlex.split, commands):
        if environment:
            subprocess.run(
                [sys.executable, "-m", *command], cwd=folder, env=environment, check=True
            )
        else:
            with contextlib.chdir(folder):
                main(command[1:], standalone_mode=False)
    return commands


def test_the_readmes_three_commands_make_predictions_and_a_report(tmp_path):
    assert len(run_commands(ROOT / "README.md", tmp_path)) == 3
    masses = pd.read_csv(ROOT / "examples" / "penguins.csv")["body_mass_g"]
    found = pd.read_csv(tmp_path / "predictions.csv")
    assert masses.between(found["lower"], found["upper"]).mean() > 0.85
    assert "Held-out RMSE" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_command_line_page_runs_every_command(tmp_path):
    commands = run_commands(ROOT / "docs" / "command-line.md", tmp_path)
    assert {command.split()[1] for command in commands} == set(main.commands)


def test_the_commands_for_durations_give_chances_that_fall_with_time(tmp_path):
    run_commands(ROOT / "docs" / "predict-durations.md", tmp_path)
    found = pd.read_csv(tmp_path / "chances.csv")
    assert (found["survival_at_365"] > found["survival_at_1825"]).all()


def test_the_plugin_tutorial_yields_a_plugin_that_passes_its_test(tmp_path):
    page = ROOT / "docs" / "plugins.md"
    for _, code in [*blocks(page, "py"), *blocks(page, "toml")]:
        path = tmp_path / code.splitlines()[0].removeprefix("# ")
        path.parent.mkdir(exist_ok=True)
        path.write_text(code, encoding="utf-8")
    environment = install_offline(tmp_path / "combinator-neighbours", tmp_path / "site")
    test = [sys.executable, "-m", "pytest", "-q", "test_neighbours.py"]
    subprocess.run(test, cwd=tmp_path, env=environment, check=True)
    run_commands(page, tmp_path, environment)
    assert len(pd.read_csv(tmp_path / "near.csv")) == 344


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^):#]*)(?:#(.*?))?\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_links_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name}" not in readme] == []


def test_the_plugin_guide_names_every_hook_that_a_plugin_may_offer():
    guide = (ROOT / "docs" / "plugins.md").read_text(encoding="utf-8")
    of_the_core = {"combinator_notebook_view", "combinator_pack", "combinator_unpack"}
    offered = {name for name in vars(hooks) if name.startswith("combinator_")} - of_the_core
    assert [name for name in offered if f"`{name}(" not in guide] == []
