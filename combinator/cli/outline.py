"""`combinator check`: a spec as a tree, and how many fits it asks for."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import combinator as cb
from combinator.cli import output
from combinator.data.dataset import Task
from combinator.ensembles.by_task import for_task
from combinator.resampling.cv import KFolds, LeaveOneOut, Pairs, TimeFolds, folds_of
from combinator.running.fitting import CALIBRATION_FOLDS
from combinator.specs.building import kind_of
from combinator.specs.paths import learners_in
from combinator.specs.plain import to_plain

# Leaving one out takes a fit for each row, and a spec does not say how many there are.
SUPPOSED_ROWS = 1000


def check(spec: Path) -> None:
    estimator = cb.from_toml(spec)
    learner, task = for_task(estimator.recipe(), estimator.task), estimator.task
    if task not in learner.traits.tasks:
        raise cb.SpecError(f'{spec}: "{kind_of(learner)}" does not serve {task}.')
    fits = most_fits(learner, task, SUPPOSED_ROWS)
    total = f"Up to {fits:,} fit{'s' * (fits > 1)}"
    if fits != most_fits(learner, task, 2 * SUPPOSED_ROWS):
        total += f" on {SUPPOSED_ROWS:,} rows"
    if task == "classification":
        total += " for two classes"
    output.write("\n".join([*_tree(task, learner), "", f"{total}.\n"]))


def most_fits(learner: cb.Learner, task: Task, rows: int) -> int:
    """Fits of the innermost learners, if none takes a shortcut or stops early."""
    learner = for_task(learner, task)
    if isinstance(learner, cb.Select):
        return most_fits(learner.learner, task, rows)
    if isinstance(learner, cb.Bag):
        return learner.size * most_fits(learner.learner, task, rows)
    if isinstance(learner, cb.Stack):
        each = sum(most_fits(member, task, rows) for member in learner.members.values())
        return (_folds(learner, rows) + 1) * each
    if isinstance(learner, cb.Boost):
        posed: Task = task if learner.booster.traits.classifies else "regression"
        candidates = learners_in("learner", learner.learner).values()
        fits = learner.rounds * sum(most_fits(one, posed, rows) for one in candidates)
        if isinstance(learner.start, cb.Learner):
            fits += most_fits(learner.start, task, rows)
        return fits * (2 if learner.patience else 1)
    is_calibrated = task == "classification" and not learner.traits.probabilities
    return 1 + CALIBRATION_FOLDS * is_calibrated


def _folds(stack: cb.Stack, rows: int) -> int:
    combiner = stack.combiner
    learns = isinstance(combiner, cb.Learner) or combiner.traits.needs_held_out
    if stack.cv == "auto" and not learns:
        return 0
    match folds_of(stack.cv):
        case KFolds(count=count, repeats=repeats):
            return count * repeats
        case TimeFolds(count=count):
            return count
        case Pairs(pairs=pairs):
            return len(pairs)
        case LeaveOneOut():
            return rows
    return 1


def _tree(name: str, learner: cb.Learner) -> Iterator[str]:
    settings = to_plain(learner)
    if isinstance(learner, cb.Select) and settings["kind"] != "select":
        learner = learner.learner
    children: list[tuple[str, cb.Learner]] = []
    for key, value in learner.parameters().items():
        if inside := learners_in(key, value):
            children += inside.items()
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
