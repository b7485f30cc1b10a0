"""A report that a kind of target lays out for itself."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from combinator.tools.reporting.charts import Chart
from combinator.tools.reporting.headline import Figure


class Section(NamedTuple):
    """One section of a `Page`: a heading, a note, plots, a table, and figures to open it."""

    heading: str
    note: str = ""
    charts: Sequence[Chart] = ()
    table: pd.DataFrame | None = None
    figures: Sequence[Figure] = ()
    cautions: Sequence[str] = ()


class Page(NamedTuple):
    """A whole report, from `TargetReport.page`. The `subject` is a sentence without its stop."""

    title: str
    subject: str
    figures: Sequence[Figure] = ()
    cautions: Sequence[str] = ()
    sections: Sequence[Section] = ()
