"""A fitted model as an ONNX file: its predictions are traced into a graph, which is written."""

from collections.abc import Callable

from combinator.plugin import Exportable, hookimpl


def _export(model: Exportable) -> bytes:
    from combinator_onnx.exporter import export  # few programs export, so none waits for it

    return export(model)


@hookimpl
def combinator_exporters() -> dict[str, Callable[[Exportable], bytes]]:
    return {"onnx": _export}
