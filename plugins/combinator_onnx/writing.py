"""A graph as the bytes of an ONNX file. Only this module needs the onnx package."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from combinator.plugin import SpecError
from combinator_onnx.graph import Graph, Node
from combinator_onnx.tensor import Tensor

OPSETS, IR_VERSION = {"": 18, "ai.onnx.ml": 3}, 8
# Only a file that reads spelling or hashes asks for these, the last of which is ONNX Runtime's own.
TEXT_OPSETS, TEXT_IR_VERSION = {"": 20, "ai.onnx.ml": 3, "com.microsoft": 1}, 9
DOMAINS = {
    "LabelEncoder": "ai.onnx.ml",
    "Tokenizer": "com.microsoft",
    "MurmurHash3": "com.microsoft",
}
# Rows are predicted in blocks, so that memory does not grow with trees × rows.
BLOCK_CELLS, FEWEST_ROWS, MOST_ROWS = 2**17, 16, 4096
LARGEST_FILE = 2**31 - 2**24  # Protocol Buffers end at 2 GB


def file_of(
    graph: Graph,
    inputs: Mapping[str, bool],
    predictions: Tensor,
    names: Sequence[str],
    labelling: tuple[Any, Sequence[str]] | None,
    metadata: dict[str, str],
) -> bytes:
    """
    inputs : by name, whether it takes text.
    names : of the predictions, and of the labels.
    labelling : each row's class code, and the classes as text.
    """
    results = [predictions, labelling[0]] if labelling else [predictions]
    joined, *codes = _in_blocks(graph, results)
    graph.whole.append(Node("Identity", (joined,), (names[0],), {}))
    outputs = [_declared(names[0], TensorProto.DOUBLE, ["rows", *predictions.shape[1:]])]
    if labelling:
        table = {"keys_int64s": range(len(labelling[1])), "values_strings": labelling[1]}
        graph.whole.append(Node("LabelEncoder", (codes[0],), (names[1],), table))
        outputs.append(_declared(names[1], TensorProto.STRING, ["rows"]))
    nodes = _needed(graph.whole, names)
    used = {name for node in [*nodes, *graph.block] for name in node.inputs}
    constants = {name: array for name, array in graph.constants.items() if name in used}
    if (size := sum(array.nbytes for array in constants.values())) > LARGEST_FILE:
        raise SpecError(
            f"the model needs {size / 1e9:.1f} GB, but an ONNX file holds 2. Fit fewer or smaller "
            "trees."
        )
    declared = [
        _declared(name, TensorProto.STRING if is_text else TensorProto.DOUBLE, ["rows", 1])
        for name, is_text in inputs.items()
    ]
    stored = [_tensor(array, name) for name, array in constants.items()]
    reads_text = any(DOMAINS.get(n.operator) == "com.microsoft" for n in [*nodes, *graph.block])
    opsets, ir_version = (TEXT_OPSETS, TEXT_IR_VERSION) if reads_text else (OPSETS, IR_VERSION)
    model = helper.make_model(
        helper.make_graph(
            [_written(node) for node in nodes],
            "model",
            declared,
            outputs,
            stored,
            value_info=_foreign(nodes),
        ),
        opset_imports=[helper.make_opsetid(*opset) for opset in opsets.items()],
        ir_version=ir_version,
        producer_name="combinator",
    )
    helper.set_model_props(model, metadata)
    return bytes(model.SerializeToString())


def _in_blocks(graph: Graph, results: Sequence[Tensor]) -> list[str]:
    """Loop over blocks of one size, the last of which is filled up with the last row."""
    whole, most = graph.on_whole, int(np.clip(BLOCK_CELLS // graph.widest, FEWEST_ROWS, MOST_ROWS))
    zero, one, most_rows = (graph.constant(np.array(n, np.int64)) for n in (0, 1, most))
    n_rows = graph.n_rows
    last = whole("Sub", n_rows, one)
    n_blocks = whole("Add", whole("Div", whole("Max", last, zero), most_rows), one)
    size = whole("Div", whole("Add", last, n_blocks), n_blocks)
    number, goes_on, again, first, run = (
        graph.prefix + name for name in ("block", "goes on", "again", "first", "run")
    )
    graph.block[:0] = [
        Node("Identity", (goes_on,), (again,), {}),
        Node("Mul", (number, size), (first,), {}),
        Node("Add", (first, whole("Range", zero, size, one)), (run,), {}),
        Node("Min", (run, last), (graph.rows,), {}),
    ]
    ends = [graph.on_block("Identity", result.name) for result in results]
    graph.block = _needed(graph.block, [again, *ends])
    body = helper.make_graph(
        [_written(node) for node in graph.block],
        "block",
        [_declared(number, TensorProto.INT64, []), _declared(goes_on, TensorProto.BOOL, [])],
        [_declared(again, TensorProto.BOOL, [])]
        + [
            _declared(end, helper.np_dtype_to_tensor_dtype(own.dtype), [None, *own.shape[1:]])
            for end, own in zip(ends, results, strict=True)
        ],
        value_info=_foreign(graph.block),
    )
    stacked = tuple(f"{end} by block" for end in ends)
    reads = tuple(name for node in graph.block for name in node.inputs)
    limits = n_blocks, graph.constant(np.array(True))
    graph.whole.append(Node("Loop", limits, stacked, {"body": body}, reads))
    stop = whole("Reshape", n_rows, graph.integers(1))
    return [
        whole("Slice", whole("Reshape", name, graph.integers(*own.shape)), graph.integers(0), stop)
        for name, own in zip(stacked, results, strict=True)
    ]


def _needed(nodes: Sequence[Node], outputs: Iterable[str]) -> list[Node]:
    wanted, kept = set(outputs), []
    for node in reversed(nodes):
        if wanted.intersection(node.outputs):
            wanted.update(node.inputs, node.reads)
            kept.append(node)
    return kept[::-1]


def _foreign(nodes: Sequence[Node]) -> list[Any]:
    """The types that ONNX Runtime's own operators give. Older checkers crash without them."""
    hashes = TensorProto.INT32, TensorProto.UINT32
    return [
        helper.make_tensor_value_info(
            node.outputs[0],
            TensorProto.STRING
            if node.operator == "Tokenizer"
            else hashes[node.attributes["positive"]],
            None,
        )
        for node in nodes
        if DOMAINS.get(node.operator) == "com.microsoft"
    ]


def _tensor(array: Any, name: str) -> Any:
    """Older releases of onnx take text only as objects."""
    return numpy_helper.from_array(array.astype(object) if array.dtype.kind == "U" else array, name)


def _written(node: Node) -> Any:
    domain = DOMAINS.get(node.operator)
    return helper.make_node(
        node.operator, node.inputs, node.outputs, domain=domain, **node.attributes
    )


def _declared(name: str, kind: int, shape: Sequence[int | str | None]) -> Any:
    return helper.make_tensor_value_info(name, kind, shape)
