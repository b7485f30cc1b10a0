"""Fitting a fresh estimator with our seeds, threads, folds, class codes and weights."""

import contextlib
import threading
from typing import Any

import joblib
import numpy as np
import sklearn
from sklearn.svm import LinearSVC, LinearSVR

import combinator.plugin as cb
from combinator_sklearn import inspection, own_splits

# liblinear and libsvm each draw from one generator for the whole process.
_SHARED_GENERATOR = threading.Lock()


def fit(estimator: Any, table: Any, y: cb.Array, data: cb.Data, context: cb.Context) -> None:
    """Fit in place. `table` and `y` are the rows of `data` as the estimator should see them."""
    for position, part in enumerate(inspection.parts(estimator)):
        own = inspection.settings(part)
        if own.get("random_state", 0) is None:
            inspection.assign(
                part, random_state=context.child(position).seed if position else context.seed
            )
        if own.get("decision_function_shape") == "ovo":
            inspection.assign(
                part, decision_function_shape="ovr"
            )  # votes are by class, not by pair
    if not data.is_independent:
        own_splits.keep_structure(estimator, data, context.child("cv"))
    if inspection.takes_codes(estimator):
        # A column with more levels than bins is left as ordered codes.
        marks = [0 < len(levels or ()) <= estimator.max_bins for levels in data.x.categories]
        inspection.assign(estimator, categorical_features=marks if any(marks) else None)

    weighted = [] if data.weight is None else inspection.weight_keywords(estimator)
    keywords = {keyword: np.array(data.weight) for keyword in weighted}
    if not data.is_independent:
        keywords |= own_splits.structure_keywords(estimator, data)
        if split := own_splits.validation_split(estimator, data, context.child("stopping")):
            inspection.assign(
                estimator, early_stopping=True
            )  # "auto" would count only the rows that are left
            rows, given = getattr(table, "iloc", table), {"y": y, **keywords}
            keywords = {key: values[split.train] for key, values in keywords.items()}
            keywords |= {f"{key}_val": values[split.test] for key, values in given.items()}
            table, y, keywords["X_val"] = rows[split.train], y[split.train], rows[split.test]
    alone = any(map(_uses_shared_generator, inspection.parts(estimator)))
    threads = 1 if alone else context.threads
    _share_threads(estimator, threads)
    with (
        _SHARED_GENERATOR if alone else contextlib.nullcontext(),
        sklearn.config_context(enable_metadata_routing=False),
        joblib.parallel_config(backend="threading", n_jobs=threads),
    ):
        estimator.fit(table, y, **keywords)
    if hasattr(estimator, "get_params") or hasattr(estimator, "n_jobs"):
        _share_threads(estimator, 1)


def target_labels(estimator: Any, data: cb.Data, classes: cb.Ints) -> list[Any] | None:
    """The user's labels for `classes`, if a scorer needs them. Otherwise places will do."""
    if not data.labels or not inspection.scores_by_label(estimator, data.labels):
        return None
    if any(type(part).__module__.startswith("xgboost") for part in inspection.parts(estimator)):
        if data.labels != tuple(range(data.n_classes)):
            cb.warn(
                f"XGBoost takes only class codes, so its scorer sees {list(data.labels)} as 0, 1 "
                "and so on. Give those codes as the target."
            )
        return None
    return [data.labels[code] for code in classes]


def translate_labels(
    estimator: Any, data: cb.Data, classes: cb.Ints, labels: list[Any] | None = None
) -> None:
    """Rewrite parameters that mention classes, for a target of `labels` or places in `classes`."""
    places = dict(zip(classes.tolist(), labels or range(len(classes)), strict=True))

    def translate(key: str, value: Any) -> Any:
        name = key.rpartition("__")[2]
        if name == "class_weight" and isinstance(value, dict):
            coded = {cb.LibraryLearner.class_code(k, data, key): v for k, v in value.items()}
            return {place: coded.get(code, 1.0) for code, place in places.items()}
        if name in ("constant", "pos_label") and value is not None:
            return places.get(cb.LibraryLearner.class_code(value, data, key), -1)
        if name in ("priors", "class_prior") and np.shape(value) == (data.n_classes,):
            priors = np.asarray(value, dtype=float)[classes]
            return value if len(classes) == data.n_classes else priors / priors.sum()
        return value

    for part in list(inspection.parts(estimator)):
        for grid in inspection.grids(part):
            for key, candidates in grid.items():
                if isinstance(candidates, list | tuple):
                    grid[key] = [translate(key, candidate) for candidate in candidates]
        for key, value in inspection.settings(part).items():
            if (translated := translate(key, value)) is not value:
                inspection.assign(part, **{key: translated})


def _share_threads(part: Any, threads: int) -> None:
    """The outermost parts that can use threads get them all, and what they hold gets one."""
    if "n_jobs" in inspection.settings(part):
        # For scikit-learn's own, None means the count in joblib's configuration.
        inspection.assign(part, n_jobs=None if inspection.is_stock(part) else threads)
        threads = 1
    for child in inspection.children(part):
        _share_threads(child, threads)


def _uses_shared_generator(part: Any) -> bool:
    return (
        isinstance(part, LinearSVC | LinearSVR)
        or getattr(part, "solver", None) == "liblinear"
        or getattr(part, "probability", None) is True
    )
