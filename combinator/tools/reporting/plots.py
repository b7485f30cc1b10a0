"""The report's plots. Each draws on `ax`, or else on a new pyplot figure, and returns the axes.

`member` names a part of a nested model, such as "boost" or "inner__boost". Without it, a plot is
of the whole model, or else of the heaviest member that has such a plot.
"""

from collections.abc import Callable
from importlib.util import find_spec

import pandas as pd

from combinator.errors import SpecError, suggest
from combinator.estimators.base import Estimator
from combinator.evaluation.combine import Combined
from combinator.evaluation.explaining.explanation import Explanation
from combinator.tools.reporting import charts, column_charts, over_time
from combinator.tools.reporting.coverage import LEAST_ROWS
from combinator.tools.reporting.drawing import AS_TEXT, Axes
from combinator.tools.reporting.kinds import report_on
from combinator.tools.reporting.parts import Part, fitted_estimator, whole

__all__ = [
    "calibration",
    "cost_by_threshold",
    "coverage",
    "cumulative_loss",
    "effect",
    "error_correlation",
    "errors_over_time",
    "importance",
    "inclusion",
    "learning_curve",
    "lift",
    "losses",
    "precision_recall",
    "predicted_against_actual",
    "roc",
    "swarm",
    "waterfall",
    "weights",
    "weights_over_time",
]

INSTALL = 'pip install "combinator-ml[report]"'
HOLDING_OUT = "a Bag, or a Stack with cv set"


def weights(model: Estimator | Combined, ax: "Axes | None" = None, member: str = "") -> Axes:
    """Draw a bar for each member's weight.

    Parameters
    ----------
    model : Regressor, Classifier or result of combine
        A fitted stack whose combiner has weights.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new pyplot figure.
    member : str, optional
        A part of a nested model, such as "inner__boost".

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = [[x] for x in range(20)], [2.0 * x + 1 for x in range(20)]
    >>> model = cb.Regressor(cb.Stack(["linear", "constant"]), random_state=0).fit(X, y)
    >>> cb.plots.weights(model).figure.savefig("weights.png")
    """
    return _plot(charts.weights, model, ax, member, "a Stack whose combiner has weights")


def losses(model: Estimator | Combined, ax: "Axes | None" = None, member: str = "") -> Axes:
    """Draw each member's held-out loss, and the ensemble's.

    Parameters
    ----------
    model : Regressor, Classifier or result of combine
        A fitted stack that held rows out.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new pyplot figure.
    member : str, optional
        A part of a nested model, such as "inner__boost".

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = [[x] for x in range(20)], [2.0 * x + 1 for x in range(20)]
    >>> model = cb.Regressor(cb.Stack(["linear", "constant"]), random_state=0).fit(X, y)
    >>> cb.plots.losses(model).figure.savefig("losses.png")
    """
    return _plot(charts.losses, model, ax, member, "a Stack with cv set")


def error_correlation(
    model: Estimator | Combined, ax: "Axes | None" = None, member: str = ""
) -> Axes:
    """Draw the correlations among the members' held-out errors.

    Parameters
    ----------
    model : Regressor, Classifier or result of combine
        A fitted stack of two members or more that held rows out.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new pyplot figure.
    member : str, optional
        A part of a nested model, such as "inner__boost".

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = [[x] for x in range(20)], [2.0 * x + 1 for x in range(20)]
    >>> model = cb.Regressor(cb.Stack(["linear", "constant"]), random_state=0).fit(X, y)
    >>> cb.plots.error_correlation(model).figure.savefig("error_correlation.png")
    """
    needs = "a Stack of two members or more, with cv set"

    def chart_of(part: Part) -> charts.Chart | None:
        return charts.error_correlation(part, report_on(part, fitted_estimator(model)).errors)

    return _plot(chart_of, model, ax, member, needs)


def predicted_against_actual(
    model: Estimator | Combined, ax: "Axes | None" = None, member: str = ""
) -> Axes:
    """Draw a regressor's held-out predictions against their targets.

    Parameters
    ----------
    model : Regressor, Classifier or result of combine
        A fitted bag for values, or such a stack that held rows out.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new pyplot figure.
    member : str, optional
        A part of a nested model, such as "inner__boost".

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = [[x] for x in range(20)], [2.0 * x + 1 for x in range(20)]
    >>> model = cb.Regressor(cb.Stack(["linear", "constant"]), random_state=0).fit(X, y)
    >>> cb.plots.predicted_against_actual(model).figure.savefig("predicted_against_actual.png")
    """
    needs = f"a regressor that held rows out: {HOLDING_OUT}"
    return _plot_of_kind("predicted_against_actual", model, ax, member, needs)


def coverage(model: Estimator | Combined, ax: "Axes | None" = None, member: str = "") -> Axes:
    """Draw how often 90% intervals held by fifth of the prediction, or sets by class.

    Parameters
    ----------
    model : Regressor, Classifier or result of combine
        A fitted bag, or a stack that held rows out.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new pyplot figure.
    member : str, optional
        A part of a nested model, such as "inner__boost".

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import numpy as np
    >>> import combinator as cb
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 1))
    >>> y = X[:, 0] + rng.uniform(-1, 1, 200)
    >>> model = cb.Regressor(cb.Stack(["linear", "constant"]), random_state=0).fit(X, y)
    >>> cb.plots.coverage(model).figure.savefig("coverage.png")
    """
    needs = f"intervals or sets from {LEAST_ROWS} held-out rows or more: {HOLDING_OUT}"
    return _plot_of_kind("coverage", model, ax, member, needs)


def calibration(model: Estimator | Combined, ax: "Axes | None" = None, member: str = "") -> Axes:
    """Draw a classifier's held-out probabilities against how often they came true.

    Parameters
    ----------
    model : Regressor, Classifier or result of combine
        A fitted bag for classes, or such a stack that held rows out.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new pyplot figure.
    member : str, optional
        A part of a nested model, such as "inner__boost".

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = [[x] for x in range(20)], ["small"] * 10 + ["large"] * 10
    >>> model = cb.Classifier(cb.Stack(["linear"]), random_state=0).fit(X, y)
    >>> cb.plots.calibration(model).figure.savefig("calibration.png")
    """
    needs = f"a classifier that held rows out: {HOLDING_OUT}"
    return _plot_of_kind("calibration", model, ax, member, needs)


def roc(model: Estimator | Combined, ax: "Axes | None" = None, member: str = "") -> Axes:
    """Draw a classifier's ROC curve on its held-out rows.

    Parameters
    ----------
    model : Regressor, Classifier or result of combine
        A fitted bag for classes, or such a stack that held rows out.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new pyplot figure.
    member : str, optional
        A part of a nested model, such as "inner__boost".

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = [[x] for x in range(20)], ["small"] * 10 + ["large"] * 10
    >>> model = cb.Classifier(cb.Stack(["linear"]), random_state=0).fit(X, y)
    >>> cb.plots.roc(model).figure.savefig("roc.png")
    """
    needs = f"a classifier that held rows out: {HOLDING_OUT}"
    return _plot_of_kind("roc", model, ax, member, needs)


def precision_recall(
    model: Estimator | Combined, ax: "Axes | None" = None, member: str = ""
) -> Axes:
    """Draw a classifier's precision against its recall on its held-out rows.

    Parameters
    ----------
    model : Regressor, Classifier or result of combine
        A fitted bag for classes, or such a stack that held rows out.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new pyplot figure.
    member : str, optional
        A part of a nested model, such as "inner__boost".

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = [[x] for x in range(20)], ["small"] * 10 + ["large"] * 10
    >>> model = cb.Classifier(cb.Stack(["linear"]), random_state=0).fit(X, y)
    >>> cb.plots.precision_recall(model).figure.savefig("precision_recall.png")
    """
    needs = f"a classifier that held rows out: {HOLDING_OUT}"
    return _plot_of_kind("precision_recall", model, ax, member, needs)


def lift(model: Estimator | Combined, ax: "Axes | None" = None, member: str = "") -> Axes:
    """Draw how much commoner a rare class is among the likeliest held-out rows than among all.

    Parameters
    ----------
    model : Regressor, Classifier or result of combine
        A fitted bag or stack that held rows out, with a rare class or two classes and `costs`.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new pyplot figure.
    member : str, optional
        A part of a nested model, such as "inner__boost".

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = [[x] for x in range(60)], ["paid"] * 50 + ["late"] * 10
    >>> model = cb.Classifier(cb.Stack(["linear"]), random_state=0).fit(X, y)
    >>> cb.plots.lift(model).figure.savefig("lift.png")
    """
    needs = f"a classifier with a rare class or costs, that held rows out: {HOLDING_OUT}"
    return _plot_of_kind("lift", model, ax, member, needs)


def cost_by_threshold(
    model: Estimator | Combined, ax: "Axes | None" = None, member: str = ""
) -> Axes:
    """Draw what the held-out rows cost at each threshold for flagging one of two classes.

    Parameters
    ----------
    model : Regressor, Classifier or result of combine
        A fitted bag or stack of two classes that held rows out, with a rare class or `costs`.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new pyplot figure.
    member : str, optional
        A part of a nested model, such as "inner__boost".

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = [[x] for x in range(60)], ["paid"] * 50 + ["late"] * 10
    >>> model = cb.Classifier(cb.Stack(["linear"]), random_state=0).fit(X, y)
    >>> cb.plots.cost_by_threshold(model).figure.savefig("cost_by_threshold.png")
    """
    needs = f"two classes, of which one is rare or has costs, and held-out rows: {HOLDING_OUT}"
    return _plot_of_kind("cost_by_threshold", model, ax, member, needs)


def errors_over_time(
    model: Estimator | Combined, ax: "Axes | None" = None, member: str = ""
) -> Axes:
    """Draw the held-out loss in each run of periods.

    Parameters
    ----------
    model : Regressor, Classifier or result of combine
        A bag or a stack that was fitted with `time`, and held rows out.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new pyplot figure.
    member : str, optional
        A part of a nested model, such as "inner__boost".

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = [[x % 7] for x in range(40)], [x % 7 + x % 2 for x in range(40)]
    >>> model = cb.Regressor(cb.Stack(["linear"]), random_state=0).fit(X, y, time=range(40))
    >>> cb.plots.errors_over_time(model).figure.savefig("errors_over_time.png")
    """
    return _plot(charts.errors_over_time, model, ax, member, f"a fit with time: {HOLDING_OUT}")


def learning_curve(model: Estimator | Combined, ax: "Axes | None" = None, member: str = "") -> Axes:
    """Draw a boost's loss by round.

    Parameters
    ----------
    model : Regressor, Classifier or result of combine
        A fitted boost, or an ensemble that holds one.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new pyplot figure.
    member : str, optional
        A part of a nested model, such as "inner__boost".

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = [[x] for x in range(20)], [2.0 * x + 1 for x in range(20)]
    >>> model = cb.Regressor(cb.Boost("componentwise", rounds=20)).fit(X, y)
    >>> cb.plots.learning_curve(model).figure.savefig("learning_curve.png")
    """
    return _plot(charts.learning_curve, model, ax, member, "a Boost")


def inclusion(model: Estimator | Combined, ax: "Axes | None" = None, member: str = "") -> Axes:
    """Draw each column's posterior inclusion probability.

    Parameters
    ----------
    model : Regressor, Classifier or result of combine
        A fitted model whose summary has "inclusion", as that of "linear_bma" has.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new pyplot figure.
    member : str, optional
        A part of a nested model, such as "inner__boost".

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = [[x, x % 3] for x in range(20)], [x + x % 2 for x in range(20)]
    >>> model = cb.Regressor("linear_bma").fit(X, y)
    >>> cb.plots.inclusion(model).figure.savefig("inclusion.png")
    """
    needs = 'a model whose summary has "inclusion", such as "linear_bma"'
    return _plot(charts.inclusion, model, ax, member, needs)


def weights_over_time(model: Combined, ax: "Axes | None" = None) -> Axes:
    """Draw the weights that each period was combined with.

    Parameters
    ----------
    model : result of combine
        A combination with `start`, whose combiner has weights.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new pyplot figure.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import combinator as cb
    >>> past = {"low": [0, 1, 2, 3], "high": [4, 5, 6, 7]}
    >>> combined = cb.combine(past, [1, 3, 3, 4], time=range(2021, 2025), start=2022)
    >>> cb.plots.weights_over_time(combined).figure.savefig("weights_over_time.png")
    """
    needs = "the result of combine with start=, and a combiner that has weights"
    return _drawn(over_time.weights(model), ax, needs)


def cumulative_loss(model: Combined, ax: "Axes | None" = None) -> Axes:
    """Draw the running total of a combination's loss, less that of the plain mean.

    Parameters
    ----------
    model : result of combine
        A combination with `start`.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new pyplot figure.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import combinator as cb
    >>> past = {"low": [0, 1, 2, 3], "high": [4, 5, 6, 7]}
    >>> combined = cb.combine(past, [1, 3, 3, 4], time=range(2021, 2025), start=2022)
    >>> cb.plots.cumulative_loss(combined).figure.savefig("cumulative_loss.png")
    """
    needs = "the result of combine with start="
    return _drawn(over_time.cumulative_loss(model), ax, needs)


def importance(table: pd.DataFrame, ax: "Axes | None" = None) -> Axes:
    """Draw a bar for each column's importance, with two standard errors on each side.

    Parameters
    ----------
    table : DataFrame
        What `cb.importance` returned. Its first 20 rows are drawn.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new pyplot figure.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = [[x, x % 3] for x in range(20)], [2.0 * x + x % 3 for x in range(20)]
    >>> model = cb.Regressor("linear").fit(X, y)
    >>> cb.plots.importance(cb.importance(model, X, y)).figure.savefig("importance.png")
    """
    return _drawn(column_charts.importance(table), ax, "the result of cb.importance")


def effect(table: pd.DataFrame, ax: "Axes | None" = None) -> Axes:
    """Draw the mean prediction against one column, for the ensemble and for each member.

    Parameters
    ----------
    table : DataFrame
        What `cb.effect` returned, or some of its columns with `ensemble` among them.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new pyplot figure.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = [[x, x % 3] for x in range(20)], [2.0 * x + x % 3 for x in range(20)]
    >>> model = cb.Regressor("linear").fit(X, y)
    >>> cb.plots.effect(cb.effect(model, X, 0)).figure.savefig("effect.png")
    """
    return _drawn(column_charts.effect(table), ax, "the result of cb.effect")


def swarm(explanation: Explanation, ax: "Axes | None" = None) -> Axes:
    """Draw a dot for each row's contribution from each column, coloured by the row's cell.

    Parameters
    ----------
    explanation : Explanation
        What `cb.explain` returned.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new pyplot figure.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = [[x, x % 3] for x in range(20)], [2.0 * x + x % 3 for x in range(20)]
    >>> model = cb.Regressor("linear").fit(X, y)
    >>> cb.plots.swarm(cb.explain(model, X)).figure.savefig("swarm.png")
    """
    return _drawn(column_charts.swarm(explanation), ax, "the result of cb.explain")


def waterfall(explanation: Explanation, row: int = 0, ax: "Axes | None" = None) -> Axes:
    """Draw the steps from the base to one row's prediction, a column at a time.

    Parameters
    ----------
    explanation : Explanation
        What `cb.explain` returned.
    row : int, default 0
        The row's position, counted from 0.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new pyplot figure.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import combinator as cb
    >>> X, y = [[x, x % 3] for x in range(20)], [2.0 * x + x % 3 for x in range(20)]
    >>> model = cb.Regressor("linear").fit(X, y)
    >>> cb.plots.waterfall(cb.explain(model, X), 3).figure.savefig("waterfall.png")
    """
    return _drawn(column_charts.waterfall(explanation, row), ax, "the result of cb.explain")


def can_plot() -> bool:
    return find_spec("matplotlib") is not None


def _plot_of_kind(
    name: str, model: Estimator | Combined, ax: "Axes | None", member: str, needs: str
) -> Axes:
    def chart_of(part: Part) -> charts.Chart | None:
        own = report_on(part, fitted_estimator(model))
        return own.charts().get(name) if part.has_held_out else None

    return _plot(chart_of, model, ax, member, needs)


def _plot(
    chart_of: Callable[[Part], charts.Chart | None],
    model: Estimator | Combined,
    ax: "Axes | None",
    member: str,
    needs: str,
) -> Axes:
    parts = {"__".join(part.path): part for part in whole(fitted_estimator(model).result_).walk()}
    if member not in parts:
        hint = suggest(member, filter(None, parts))
        raise SpecError(f'there is no member "{member}". {hint}', "member")
    if parts[member].model is None:
        raise SpecError(
            f'"{member}" was not kept: it failed, or has weight 0 in a stack without keep_all.',
            "member",
        )
    return _drawn(next(filter(None, map(chart_of, parts[member].walk())), None), ax, needs)


def _drawn(chart: charts.Chart | None, ax: "Axes | None", needs: str) -> Axes:
    if chart is None:
        raise SpecError(f"This plot needs {needs}.")
    if ax is None:
        if not can_plot():
            raise SpecError(f"Plots need matplotlib. Install it with: {INSTALL}")
        from matplotlib import pyplot

        size = 1.3 * charts.WIDTH, chart.height + 0.4
        _, ax = pyplot.subplots(figsize=size, layout="constrained")
    chart.draw(ax)
    ax.set_title(chart.title, loc="left", **AS_TEXT)
    return ax
