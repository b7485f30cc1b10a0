"""A fitted model as an ONNX file: its predictions are traced into a graph, which is written."""

from collections.abc import Callable

from combinator.plugin import Exportable, hookimpl


@hookimpl
def combinator_exporters() -> dict[str, Callable[[Exportable], bytes]]:
    from combinator_onnx.exporter import export

    return {"onnx": export}
