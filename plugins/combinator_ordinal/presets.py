"""The presets: those for classes, joined by members that know the order."""

from typing import Any

from combinator import preset

# By preset, the members of the preset for values that are fitted to the rank.
ON_RANK = {
    "fast": ("spline", "kernel"),
    "default": ("spline", "kernel", "forest", "ratio_boost"),
    "full": ("spline", "kernel", "extra_trees", "ratio_boost", "net", "metric_kernel"),
}
# These have no leave-one-out or out-of-bag predictions, so folds within folds would be slow.
HELD_OUT_ONCE = {"ratio_boost": 0.25, "net": 0.25, "metric_kernel": 0.25}
# By preset, the members of the preset for classes that are also fitted at each cut.
BY_CUT = {"fast": ("spline",), "default": ("spline_boost",), "full": ("spline_boost",)}
MOST_COLUMNS, MOST_CLASSES_BY_CUT = 1000, 12
LIMITS = ("skip_above", "skip_below", "sample_above", "sample_if_long")


def preset_table(name: str) -> dict[str, Any]:
    """A stack, as a spec's table. A member keeps the limits that it has in its own preset."""
    classes = preset(name, "classification").parameters()
    values = preset(name, "regression").parameters()
    stack = {key: classes[key] for key in ("most_held_out", "recall", "omit_wild", "second_layer")}
    stack |= {key: dict(classes[key] or {}) for key in LIMITS}
    members = {"ordered_logit": _around("encode", "ordered_logit")}
    stack["skip_above"]["ordered_logit"] = {"columns": MOST_COLUMNS}
    for key, member in classes["members"].items():
        members[key] = _reduced("unordered", member)
    for key in ON_RANK[name]:
        member = _reduced("on_rank", values["members"][key])
        members[f"rank_{key}"] = member | {"held_out": HELD_OUT_ONCE.get(key)}
        for limits in LIMITS:
            if key in (values[limits] or {}):
                stack[limits][f"rank_{key}"] = values[limits][key]
    at_cuts = {key: classes["members"][key] for key in BY_CUT[name]}
    if name != "fast":
        at_cuts["kernel"] = {"kind": "kernel", "rank": 128}
    for key, member in at_cuts.items():
        members[f"cut_{key}"] = _reduced("by_cut", member)
        stack["skip_above"][f"cut_{key}"] = {
            "columns": MOST_COLUMNS,
            "classes": MOST_CLASSES_BY_CUT,
        }
    return {"kind": "stack", "members": members, "combiner": "cumulative_pool", **stack}


def _reduced(kind: str, learner: Any) -> dict[str, Any]:
    return _around(kind, _around("encode", learner))


def _around(kind: str, learner: Any) -> dict[str, Any]:
    return {"kind": kind, "learner": learner}
