"""A booster's symmetric trees as a forest, read from its JSON."""

from typing import Any

import numpy as np

import combinator.plugin as cb
from combinator_catboost.parameters import LOG_LINKED

_LINKS: dict[str, Any] = {
    **dict.fromkeys(LOG_LINKED, "exp"),
    **dict.fromkeys(("CrossEntropy", "Focal", "Logloss"), "logistic"),
}
# A copy doubles with each level, where CatBoost's own walk only lengthens.
DEEPEST = 8


def copy_trees(model: dict[str, Any]) -> cb.Forest | None:
    """Of a model without levels. None for several scores, or trees that are deep or asymmetric."""
    trees, (scale, bias) = model.get("oblivious_trees"), model["scale_and_bias"]
    if not trees or len(bias) > 1 or any(len(tree["splits"] or ()) > DEEPEST for tree in trees):
        return None
    columns = model["features_info"]["float_features"]
    missing_left = np.array([column["nan_value_treatment"] != "AsTrue" for column in columns])
    nodes = [_nodes(tree, scale, missing_left) for tree in trees]
    link = _LINKS.get(model["model_info"]["params"]["loss_function"]["type"], "identity")
    return cb.forest_from_nodes(nodes, len(columns), np.array(bias, np.float64), link)


def _nodes(tree: dict[str, Any], scale: float, missing_left: cb.Array) -> cb.Nodes:
    """In the order of a heap. The last split gives the highest bit of a leaf's number."""
    splits, values = (tree["splits"] or [])[::-1], scale * np.array(tree["leaf_values"], np.float64)
    widths, inner = 2 ** np.arange(len(splits)), np.arange(len(values) - 1)
    column = np.repeat(np.array([s["float_feature_index"] for s in splits], np.intp), widths)
    border = np.repeat(np.array([s["border"] for s in splits], np.float32), widths)

    def padded(of_splits: cb.Array, at_leaves: int = 0) -> cb.Array:
        return np.concatenate([of_splits, np.full(len(values), at_leaves)])

    return cb.Nodes(
        padded(2 * inner + 1, -1),
        padded(2 * inner + 2, -1),
        padded(column),
        padded(_last_rounding_to(border)),
        padded(missing_left[column]),
        np.concatenate([np.zeros(len(inner)), values]),
    )


def _last_rounding_to(border: cb.Array) -> cb.Floats:
    """The greatest float64 that CatBoost, which reads cells as float32, finds no greater."""
    halfway = (border.astype(np.float64) + np.nextafter(border, np.float32(np.inf))) / 2
    return np.where(halfway.astype(np.float32) > border, np.nextafter(halfway, -np.inf), halfway)
