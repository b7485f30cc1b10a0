"""`cb.report`, and the same page for a notebook."""

import functools
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, TypeVar

import jinja2

from combinator.data.source import Source
from combinator.errors import SpecError, about_target, warning_once
from combinator.estimators.base import Estimator
from combinator.evaluation.combine import Combined
from combinator.tools.reporting import (
    charts,
    given_rows,
    headline,
    images,
    over_time,
    tables,
    wording,
)
from combinator.tools.reporting.column_section import column_section
from combinator.tools.reporting.kinds import TargetReport, report_on
from combinator.tools.reporting.own_page import Page, Section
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
        Rows that the fit did not see; for a forecaster, later ones. With `y`, the page leads with
        how the model and its members do on them, and adds the importance and effects of the
        columns, from a sample. Rows that are known to be the fit's own are not scored.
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
        if X is None or y is None:
            raise SpecError("a report on rows needs both X and y.", "X" if X is None else "y")
        estimator = fitted_estimator(model)
        with warning_once():
            X = model.completed(X) if isinstance(model, Combined) else X
            contents["lead"] = list(_lead(estimator, X, y))
            if contents["sections"] is None and Source(X).n_rows > 1:
                contents["columns"] = column_section(estimator, X, y)
    return _templates().get_template("page.html").render(contents)


def notebook_view(model: Estimator | Combined) -> str:
    """The report as one element, whose styles reach nothing outside it."""
    return _templates().get_template("report.html").render(_contents(model))


def _lead(estimator: Estimator, X: Any, y: Any) -> Iterator[Section]:
    if not estimator.stand_in():
        yield from TargetReport.on(estimator).on_rows(X, y)
        return
    for at, (name, own, rows, outcomes) in enumerate(given_rows.by_target(estimator, X, y)):
        with about_target(name):
            first, *others = TargetReport.on(own).on_rows(rows, outcomes)
        shown = [first._replace(charts=first.charts[:2]), *others]
        for section in shown if at < MOST_TABLES else [first._replace(charts=())]:
            yield section._replace(heading=f"{section.heading}: {wording.short(name, 40)}")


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
    errors = [charts.errors_over_time(top), *own.charts().values()] if top.has_held_out else []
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
        "held_out": headline.how_held_out(top, result),
        "lead": (),
        "sections": None,
        "columns": None,
        "inside": inside,
        "summaries": first(MOST_TABLES, tables.summary),
        "can_plot": can_plot(),
        "install": INSTALL,
    }


def _own_contents(page: Page) -> dict[str, Any]:
    return {
        **page._asdict(),
        "held_out": "",
        "lead": (),
        "can_plot": can_plot(),
        "install": INSTALL,
    }
