"""`combinator check`: a spec as a tree, and how many fits it asks for."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import combinator as cb
from combinator.contracts.abilities import CountsFits, ability
from combinator.data.targets import Task
from combinator.engine.members.guards import check_task, guarded
from combinator.engine.members.one_fit import CALIBRATION_FOLDS
from combinator.engine.members.parts import learners_of, wrapped_by
from combinator.engine.registry.plugins import target_of
from combinator.engine.specs.building import kind_of
from combinator.engine.specs.plain import to_plain
from combinator.errors import located
from combinator.tools.cli import output

# Leaving one out takes a fit for each row, and a spec does not say how many there are.
SUPPOSED_ROWS = 1000


def check(spec: Path) -> None:
    estimator = cb.from_toml(spec)
    learner, task = estimator.recipe().for_task(estimator.task), estimator.task
    if type(estimator).fit_training is not cb.Estimator.fit_training:
        uncounted = (
            "The table decides how many fits this task takes, and whether the members suit.\n"
        )
        output.write("\n".join([*_tree(task, learner), "", uncounted]))
        return
    guessed: set[str] = set()
    try:
        with located("ensemble"):
            fits = _fits(learner, task, SUPPOSED_ROWS, guessed)
    except cb.SpecError as error:
        error.file = str(spec)
        raise
    total = f"Up to {fits:,} fit{'s' * (fits > 1)}"
    if fits != _fits(learner, task, 2 * SUPPOSED_ROWS, guessed):
        total += f" on {SUPPOSED_ROWS:,} rows"
    if target_of(task).holds_labels:
        total += " for two classes"
    if guessed:
        total += f", if each learner in {' and '.join(sorted(guessed))} is fitted once"
    output.write("\n".join([*_tree(task, learner), "", f"{total}.\n"]))


def _fits(learner: cb.Learner, task: Task, rows: int, guessed: set[str]) -> int:
    """Of the innermost learners. `guessed` gathers the ensembles that do not count their own."""
    learner, total = learner.for_task(task), 0
    kind, tasks, parts = target_of(task), learner.traits.tasks, learners_of(learner)
    if task not in tasks and (reduction := kind.reduction(tasks)):
        guessed.add(f'"{reduction}"')
        return _fits(learner, tasks[0], rows, guessed)
    if own := ability(learner, CountsFits):
        with guarded("counting fits"):
            counts = own.most_fits(task, rows)
        for place, part in parts.items():
            if place[0] in counts:
                times, posed = counts[place[0]]
                with located(*place):
                    total += times * _fits(part, posed, rows, guessed)
    elif (inner := wrapped_by(learner)) and len(parts) == 1 and task in inner.traits.tasks:
        total = _fits(inner, task, rows, guessed)
    elif parts:
        guessed.add(f'"{kind_of(learner)}"')
        for place, part in parts.items():
            tasks = part.traits.tasks  # it may pose another task, as a boost does
            with located(*place):
                total += _fits(part, task if task in tasks else tasks[0], rows, guessed)
    else:
        total = 1 + CALIBRATION_FOLDS * (
            kind.prediction.has_votes and not learner.traits.probabilities
        )
    check_task(learner, task)
    return total


def _tree(name: str, learner: cb.Learner) -> Iterator[str]:
    settings = to_plain(learner)
    if settings["kind"] != kind_of(
        learner
    ):  # a choice of columns is written in its learner's table
        learner = wrapped_by(learner) or learner
    children = [(place[-1], part) for place, part in learners_of(learner).items()]
    for key, *_ in learners_of(learner):
        settings.pop(key, None)
    yield f"{name}: {_call(settings)}"
    for position, child in enumerate(children, 1):
        first, rest = ("└─ ", "   ") if position == len(children) else ("├─ ", "│  ")
        for number, line in enumerate(_tree(*child)):
            yield (rest if number else first) + line


def _call(value: Any) -> str:
    if value == {"none": True}:
        return "none"
    if not (isinstance(value, dict) and "kind" in value):
        return str(value)
    settings = ", ".join(f"{key}={_call(item)}" for key, item in value.items() if key != "kind")
    return f"{value['kind']}({settings})" if settings else str(value["kind"])
