"""A model's export, run in ONNX Runtime on the rows of a table."""

from typing import Any

import numpy as np

from combinator.contracts.exporting import Exportable
from combinator.data.features import Features
from combinator.engine.members.fitted import Fitted
from combinator.engine.registry.plugins import installed


def exported(fitted: Fitted, method: str, x: Features) -> Any:
    """method : "predict" or "votes"."""
    from onnxruntime import InferenceSession, SessionOptions

    model = Exportable(x.columns, x.names, lambda rows: getattr(rows, method)(fitted))
    options = SessionOptions()
    options.intra_op_num_threads = 1
    session = InferenceSession(installed().exporter("onnx")(model), options)
    feed = {}
    for position, wanted in enumerate(session.get_inputs()):
        cells = x.values[:, position]
        if wanted.type == "tensor(string)":
            cells = np.array([text or "" for text in x.text(position)], object)
        feed[wanted.name] = np.array(cells[:, None])
    return session.run(None, feed)[0]
