"""Reading an unfitted estimator: what it is made of, and what it can take."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from sklearn import compose, ensemble, model_selection, preprocessing
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

import combinator.plugin as cb

_TASKS = {"regressor": ("regression",), "classifier": ("classification",)}
_OF_CLASS_ONE = ("average_precision", "f1", "jaccard", "precision", "recall")
_LABEL_OPTIONS = ("labels", "pos_label")
_READ_FRAMES = (
    compose.ColumnTransformer,
    preprocessing.OneHotEncoder,
    preprocessing.OrdinalEncoder,
    preprocessing.TargetEncoder,
)
_KEEP_ROWS = (
    Pipeline,
    FeatureUnion,
    compose.ColumnTransformer,
    compose.TransformedTargetRegressor,
    model_selection.FixedThresholdClassifier,
    ensemble.VotingClassifier,
    ensemble.VotingRegressor,
)
_PASS_FRAMES = (
    CalibratedClassifierCV,
    ensemble.VotingClassifier,
    ensemble.VotingRegressor,
    ensemble.StackingClassifier,
    ensemble.StackingRegressor,
    model_selection.FixedThresholdClassifier,
    model_selection.TunedThresholdClassifierCV,
)


def settings(part: Any) -> dict[str, Any]:
    """An object's own parameters; its attributes, if it does not list them."""
    if hasattr(part, "get_params"):
        return dict(part.get_params(deep=False))
    return dict(getattr(part, "__dict__", {}))


def assign(part: Any, **values: Any) -> None:
    if hasattr(part, "set_params"):
        part.set_params(**values)
    else:
        vars(part).update(values)


def is_stock(part: object) -> bool:
    return type(part).__module__.startswith("sklearn.")


def children(part: Any) -> Iterator[Any]:
    """The estimators and splitters among an object's parameters."""

    def find(value: Any) -> Iterator[Any]:
        if isinstance(value, list | tuple | dict):
            for item in value.values() if isinstance(value, dict) else value:
                yield from find(item)
        elif isinstance(value, cb.Learner | cb.Combiner):
            return
        elif hasattr(type(value), "fit") or hasattr(type(value), "get_n_splits"):
            yield value

    return find(settings(part))


def parts(estimator: Any) -> Iterator[Any]:
    """The estimator and all that it holds, to any depth."""
    yield estimator
    for child in children(estimator):
        yield from parts(child)


def parts_on_same_rows(estimator: Any) -> Iterator[Any]:
    """Those parts that are fitted on the very rows that the estimator is given."""
    yield estimator
    if isinstance(estimator, _KEEP_ROWS):
        for child in children(estimator):
            yield from parts_on_same_rows(child)


def grids(part: Any) -> list[dict[str, Any]]:
    """The candidates of a search; nothing for another estimator."""
    grid = getattr(part, "param_grid", None) or getattr(part, "param_distributions", None) or []
    return [grid] if isinstance(grid, dict) else list(grid)


def check(estimator: Any) -> None:
    """Raise a SpecError for what could not be fitted afresh and then predict."""
    if any(isinstance(part, FrozenEstimator) for part in parts(estimator)):
        raise cb.SpecError(
            "a FrozenEstimator cannot be refitted, so no rows can be held out from it. "
            "Predict fresh rows with it, and give those predictions to cb.combine."
        )
    nested = estimator.get_params(deep=True) if hasattr(estimator, "get_params") else {}
    for key, part in {"": estimator, **nested}.items():
        if _checks_parameters(part):
            try:
                part._validate_params()
            except ValueError as error:
                named = re.findall(r"^The '(\w+)' parameter", str(error))
                path = "__".join(filter(None, [key, *named]))
                raise cb.SpecError(str(error), *filter(None, [path])) from None


def _checks_parameters(part: Any) -> bool:
    """The check is private to scikit-learn. Without it, `fit` finds the same mistakes later."""
    needed = "_parameter_constraints", "_validate_params"
    return not isinstance(part, type) and all(hasattr(part, name) for name in needed)


def tasks(estimator: Any) -> tuple[Any, ...]:
    """The tasks that it serves: none for a transformer or a clusterer, both if it does not say."""
    final = _predictor(estimator)
    tags = _tags(final)
    role = (tags and tags.estimator_type) or getattr(final, "_estimator_type", None)
    if role:
        return _TASKS.get(role, ())
    if not hasattr(final, "predict"):
        return ()
    if hasattr(final, "predict_proba") or hasattr(final, "decision_function"):
        return _TASKS["classifier"]
    return _TASKS["regressor"] + _TASKS["classifier"]


def has_probabilities(estimator: Any) -> bool:
    final = _predictor(estimator)
    if isinstance(final, ensemble.StackingClassifier) and final.final_estimator is None:
        return True  # its default, a logistic regression, appears only at fit
    return hasattr(estimator, "predict_proba")


def weight_keywords(estimator: Any) -> list[str]:
    """The keywords of `fit` that carry row weights while metadata routing is off."""
    plain = ["sample_weight"]
    if isinstance(estimator, Pipeline):
        *earlier, (last_name, last) = estimator.steps
        keywords = [f"{last_name}__{keyword}" for keyword in weight_keywords(last)]
        asking = [name for name, step in earlier if _asked_for_weights(step)]
        return keywords and keywords + [f"{name}__sample_weight" for name in asking]
    if (inner := _wrapped(estimator)) is not None:
        return weight_keywords(inner)
    if is_stock(estimator) and (
        hasattr(estimator, "estimators") or isinstance(estimator, CalibratedClassifierCV)
    ):
        members = [child for child in children(estimator) if hasattr(child, "fit")]
        return plain if all(weight_keywords(member) == plain for member in members) else []
    return plain if has_fit_parameter(estimator, "sample_weight") else []


def takes_missing(estimator: Any) -> bool:
    if isinstance(estimator, Pipeline):
        # A pipeline's own tag overlooks its imputers.
        for _, step in estimator.steps:
            if type(step).__module__.startswith("sklearn.impute"):
                return True
            if hasattr(step, "fit") and not takes_missing(step):
                return False
        return True
    if (inner := _wrapped(estimator)) is not None:
        return takes_missing(inner)
    tags = _tags(estimator)
    return bool(tags and tags.input_tags.allow_nan)


def takes_sparse(estimator: Any) -> bool:
    tags = _tags(estimator)
    return bool(tags and tags.input_tags.sparse)


def can_be_told_levels(estimator: Any) -> bool:
    """Whether it would score levels itself if their columns were named, as CatBoost does."""
    return bool(has_fit_parameter(estimator, "cat_features"))


def takes_categories(estimator: Any) -> bool:
    """Whether all that gets the table would find the categories of a frame by their type."""
    if (inner := _wrapped(estimator)) is not None:
        return takes_categories(inner)
    if isinstance(estimator, Pipeline):
        return takes_categories(estimator.steps[0][1])
    if isinstance(estimator, _PASS_FRAMES):
        members = getattr(estimator, "estimators", None) or [("", estimator.estimator)]
        return all(takes_categories(member) for _, member in members)
    chosen = getattr(estimator, "categorical_features", None)
    return isinstance(chosen, str) and chosen == "from_dtype"


def takes_codes(estimator: Any) -> bool:
    """Whether it takes categories, and can be told of an array's codes instead."""
    is_binned = hasattr(estimator, "max_bins") and takes_categories(estimator)
    return is_binned and not (names_columns(estimator) or reads_frames(estimator))


def names_columns(estimator: Any) -> bool:
    """Whether some part has constraints by column name."""
    return any(isinstance(getattr(p, "monotonic_cst", None), Mapping) for p in parts(estimator))


def scores_by_label(estimator: Any, labels: tuple[Any, ...]) -> bool:
    """Whether some part's `scoring` could tell these labels from their codes."""

    def tells(scoring: Any) -> bool:
        if isinstance(scoring, Mapping):
            return any(map(tells, scoring.values()))
        if isinstance(scoring, list | tuple | set):
            return any(map(tells, scoring))
        if isinstance(scoring, str):  # these take the label 1 for the positive class
            return scoring in _OF_CLASS_ONE and labels[0] == 1
        # Without these private names, it counts as the user's own function.
        function, options = getattr(scoring, "_score_func", None), getattr(scoring, "_kwargs", {})
        if str(getattr(function, "__module__", "")).startswith("sklearn."):
            return labels[0] == 1 or any(options.get(key) is not None for key in _LABEL_OPTIONS)
        return callable(scoring)

    return any(tells(settings(part).get("scoring")) for part in parts(estimator))


def reads_frames(estimator: Any) -> bool:
    """Whether some part picks or encodes columns itself, and so needs them as they were given."""
    return any(map(_reads_frame, parts(estimator)))


def _reads_frame(part: Any) -> bool:
    if isinstance(part, preprocessing.FunctionTransformer):
        return part.func is not None and not isinstance(part.func, np.ufunc)
    if not is_stock(part):
        if any(settings(part).get(key) is not None for key in ("cat_features", "text_features")):
            return True  # CatBoost's
        tags = _tags(part) if hasattr(part, "__sklearn_tags__") else None
        if tags and tags.input_tags.string and tags.input_tags.allow_nan:
            return True
        return hasattr(part, "transform") and not hasattr(part, "predict")
    return isinstance(part, _READ_FRAMES) or not isinstance(
        getattr(part, "categorical_features", None), str | None
    )


def _asked_for_weights(step: Any) -> bool:
    """Whether the user called `set_fit_request(sample_weight=True)` on it."""
    if not (hasattr(step, "fit") and has_fit_parameter(step, "sample_weight")):
        return False
    return bool(get_routing_for_object(step).consumes("fit", ["sample_weight"]))


def _wrapped(estimator: Any) -> Any:
    """The one estimator to which this one passes its table and its `fit` keywords, if any."""
    if isinstance(estimator, compose.TransformedTargetRegressor):
        return LinearRegression() if estimator.regressor is None else estimator.regressor
    return getattr(estimator, "estimator", None) if grids(estimator) else None


def _predictor(estimator: Any) -> Any:
    inner = estimator.steps[-1][1] if isinstance(estimator, Pipeline) else _wrapped(estimator)
    return estimator if inner is None else _predictor(inner)


def _tags(estimator: Any) -> Any:
    try:
        return get_tags(estimator)
    except AttributeError:  # it, or one of its parts, does not derive from BaseEstimator
        return None
