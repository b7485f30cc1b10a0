"""The splits that an estimator makes inside itself: they follow groups and time, or it is said."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import sklearn
from sklearn import compose, ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

import combinator as cb
from combinator_sklearn import inspection

DEFAULT_FOLDS = 5
AUTO_STOPPING_ROWS = 10_000  # above this, early_stopping="auto" is on


def keep_structure(estimator: Any, data: cb.Data, context: cb.Context) -> None:
    """Give each part folds that respect groups, time and copies of a row, or warn."""
    same_rows = {id(part) for part in inspection.parts_on_same_rows(estimator)}
    for part in list(inspection.parts(estimator)):
        if not hasattr(part, "fit"):
            continue
        cv = inspection.settings(part).get("cv", "prefit")
        if id(part) in same_rows:
            _set_folds(part, cv, estimator, data, context)
        elif not isinstance(cv, str):
            _warn(part, data, "it sees only some of the rows. Make it a member of its own")
        if _stops_early(part, data) and not (part is estimator and _takes_validation(part)):
            _warn(part, data, "it stops early on random rows. Turn that off, or use cb.Boost")
        if getattr(part, "probability", None) is True:
            _warn(part, data, "it calibrates on random folds. Leave out probability=True")


def validation_split(estimator: Any, data: cb.Data, context: cb.Context) -> cb.plugin.Split | None:
    """For an estimator that stops early, and can be handed the rows on which to judge that."""
    if not (_stops_early(estimator, data) and _takes_validation(estimator)):
        return None
    size = estimator.validation_fraction
    split = cb.plugin.hold_out_split(data, size if size < 1 else size / len(data), context)
    if split is None or (data.n_classes and not np.isin(data.y, data.y[split.train]).all()):
        _warn(estimator, data, "the rows are too few to stop early. Turn that off")
        return None
    return split


def structure_keywords(estimator: Any, data: cb.Data) -> dict[str, Any]:
    """Groups and time for the `fit` of a pipeline that ends in one of our own estimators."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return {f"{name}__{key}": rows for key, rows in structure_keywords(last, data).items()}
    if isinstance(estimator, cb.Regressor | cb.Classifier):
        return {"groups": data.clusters, "time": data.time}
    return {}


def _set_folds(part: Any, cv: Any, estimator: Any, data: cb.Data, context: cb.Context) -> None:
    is_count = cv is None or (isinstance(cv, int | np.integer) and cv > 1)
    if not (is_count or hasattr(cv, "get_n_splits")):
        return
    if isinstance(part, TargetEncoder) and (reason := _encoder_obstacle(part, estimator, data)):
        _warn(part, data, reason)
    elif not is_count:
        by_group = get_routing_for_object(cv).consumes("split", ["groups"])
        if by_group and data.groups is not None:
            inspection.assign(part, cv=list(cv.split(data.y, data.y, data.groups)))
        elif not by_group and not all(_follows(data, *s) for s in cv.split(data.y, data.y)):
            _warn(part, data, f"its cv is a {type(cv).__name__}. Give a number of folds instead")
    elif data.time is not None and _predicts_every_row(part):
        reason = "it must predict every row, so it gets blocks of periods, and early ones are"
        _warn(part, data, f"{reason} predicted from later ones. Only cb.Stack goes forward")
        inspection.assign(part, cv=list(_blocks(data.time, int(cv or DEFAULT_FOLDS))) or cv)
    else:
        splits = cb.plugin.inner_splits(data, int(cv or DEFAULT_FOLDS), context)
        inspection.assign(part, cv=[tuple(split) for split in splits])


def _encoder_obstacle(encoder: Any, estimator: Any, data: cb.Data) -> str | None:
    """Why a target encoder must keep its own folds, if it must."""
    if tuple(map(int, sklearn.__version__.split(".")[:2])) < (1, 9):
        return "it takes no folds before scikit-learn 1.9. Upgrade that"
    if data.groups is None or data.time is not None:
        return None
    # Held out whole, such a level gets the mean of the other folds, which leans against its target.
    names = _names_given_to(encoder, estimator) or data.x.names
    for name, cells in zip(data.x.names, data.x.each_column(), strict=True):
        if name in names and not np.any(np.nan_to_num(cells) % 1):
            levels = np.unique(cells, return_inverse=True)[1]
            groups_of_level = np.bincount(np.unique([levels, data.groups], axis=1)[0])
            if np.mean(groups_of_level[levels] == 1) > 0.5:
                return f'most levels of "{name}" lie in one group each. Leave that column out'
    return None


def _names_given_to(encoder: Any, estimator: Any) -> list[str]:
    return [
        name
        for part in inspection.parts(estimator)
        if isinstance(part, compose.ColumnTransformer)
        for _, step, columns in part.transformers
        if any(inner is encoder for inner in inspection.parts(step))
        for name in np.ravel(columns).tolist()
        if isinstance(name, str)
    ]


def _predicts_every_row(part: Any) -> bool:
    if isinstance(part, CalibratedClassifierCV):
        return not part.ensemble
    return isinstance(
        part, TargetEncoder | ensemble.StackingRegressor | ensemble.StackingClassifier
    )


def _blocks(time: cb.Ints, count: int) -> Iterator[tuple[cb.Ints, cb.Ints]]:
    for periods in np.array_split(np.unique(time), count):
        if (held := np.isin(time, periods)).any() and not held.all():
            yield np.flatnonzero(~held), np.flatnonzero(held)


def _follows(data: cb.Data, train: cb.Ints, test: cb.Ints) -> bool:
    if data.time is not None:
        return bool(data.time[train].max() + data.gap < data.time[test].min())
    return data.groups is None or not np.isin(data.groups[test], data.groups[train]).any()


def _stops_early(part: Any, data: cb.Data) -> bool:
    own = inspection.settings(part)
    stops = own.get("early_stopping", own.get("n_iter_no_change"))
    is_on = len(data) > AUTO_STOPPING_ROWS if stops == "auto" else stops
    return bool(is_on and own.get("validation_fraction"))


def _takes_validation(part: Any) -> bool:
    return bool(inspection.is_stock(part) and has_fit_parameter(part, "X_val"))


def _warn(part: Any, data: cb.Data, reason: str) -> None:
    if data.time is not None or data.groups is not None:
        structure = "groups" if data.time is None else "time"
        cb.plugin.warn(
            f"The splits inside {type(part).__name__} cannot follow {structure}: {reason}."
        )
