"""The trees of a `HistGradientBoosting` estimator as a forest."""

from typing import Any

import numpy as np

import combinator.plugin as cb


def histogram_trees(native: Any) -> cb.Forest | None:
    """Its scores, before any link. Its categorical columns must hold our codes.

    The trees are private to scikit-learn. None if this release of it keeps them in another way.
    """
    try:
        return _forest(native)
    except (AttributeError, LookupError, ValueError):  # the last for a record's absent field
        return None


def _forest(native: Any) -> cb.Forest:
    sources = np.arange(native.n_features_in_)
    codes: list[cb.Ints] = []
    if native.is_categorical_ is not None:  # it moves those columns to the front, and recodes them
        sources = np.argsort(~native.is_categorical_, kind="stable")
        seen = native._preprocessor.named_transformers_["encoder"].categories_
        codes = [levels[~np.isnan(levels)].astype(np.intp) for levels in seen]
    trees = [
        _nodes(tree, sources, codes, output)
        for stage in native._predictors
        for output, tree in enumerate(stage)
    ]
    return cb.forest_from_nodes(trees, len(sources), np.ravel(native._baseline_prediction))


def _nodes(tree: Any, sources: cb.Ints, codes: list[cb.Ints], output: int) -> cb.Nodes:
    nodes = tree.nodes
    is_leaf, missing_left = nodes["is_leaf"] > 0, nodes["missing_go_to_left"] > 0
    left, right = (np.where(is_leaf, -1, nodes[side].astype(int)) for side in ("left", "right"))
    levels = []
    for node in np.flatnonzero(~is_leaf & (nodes["is_categorical"] > 0)).tolist():
        known, words = codes[nodes["feature_idx"][node]], tree.raw_left_cat_bitsets
        places = np.arange(len(known))
        goes_left = words[nodes["bitset_idx"][node], places // 32] >> places % 32 & 1 > 0
        if missing_left[node]:  # unknown codes follow the missing cells, so those must go right
            left[node], right[node] = right[node], left[node]
            goes_left, missing_left[node] = ~goes_left, False
        levels.append((node, known[goes_left].tolist()))
    columns, thresholds = sources[nodes["feature_idx"]], nodes["num_threshold"]
    return cb.Nodes(left, right, columns, thresholds, missing_left, nodes["value"], levels, output)
