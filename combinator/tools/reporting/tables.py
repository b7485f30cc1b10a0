"""The page's tables: the ensemble as a tree, and its models' own summaries."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import pandas as pd

from combinator.contracts.abilities import Repeats, ability
from combinator.ensembles.record import Losses
from combinator.tools.reporting import wording
from combinator.tools.reporting.parts import Part

MOST_BRANCHES = 25
MOST_LINES = 150
MOST_ROWS = 50
MOST_COLUMNS = 12
# How to read a summary that has this column.
NOTES = {
    "removable_variance": "Out of bag, member_loss is the loss of a single draw, and spread is the "
    "standard deviation among draws. Endless draws would take removable_variance off the squared "
    "error.",
    "inclusion": "The mean and sd are those of each slope's posterior. A category's levels enter "
    "together, and are measured from its commonest level, whose slope is 0.",
}


class Line(NamedTuple):
    """One line of the tree. `role` is "member", "template", "unused", "dropped" or "rest"."""

    depth: int
    role: str
    name: str
    what: str = ""
    settings: str = ""
    weight: str = ""
    loss: str = ""
    common_loss: str = ""


class ShownSummary(NamedTuple):
    title: str
    headings: list[str]
    rows: list[list[str]]
    is_cut: bool
    note: str


def tree(whole: Part) -> list[Line]:
    lines = list(islice(_lines(whole, "member", whole), MOST_LINES + 1))
    if len(lines) > MOST_LINES:
        lines[-1] = Line(0, "rest", f"The tree is cut at {MOST_LINES} lines.")
    return lines


def summary(part: Part) -> ShownSummary | None:
    if (frame := part.summary) is None:
        return None
    if list(frame.columns) == ["chosen", "loss_removed"] and len(frame) == 1:
        return None  # a boost with one candidate chose it every round
    if "inclusion" in frame:
        frame = frame.sort_values("inclusion", ascending=False, kind="stable")
    title = wording.short(" › ".join(part.path) or wording.kind(part.recipe))
    return shown(frame, title + wording.units(part.fits_changed_units))


def shown(frame: pd.DataFrame, title: str = "") -> ShownSummary:
    corner = frame.iloc[:MOST_ROWS, :MOST_COLUMNS]
    return ShownSummary(
        title,
        [_label(heading) for heading in [frame.index.name or "", *corner.columns]],
        [[_label(name), *map(wording.number, cells)] for name, *cells in corner.itertuples()],
        corner.shape != frame.shape,
        " ".join(note for column, note in NOTES.items() if column in frame),
    )


def description(part: Part) -> str:
    """What it is, in a few words."""
    kind, parameters = wording.kind(part.recipe), part.recipe.parameters()
    if own := ability(part.model, Repeats):
        kind += f" of {wording.counted(*own.repeats())}"
    elif part.members:
        kind += f" of {wording.counted(len(part.members), 'member')}"
    if "combiner" in parameters:
        kind += f", combined by {wording.spelt(parameters['combiner'])}"
    return kind


def _lines(part: Part, role: str, judge: Part) -> Iterator[Line]:
    """judge : the part whose held-out rows give this one's loss."""
    depth, what, settings = len(part.path), description(part), _details(part)
    if part.failure is not None:
        role, settings = "dropped", f"Dropped: {wording.short(part.failure, 300)}"
    elif part.weight == 0:
        role, settings = "unused", ""  # they shape no prediction, and would bury those that do
    own, common = Losses({}, {}) if role == "template" else judge.losses
    losses = [wording.number(by_name.get(part.name)) for by_name in (own, common)]
    losses = [loss and loss + wording.units(judge.in_changed_units) for loss in losses]
    name = wording.short(part.name) if depth or part.members or part.repeated_learners else "model"
    yield Line(depth, role, name, what, settings, wording.weight(part.weight), *losses)
    templates = [] if role == "unused" else part.repeated_learners
    for role, parts in (("member", part.members), ("template", templates)):
        for branch in parts[:MOST_BRANCHES]:
            yield from _lines(branch, role, part)
        if rest := parts[MOST_BRANCHES:]:
            weights = [branch.weight for branch in rest if branch.weight is not None]
            total = wording.weight(sum(weights) if weights else None)
            yield Line(depth + 1, "rest", f"and {len(rest):,} more", weight=total)


def _details(part: Part) -> str:
    details, units = [wording.settings(part.recipe)], wording.units(part.fits_changed_units)
    for wrapper in reversed(part.wrappers):
        own = wording.settings(wrapper, in_words=True)
        details.append(f"within {wording.kind(wrapper)}" + (f" ({own})" if own else ""))
    if intercept := getattr(getattr(part.model, "combination", None), "intercept", 0.0):
        details.append(f"adds a constant of {wording.number(intercept)}{units}")
    if part.path and part.members and part.record:
        details.append(f"its members' {wording.loss_name(part.record.loss)} is from its own folds")
    return "; ".join(filter(None, details))


def _label(label: object) -> str:
    return wording.short(", ".join(map(str, label)) if isinstance(label, tuple) else label)
