"""Bundled recipes, kept beside this file as the `[ensemble]` part of a spec."""

import tomllib
from importlib import resources
from typing import Any, Literal, TypeAlias, get_args

from combinator.bundled.losses.choosing import as_loss
from combinator.contracts.fields import conform
from combinator.contracts.learner import Learner
from combinator.contracts.loss import Loss
from combinator.data.targets import TASKS, Target, Task
from combinator.engine.registry.plugins import target_of
from combinator.engine.specs.building import kind_of, resolve
from combinator.engine.specs.plain import from_plain
from combinator.ensembles.presets.aiming import aimed_stack
from combinator.errors import SpecError, located, suggest

Name: TypeAlias = Literal["fast", "default", "full", "pretrained"]
NAMES: tuple[str, ...] = get_args(Name)
# Beyond these, the fits of TabICL in every fold would take hours without a GPU.
PRETRAINED_LIMITS = {"rows": 20_000, "columns": 500}


def preset(name: str, task: Task | None = None, loss: Any = None) -> Learner:
    """Get a bundled stack that needs no tuning.

    Parameters
    ----------
    name : {"fast", "default", "full", "pretrained"}
        The later ones take longer, and usually predict a little better. "pretrained" is "default"
        with the member `tabicl`, and needs the extra `pretrained`.
    task : str, optional
        The kind of target, such as "regression" or "classification", whose stack to return.
    loss : Loss or str, optional
        What the stack and its members aim at, such as "poisson" or a quantile. Under a log link
        or a quantile, members that cannot aim at it are left out.

    Returns
    -------
    Stack or ByTask
        The stack for that task; with neither a task nor a loss, a `ByTask` that holds those for
        values and classes, and turns to this preset for any other kind of target.

    Examples
    --------
    >>> import combinator as cb
    >>> model = cb.Classifier(cb.preset("fast"))
    >>> "spline" in cb.preset("fast", "regression").members
    True
    >>> list(cb.preset("fast", loss="poisson").members)
    ['linear', 'spline', 'kernel', 'random_boost', 'ratio_boost', 'paired_boost']
    """
    if conform(name, str) not in NAMES:
        raise SpecError(f'unknown preset "{name}". {suggest(name, NAMES)}')
    with located("task"):
        kind = None if task is None else target_of(task)
    base = "default" if name == "pretrained" else name
    text = resources.files(__name__).joinpath(f"{base}.toml").read_text(encoding="utf-8")
    table = from_plain(tomllib.loads(text)["ensemble"])
    aim = as_loss(loss)
    if aim and kind and task not in aim.tasks:
        usual = resolve(kind.loss, Loss).tasks
        # A kind that borrows another's losses poses its members problems of its own.
        if task not in usual and set(usual) & set(aim.tasks):
            return preset(name, task).replace(loss=aim)
        raise SpecError(f'the loss "{kind_of(aim)}" does not serve {task}.', "loss")
    if aim and len(aim.tasks) == 1:
        kind = target_of(aim.tasks[0])
    learner: Learner = resolve(
        _table_for(kind, base, table) if kind else table | {"preset": name}, Learner
    )
    if name == "pretrained" and kind:
        learner = _with_tabicl(learner)
    elif name == "pretrained":
        learner = learner.replace(**{each: _with_tabicl(learner.for_task(each)) for each in TASKS})
    if aim is None:
        return learner
    if kind:
        return aimed_stack(learner, aim, kind)
    return learner.replace(preset=None, **{each: preset(name, each, aim) for each in aim.tasks})


def _with_tabicl(stack: Learner) -> Learner:
    own = stack.parameters()
    if not {"members", "skip_above"} <= own.keys():
        raise SpecError("the default preset of this task is no stack, so tabicl cannot join it.")
    return stack.replace(
        members={**own["members"], "tabicl": resolve("tabicl", Learner)},
        skip_above={**(own["skip_above"] or {}), "tabicl": PRETRAINED_LIMITS},
    )


def _table_for(kind: Target, name: str, bundled: dict[str, Any]) -> Any:
    """A kind's own preset; or else a bundled one, with each member inside the kind's reduction."""
    if (own := bundled.get(kind.task) or kind.preset(name)) is not None:
        return own
    for task in TASKS:
        if reduction := kind.reduction((task,)):
            stack: dict[str, Any] = dict(bundled[task], combiner=kind.combiner, recall=False)
            wrapper = stack.pop("wrapper")
            stack["members"] = {
                key: {"kind": reduction, "learner": {"kind": wrapper, "learner": member}}
                for key, member in stack["members"].items()
            }
            return stack
    raise SpecError(f'the task "{kind.task}" has no presets. Give a learner.')
