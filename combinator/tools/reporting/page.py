"""`cb.report`, and the same page for a notebook."""

import functools
from collections.abc import Callable
from itertools import islice
from typing import Any, TypeVar

import jinja2

from combinator.errors import SpecError
from combinator.estimators.base import Estimator
from combinator.evaluation.combine import Combined
from combinator.tools.reporting import charts, headline, images, over_time, tables
from combinator.tools.reporting.column_section import column_section
from combinator.tools.reporting.kinds import report_on
from combinator.tools.reporting.own_page import Page
from combinator.tools.reporting.parts import Part, fitted_estimator, whole
from combinator.tools.reporting.plots import INSTALL, can_plot

# Of each kind; `cb.plots` and `summary()` reach the other members.
MOST_CHARTS = 4
MOST_TABLES = 8

Shown = TypeVar("Shown")


def report(model: Estimator | Combined, *, X: Any = None, y: Any = None) -> str:
    """Describe a fitted model in one HTML page, which has no scripts and loads nothing.

    Parameters
    ----------
    model : Regressor, Classifier or result of combine
        The fitted model.
    X : table of shape (rows, columns), optional
        With `y`, it adds a section on the importance and effects of the columns. Rows that the
        fit did not see are best. A large table is sampled.
    y : array-like of shape (rows,), optional
        The target of those rows.

    Returns
    -------
    str
        The page. Write it to a file as UTF-8. It has plots only if matplotlib is installed.

    Examples
    --------
    >>> from pathlib import Path
    >>> import combinator as cb
    >>> X, y = [[x] for x in range(20)], [2.0 * x + 1 for x in range(20)]
    >>> model = cb.Regressor(cb.Stack(["linear", "constant"]), random_state=0).fit(X, y)
    >>> _ = Path("report.html").write_text(cb.report(model), encoding="utf-8")
    """
    contents = _contents(model)
    if X is not None or y is not None:
        if contents["sections"] is not None:
            raise SpecError("this model's report has no section on columns. Give it no rows.")
        contents["columns"] = column_section(fitted_estimator(model), X, y)
    return _templates().get_template("page.html").render(contents)


def notebook_view(model: Estimator | Combined) -> str:
    """The report as one element, whose styles reach nothing outside it."""
    return _templates().get_template("report.html").render(_contents(model))


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("combinator.tools.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["data_address"] = images.data_address
    environment.filters["shown"] = tables.shown
    return environment


def _contents(model: Estimator | Combined) -> dict[str, Any]:
    estimator = fitted_estimator(model)
    result, top = estimator.result_, whole(estimator.result_)
    own = report_on(top, estimator)
    if page := own.page():
        return _own_contents(page)

    def first(count: int, show: Callable[[Part], Shown | None]) -> list[Shown]:
        return list(islice(filter(None, map(show, top.walk())), count))

    figures = headline.figures(top, own.record, own.figures()) if top.has_held_out else ()
    errors = [*own.charts().values()] if top.has_held_out else []
    errors.append(charts.error_correlation(top, own.errors))
    members = [
        over_time.weights(model),
        over_time.cumulative_loss(model),
        charts.weights(top),
        charts.losses(top),
    ]
    inside = first(MOST_CHARTS, charts.inclusion) + first(MOST_CHARTS, charts.learning_curve)
    return {
        "title": headline.title(top, forecasts=isinstance(model, Combined)),
        "subject": headline.subject(result, own.subject),
        "figures": [*figures, *headline.against_equal_weights(model)],
        "confusion": own.confusion if top.has_held_out else None,
        "cautions": list(headline.cautions(top, result)),
        "tree": tables.tree(top),
        "members": list(filter(None, members)),
        "errors": list(filter(None, errors)),
        "sections": None,
        "columns": None,
        "inside": inside,
        "summaries": first(MOST_TABLES, tables.summary),
        "can_plot": can_plot(),
        "install": INSTALL,
    }


def _own_contents(page: Page) -> dict[str, Any]:
    return {**page._asdict(), "can_plot": can_plot(), "install": INSTALL}
