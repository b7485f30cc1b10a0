"""A booster's trees as a forest, read from its text."""

from typing import Any

import numpy as np

import combinator.plugin as cb

_LINKS: dict[str, Any] = {
    **dict.fromkeys(
        ("regression", "regression_l1", "quantile", "huber", "fair", "mape"), "identity"
    ),
    **dict.fromkeys(("poisson", "gamma", "tweedie"), "exp"),
    **dict.fromkeys(("binary", "cross_entropy"), "logistic"),
    "multiclass": "softmax",
}
# The bits of a split's `decision_type`.
_CATEGORICAL, _DEFAULT_LEFT, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 4, 8
# LightGBM reads any cell of at most this size as 0.
NEARLY_ZERO = float(np.float32(1e-35))


def copy_trees(text: str) -> cb.Forest | None:
    """None under `linear_tree`, `zero_as_missing`, `reg_sqrt` or a one-against-all objective."""
    header, *trees = map(_entries, text.partition("\nend of trees")[0].split("\nTree="))
    objective, *options = header["objective"].split()
    if objective not in _LINKS or "sqrt" in options or not trees:
        return None
    for tree in trees:
        if tree["is_linear"] == "1" or (_numbers(tree, "decision_type") & _ZERO_IS_MISSING).any():
            return None
    n_scores = int(header["num_tree_per_iteration"])
    weight = float(dict(option.split(":") for option in options).get("sigmoid", 1))
    if "average_output" in header:
        weight /= len(trees) // n_scores
    nodes = [_nodes(tree, weight, number % n_scores) for number, tree in enumerate(trees)]
    n_columns = int(header["max_feature_idx"]) + 1
    return cb.forest_from_nodes(nodes, n_columns, np.zeros(n_scores), _LINKS[objective])


def _entries(block: str) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in block.splitlines())


def _numbers(tree: dict[str, str], key: str, dtype: type = np.int64) -> cb.Array:
    return np.array(tree[key].split(), dtype)


def _nodes(tree: dict[str, str], weight: float, output: int) -> cb.Nodes:
    """The splits, then the leaves."""
    kind, threshold = _numbers(tree, "decision_type"), _numbers(tree, "threshold", np.float64)
    values = weight * _numbers(tree, "leaf_value", np.float64)
    is_categorical = kind & _CATEGORICAL > 0
    levels = []
    if is_categorical.any():
        words = _numbers(tree, "cat_threshold").astype("<u4")
        bits = np.unpackbits(words.view(np.uint8), bitorder="little")
        sets = np.split(bits, 32 * _numbers(tree, "cat_boundaries")[1:-1])
        for node in np.flatnonzero(is_categorical).tolist():
            levels.append((node, np.flatnonzero(sets[int(threshold[node])]).tolist()))
    # In a column that had no missing cells, NaN is read as 0.
    missing_left = np.where(kind & _NAN_IS_MISSING, kind & _DEFAULT_LEFT > 0, threshold >= 0)
    beyond_zero = np.where(threshold < 0, np.nextafter(-NEARLY_ZERO, -1), NEARLY_ZERO)

    def padded(of_splits: cb.Array, at_leaves: int = 0) -> cb.Array:
        return np.concatenate([of_splits, np.full(len(values), at_leaves)])

    left, right = (_numbers(tree, key) for key in ("left_child", "right_child"))
    return cb.Nodes(
        padded(np.where(left < 0, len(kind) + ~left, left), -1),
        padded(np.where(right < 0, len(kind) + ~right, right), -1),
        padded(_numbers(tree, "split_feature")),
        padded(np.where(np.abs(threshold) <= NEARLY_ZERO, beyond_zero, threshold)),
        padded(missing_left & ~is_categorical),
        np.concatenate([np.zeros(len(kind)), values]),
        levels,
        output,
    )
