"""The presets for survival, as the tables of a spec."""

from typing import Any

Table = dict[str, Any]


def _hazards(learner: Table, intervals: int = 6) -> Table:
    return {"kind": "hazards", "learner": learner, "intervals": intervals}


def _boost(rounds: int, rate: float, leaves: int, l2: float, **more: Any) -> Table:
    tree = _TREE | {"max_leaves": leaves, "min_leaf": 10, "l2": l2}
    boost = {"kind": "boost", "booster": "newton", "rounds": rounds, "learning_rate": rate}
    return boost | {"learner": tree} | more


def _forest(size: int) -> Table:
    return {"kind": "bag", "size": size, "learner": _TREE | {"max_leaves": 512, "min_leaf": 5}}


_TREE: Table = {"kind": "tree", "random_splits": True, "max_features": 0.5}
_SPLINE: Table = {"kind": "spline", "size": 80}
_STIFF_SPLINE: Table = _SPLINE | {"penalty": 60.0}

_FAST: Table = {
    "cox": {"kind": "cox", "penalty": 20.0},
    "spline_boost": _hazards(_boost(60, 0.1, 6, 20.0, start=_STIFF_SPLINE)),
    "deep_boost": _hazards(_boost(300, 0.2, 24, 10.0, patience=10)),
}
_DEFAULT: Table = _FAST | {
    "cox": {"kind": "cox"},
    "spline": _hazards(_SPLINE),
    "lasso": _hazards({"kind": "lasso"}, 4),
    "forest": _hazards(_forest(40), 4),
    "cox_boost": _boost(100, 0.06, 6, 10.0, loss="cox"),
    "spline_boost": _hazards(_boost(60, 0.1, 6, 20.0, start=_STIFF_SPLINE), 8),
    "deep_boost": _hazards(_boost(600, 0.1, 24, 10.0, patience=15), 8),
}
_FULL: Table = _DEFAULT | {
    "forest": _hazards(_forest(200), 4),
    "cox_boost": _boost(250, 0.03, 6, 10.0, loss="cox", subsample=0.7),
    "spline_boost": _hazards(_boost(150, 0.05, 6, 20.0, start=_STIFF_SPLINE), 10),
    "deep_boost": _hazards(_boost(1200, 0.05, 31, 10.0, patience=25), 12),
    "kernel": _hazards({"kind": "kernel", "rank": 128}),
}
# Most tables have a few hundred events, on which the weights of least loss follow noise.
_COMBINER: Table = {"kind": "simplex", "shrinkage": 15.0}
_LIMITS: dict[str, Table] = {
    "skip_below": {"deep_boost": {"rows": 3000}},
    "skip_above": {"kernel": {"columns": 1000}},
    "sample_above": dict.fromkeys(("spline", "spline_boost", "forest", "kernel"), 20_000),
}


def _stack(members: Table, for_wide_tables: tuple[str, ...]) -> Table:
    ceilings = _LIMITS["skip_above"] | {name: {"rows_per_column": 10} for name in for_wide_tables}
    limits = {
        argument: {name: limit for name, limit in by_name.items() if name in members} or None
        for argument, by_name in (_LIMITS | {"skip_above": ceilings}).items()
    }
    stack = {"kind": "stack", "wrapper": "encode", "most_held_out": 20_000, "omit_wild": True}
    return stack | {"members": members, "combiner": _COMBINER} | limits


PRESETS = {
    "fast": _stack(_FAST, for_wide_tables=()),
    "default": _stack(_DEFAULT, for_wide_tables=("cox", "lasso")),
    "full": _stack(_FULL, for_wide_tables=("cox", "lasso")),
}
