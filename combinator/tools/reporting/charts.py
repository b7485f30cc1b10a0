"""What each plot shows of a part, and how to read it. None where the part has nothing to show."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from combinator.arrays import Array, Floats, known_rows
from combinator.bundled.metrics.probabilities import Ranking
from combinator.contracts.abilities import HasCurve, ability
from combinator.ensembles.record import Record
from combinator.tools.reporting import drawing, scores, wording
from combinator.tools.reporting.coverage import LEVEL
from combinator.tools.reporting.parts import Part

MOST_ROWS = 20
MOST_COMPARED = 15
MOST_DOTS = 2000
WIDTH = 4.7


class Chart(NamedTuple):
    """One plot of the report.

    Parameters
    ----------
    title, reading : str
        What it shows, and a sentence on how to read it.
    draw : callable
        Draws on the matplotlib axes that it is given.
    height : float
        In inches, at a width of 4.7.
    """

    title: str
    reading: str
    draw: Callable[[drawing.Axes], None]
    height: float = 3.6


def weights(part: Part) -> Chart | None:
    every = {member.name: member.weight for member in part.members if member.weight is not None}
    if not every:
        return None
    shown = dict(list(every.items())[:MOST_ROWS])
    texts = [wording.weight(weight) for weight in shown.values()]
    total = sum(every.values())
    unscaled = f" This combiner lets them sum to {total:.2f}." if abs(total - 1) > 0.005 else ""
    return Chart(
        titled("Weights", part) + among(len(shown), len(every), "largest"),
        "A longer bar has more say in the prediction; a good member can get none if others "
        f"already say the same.{unscaled}",
        lambda ax: drawing.bars(ax, shown, texts, "weight"),
        height_of(len(shown) + 1),
    )


def losses(part: Part) -> Chart | None:
    if not (part.record and part.members and (every := part.losses.comparable)):
        return None
    ranked = sorted(every, key=every.__getitem__)
    members = [name for name in ranked if name != "ensemble"]
    shown = {name: every[name] for name in ranked if name not in members[MOST_ROWS:]}
    label = wording.loss_name(part.record.loss, part.in_changed_units)
    rows = "the held-out rows that all have" if part.losses.common else "rows it was not fitted on"
    if not scores.share_rows(part.record):
        rows = "its own rows, which differ from one to the next"
    return Chart(
        titled("Held-out loss", part) + among(MOST_ROWS, len(members), "best"),
        f"Each dot is a model's error on {rows}: further left is better.",
        lambda ax: drawing.dots(ax, shown, label),
        height_of(len(shown)),
    )


def error_correlation(part: Part, errors_of: Callable[[Floats], Floats]) -> Chart | None:
    every = [member.name for member in part.members if member.name in part.losses.own]
    if (record := part.record) is None or len(every) < 2:
        return None
    names = every[:MOST_COMPARED]
    errors = np.column_stack([errors_of(record.by_name[name]) for name in names])
    return Chart(
        titled("How alike the errors are", part) + among(len(names), len(every), "leading"),
        "Each cell is the correlation of two members' held-out errors. The shades span only "
        "those that occur here: a paler pair is less alike, which helps when they are combined.",
        lambda ax: drawing.matrix(ax, names, scores.correlations(errors, record.weight)),
        max(3.2, 1.6 + 0.2 * len(names)),
    )


def predicted_against_actual(part: Part, target: str = "") -> Chart | None:
    if not part.record:
        return None
    title = "Predicted against actual" + wording.units(part.in_changed_units)
    actual, predicted, _ = scores.held_out(part.record)
    rows = np.random.default_rng(0).choice(len(actual), min(len(actual), MOST_DOTS), replace=False)
    return Chart(
        titled(title, part) + among(len(rows), len(actual), "random rows"),
        f"Each dot is a {part.rows} row: on the dashed line its prediction was exact, and above "
        "the line it was too low.",
        lambda ax: drawing.scatter(ax, predicted[rows], actual[rows], wording.short(target, 32)),
    )


def coverage_of_intervals(part: Part, shares: dict[str, float]) -> Chart | None:
    if not shares:
        return None
    return Chart(
        titled("Coverage by fifth of the prediction", part),
        f"Each bar is the share of {part.rows} rows inside their {LEVEL:.0%} interval: well short "
        "of the dashed line, the intervals are too narrow for such rows.",
        lambda ax: drawing.coverage(ax, shares, LEVEL, "interval"),
        height_of(len(shares) + 2),
    )


def coverage_of_sets(
    part: Part, classes: Array, found: tuple[dict[int, float], float] | None
) -> Chart | None:
    if not found:
        return None
    every, size = found
    lowest = sorted(sorted(every, key=every.__getitem__)[:MOST_ROWS])
    shares = {str(classes[code]): every[code] for code in lowest}
    return Chart(
        titled("Coverage of the sets by class", part),
        f"Each bar is the share of a class's {part.rows} rows whose {LEVEL:.0%} set of classes "
        f"holds it. A set has {size:.2f} of the {len(classes):,} classes on average.",
        lambda ax: drawing.coverage(ax, shares, LEVEL, "set"),
        height_of(len(shares) + 2),
    )


def calibration(part: Part, record: Record, classes: Array, positive: int | None) -> Chart:
    of = "the likeliest class" if positive is None else f'"{wording.short(classes[positive], 20)}"'
    return Chart(
        titled("Calibration", part),
        f"Each dot is a group of {part.rows} rows, with a 95% interval: on the dashed line, the "
        "probabilities are right.",
        lambda ax: drawing.reliability(
            ax, *scores.reliability(record, positive), f"probability of {of}"
        ),
    )


def roc(part: Part, rankings: list[tuple[str, Ranking]]) -> Chart:
    return Chart(
        titled("ROC curve", part),
        f"As the threshold for a class falls, more of its {part.rows} rows are found, and more "
        "others are flagged. The dashed line is chance.",
        lambda ax: drawing.roc(ax, rankings),
    )


def precision_recall(part: Part, rankings: list[tuple[str, Ranking]]) -> Chart:
    return Chart(
        titled("Precision and recall", part),
        "How many of the flagged rows are in the class, as more of it is found. A dashed line is "
        f"chance: the class's share of the {part.rows} rows.",
        lambda ax: drawing.precision_recall(ax, rankings),
    )


def errors_over_time(part: Part) -> Chart | None:
    if (record := part.record) is None or record.stretches is None or not part.has_held_out:
        return None
    y, predicted, weight = scores.held_out(record)
    stretch = record.stretches[known_rows(record.ensemble)]
    if len(shown := np.unique(stretch)) < 2:
        return None
    each = (stretch == at for at in shown)
    found = np.array([record.loss.measure(y[rows], predicted[rows], weight[rows]) for rows in each])
    names, overall = [record.stretch_starts[at] for at in shown], part.losses.own["ensemble"]
    label = wording.loss_name(record.loss, part.in_changed_units)
    return Chart(
        titled("Errors over time", part),
        f"Each dot is the loss on the {part.rows} rows from that time until the next dot, about "
        f"{len(y) // len(shown):,} of them. The dashed line is the loss on them all.",
        lambda ax: drawing.loss_by_period(ax, names, found, overall, label),
    )


def learning_curve(part: Part) -> Chart | None:
    if (own := ability(part.model, HasCurve)) is None:
        return None
    loss, training, held_out = own.curve()
    reported = np.vectorize(loss.reported, otypes=[float])
    training, held_out = reported(training), None if held_out is None else reported(held_out)
    rounds, label = len(training) - 1, wording.loss_name(loss, part.fits_changed_units)
    kept = f"The boost keeps {wording.counted(rounds, 'round')} (dashed)"
    if held_out is None:
        reading = "Loss on the training rows flatters a boost; set patience to see held-out rows."
    elif held_out.argmin() == len(held_out) - 1:
        reading = f"{kept}, and its held-out loss was lowest in the last: more rounds may help."
    else:
        reading = f"{kept}, where its held-out loss was lowest."
    return Chart(
        titled("Learning curve", part),
        reading,
        lambda ax: drawing.curves(ax, training, held_out, rounds, label),
        2.9,
    )


def inclusion(part: Part) -> Chart | None:
    if part.summary is None or "inclusion" not in part.summary:
        return None
    every = part.summary["inclusion"].sort_values(ascending=False, kind="stable")
    shown = {str(name): float(value) for name, value in every.head(MOST_ROWS).items()}
    return Chart(
        titled("Inclusion", part) + among(len(shown), len(every), "likeliest"),
        "Each bar is the posterior probability that a column belongs in the model: past the "
        "dashed line, it more likely does than not.",
        lambda ax: drawing.probabilities(ax, shown, "inclusion probability"),
        height_of(len(shown)),
    )


def titled(title: str, part: Part) -> str:
    return f"{title}: {wording.short(' › '.join(part.path))}" if part.path else title


def among(shown: int, total: int, which: str) -> str:
    return f" ({shown:,} {which} of {total:,})" if shown < total else ""


def height_of(rows: int) -> float:
    return 0.7 + 0.23 * rows
