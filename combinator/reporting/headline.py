"""The top of the page: a few figures, and what a reader must know to trust them."""

import math
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from combinator.ensembles.record import LOOKS_AHEAD, Record
from combinator.errors import CombinatorWarning
from combinator.estimators.result import Result
from combinator.evaluation.combine import Combined
from combinator.evaluation.evaluate import evaluate
from combinator.metrics.probabilities import Auc
from combinator.metrics.same_fit import within_fits
from combinator.reporting import scores, wording
from combinator.reporting.confusion import Confusion
from combinator.reporting.parts import Part
from combinator.reporting.tables import description

MOST_NAMED = 10
OF_RATES = "The fit's figures are of rates: the target per unit of exposure, weighted by exposure."


class Figure(NamedTuple):
    label: str
    value: str
    meaning: str


def title(whole: Part, forecasts: bool) -> str:
    if forecasts:
        combiner = wording.spelt(whole.recipe.parameters()["combiner"])
        return f"{wording.counted(len(whole.members), 'forecast')}, combined by {combiner}"
    text = description(whole)
    return text[0].upper() + text[1:] if whole.members or whole.templates else f"One model: {text}"


def subject(result: Result) -> str:
    rows = wording.counted(result.n_rows, "row")
    table = f"{rows} and {wording.counted(len(result.schema.columns), 'column')}"
    target = f" of {wording.short(result.target)}" if result.target else ""
    if result.classes is None:
        return f"Regression{target} on {table}"
    return f"Classification{target} into {len(result.classes):,} classes, on {table}"


def figures(whole: Part, confusion: Confusion | None, positive: int | None) -> Iterator[Figure]:
    if (record := whole.record) is None or "ensemble" not in whole.losses.own:
        return
    rows = wording.counted(len(scores.judged(record)[0]), "row")
    loss = wording.number(whole.losses.own["ensemble"])
    yield Figure(f"Held-out {wording.loss_name(record.loss)}", loss, f"on {rows}; lower is better")
    if confusion:
        yield from _of_classes(record, confusion, positive)
    elif not math.isnan(explained := scores.r_squared(record)):
        meaning = "the share of variance predicted" if explained >= 0 else "worse than the mean"
        yield Figure("Held-out R²", wording.weight(explained), meaning)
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


def _of_classes(record: Record, confusion: Confusion, positive: int | None) -> Iterator[Figure]:
    if not math.isnan(area := within_fits(Auc(), *scores.to_rank(record))):
        of = "the mean over the classes"
        if positive is not None:
            of = f'of "{wording.short(confusion.classes[positive], 20)}"'
        meaning = f"{of}; chance gets 0.5, and a perfect ranking 1"
        yield Figure("Held-out AUC", f"{area:.3f}", meaning)
    if confusion.costs is not None:
        own, least = map(wording.number, confusion.mean_costs(confusion.costs))
        yield Figure("Held-out cost per row", own, f"one class for every row costs {least} at best")
    elif confusion.is_informative:
        meaning = f"the commonest class alone gets {confusion.commonest:.1%}"
        yield Figure("Held-out accuracy", f"{confusion.accuracy:.1%}", meaning)


def cautions(whole: Part, result: Result) -> Iterator[str]:
    if result.exposure is not None:
        yield OF_RATES
    if (record := whole.record) is None:
        yield (
            "This fit kept no held-out predictions, so the page has no figures for the whole "
            "model. Run evaluate, or use a stack with cv set: one member is enough."
        )
    elif "ensemble" not in whole.losses.own:
        yield "There were too few rows, groups or periods to judge the ensemble on held-out ones."
    elif record.looks_ahead:
        yield LOOKS_AHEAD
    if dropped := [" › ".join(part.path) for part in whole.walk() if part.failure is not None]:
        names = ", ".join(wording.short(name) for name in dropped[:MOST_NAMED])
        more = f", and {len(dropped) - MOST_NAMED:,} more" if len(dropped) > MOST_NAMED else ""
        yield f"{wording.counted(len(dropped), 'member')} failed: {names}{more}. The tree says why."
