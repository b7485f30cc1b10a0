"""The commands and their help. Each imports its work when it runs, so that help is quick."""

from importlib import metadata
from pathlib import Path
from typing import Any

import click

from combinator.tools.cli import options
from combinator.tools.cli.messages import plain_messages
from combinator.tools.cli.options import INPUT, LEVEL, OUTPUT, TABLE


class _Commands(click.Group):
    def main(self, *args: Any, **settings: Any) -> Any:
        # On Windows, click would turn --na "*" into the names of files.
        settings.setdefault("windows_expand_args", False)
        return super().main(*args, **settings)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        with plain_messages():
            return super().invoke(ctx)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="combinator-ml")
def main() -> None:
    """Bag, stack and boost any learners, without leaks.

    Tables may be CSV, TSV, Excel, Parquet or Stata files, or - for standard input.

    \b
    Example:
      combinator fit homes.csv --target price --task regression --out homes.zip
      combinator predict homes.zip new.csv --keep id --out prices.csv
      combinator report homes.zip --out homes.html
    """


@main.command()
@click.argument("data", type=TABLE)
@options.roles_and_exposure
@options.setup
@options.costs
@options.positive
@click.option("--out", type=OUTPUT, metavar="MODEL", help="Where to save the model.")
@click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="A Dask scheduler, whose workers read DATA, a folder of Parquet files, and fit it.",
)
@options.dialect_and_types
def fit(**given: Any) -> None:
    """Fit an ensemble to a table, and print its summary.

    Every column is a feature, but those that an option names.

    \b
    Examples:
      combinator fit homes.csv --target price --task regression --out homes.zip
      combinator fit loans.xlsx --target repaid --spec loans.toml --groups bank --drop id
    """
    from combinator.tools.cli import fit_and_evaluate

    fit_and_evaluate.fit(**given)


@main.command()
@click.argument("model", type=INPUT)
@click.argument("data", type=TABLE)
@click.option(
    "--interval",
    metavar="LEVEL",
    type=LEVEL,
    help="Add bounds that hold the target with this probability, such as 0.9.",
)
@options.quantiles
@click.option(
    "--set",
    "set_level",
    metavar="LEVEL",
    type=LEVEL,
    help="Add sets that hold the true class with this probability, such as 0.9.",
)
@click.option(
    "--by-class/--no-by-class",
    default=None,
    help="With --set, hold the level for each class, or only over all rows.  [default: by class]",
)
@click.option(
    "--at", metavar="TIME", multiple=True, help="Add the chance of surviving this time. Repeatable."
)
@options.costs
@click.option("--explain", is_flag=True, help="Add each column's contribution to the prediction.")
@click.option(
    "--background",
    type=INPUT,
    help="With --explain, a table of rows to compare with.  [default: DATA]",
)
@click.option(
    "--of",
    metavar="CLASS",
    help="With --explain, whose probability, or a time to survive.  "
    "[default: that of fit --positive, or the last]",
)
@options.column("--keep", "A column to copy to the output.", multiple=True)
@click.option("--out", type=OUTPUT, help="Write here instead of printing.")
@options.trust
@options.dialect
def predict(**given: Any) -> None:
    """Predict each row of a table, as CSV, or as Parquet if --out ends in .parquet.

    After `prediction` come its parts, such as the classes' probabilities, and what was asked for.

    \b
    Examples:
      combinator predict homes.zip new.csv --interval 0.9 --keep id --out prices.csv
      combinator predict loans.zip new.csv --cost default=10 --set 0.9
      combinator predict homes.zip new.csv --explain --background homes.csv
    """
    from combinator.tools.cli import saved_model

    saved_model.predict(**given)


@main.command()
@click.argument("model", type=INPUT)
@click.argument("data", type=TABLE)
@options.roles_of_scored_rows
@options.metrics
@options.costs
@options.positive
@options.as_json
@options.trust
@options.dialect
def score(**given: Any) -> None:
    """Score a fitted model and its members on new rows, with nothing refitted.

    \b
    Examples:
      combinator score homes.zip sold_since.csv --metric mae
      combinator score loans.zip test.csv --metric auc,recall --cost default=10 --json
    """
    from combinator.tools.cli import scoring

    scoring.score(**given)


@main.command()
@click.argument("model", type=INPUT)
@click.argument("data", type=TABLE)
@options.as_json
@options.trust
@options.dialect
def drift(**given: Any) -> None:
    """Say how far a table's columns are from those of the fit.

    A distance of 0 is alike, and 1 is nothing in common. Reliance is how much the model leans on
    the column.

    \b
    Example:
      combinator drift loans.zip march.csv
    """
    from combinator.tools.cli import saved_model

    saved_model.drift(**given)


@main.command()
@click.argument("model", type=INPUT)
@click.option("--out", type=OUTPUT, required=True, help="The HTML file to write.")
@click.option("--data", type=TABLE, help="New rows with the target, to score the model on.")
@options.column("--target", "With --data, the target, if not named as at the fit.", multiple=True)
@options.costs
@options.positive
@options.trust
@options.dialect
def report(**given: Any) -> None:
    """Explain a fitted model in one HTML page.

    \b
    Examples:
      combinator report homes.zip --out homes.html
      combinator report homes.zip --data sold_since.csv --out homes.html
    """
    from combinator.tools.cli import saved_model

    saved_model.report(**given)


@main.command()
@click.argument("model", type=INPUT)
@click.option("--out", type=OUTPUT, required=True, help="The ONNX file to write.")
@options.costs
@options.trust
def export(**given: Any) -> None:
    """Write a fitted model as an ONNX file, which predicts without combinator.

    \b
    Example:
      combinator export homes.zip --out homes.onnx
    """
    from combinator.tools.cli import saved_model

    saved_model.export(**given)


@main.command()
@click.argument("model", type=INPUT)
@click.argument("data", type=TABLE)
@click.option("--out", type=OUTPUT, required=True, help="The smaller model to write.")
@click.option(
    "--tolerance",
    metavar="SHARE",
    type=click.FloatRange(0),
    default=0.02,
    show_default=True,
    help="By how much the held-out loss may rise.",
)
@options.column("--target", "The target, if not named as at the fit.", multiple=True)
@options.trust
@options.dialect
def shrink(**given: Any) -> None:
    """Make a model smaller and quicker, given the table of its fit.

    \b
    Example:
      combinator shrink homes.zip homes.csv --out small.zip
    """
    from combinator.tools.cli import shrinking

    shrinking.shrink(**given)


@main.command()
@click.argument("data", type=TABLE)
@options.roles_and_exposure
@options.setup
@click.option(
    "--cv", metavar="N", type=click.IntRange(2), default=5, show_default=True, help="Outer folds."
)
@click.option(
    "--gap",
    metavar="N",
    type=click.IntRange(0),
    help="Periods left out before each held-out run. Without --time, each row is a period.",
)
@click.option(
    "--horizon",
    metavar="N",
    type=click.IntRange(1),
    help="How many periods ahead the target reaches. It implies a gap of N - 1.",
)
@options.metrics
@options.costs
@options.positive
@options.as_json
@options.dialect_and_types
def evaluate(**given: Any) -> None:
    """Compare an ensemble with its members on rows that it never saw.

    \b
    Examples:
      combinator evaluate homes.csv --target price --task regression --preset fast
      combinator evaluate loans.csv --target state --spec loans.toml --metric auc --cost default=10
    """
    from combinator.tools.cli import fit_and_evaluate

    fit_and_evaluate.evaluate(**given)


@main.command()
@click.argument("forecasts", type=TABLE)
@options.roles_of_forecasts
@click.option("--observations", type=TABLE, help="For a hub's table, the file of what came true.")
@click.option(
    "--combiner",
    metavar="NAME",
    help="How to merge the forecasts.  [default: simplex, or for quantiles a weighted median]",
)
@options.task("", default="regression", show_default=True)
@click.option("--positive", metavar="CLASS", help="Of two classes, the one that numbers forecast.")
@click.option("--start", metavar="PERIOD", help="Learn new weights in each period from this one.")
@click.option("--window", type=int, metavar="N", help="With --start, the periods to learn from.")
@click.option(
    "--discount",
    type=float,
    default=1.0,
    metavar="SHARE",
    help="With --start, each period counts this many times the next.",
)
@click.option(
    "--gap",
    metavar="N",
    type=click.IntRange(0),
    default=0,
    help="Periods before an outcome is known: h - 1 for forecasts h periods ahead. For a "
    "hub's table, those beyond what its horizons need.",
)
@click.option("--out", type=OUTPUT, help="Write the table here instead of printing it.")
@options.metrics
@options.as_json
@options.dialect_and_types
def combine(**given: Any) -> None:
    """Combine forecasts, to fill in the rows whose target is blank.

    Each forecaster has a column. The rows with a target teach the weights. A forecast hub's
    long table of quantiles is combined in real time, and written in the same form.

    \b
    Example:
      combinator combine forecasts.csv --target actual --time month --combiner inverse_mse
      combinator combine hub.csv --observations target-data.csv --out ensemble.csv
    """
    from combinator.tools.cli import combining

    combining.combine(**given)


@main.command()
@click.argument("spec", type=INPUT)
def check(spec: Path) -> None:
    """Validate a spec, and print its tree and number of fits.

    \b
    Example:
      combinator check loans.toml
    """
    from combinator.tools.cli import outline

    outline.check(spec)


@main.command()
@click.argument("name", required=False)
def plugins(name: str | None) -> None:
    """List what is installed, or describe one plugin or recipe.

    \b
    Examples:
      combinator plugins
      combinator plugins tree
    """
    from combinator.tools.cli import catalogue

    catalogue.plugins(name)


def _command_of(entry: metadata.EntryPoint) -> click.Command:
    """One that fails to load says so when it is run, and leaves the others working."""
    try:
        if not isinstance(command := entry.load(), click.Command):
            raise TypeError(f"{entry.value} is no click command")
    except Exception as error:
        failure = f'The command "{entry.name}" failed to load: {type(error).__name__}: {error}'

        def refuse() -> None:
            raise click.ClickException(failure)

        anything = {"ignore_unknown_options": True, "allow_extra_args": True}
        return click.Command(entry.name, anything, refuse, help=failure)
    return command


for _entry in metadata.entry_points(group="combinator.commands"):
    if _entry.name not in main.commands:
        main.add_command(_command_of(_entry), _entry.name)
