"""The example plugin, installed as a stranger's would be and used from its README's spec."""

import re
import subprocess
import sys
from pathlib import Path

from tests.installing import install_offline

EXAMPLE = Path(__file__).parents[2] / "examples" / "combinator-steps"

USE = """
import pickle, sys
import numpy as np, pandas as pd
import combinator as cb

rng = np.random.default_rng(0)
X = pd.DataFrame({"size": rng.normal(size=200), "town": rng.choice(["a", "b", None], size=200)})
y = X["size"] + 2 * (X["town"] == "a") + rng.normal(scale=0.1, size=200)
model = cb.from_toml(sys.argv[1]).fit(X, y)
assert model.weights_ == {"line": 0.5, "boosted": 0.5, "mean": 0.0}, model.weights_
assert model.score(X, y) > 0.95
assert (pickle.loads(pickle.dumps(model)).predict(X) == model.predict(X)).all()
cb.save(model, "model.zip")
assert (cb.load("model.zip").predict(X) == model.predict(X)).all()

cb.testing.check_combiner(cb.combiner("top_mean", count=2))
cb.testing.check_booster("line_search")
"""


def test_its_combiner_and_booster_work_from_toml_and_pass_the_kit(tmp_path):
    environment, spec = install_offline(EXAMPLE, tmp_path / "site"), tmp_path / "spec.toml"
    spec.write_text(re.search(r"```toml\n(.*?)```", (EXAMPLE / "README.md").read_text(), re.S)[1])
    subprocess.run([sys.executable, "-c", USE, spec], env=environment, cwd=tmp_path, check=True)
