"""`to_onnx`: what an estimator takes and gives, around the graph of its model."""

import importlib.util
import json
from typing import Any

import numpy as np

from combinator.contracts.abilities import Decides, ability
from combinator.data.column import Column, text_of
from combinator.data.features import Features, Table
from combinator.data.private_text import number_in
from combinator.errors import SpecError
from combinator.estimators.base import Estimator
from combinator.estimators.costs import cost_matrix, decisions
from combinator.evaluation.combine import Combined
from combinator.exporting.graph import Graph
from combinator.exporting.levels import takes_text
from combinator.exporting.rows import Rows, in_block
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
    content = _file_of(estimator)
    with writing(path) as file:
        file.write(content)


def _file_of(estimator: Any) -> bytes:
    if importlib.util.find_spec("onnx") is None:
        raise SpecError('exporting needs the onnx package. Run pip install "combinator-ml[onnx]".')
    from combinator.exporting.writing import file_of

    result = estimator.result_
    columns, exposure = result.schema.columns, result.roles.needed()
    is_text = {column.name: takes_text(column) for column in columns}
    inputs = {name: is_text.get(name, False) for name in exposure.all_names(result.schema.names)}
    if "" in inputs:
        raise SpecError("a column has an empty name, which no input may have. Name it.")
    graph = Graph(list(inputs))
    predictions = Rows.of_inputs(graph, columns).predict(result.fitted)
    if "exposure" in exposure.names:
        amounts: Any = in_block(graph, exposure.names["exposure"], 1, np.float64)[:, 0]
        predictions = np.where(amounts == 0, 0.0, predictions * amounts)
    levels = {
        column.name: [text_of(level) for level in column.levels if number_in(level) is None]
        for column in filter(takes_text, columns)
    }
    metadata, names, labelling = {"levels": json.dumps(levels)}, ["prediction"], None
    if periods := {column.name: column.order for column in columns if column.order}:
        metadata["periods"] = json.dumps(periods)
    if result.classes is not None:
        classes = [text_of(label) for label in result.classes]
        metadata["classes"], names = json.dumps(classes), ["probabilities", "prediction"]
        if estimator.costs is not None or not _has_own_rule(result.fitted, columns):
            labelling = (
                decisions(predictions, cost_matrix(estimator.costs, result.classes)),
                classes,
            )
    for place in range(len(names)):
        while names[place] in inputs:
            names[place] += "_"
    return file_of(graph, inputs, predictions, names, labelling, metadata)


def _has_own_rule(fitted: Any, columns: tuple[Column, ...]) -> bool:
    """Whether `predict` names the class by more than the probabilities."""
    rule = ability(fitted, Decides)
    row = Features(Table(columns, np.array([[column.fill for column in columns]])))
    return rule is not None and rule.decide(row) is not None
