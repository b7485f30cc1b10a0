"""Options that several commands share."""

import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import attrs
import click

from combinator.errors import SpecError
from combinator.tools.cli.data_files.dialect import Dialect

if TYPE_CHECKING:  # it would bring NumPy into --help
    from combinator.data.targets import Task

Command: TypeAlias = Callable[..., None]
Decorator: TypeAlias = Callable[[Command], Command]

INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
TABLE = click.Path(exists=True, allow_dash=True, path_type=Path)
OUTPUT = click.Path(dir_okay=False, writable=True, path_type=Path)
LEVEL = click.FloatRange(0, 1, min_open=True, max_open=True)


@attrs.frozen(kw_only=True)
class Roles:
    """The columns that are not features."""

    target: tuple[str, ...]
    weights: str | None
    groups: str | None
    time: str | None
    exposure: str | None = None
    drop: tuple[str, ...] = ()


@attrs.frozen(kw_only=True)
class Setup:
    """What to fit, and how to run it."""

    spec: Path | None
    preset: str | None
    loss: str | None
    embed: str | None
    task: "Task | None" = None
    order: tuple[str, ...] = ()
    cache: Path | None
    cache_limit: float | None
    jobs: int | None
    seed: int | None
    time_limit: float | None


def _bundle(bundle: type, *options: Decorator) -> Decorator:
    """These options reach the command as one argument, named after its class."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def bundled(**given: Any) -> None:
            fields = {name: given.pop(name) for name in attrs.fields_dict(bundle) if name in given}
            command(**given, **{bundle.__name__.lower(): bundle(**fields)})

        decorated: Command = bundled
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate


def column(flag: str, meaning: str, **settings: Any) -> Decorator:
    if settings.get("multiple"):
        meaning += " May be repeated."
    return click.option(flag, metavar="COLUMN", help=meaning, **settings)


def task(meaning: str, **settings: Any) -> Decorator:
    meaning = f"regression, classification, or a plugin's kind of target. {meaning}"
    return click.option("--task", metavar="NAME", callback=_task, help=meaning.strip(), **settings)


def _task(context: click.Context, option: click.Parameter, given: str | None) -> str | None:
    from combinator.engine.registry.plugins import target_of  # it would bring NumPy into --help

    try:
        return None if given is None else target_of(given).task
    except SpecError as error:
        raise click.BadParameter(str(error)) from error


def _role(flag: str, meaning: str) -> Decorator:
    """Left to itself, click keeps the last of two columns, and the first would be learnt from."""
    return click.option(flag, metavar="COLUMN", help=meaning, multiple=True, callback=_only)


def _only(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> str | None:
    if others := [name for name in given if name != given[0]]:
        raise click.BadParameter(f'it is given twice, as "{given[0]}" and "{others[0]}". Give one.')
    return given[0] if given else None


def _character(context: click.Context, option: click.Parameter, given: str | None) -> str | None:
    given = "\t" if given in ("tab", "\\t") else given
    if given is not None and (len(given) != 1 or given.isalnum() or given in '"\r\n'):
        raise click.BadParameter('give one character, such as ";", or the word tab.')
    # Eager options come first, so --decimal is known by now.
    if option.name == "thousands" and given == (context.params["decimal"] or "."):
        raise click.BadParameter("it is also the decimal mark. Give the other with --decimal.")
    return given


def _encoding(context: click.Context, option: click.Parameter, given: str) -> str:
    try:
        "a".encode(given)
    except (LookupError, UnicodeError) as error:
        raise click.BadParameter(f'"{given}" is unknown. Try cp1252 or utf-16.') from error
    return given


def _items(given: tuple[str, ...]) -> list[str]:
    """Of an option that may be repeated, or hold a list with commas."""
    return [item.strip() for text in given for item in text.split(",")]


def _names(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[str]:
    return list(dict.fromkeys(_items(given)))


def _levels(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[float]:
    return list(dict.fromkeys(LEVEL(item, option, context) for item in _items(given)))


def _costs(
    context: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> list[tuple[str, float]]:
    costs = []
    for text in given:
        mistake, _, amount = text.rpartition("=")
        if not mistake:
            raise click.BadParameter(f'write CLASS=COST or TRUE:PREDICTED=COST, not "{text}".')
        cost = click.FLOAT(amount, option, context)
        if not 0 <= cost < math.inf:
            raise click.BadParameter(f'a cost is a finite number of 0 or more, not "{amount}".')
        costs.append((mistake, cost))
    return costs


_ROLES = (
    column("--target", "What to predict, or one of its columns.", required=True, multiple=True),
    _role("--weights", "The rows' relative weights."),
    _role("--groups", "Rows of one group are held out together."),
    _role("--time", "The rows' periods. Every split then goes forward in time."),
    column("--drop", "A column not to learn from.", multiple=True),
)
roles = _bundle(Roles, *_ROLES)
roles_of_forecasts = _bundle(
    Roles,
    column("--target", "What came true. A hub's table needs no name for it.", multiple=True),
    *_ROLES[1:],
)
roles_of_scored_rows = _bundle(
    Roles,
    column("--target", "The target, if not named as at the fit.", multiple=True),
    _role("--weights", "The rows' relative weights, if the model has no such column."),
    _role("--groups", "The rows' groups, if the model has no such column."),
    _role("--time", "The rows' periods, if the model has no such column."),
)
roles_and_exposure = _bundle(
    Roles,
    *_ROLES,
    _role("--exposure", "What the target grows in step with, such as years insured."),
)
_SETUP = (
    click.option(
        "--preset", metavar="NAME", help="fast, default, full or pretrained.  [default: default]"
    ),
    click.option(
        "--loss",
        metavar="NAME",
        help="What a preset aims at and evaluate scores, such as poisson or 'quantile(level=0.9)'.",
    ),
    click.option(
        "--embed",
        metavar="MODEL",
        help="A sentence model that reads free text: its name on Hugging Face, or its folder.",
    ),
    click.option("--spec", type=INPUT, help="A TOML file that describes the ensemble."),
    click.option(
        "--cache",
        type=click.Path(file_okay=False, path_type=Path),
        help="A folder that keeps finished fits, so that none is made twice.",
    ),
    click.option("--cache-limit", type=float, metavar="GB", help="Its size.  [default: 10]"),
    click.option("--jobs", type=int, metavar="N", help="Threads.  [default: every core]"),
    click.option("--seed", type=int, metavar="N", help="The random seed.  [default: 0]"),
    click.option("--time-limit", type=float, metavar="SECONDS", help="The time for each fit."),
)
_ORDER = click.option(
    "--order",
    metavar="CLASSES",
    multiple=True,
    help="Ordered classes from the lowest up, as in low,mid,high; or repeat it, once for each.",
)
setup = _bundle(Setup, task("Required, unless --spec gives it."), _ORDER, *_SETUP)
setup_without_task = _bundle(Setup, *_SETUP)
_LAYOUT = (
    click.option(
        "--sep", metavar="CHAR", callback=_character, help="The separator, if not , ; | or tab."
    ),
    click.option("--no-header", is_flag=True, help="There are no names. Columns are 1, 2, 3..."),
    click.option("--no-quotes", is_flag=True, help="Quotation marks are part of the text."),
    click.option(
        "--encoding", metavar="NAME", default="utf-8", callback=_encoding, help="If not UTF-8."
    ),
    click.option("--sheet", metavar="NAME", help="A workbook's sheet, if not the first."),
    click.option(
        "--skip", metavar="N", type=click.IntRange(0), default=0, help="Lines above the header."
    ),
    click.option(
        "--footer", metavar="N", type=click.IntRange(0), default=0, help="Lines below the data."
    ),
    click.option(
        "--decimal", type=click.Choice([".", ","]), is_eager=True, help="The decimal mark."
    ),
    click.option("--thousands", metavar="CHAR", callback=_character, help="The thousands mark."),
    click.option("--dates", metavar="LAYOUT", help="Such as %d/%m/%Y, if not like 2024-12-31."),
    click.option(
        "--na", metavar="TEXT", multiple=True, help="A mark of a missing value. May be repeated."
    ),
    column("--text", "Read it as categories, just as written.", multiple=True),
)
dialect = _bundle(Dialect, *_LAYOUT)
dialect_and_types = _bundle(
    Dialect, *_LAYOUT, column("--number", "Read it as numbers, though it holds 007.", multiple=True)
)
trust = click.option(
    "--trust",
    metavar="TYPE",
    multiple=True,
    help="A further type that the model's scikit-learn members may hold. May be repeated.",
)
costs = click.option(
    "--cost",
    "costs",
    metavar="CLASS=COST",
    multiple=True,
    callback=_costs,
    help="The cost of missing a class, or as TRUE:PREDICTED=COST of one mistake. Other mistakes "
    "cost 1. May be repeated.",
)
positive = click.option(
    "--positive",
    metavar="CLASS",
    help="Of two classes, the one that scores and curves are about.  [default: 1, true or the "
    "rarer]",
)
quantiles = click.option(
    "--quantiles",
    metavar="LEVELS",
    multiple=True,
    callback=_levels,
    help="Add these quantiles of the target, such as 0.1,0.5,0.9.",
)
metrics = click.option(
    "--metric",
    "metrics",
    metavar="NAME",
    multiple=True,
    callback=_names,
    help="A further score, such as auc, f1 or mae. May be repeated.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
