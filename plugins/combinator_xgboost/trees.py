"""A booster's trees as a forest, read from its JSON."""

import json
from typing import Any

import numpy as np
from scipy.special import logit

import combinator.plugin as cb

# XGBoost works in float32, and doubles the largest cell to make its last bin edge.
LARGEST_CELL = 1e38

_LINKS: dict[str, Any] = {
    "reg:squarederror": "identity",
    "reg:absoluteerror": "identity",
    "reg:quantileerror": "identity",
    "reg:pseudohubererror": "identity",
    "reg:squaredlogerror": "identity",
    "reg:gamma": "exp",
    "reg:tweedie": "exp",
    "count:poisson": "exp",
    "reg:logistic": "logistic",
    "binary:logistic": "logistic",
    "multi:softprob": "softmax",
}


def copy_trees(booster: Any) -> cb.Forest | None:
    """None for trees with a vector in each leaf."""
    learner = json.loads(booster.save_raw("json"))["learner"]
    outer, shape = learner["gradient_booster"], learner["learner_model_param"]
    model = outer.get("gbtree", outer)["model"]
    trees, link = model["trees"], _LINKS[learner["objective"]["name"]]
    if any(int(tree["tree_param"]["size_leaf_vector"]) > 1 for tree in trees):
        return None
    # Dart weighs its trees. Where the weights stand depends on the version.
    weights = outer.get("weight_drop") or model.get("weight_drop") or [1.0] * len(trees)
    nodes = [_nodes(*tree) for tree in zip(trees, weights, model["tree_info"], strict=True)]

    start = np.array(json.loads(shape["base_score"]), np.float32).astype(np.float64)
    with np.errstate(divide="ignore"):
        start = logit(start) if link == "logistic" else np.log(start) if link == "exp" else start
    bias = np.zeros(max(1, int(shape["num_class"]))) + start
    return cb.forest_from_nodes(nodes, int(shape["num_feature"]), bias, link)


def _nodes(tree: dict[str, Any], weight: float, output: int) -> cb.Nodes:
    numbers = np.array(tree["split_conditions"], np.float32)  # thresholds, and values at leaves
    threshold = cb.float32_threshold(np.nextafter(numbers, -np.inf))  # it asks `x < number`
    # Cells are clipped before the booster sees them.
    threshold[numbers > np.float32(LARGEST_CELL)] = np.inf
    threshold[numbers <= np.float32(-LARGEST_CELL)] = -np.inf
    left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
    # Its listed categories go right.
    turned = np.array(tree["split_type"], bool)
    listed = (tree[f"categories_{part}"] for part in ("nodes", "segments", "sizes"))
    return cb.Nodes(
        np.where(turned, right, left),
        np.where(turned, left, right),
        np.array(tree["split_indices"]),
        threshold,
        np.array(tree["default_left"], bool) ^ turned,
        weight * numbers.astype(np.float64),
        [
            (node, tree["categories"][at : at + size])
            for node, at, size in zip(*listed, strict=True)
        ],
        output,
    )
