"""The presets of a forecaster, as the tables of a spec."""

from typing import Any

_TREES = {
    "kind": "boost",
    "rounds": 150,
    "learning_rate": 0.1,
    "loss": "absolute",
    "learner": {"kind": "tree", "max_leaves": 16, "min_leaf": 20},
}
_LOCAL = {"ets": {"kind": "ets"}, "theta": {"kind": "theta"}}

PRESETS: dict[str, dict[str, Any]] = {
    "fast": {"kind": "stack", "members": _LOCAL, "combiner": "mean"},
    "default": {"kind": "stack", "members": _LOCAL | {"trees": _TREES}, "combiner": "mean"},
    "full": {"kind": "stack", "members": _LOCAL | {"trees": _TREES, "linear": {"kind": "linear"}}},
}
