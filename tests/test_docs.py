"""The examples in the README and in every page under docs/ work as printed."""

import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import combinator as cb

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
    subprocess.run([sys.executable, "page.py"], cwd=tmp_path, check=True)


@pytest.mark.parametrize("place", SPECS)
def test_a_spec_loads(place, tmp_path):
    (tmp_path / "spec.toml").write_text(SPECS[place], encoding="utf-8")
    assert isinstance(cb.from_toml(tmp_path / "spec.toml"), cb.Regressor | cb.Classifier)
