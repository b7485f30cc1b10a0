"""Importance, effects and contributions drawn on given axes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from combinator.arrays import Floats
from combinator.tools.reporting.drawing import (
    AS_TEXT,
    BLUE,
    GREY,
    INK,
    ORANGE,
    PALE,
    PALETTE,
    RULE,
    Axes,
    named_rows,
    plain,
)
from combinator.tools.reporting.wording import number, short

SWARM_BINS = 60


def importance(ax: Axes, table: pd.DataFrame, label: str) -> None:
    rises, places = table["importance"].to_numpy(), range(len(table))
    reach = 2 * table["se"].to_numpy()
    ax.barh(places, rises, height=0.62, color=[BLUE if rise >= 0 else ORANGE for rise in rises])
    ax.hlines(places, rises - reach, rises + reach, color=INK, linewidth=1)
    ax.axvline(0, color=GREY, linewidth=0.8)
    named_rows(ax, list(table.index), [number(rise) for rise in rises], label)


def lines(ax: Axes, table: pd.DataFrame, label: str) -> None:
    from matplotlib import dates

    table = table.sort_index()
    values, across = table.index, short(table.index.name, 32)
    if isinstance(values, pd.TimedeltaIndex):
        values, across = values / pd.Timedelta(days=1), f"{across} (days)"
    if isinstance(values, pd.DatetimeIndex) and np.any(np.abs(values.year - 2000) > 1000):
        # Marks such as 9999-12-31 leave no margin in matplotlib's calendar.
        values, across = values.year + (values.day_of_year - 1) / 366, f"{across} (year)"
    if isinstance(values, pd.DatetimeIndex):
        values = values.tz_localize(None)
        ticks = dates.AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_locator(ticks)
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(ticks))  # type: ignore[no-untyped-call]
    else:
        ax.locator_params(axis="x", nbins=5, integer=bool((values.to_numpy() % 1 == 0).all()))
    _each_member(ax, table, lambda means, style: ax.plot(values.to_numpy(), means, **style), False)
    plain(ax, across, label)
    ax.grid(color=RULE)


def levels(ax: Axes, table: pd.DataFrame, label: str) -> None:
    places = range(len(table))
    _each_member(ax, table, lambda means, style: ax.plot(means, places, **style), True)
    names = ["missing" if pd.isna(level) else str(level) for level in table.index]
    named_rows(ax, names, [number(mean) for mean in table["ensemble"]], label)
    ax.grid(axis="y", color=RULE)


def _each_member(ax: Axes, table: pd.DataFrame, plot: Any, as_dots: bool) -> None:
    """Too many members to tell apart are all pale."""
    members, colours = table.drop(columns="ensemble"), (*PALETTE[:-1], "#2aa5b0", "#d36fa0")
    is_crowd = members.shape[1] > len(colours)
    own = {"color": INK, "zorder": 3, "marker": "o", "markersize": 6 if as_dots else 3}
    [line] = plot(table["ensemble"].to_numpy(), own | {"linewidth": 0 if as_dots else 2.2})
    named = {"ensemble": line}
    for at, (name, means) in enumerate(members.items()):
        style = {"marker": "|", "markersize": 11, "mew": 1.6, "ls": ""} if as_dots else {"lw": 1.1}
        [line] = plot(means.to_numpy(), style | {"color": PALE if is_crowd else colours[at]})
        named[f"{members.shape[1]:,} members" if is_crowd else str(name)] = line
    if len(named) > 1:
        tight: dict[str, Any] = {"handlelength": 1, "columnspacing": 1, "frameon": False}
        under: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "ncols": 3}
        legend = ax.legend(named.values(), [""] * len(named), borderaxespad=3.2, **under, **tight)
        for text, name in zip(legend.get_texts(), named, strict=True):
            text.set(text=short(name, 14), **AS_TEXT)


def swarm(ax: Axes, names: Sequence[str], values: Floats, ranks: Floats, label: str) -> None:
    """values, ranks : (columns, rows)."""
    from matplotlib.colors import LinearSegmentedColormap

    colours = LinearSegmentedColormap.from_list("cells", [BLUE, "#a184b5", ORANGE])
    edges = np.linspace(values.min(), values.max(), SWARM_BINS)
    heights = [at + _piled(np.digitize(own, edges)) for at, own in enumerate(values)]
    dots = ax.scatter(
        values.ravel(),
        np.concatenate(heights),
        s=14 if values.shape[1] < 300 else 7,
        c=ranks.ravel(),
        cmap=colours.with_extremes(bad="#98a2ad"),
        vmin=0,
        vmax=1,
        plotnonfinite=True,
        linewidths=0,
        rasterized=True,
    )
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    named_rows(ax, names, [], label)
    ax.locator_params(axis="x", nbins=6)
    key = ax.figure.colorbar(dots, ax=ax, aspect=40)
    key.set_ticks([0, 1], labels=["low", "high"])
    key.set_label("cell (grey: a level, or missing)", color=GREY, labelpad=-12, size="small")
    key.ax.tick_params(length=0)
    key.ax.spines[:].set_visible(False)


def _piled(bins: Any) -> Floats:
    """Dots in one bin go above and below their line in turn."""
    turn = pd.Series(bins).groupby(bins).cumcount().to_numpy()
    layers = (turn + 1) // 2 * (-1.0) ** turn
    return np.asarray(0.4 * layers / max(4, np.abs(layers).max()))


def waterfall(
    ax: Axes, names: Sequence[str], base: float, steps: Sequence[float], label: str
) -> None:
    totals = base + np.r_[0, np.cumsum(steps)]
    places = np.arange(len(totals))
    colours = [BLUE if step >= 0 else ORANGE for step in steps]
    ax.use_sticky_edges = False
    ax.barh(places[1:], steps, left=totals[:-1], height=0.62, color=colours)
    ax.vlines(totals, places, places + 1, color=GREY, linewidth=0.8, zorder=0)
    ax.plot(totals[[0, -1]], [0, len(totals)], "o", color=INK)
    texts = [number(base), *("+" * int(s > 0) + number(s) for s in steps), number(totals[-1])]
    names = ["base", *names, "prediction"]
    named_rows(ax, names, texts, label)
    ax.set_yticks(range(len(names)), names, **AS_TEXT)  # they are cut already, in two parts
