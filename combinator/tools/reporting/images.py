"""A chart as an image that a page holds within itself."""

import base64
import io
import warnings

from combinator.tools.reporting.charts import WIDTH, Chart

# Text is left to the browser, which has fonts for every script. The salt makes pages repeatable.
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "combinator",
    "font.size": 10.5,
    "font.sans-serif": ["DejaVu Sans"],
}


def data_address(chart: Chart) -> str:
    """An SVG file as a `data:` address. In an <img>, its styles and ids touch nothing else."""
    from matplotlib import style
    from matplotlib.figure import Figure

    file = io.BytesIO()
    with style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure((WIDTH, chart.height), layout="constrained")
        chart.draw(figure.add_subplot())
        blank = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(file, format="svg", dpi=150, metadata=blank)
    return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()
