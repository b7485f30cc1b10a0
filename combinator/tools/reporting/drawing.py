"""Numbers drawn on given axes. Importing this needs no matplotlib."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from combinator.arrays import Floats
from combinator.bundled.metrics.probabilities import Ranking
from combinator.tools.reporting.wording import number, short

if TYPE_CHECKING:
    import matplotlib.axes

Axes: TypeAlias = "matplotlib.axes.Axes"

BLUE, ORANGE, GREY, RULE, INK = "#2b6a9b", "#c8571b", "#66717e", "#e3e7eb", "#1d2733"
PALETTE = (BLUE, ORANGE, "#3b8a5a", "#8a5aa8", "#b8901a", INK)
PALE, BLANK = "#b9c1ca", "#e6e2db"
# A name such as $x_1$ is no formula.
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
LONGEST_NAME = 24
MOST_NUMBERED = 10
LEAST_SPAN = 0.02


def bars(ax: Axes, values: Mapping[str, float], texts: Sequence[str], label: str) -> None:
    lengths = list(values.values())
    colours = [BLUE if length >= 0 else ORANGE for length in lengths]
    ax.barh(range(len(values)), lengths, height=0.62, color=colours)
    ax.axvline(0, color=GREY, linewidth=0.8)
    named_rows(ax, list(values), texts, label)


def probabilities(ax: Axes, values: Mapping[str, float], label: str) -> None:
    bars(ax, values, [f"{value:.2f}" for value in values.values()], label)
    ax.axvline(0.5, color=GREY, linewidth=1, linestyle="--")
    ax.set_xlim(0, 1)


def dots(ax: Axes, losses: Mapping[str, float], label: str) -> None:
    colours = [ORANGE if name == "ensemble" else BLUE for name in losses]
    ax.scatter(list(losses.values()), range(len(losses)), s=42, c=colours, zorder=3)
    if "ensemble" in losses:
        ax.axvline(losses["ensemble"], color=ORANGE, linewidth=1, linestyle="--")
    named_rows(ax, list(losses), [number(loss) for loss in losses.values()], label)
    ax.grid(axis="y", color=RULE)
    ax.margins(x=0.08)


def matrix(ax: Axes, names: Sequence[str], correlations: Floats) -> None:
    from matplotlib.colors import FuncNorm

    # Members err much alike, so the shades span only the correlations that occur between two.
    pairs = np.where(np.eye(len(names), dtype=bool), np.nan, correlations)
    highest = float(np.nanmax(pairs, initial=-1))
    lowest = min(float(np.nanmin(pairs, initial=1)), highest - LEAST_SPAN)
    # The root keeps close pairs apart where one member is far from all the others.
    root = (lambda r: -np.sqrt(np.abs(1 - r)), lambda distance: 1 - distance**2)
    shade = FuncNorm(root, lowest, highest)
    image = ax.imshow(pairs, cmap="Blues", norm=shade, aspect="auto")
    ax.set_facecolor(BLANK)
    labels = [short(name, 16) for name in names]
    turn = 40 if len(names) < 8 else 65
    ax.set_xticks(
        range(len(names)), labels, rotation=turn, ha="right", rotation_mode="anchor", **AS_TEXT
    )
    ax.set_yticks(range(len(names)), labels, **AS_TEXT)
    plain(ax, "", "")
    ax.spines[:].set_visible(False)
    if len(names) > MOST_NUMBERED:
        marks = shade.inverse(np.linspace(0.02, 0.98, 5))
        key = ax.figure.colorbar(image, ax=ax, aspect=30, ticks=marks, format="{x:z.3f}")
        key.ax.spines[:].set_visible(False)
        return
    size = "medium" if len(names) < 8 else "small"
    for (row, column), value in np.ndenumerate(correlations):
        colour = "white" if row != column and shade(value) > 0.6 else INK
        text = "–" if np.isnan(value) else f"{value:z.2f}".replace("0.", ".").replace("-", "−")
        ax.text(column, row, text, ha="center", va="center", color=colour, size=size)


def scatter(ax: Axes, predicted: Floats, actual: Floats, name: str) -> None:
    size, alpha = (16, 0.55) if len(actual) < 600 else (8, 0.35)
    ax.scatter(predicted, actual, s=size, c=BLUE, alpha=alpha, linewidths=0, rasterized=True)
    ends = [min(predicted.min(), actual.min()), max(predicted.max(), actual.max())]
    ax.plot(ends, ends, color=GREY, linewidth=1, linestyle="--")
    plain(ax, f"predicted {name}".strip(), f"actual {name}".strip())
    ax.locator_params(nbins=5)
    ax.grid(color=RULE)


def reliability(ax: Axes, stated: Floats, observed: Floats, rows: Floats, label: str) -> None:
    # Wilson's interval, which keeps a width where a bin is all right or all wrong.
    pull = 1.96**2 / rows
    centre = (observed + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * observed * (1 - observed) + pull**2 / 4) / (1 + pull)
    ax.plot(stated, observed, "o", color=BLUE, zorder=3)
    ax.vlines(stated, centre - reach, centre + reach, color=BLUE, alpha=0.4)
    ends = [0, max(stated.max(), (centre + reach).max())]  # a rare class fills the plot too
    ax.plot(ends, ends, color=GREY, linewidth=1, linestyle="--")
    plain(ax, label, "share that came true")
    ax.grid(color=RULE)


def coverage(ax: Axes, shares: Mapping[str, float], level: float, noun: str) -> None:
    bars(ax, shares, [f"{share:.0%}" for share in shares.values()], f"share inside the {noun}")
    ax.axvline(level, color=ORANGE, linewidth=1, linestyle="--")
    ax.set_xlim(0, 1)


def roc(ax: Axes, rankings: Sequence[tuple[str, Ranking]]) -> None:
    for (_, ranking), colour in zip(rankings, PALETTE, strict=False):
        ax.plot(np.r_[0, ranking.false_alarms], np.r_[0, ranking.recall], color=colour)
    _legend(ax, [name for name, _ in rankings], "lower right")
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=1, linestyle="--")
    plain(ax, "share of the other rows flagged", "share of the class found")
    ax.grid(color=RULE)


def precision_recall(ax: Axes, rankings: Sequence[tuple[str, Ranking]]) -> None:
    for (_, ranking), colour in zip(rankings, PALETTE, strict=False):
        precision = np.r_[ranking.precision[0], ranking.precision]
        ax.step(np.r_[0, ranking.recall], precision, where="pre", color=colour)
    _legend(ax, [name for name, _ in rankings], "upper right")
    for (_, ranking), colour in zip(rankings, PALETTE, strict=False):
        ax.axhline(ranking.precision[-1], color=colour, linewidth=1, linestyle="--")
    ax.set_ylim(-0.03, 1.03)
    plain(ax, "share of the class found (recall)", "share of flags that are right (precision)")
    ax.grid(color=RULE)


def lift(ax: Axes, flagged: Floats, lifts: Sequence[tuple[str, Floats]]) -> None:
    for (_, own), colour in zip(lifts, PALETTE, strict=False):
        ax.plot(flagged, own, color=colour)
    _legend(ax, [name for name, _ in lifts], "upper right")
    ax.axhline(1, color=GREY, linewidth=1, linestyle="--")
    ax.set_ylim(bottom=0)
    _shares_across(ax, flagged[0])
    plain(ax, "share of rows flagged, the likeliest first", "lift (times chance)")


def costs(
    ax: Axes, thresholds: Floats, lines: Sequence[tuple[str, Floats, float]], label: str
) -> None:
    """Each line has a name, a cost at each threshold, and the threshold to mark."""
    for (_, own, _), colour in zip(lines, PALETTE, strict=False):
        ax.plot(thresholds, own, color=colour)
    _legend(ax, [name for name, *_ in lines], "best")
    for (*_, marked), colour in zip(lines, PALETTE, strict=False):
        ax.axvline(marked, color=colour, linewidth=1, linestyle="--")
    ax.set_ylim(bottom=0)
    _shares_across(ax, thresholds[0])
    plain(ax, label, "cost per row")


def _shares_across(ax: Axes, least: float) -> None:
    """On a log scale, since all that matters of a rare class happens near zero."""
    ax.set_xscale("log")
    ticks = np.outer(10.0 ** np.arange(-9, 1), [1] if least < 0.001 else [1, 3]).ravel()
    ax.set_xticks(ticks, [f"{100 * tick:g}%" for tick in ticks])
    ax.set_xlim(least, 1)
    ax.minorticks_off()
    ax.grid(color=RULE)


def _legend(ax: Axes, names: Sequence[str], place: Any) -> None:
    """Of the last lines drawn. The names are set late, since a legend hides one such as _a."""
    legend = ax.legend(ax.lines[-len(names) :], [""] * len(names), loc=place, edgecolor="none")
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, **AS_TEXT)


def curves(ax: Axes, training: Floats, held_out: Floats | None, kept: int, label: str) -> None:
    known = np.flatnonzero(~np.isnan(training))
    # With held-out rows, so few rounds are measured that a line through them would mislead.
    style = "-" if len(known) == len(training) > 1 else "o:" if held_out is None else "o"
    ax.plot(known, training[known], style, color=BLUE, markersize=3.5, label="training rows")
    if held_out is not None:
        ax.plot(held_out, color=ORANGE, label="held-out rows")
        ax.axvline(kept, color=GREY, linewidth=1, linestyle="--")
    ax.legend(loc="upper right", edgecolor="none", framealpha=1)
    plain(ax, "round", label)
    ax.locator_params(axis="x", integer=True)
    ax.grid(color=RULE)


def bands(ax: Axes, periods: Sequence[str], weights: Sequence[tuple[str, Floats]]) -> None:
    """Positive weights pile up from zero, and negative ones down."""
    edges = np.arange(len(periods) + 1) - 0.5
    above, below, drawn = np.zeros(len(periods)), np.zeros(len(periods)), []
    for (_, own), colour in zip(weights, (*PALETTE, PALE), strict=False):
        weight = np.nan_to_num(own)
        base = np.where(weight < 0, below, above)
        drawn.append(ax.stairs(base + weight, edges, baseline=base, fill=True, color=colour, lw=0))
        above, below = above + weight.clip(min=0), below + weight.clip(max=0)
    under: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.09), "ncols": 3}
    tight: dict[str, Any] = {"handlelength": 0.8, "columnspacing": 1, "frameon": False}
    legend = ax.legend(drawn, [""] * len(drawn), **under, **tight)
    for text, (name, _) in zip(legend.get_texts(), weights, strict=True):
        text.set(text=short(name, 14), **AS_TEXT)
    ax.set_ylim(below.min(), above.max() or 1)
    _by_period(ax, periods, "weight")


def running_total(ax: Axes, periods: Sequence[str], totals: Floats, label: str) -> None:
    ax.plot(totals, color=ORANGE, marker="o" if len(totals) < 20 else "")
    ax.axhline(0, color=GREY, linewidth=1, linestyle="--")
    _by_period(ax, periods, label)
    ax.grid(color=RULE)


def loss_by_period(
    ax: Axes, periods: Sequence[str], losses: Floats, overall: float, label: str
) -> None:
    ax.plot(losses, color=BLUE, marker="o", markersize=4)
    ax.axhline(overall, color=GREY, linewidth=1, linestyle="--")
    ax.set_ylim(min(0, losses.min()), None)
    _by_period(ax, periods, label)
    ax.grid(color=RULE)


def _by_period(ax: Axes, periods: Sequence[str], label: str) -> None:
    """Periods are evenly spaced, as a window counts them."""
    count = 5 if max(map(len, periods)) < 8 else 3
    ticks = np.unique(((np.arange(count) + 0.5) / count * len(periods)).astype(int))
    ax.set_xticks(ticks, [short(periods[tick], 16) for tick in ticks], **AS_TEXT)
    ax.set_xlim(-0.5, len(periods) - 0.5)
    plain(ax, "", label)


def named_rows(ax: Axes, names: Sequence[str], texts: Sequence[str], label: str) -> None:
    """Names down the left, and their figures down the right."""
    ax.set_yticks(range(len(names)), [short(name, LONGEST_NAME) for name in names], **AS_TEXT)
    ax.set_ylim(len(names) - 0.4, -0.6)
    for row, text in enumerate(texts):
        ax.text(1.03, row, text, transform=ax.get_yaxis_transform(), va="center", color=GREY)
    plain(ax, label, "")
    ax.spines["left"].set_visible(False)
    ax.locator_params(axis="x", nbins=4)


def plain(ax: Axes, across: str, up: str) -> None:
    ax.set_xlabel(across, color=GREY, **AS_TEXT)
    ax.set_ylabel(up, color=GREY, **AS_TEXT)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set_color(RULE)
    ax.tick_params(length=0, pad=5, labelcolor=INK)
    ax.set_axisbelow(True)
