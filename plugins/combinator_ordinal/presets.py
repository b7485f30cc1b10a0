"""The presets: the members for classes, proportional odds, and regressors on the rank."""

from typing import Any

import combinator

# By preset, the members of the preset for values that are fitted to the rank.
ON_RANK = {
    "fast": ("spline", "kernel"),
    "default": ("spline", "kernel", "forest", "spline_boost", "ratio_boost"),
    "full": ("spline", "kernel", "forest", "extra_trees", "spline_boost", "ratio_boost", "net"),
}
# These have no leave-one-out or out-of-bag predictions, so folds within folds would be slow.
HELD_OUT_ONCE = {"spline_boost": 0.25, "ratio_boost": 0.25, "net": 0.25}
MOST_COLUMNS = 1000


def preset_table(name: str) -> dict[str, Any]:
    """A stack, as a spec's table. Each member keeps the limits that it has in its own preset."""
    classes = combinator.preset(name, "classification").parameters()
    values = combinator.preset(name, "regression").parameters()
    members = {"ordered_logit": _encoded("ordered_logit")}
    for key, member in classes["members"].items():
        members[key] = {"kind": "unordered", "learner": _encoded(member)}
    for key in ON_RANK[name]:
        learner, share = _encoded(values["members"][key]), HELD_OUT_ONCE.get(key)
        members[f"rank_{key}"] = {"kind": "on_rank", "learner": learner, "held_out": share}
    limits = {
        argument: dict(classes[argument] or {})
        | {f"rank_{k}": own for k, own in (values[argument] or {}).items() if k in ON_RANK[name]}
        for argument in ("skip_above", "skip_below", "sample_above")
    }
    limits["skip_above"]["ordered_logit"] = {"columns": MOST_COLUMNS}
    kept = {key: classes[key] for key in ("most_held_out", "recall", "omit_wild", "second_layer")}
    return {"kind": "stack", "members": members, "combiner": "cumulative_pool"} | kept | limits


def _encoded(learner: Any) -> dict[str, Any]:
    return {"kind": "encode", "learner": learner}
