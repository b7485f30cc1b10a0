"""The example kind of target, installed as a stranger's would be."""

import subprocess
import sys
from pathlib import Path

from tests.installing import install_offline

EXAMPLE = Path(__file__).parents[2] / "examples" / "combinator-compass"


def test_a_direction_works_wherever_a_value_does(tmp_path):
    environment = install_offline(EXAMPLE, tmp_path / "site")
    uses = Path(__file__).with_name("compass_uses.py")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", uses]
    done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
