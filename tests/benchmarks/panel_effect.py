"""How often the 95% interval of double machine learning covers a known effect. Target: about 95%.

The methods are those of docs/estimate-an-effect.md. Controls, treatment and outcome each have a
part that is shared within a unit, and the controls drive both treatment and outcome along curves.
"""

import time

import doubleml
import numpy as np
import pandas as pd

import combinator as cb

EFFECT = 0.5
UNITS, PERIODS = 100, 6
CONTROLS = ["a", "b", "c", "d"]


def simulate(seed):
    rng = np.random.default_rng(seed)
    unit = np.repeat(np.arange(UNITS), PERIODS)

    def clustered():
        return (rng.normal(size=UNITS)[unit] + rng.normal(size=len(unit))) / np.sqrt(2)

    panel = pd.DataFrame({name: clustered() for name in CONTROLS}).assign(unit=unit)
    confounder = np.abs(panel["a"]) + 0.5 * panel["b"]
    treatment = confounder + clustered()
    outcome = EFFECT * treatment + confounder + np.tanh(panel["c"]) + clustered()
    known = {"treatment_mean": confounder}
    known["outcome_mean"] = (EFFECT + 1) * confounder + np.tanh(panel["c"])
    return panel.assign(treatment=treatment, outcome=outcome, cluster=unit, **known)


def learner_of(recipe, seed):
    return cb.Regressor(recipe, roles={"groups": -1}, random_state=seed)


def with_doubleml(panel, recipe, seed):
    np.random.seed(seed)
    data = doubleml.DoubleMLData(
        panel, "outcome", "treatment", x_cols=[*CONTROLS, "unit"], cluster_cols="cluster"
    )
    learner = learner_of(recipe, seed)
    fitted = doubleml.DoubleMLPLR(data, learner, learner, n_folds=5).fit()
    return fitted.coef[0], fitted.se[0]


def short_stacked(panel, recipe, seed):
    x, learner = panel[[*CONTROLS, "unit"]], learner_of(recipe, seed)
    u, v = (
        panel[name] - learner.fit(x, panel[name]).held_out_prediction_
        for name in ("outcome", "treatment")
    )
    return from_residuals(panel, u, v)


def with_true_means(panel, recipe, seed):
    u, v = (panel[name] - panel[f"{name}_mean"] for name in ("outcome", "treatment"))
    return from_residuals(panel, u, v)


def from_residuals(panel, u, v):
    effect = (v @ u) / (v @ v)
    by_unit = (v * (u - effect * v)).groupby(panel["unit"]).sum()
    return effect, np.sqrt(by_unit @ by_unit) / (v @ v)


def main():
    forest = cb.Bag(cb.learner("tree", min_leaf=5, max_features=0.5), size=30)
    stack = cb.Stack({"linear": "linear", "spline": "spline", "forest": forest}, cv=5)
    methods = {
        "DoubleML": (with_doubleml, stack, 300),
        "short-stacking": (short_stacked, stack, 300),
        "true means": (with_true_means, None, 300),
        "linear alone": (short_stacked, cb.Stack(["linear"], cv=5), 100),
    }
    for name, (method, recipe, panels) in methods.items():
        method(simulate(0), recipe, 0)
        start = time.process_time()
        effects, errors = np.array([method(simulate(s), recipe, s) for s in range(panels)]).T
        print(
            f"{name}: covers {np.mean(np.abs(effects - EFFECT) < 1.96 * errors):.1%} of {panels}, "
            f"bias {effects.mean() - EFFECT:.3f}, spread {effects.std(ddof=1):.3f}, "
            f"standard error {errors.mean():.3f}, "
            f"{(time.process_time() - start) / panels:.2f} s a panel",
            flush=True,
        )


if __name__ == "__main__":
    main()
