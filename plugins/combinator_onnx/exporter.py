"""The inputs, outputs and metadata of a file, around the graph of its model."""

import importlib.util
import json
from typing import Any

import numpy as np

from combinator.plugin import Exportable, LevelHash, SpecError, text_of
from combinator_onnx.graph import Graph
from combinator_onnx.levels import takes_text
from combinator_onnx.rows import Rows, in_block


def export(model: Exportable) -> bytes:
    if importlib.util.find_spec("onnx") is None:
        raise SpecError('exporting needs the onnx package. Run pip install "combinator-ml[onnx]".')
    from combinator_onnx.writing import file_of

    is_text = {column.name: takes_text(column) for column in model.columns}
    inputs = {name: is_text.get(name, False) for name in model.inputs}
    if "" in inputs:
        raise SpecError("a column has an empty name, which no input may have. Name it.")
    graph = Graph(list(inputs))
    predictions: Any = model.predict(Rows.of_inputs(graph, model.columns))
    if model.exposure is not None:
        amounts: Any = in_block(graph, model.exposure, 1, np.float64)[:, 0]
        predictions = np.where(amounts == 0, 0.0, predictions * amounts)
    levels = {
        column.name: [text_of(level) for level in column.levels if LevelHash.read(level) is None]
        for column in filter(takes_text, model.columns)
    }
    metadata, names, labelling = {"levels": json.dumps(levels)}, ["prediction"], None
    if periods := {column.name: column.order for column in model.columns if column.order}:
        metadata["periods"] = json.dumps(periods)
    if model.classes is not None:
        metadata["classes"], names = json.dumps(model.classes), ["probabilities", "prediction"]
        if model.decide:
            labelling = model.decide(predictions), model.classes
    for place in range(len(names)):
        while names[place] in inputs:
            names[place] += "_"
    return file_of(graph, inputs, predictions, names, labelling, metadata)
