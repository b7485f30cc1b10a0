"""`combinator score`."""

from pathlib import Path

import attrs
import click

import combinator as cb
from combinator.evaluation.combine import Combined
from combinator.evaluation.leaderboard import FACTS
from combinator.tools.cli import inputs, new_rows, output
from combinator.tools.cli.by_score import by_score, with_cost, write_scores_as_json
from combinator.tools.cli.costs import fitted_classes, set_costs, set_positive
from combinator.tools.cli.data_files.dialect import Dialect
from combinator.tools.cli.messages import say
from combinator.tools.cli.options import Roles


def score(
    model: Path,
    data: Path,
    roles: Roles,
    dialect: Dialect,
    metrics: list[str],
    costs: list[tuple[str, float]],
    positive: str | None,
    as_json: bool,
    trust: tuple[str, ...],
) -> None:
    loaded = cb.load(model, trusted=trust)
    estimator = loaded.estimator if isinstance(loaded, Combined) else loaded
    set_costs(estimator, costs, classes := fitted_classes(estimator))
    set_positive(estimator, positive, classes)
    result, named = estimator.result_, with_cost(metrics, estimator, classes)
    target = roles.target or ((result.target,) if result.target else result.target_columns)
    if not target:
        raise click.UsageError("The model does not know its target's name. Give --target.")
    table = new_rows.read_table_for(result, data, dialect)
    table, known, x, y = new_rows.with_targets(table, estimator, target)
    roles = attrs.evolve(roles, target=target)
    played = attrs.evolve(known, **{k: own for k, own in attrs.asdict(roles).items() if own})
    by_row = inputs.read_structure(table, roles)
    with inputs.placed_in(table, played, predicts=True):
        board = cb.leaderboard(estimator, x, y, named, **by_row)
    if as_json:
        write_scores_as_json(board)
        return
    say(f"Scored: {board.attrs.get('subject', 'each target on the new rows that have it')}.")
    facts = [name for name in (*FACTS, "status") if name in board]
    shown = list(dict.fromkeys([*named, *(["coverage"] if "coverage" in board else [])]))
    parts = [*by_score(board.drop(columns=facts), shown), board[facts].rename_axis(columns=None)]
    output.write("\n".join(map(output.readable, parts)))
