"""`combinator fit` and `combinator evaluate`."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import attrs
import click
import numpy as np
import pandas as pd

import combinator as cb
from combinator.arrays import Array
from combinator.bundled.losses.choosing import loss_from_label
from combinator.contracts.abilities import HasSummary, ability
from combinator.data.roles import ARGUMENTS
from combinator.engine.members.fitted import Fitted
from combinator.engine.registry.plugins import estimator_of
from combinator.engine.specs.building import kind_of
from combinator.ensembles.wrappers.transform.scale import Scale
from combinator.ensembles.wrappers.wrapped import Wrapped
from combinator.estimators.base import Estimator
from combinator.estimators.partitions import is_dask_frame
from combinator.tools.cli import inputs, output
from combinator.tools.cli.by_score import by_score, with_cost, write_scores_as_json
from combinator.tools.cli.cluster_table import distinct_targets, on_cluster
from combinator.tools.cli.costs import set_costs, set_positive
from combinator.tools.cli.data_files.dialect import Dialect
from combinator.tools.cli.data_files.remembered import reading_of
from combinator.tools.cli.data_files.table_file import opened
from combinator.tools.cli.data_files.written_table import WrittenTable, plain_name
from combinator.tools.cli.freed_memory import release_freed_memory
from combinator.tools.cli.messages import say
from combinator.tools.cli.options import Roles, Setup


def fit(
    data: Path,
    roles: Roles,
    setup: Setup,
    dialect: Dialect,
    costs: list[tuple[str, float]],
    positive: str | None,
    out: Path | None,
    scheduler: str | None,
) -> None:
    if scheduler and setup.jobs is None:
        setup = attrs.evolve(setup, jobs=1)  # the workers' own threads use their cores
    estimator = estimator_to_fit(setup)
    output.check_destination(out, data, setup.spec)
    output.check_ending(out, ".zip", ".csv", ".toml", *output.TABLE_ENDINGS)
    with ExitStack() as during_fit:
        if scheduler:
            lazy = on_cluster(scheduler, data, dialect, roles, estimator)
            table, roles, x, y = during_fit.enter_context(lazy)
        else:
            table, roles, x, y = _read_lean(data, dialect, roles, estimator)
            during_fit.enter_context(inputs.placed_in(table, roles))
        classes = _classes(estimator, x, y) if costs or positive is not None else []
        set_costs(estimator, costs, classes)
        set_positive(estimator, positive, classes)
        if out is None:
            say("Without --out, the model will not be saved.")
        estimator.fit(x, y)
    if out:
        save(estimator, table, out)
    if ability(estimator.result_.fitted, HasSummary):
        if scale := _changed_scale(estimator.result_.fitted):
            say(f"The summary is on {scale}. Predictions are in the target's own units.")
        if roles.exposure:
            say("The summary is of rates per unit of exposure. Predictions are amounts.")
        output.write(output.readable(estimator.summary()))


def estimator_to_fit(setup: Setup) -> Estimator:
    if setup.spec and setup.loss:
        raise click.UsageError("--loss aims a preset. With --spec, set the loss in the spec.")
    return _estimator(setup)


def save(estimator: Estimator, table: WrittenTable, out: Path) -> None:
    # The saved model's `feature_names_in_` are just the columns that `predict` asks a file for.
    needed = estimator.result_.roles.needed()
    result = attrs.evolve(estimator.result_, reading=reading_of(table), roles=needed)
    cb.save(estimator.adopt(result), out)
    say(f"Saved the model as {out}.")


def _changed_scale(model: object) -> str | None:
    """Words for the scale on which a wrapper fitted its learner, unless that is the target's."""
    while isinstance(model, Fitted | Wrapped):
        change = model.change if isinstance(model, Wrapped) else None
        if isinstance(change, Scale):
            if change.name != "none":
                return f"the {change.name} scale, where the learner was fitted"
        elif change is not None:
            return "the scale where the learner was fitted"
        model = model.model
    return None


def evaluate(
    data: Path,
    roles: Roles,
    setup: Setup,
    dialect: Dialect,
    cv: int,
    gap: int | None,
    horizon: int | None,
    metrics: list[str],
    costs: list[tuple[str, float]],
    positive: str | None,
    as_json: bool,
) -> None:
    estimator = _estimator(setup)
    table, roles, x, y = _read_lean(data, dialect, roles, estimator)
    set_costs(estimator, costs, classes := _classes(estimator, x, y))
    set_positive(estimator, positive, classes)
    named = with_cost(metrics, estimator, classes)
    folds = cv if gap is None else cb.folds("time", count=cv, gap=gap)
    with inputs.placed_in(table, roles):
        losses = cb.evaluate(
            estimator, x, y, cv=folds, loss=_loss(setup), horizon=horizon, metrics=named
        )
    if as_json:
        write_scores_as_json(losses)
    else:
        if subject := losses.attrs.get("subject"):
            say(f"Held out: {subject}.")
        output.write("\n".join(map(output.readable, by_score(losses, list(named)))))


def _loss(setup: Setup) -> cb.Loss | None:
    return None if setup.loss is None else loss_from_label(setup.loss)


def _estimator(setup: Setup) -> Estimator:
    if setup.spec and setup.preset:
        raise click.UsageError("Give --spec or --preset, not both.")
    if setup.spec:
        estimator = cb.from_toml(setup.spec)
        if setup.task not in (None, estimator.task):
            raise click.UsageError(f"The task is {setup.task}, but the spec's is {estimator.task}.")
    elif setup.task:
        stack = cb.preset(setup.preset or "default", setup.task, _loss(setup))
        estimator = estimator_of(setup.task)(stack)
    else:
        raise click.UsageError(
            "Without --spec, --task is required: --task regression for a number, "
            "--task classification for a class, or a kind that `combinator plugins` lists. It is "
            "never guessed from the target."
        )
    if order := setup.order:
        if "order" not in estimator.get_params(deep=False):
            raise click.UsageError(f"--order is for ordered classes, not for {estimator.task}.")
        labels = order if len(order) > 1 else map(str.strip, order[0].split(","))
        estimator.set_params(order=list(labels))
    if setup.embed:
        learner = estimator.recipe()
        encode = learner if kind_of(learner) == "encode" else cb.learner("encode", learner=learner)
        estimator.set_params(learner=encode.replace(embed=setup.embed))
    return estimator.set_params(
        random_state=_first_given(setup.seed, estimator.random_state, 0),
        n_jobs=_first_given(setup.jobs, estimator.n_jobs, -1),
        cache=setup.cache or estimator.cache,
        cache_limit=estimator.cache_limit if setup.cache_limit is None else setup.cache_limit,
        time_limit=estimator.time_limit if setup.time_limit is None else setup.time_limit,
        verbose=estimator.verbose or sys.stderr.isatty(),
    )


def _classes(estimator: Estimator, x: pd.DataFrame, y: Any) -> list[Array]:
    """Each target's, as the fit will read them: sorted, and from the rows that have any weight."""
    if not estimator.target_kind().holds_labels:
        return []
    name = (estimator.roles or {}).get("weight")
    if is_dask_frame(x):
        x, y = distinct_targets(x, y, name)
    weight = x.get(name)
    counted = y if weight is None or not weight.any() else y[weight != 0]
    return [np.unique(cells.dropna().unique()) for _, cells in pd.DataFrame(counted).items()]


def _first_given(*values: object) -> object:
    return next(value for value in values if value is not None)


def _read_lean(
    data: Path, dialect: Dialect, roles: Roles, estimator: Estimator
) -> tuple[WrittenTable, Roles, pd.DataFrame, Any]:
    """As `training`, but only `X` and `y` stay in memory."""
    table, roles, x, y = training(read_to_fit(data, dialect, roles, estimator), roles, estimator)
    table = table.emptied()
    release_freed_memory()
    return table, roles, x, y


def read_to_fit(data: Path, dialect: Dialect, roles: Roles, estimator: Estimator) -> WrittenTable:
    """Labels, groups and times keep their text, since it may matter how they were written."""
    with opened(data) as file:
        if in_spec := estimator.roles:
            roles = inputs.with_spec_roles(next(file.blocks(dialect)), roles, in_spec)
        labels = () if estimator.target_kind().is_number else roles.target
        named = *labels, *dialect.text, roles.groups, roles.time
        written = {plain_name(name) for name in named if name}
        return file.whole(dialect, lambda name: plain_name(name) not in written)


def training(
    table: WrittenTable, roles: Roles, estimator: Estimator, keeps_blanks: bool = False
) -> tuple[WrittenTable, Roles, pd.DataFrame, Any]:
    """The rows that have a target, every role, `X` and `y`. The estimator is told the roles."""
    roles = inputs.with_spec_roles(table, roles, estimator.roles or {})
    targets = list(dict.fromkeys(map(table.find, roles.target)))
    stand_in = estimator.stand_in_for(pd.DataFrame(columns=targets))
    kind = stand_in.kind if stand_in else estimator.target_kind()
    if roles.exposure and stand_in:
        raise click.UsageError("An exposure is for one target. Give --target once.")
    if roles.exposure and not kind.is_number:
        raise click.UsageError(f"An exposure is for counts and amounts, not for {kind.task}.")
    if keeps_blanks:
        y = inputs.read_target(table, roles, kind).squeeze(axis=1)
    else:
        table, y = inputs.rows_with_target(table, roles, kind)
    x = inputs.read_features(table, roles)
    names = inputs.role_columns(table, roles)
    learnt = {names[role] for role in ("time", "groups") if role in names and roles.time}
    say(f"Read {len(x):,} rows and {x.shape[1] + len(learnt):,} feature(s).")
    for argument, cells in inputs.read_structure(table, roles).items():
        # Any values make groups, so a column that has another role too is read for that one.
        if argument != "groups" or names[argument] not in x:
            x[names[argument]] = cells
    played = {role: names[argument] for role, argument in ARGUMENTS.items() if argument in names}
    estimator.set_params(roles=played or None)
    return table, roles, x[[name for name in table.names if name in x]], y
