"""The presets of a forecaster, as the tables of a spec."""

from typing import Any

Table = dict[str, Any]

_TREE: Table = {"kind": "tree", "random_splits": True}
_FOREST: Table = {
    "kind": "bag",
    "size": 40,
    "learner": _TREE | {"max_leaves": 512, "min_leaf": 20, "max_features": 0.33},
}
_BOOST: Table = {
    "kind": "boost",
    "rounds": 100,
    "learning_rate": 0.08,
    "loss": "absolute",
    "learner": _TREE | {"max_leaves": 16, "min_leaf": 50, "max_features": 0.5},
}
_LOCAL: Table = {
    "ets": {"kind": "ets"},
    "theta": {"kind": "theta"},
    "optimised_theta": {"kind": "theta", "optimised": True},
}
_KERNEL: Table = {"kind": "kernel", "rank": 128, "penalty": 3.0}
_FAST: Table = _LOCAL | {"forest": _FOREST | {"size": 15}, "kernel": _KERNEL}
_FULL: Table = _LOCAL | {
    "forest": _FOREST | {"size": 100},
    "boost": _BOOST | {"rounds": 250, "learning_rate": 0.04},
    "kernel": _KERNEL | {"rank": 256},
}
# Rolling errors overlap and share their dates, so the weights of least loss would follow noise.
_COMBINER: Table = {"kind": "weighted_median", "power": 4.0, "trim": 0.0}
_STACK: Table = {"kind": "stack", "loss": "absolute", "combiner": _COMBINER}

PRESETS: dict[str, Table] = {
    "fast": _STACK | {"members": _FAST},
    "default": _STACK | {"members": _LOCAL | {"forest": _FOREST, "boost": _BOOST}},
    "full": _STACK | {"members": _FULL, "cv": 4},
}
