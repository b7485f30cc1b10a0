"""`combinator forecast`. The command line's help imports this, so it imports nothing heavy."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import combinator as cb
from combinator.command_line import LEVEL, OUTPUT, TABLE, fitting

if TYPE_CHECKING:
    from combinator.command_line import Job


@click.command()
@fitting("forecast")
@click.option("--horizon", metavar="N", type=click.IntRange(1), help="How many periods ahead.")
@click.option(
    "--season",
    metavar="N",
    type=click.IntRange(1),
    help="The periods in a cycle, or 1 for none.  [default: from the dates]",
)
@click.option(
    "--future", type=TABLE, help="The rows to forecast, with the columns that are known in advance."
)
@click.option(
    "--interval",
    metavar="LEVEL",
    type=LEVEL,
    default=0.9,
    show_default=True,
    help="The probability that the bounds hold the outcome.",
)
@click.option("--out", type=OUTPUT, help="Write the forecasts here instead of printing them.")
@click.option("--save", type=OUTPUT, metavar="MODEL", help="Where to save the model.")
@click.option("--report", type=OUTPUT, help="An HTML file for the report.")
def forecast(
    job: "Job",
    horizon: int | None,
    season: int | None,
    future: Path | None,
    interval: float,
    out: Path | None,
    save: Path | None,
    report: Path | None,
) -> None:
    """Forecast one series or many, with intervals, as CSV.

    The table has a row for each period of --time, and for each series of --groups. Every other
    column must be known in advance: give its future in last rows with a blank target, or in
    --future. Leave out the rest with --drop.

    \b
    Examples:
      combinator forecast sales.csv --target y --time month --groups shop --horizon 12
      combinator forecast sales.csv --target y --spec sales.toml --future plans.csv --save sales.zip
    """
    model: Any = job.estimator
    model.set_params(horizon=horizon or model.horizon, season=season or model.season)
    if model.horizon is None:
        raise click.UsageError("Give --horizon, the number of periods to forecast.")
    if job.roles.time is None and "time" not in (model.roles or {}):
        raise click.UsageError("Give --time, the column that holds each row's period.")
    outputs = {"--out": (out, ".csv"), "--save": (save, ".zip"), "--report": (report, ".html")}
    job.check_outputs(outputs, future)
    rows = job.read()
    with rows.placed():
        model.fit(rows.X, rows.y)
    click.echo(f"Fitted {len(model.scales_):,} series, with a season of {model.season_}.", err=True)
    if save:  # first, so that a mistake in the future rows does not cost the fit
        job.save(rows, save)
    new = job.read_new(future) if future else None
    with (new or rows).placed():
        forecasts = model.forecast(new.X if new else None, interval)
    job.write(forecasts, out)
    if report and new:  # its fans need the future of the known columns too
        with new.placed():
            model.update(new.X, [float("nan")] * len(new.X))
    if report:
        job.write(cb.report(model), report)
