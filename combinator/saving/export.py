"""`to_onnx`: what an estimator takes and gives, for the plugin that writes the format."""

from typing import Any

import numpy as np

from combinator.contracts.abilities import Decides, ability
from combinator.contracts.exporting import Exportable
from combinator.data.column import Column, text_of
from combinator.data.features import Features, Table
from combinator.engine.registry.plugins import installed
from combinator.errors import SpecError
from combinator.estimators.base import Estimator
from combinator.evaluation.combine import Combined
from combinator.saving.opening import File, writing


def to_onnx(model: Estimator | Combined, path: File) -> None:
    """Write a fitted model as one file that ONNX Runtime runs without combinator.

    The file has an input for each column, under its name and of shape (rows, 1). Numbers are
    doubles, with NaN where missing, and dates are days since 1970. Levels are strings, which are
    empty where missing. The first output is the values, or the probabilities of `classes_`.

    Parameters
    ----------
    model : Regressor, Classifier or result of combine
        The fitted model.
    path : str, path or binary file
        The file to write. If that fails, any older file at a path stays whole.

    Raises
    ------
    SpecError
        If the model is not fitted, if the extra `onnx` is not installed, or if a member or a
        column cannot be exported, as free text cannot.
    DataError
        If the file cannot be written.

    Examples
    --------
    >>> import combinator as cb
    >>> import onnxruntime
    >>> model = cb.Regressor("stump").fit({"size": [1, 2, 3, 4]}, [0, 0, 8, 8])
    >>> cb.to_onnx(model, "stump.onnx")
    >>> onnxruntime.InferenceSession("stump.onnx").run(None, {"size": [[1.0], [4.0]]})
    [array([0., 8.])]
    """
    estimator = model.estimator if isinstance(model, Combined) else model
    if not isinstance(estimator, Estimator) or not estimator.__sklearn_is_fitted__():
        raise SpecError("to_onnx takes a fitted Regressor or Classifier, or the result of combine.")
    content = installed().exporter("onnx")(_exportable(estimator))
    with writing(path) as file:
        file.write(content)


def _exportable(estimator: Any) -> Exportable:
    result, classes, decide = estimator.result_, None, None
    schema, roles = result.schema, result.roles.needed()
    if result.kind.holds_labels:
        classes, decide = (
            list(map(text_of, result.kind.names)),
            estimator.decision_rule(result.kind),
        )
        if decide is None and not _has_own_rule(result.fitted, schema.columns):
            decide = result.kind.prediction.decide
    return Exportable(
        schema.columns,
        roles.all_names(schema.names),
        lambda x: x.predict(result.fitted),
        roles.names.get("exposure"),
        classes,
        decide,
    )


def _has_own_rule(fitted: Any, columns: tuple[Column, ...]) -> bool:
    """Whether `predict` names the class by more than the probabilities."""
    rule = ability(fitted, Decides)
    row = Features(Table(columns, np.array([[column.fill for column in columns]])))
    return rule is not None and rule.decide(row) is not None
