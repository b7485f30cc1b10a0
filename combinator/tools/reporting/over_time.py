"""The charts of a combination in real time. None for any other model."""

import numpy as np

from combinator.engine.resampling.periods import period_names
from combinator.estimators.base import Estimator
from combinator.evaluation.combine import Combined
from combinator.evaluation.judged_forecasts import judged_forecasts
from combinator.tools.reporting import drawing
from combinator.tools.reporting.charts import Chart


def weights(model: Estimator | Combined) -> Chart | None:
    if not isinstance(model, Combined) or (table := model.weights_by_period) is None:
        return None
    ranked = table.abs().mean().sort_values(ascending=False, kind="stable").index
    named, rest = ranked[: len(drawing.PALETTE)], ranked[len(drawing.PALETTE) :]
    bands = [(str(name), table[name].to_numpy()) for name in named]
    if len(rest):
        bands.append((f"{len(rest):,} more", table[rest].sum(axis=1, min_count=1).to_numpy()))
    return Chart(
        "Weights over time",
        "Each band is a forecaster's weight, learnt from the outcomes known by then.",
        lambda ax: drawing.bands(ax, period_names(table.index), bands),
    )


def cumulative_loss(model: Estimator | Combined) -> Chart | None:
    history = model.history if isinstance(model, Combined) else None
    if not isinstance(model, Combined) or history is None or history.start is None:
        return None
    record = model.estimator.model_.held_out
    if np.isnan(record.ensemble).all():
        return None
    judged, periods = judged_forecasts(model), period_names(history.periods)
    excess = judged.errors("ensemble", record.loss) - judged.errors("(mean)", record.loss)
    assert history.time is not None
    weighted = (excess * record.weight)[judged.rows] / record.weight[judged.rows].mean()
    totals = np.bincount(history.time[judged.rows], weighted, len(periods)).cumsum()
    unit = "squared error" if record.loss.form == "squared" else "loss"
    return Chart(
        "Cumulative loss against equal weights",
        "Where the line falls, the combination beat the plain mean of the forecasts. Below zero, "
        "it is ahead so far.",
        lambda ax: drawing.running_total(
            ax, periods[history.start :], totals[history.start :], f"{unit}, less the mean's"
        ),
    )
