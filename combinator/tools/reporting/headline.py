"""The top of the page: a few figures, and what a reader must know to trust them."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from combinator.ensembles.record import LOOKS_AHEAD, Record
from combinator.errors import CombinatorWarning
from combinator.estimators.result import Result
from combinator.evaluation.combine import Combined
from combinator.evaluation.evaluate import evaluate
from combinator.tools.reporting import scores, wording
from combinator.tools.reporting.parts import Part
from combinator.tools.reporting.tables import description

MOST_NAMED = 10
OF_RATES = "The fit's figures are of rates: the target per unit of exposure, weighted by exposure."


class Figure(NamedTuple):
    """One figure at the top of the report: its name, its value as text, and how to read it."""

    label: str
    value: str
    meaning: str


def title(whole: Part, forecasts: bool) -> str:
    if forecasts:
        combiner = wording.spelt(whole.recipe.parameters()["combiner"])
        return f"{wording.counted(len(whole.members), 'forecast')}, combined by {combiner}"
    text = description(whole).partition(", combined by")[0]  # the tree names the combiner
    return (
        text[0].upper() + text[1:]
        if whole.members or whole.repeated_learners
        else f"One model: {text}"
    )


def subject(result: Result, done: Callable[[str], str]) -> str:
    rows = wording.counted(result.n_rows, "row")
    table = f"{rows} and {wording.counted(len(result.schema.columns), 'column')}"
    target = f" of {wording.short(result.target)}" if result.target else ""
    return f"{done(target)} on {table}"


def how_held_out(whole: Part, result: Result) -> str:
    if (record := whole.record) is None or not whole.has_held_out:
        return ""
    is_timed = record.stretches is not None or "time" in result.roles.given
    if not is_timed or record.looks_ahead:
        return "“Held out” means predicted by a fit that did not see the row."
    return (
        "The folds went forward in time: “held out” means predicted by a fit that saw only "
        "earlier periods, so the first periods are not scored."
    )


def figures(whole: Part, record: Record, of_its_kind: Iterable[Figure]) -> Iterator[Figure]:
    rows = wording.counted(len(scores.held_out(record)[0]), "row")
    loss = wording.number(whole.losses.own["ensemble"])
    yield Figure(f"Held-out {wording.loss_name(record.loss)}", loss, f"on {rows}; lower is better")
    yield from of_its_kind
    if not scores.share_rows(record):
        return
    members = dict(whole.losses.comparable)
    ensemble = members.pop("ensemble")
    if len(members) > 1 and members[best := min(members, key=members.__getitem__)] > 0:
        yield Figure(
            "Loss against the best member",
            _against(ensemble, members[best]),
            f"{wording.short(best, 40)}, picked with hindsight",
        )


def against_equal_weights(model: object) -> Iterator[Figure]:
    """Of a combination in real time."""
    if not isinstance(model, Combined) or model.history is None or model.history.start is None:
        return
    if np.isnan(model.held_out).all():
        return
    with warnings.catch_warnings(action="ignore", category=CombinatorWarning):
        table = evaluate(model)
    if (mean := table["loss"]["(mean)"]) > 0:
        p = table["p_value"]["(mean)"]
        meaning = "in real time" + ("" if math.isnan(p) else f"; p = {p:.2g}")
        yield Figure(
            "Loss against equal weights", _against(table["loss"]["ensemble"], mean), meaning
        )


def _against(loss: float, rival: float) -> str:
    if abs(change := loss / rival - 1) < 0.0005:
        return "the same"
    return f"{abs(change):.1%} {'higher' if change > 0 else 'lower'}"


def cautions(whole: Part, result: Result) -> Iterator[str]:
    if result.exposure is not None:
        yield OF_RATES
    if (record := whole.record) is None:
        yield (
            "This fit kept no held-out predictions, so the page has no figures for the whole "
            "model. Run evaluate, or use a stack with cv set: one member is enough."
        )
    elif not whole.has_held_out:
        yield "There were too few rows, groups or periods to judge the ensemble on held-out ones."
    elif record.looks_ahead:
        yield LOOKS_AHEAD
    if dropped := [" › ".join(part.path) for part in whole.walk() if part.failure is not None]:
        names = ", ".join(wording.short(name) for name in dropped[:MOST_NAMED])
        more = f", and {len(dropped) - MOST_NAMED:,} more" if len(dropped) > MOST_NAMED else ""
        yield f"{wording.counted(len(dropped), 'member')} failed: {names}{more}. The tree says why."
