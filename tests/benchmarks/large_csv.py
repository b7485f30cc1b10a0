"""The command line on large files. Each cost is of a whole process, start included.

Name the parts to run, or none for all:
script : `predict` on 52 MB. Target: at most 1.5 times the time and memory of a script.
length : `predict` on ten times the rows. Target: the same memory.
read : `fit` on 500 MB with a learner that costs nothing, which shows the reading alone.
fast : `fit` on that file with the preset. Target: at most 3 times the file's size.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

PREPARE = """
import numpy as np, pandas as pd, combinator as cb
rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(ROWS, 20)).round(DECIMALS)).add_prefix("x")
X["town"] = rng.choice(["Bude", "Ayr", "Hull"], ROWS)
X.to_csv("rows.csv", index=False)
X = X[:2000]
cb.save(cb.Regressor(cb.preset("fast"), random_state=0).fit(X, X.x0 + X.x1 * X.x2), "model.zip")
"""
SCRIPT = """
import pandas as pd, combinator as cb
found = cb.load("model.zip").predict(pd.read_csv("rows.csv"))
pd.DataFrame({"prediction": found}).to_csv("peer.csv", index=False)
"""
COMMAND = ["-m", "combinator", "predict", "model.zip", "rows.csv", "--out", "ours.csv"]
SHAPES, RUNS = ((131_000, 17), (340_000, 4)), 2
# Rows repeat after this many, since formatting numbers takes far longer than reading them.
LARGE = """
import numpy as np, pandas as pd
rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(20_000, 40)).round(6)).add_prefix("x")
X["town"] = rng.choice(["Bude", "Ayr", "Hull"], len(X))
lines = X.to_csv(index=False, header=False).splitlines()
with open("rows.csv", "w") as file:
    print("id", *X, "y", sep=",", file=file)
    row = 0
    while file.tell() < 500e6:
        y = X.x0 + X.x1 * X.x2 + rng.normal(size=len(X))
        file.writelines(f"{row + n},{line},{y:.4f}\\n" for n, (line, y) in enumerate(zip(lines, y)))
        row += len(X)
"""
LONGER = """
import pandas as pd
header, rows = open("rows.csv").read().split("\\n", 1)
open("long.csv", "w").writelines([header, "\\n", *[rows] * 10])
X = pd.read_csv("rows.csv")
X.to_parquet("rows.parquet")
pd.concat([X] * 10, ignore_index=True).to_parquet("long.parquet")
"""
CONSTANT = 'task = "regression"\n[ensemble]\nkind = "constant"\n'


def cost(arguments, folder):
    """CPU seconds and peak megabytes of one process."""
    with subprocess.Popen([sys.executable, *arguments], cwd=folder) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    unit = 1e6 if sys.platform == "darwin" else 1e3
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / unit


def script():
    for rows, decimals in SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            cost(["-c", f"ROWS, DECIMALS = {rows}, {decimals}{PREPARE}"], folder)
            runs = [[cost(a, folder) for a in (COMMAND, ["-c", SCRIPT])] for _ in range(RUNS)]
            found = [np.loadtxt(f"{folder}/{name}.csv", skiprows=1) for name in ("ours", "peer")]
            size = os.stat(f"{folder}/rows.csv").st_size / 1e6
        np.testing.assert_allclose(*found, atol=1e-9)
        ours, peer = np.min(runs, axis=0)
        print(f"{rows:,} rows, {size:.0f} MB")
        for unit, mine, theirs in zip(("s", "MB"), ours, peer, strict=True):
            print(f"  ours {mine:.1f} {unit}, script {theirs:.1f} {unit}: {mine / theirs:.2f}")


def length():
    with tempfile.TemporaryDirectory() as folder:
        cost(["-c", f"ROWS, DECIMALS = 100_000, 4{PREPARE}{LONGER}"], folder)
        for ending in ("csv", "parquet"):
            for name in ("rows", "long"):
                files = [f"{name}.{ending}", "--out", f"out.{ending}"]
                seconds, peak = cost([*COMMAND[:4], *files], folder)
                print(f"predict {files[0]}: {seconds:.1f} s, {peak:.0f} MB")


def fits(parts):
    learners = {"read": "--spec constant.toml", "fast": "--task regression --preset fast"}
    with tempfile.TemporaryDirectory() as folder:
        cost(["-c", LARGE], folder)
        Path(folder, "constant.toml").write_text(CONSTANT)
        size = Path(folder, "rows.csv").stat().st_size / 1e6
        for part in parts:
            command = (
                f"-m combinator fit rows.csv --target y --drop id --out m.zip {learners[part]}"
            )
            seconds, peak = cost(command.split(), folder)
            print(f"{part}, {size:.0f} MB: {seconds:.0f} s, {peak:.0f} MB, {peak / size:.2f} times")


def main(parts):
    if "script" in parts:
        script()
    if "length" in parts:
        length()
    if fitted := [part for part in parts if part in ("read", "fast")]:
        fits(fitted)


if __name__ == "__main__":
    main(sys.argv[1:] or ["script", "length", "read", "fast"])
