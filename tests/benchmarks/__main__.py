"""`python -m tests.benchmarks [NAME ...]` runs the benchmarks, one process after another."""

import os
import subprocess
import sys
from pathlib import Path

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def main(wanted):
    modules = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    names = [path.stem for path in modules if "\ndef main(" in path.read_text(encoding="utf-8")]
    if unknown := set(wanted) - set(names):
        sys.exit(f"There is no benchmark {min(unknown)}. Choose from: {', '.join(names)}.")
    for name in wanted or names:
        print(f"\n== {name}", flush=True)
        command = [sys.executable, "-m", f"{__package__}.{name}"]
        subprocess.run(command, env=os.environ | ONE_THREAD, check=True)


if __name__ == "__main__":
    main(sys.argv[1:])
