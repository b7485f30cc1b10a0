"""Fans and lines on given axes. Importing this needs no matplotlib."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

import combinator.plugin as cb

INK, GREY, RULE, ORANGE = "#1d2733", "#66717e", "#e3e7eb", "#c8571b"
PALETTE = ("#2b6a9b", "#3b8a5a", "#8a5aa8", "#b8901a", "#5aa9c4")
LONGEST_NAME = 20


def number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"


def fan(
    ax: Any, history: tuple[Any, cb.Floats], future: tuple[Any, cb.Floats, cb.Floats], label: str
) -> None:
    """future : the times, the forecasts and their four quantiles, rising."""
    dates = import_module("matplotlib.dates")
    (before, past), (after, forecasts, bounds) = history, future
    # An outcome between two gaps would have no line to show it.
    is_gap = np.r_[True, np.isnan(past), True]
    ax.plot(before, past, ".-", color=INK, lw=1.1, ms=3, markevery=is_gap[:-2] & is_gap[2:])
    times, paths = np.r_[before[-1], after], np.vstack([np.full(4, past[-1]), bounds]).T
    ax.fill_between(times, paths[0], paths[3], color="#d5e4f0", lw=0)
    ax.fill_between(times, paths[1], paths[2], color="#a3c4de", lw=0)
    ax.plot(times, np.r_[past[-1], forecasts], color=PALETTE[0], lw=1.4)
    if before.dtype.kind == "M":
        ax.xaxis.set_major_locator(ticks := dates.AutoDateLocator(minticks=3, maxticks=7))
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(ticks))
    else:
        ax.locator_params(axis="x", integer=True, nbins=6)
    _plain(ax, "", label)


def by_step(ax: Any, table: pd.DataFrame, members: Sequence[str], label: str) -> None:
    """A line for each column. A member has the same colour in every plot."""
    colours, marker = dict(zip(members, PALETTE, strict=False)), "o" if len(table) < 15 else ""
    for name, own in table.items():
        style: dict[str, Any] = {"color": colours.get(str(name), GREY), "lw": 1.1}
        if name == "ensemble":
            style = {"color": ORANGE, "lw": 2.2, "zorder": 3}
        elif name not in colours:
            style["ls"] = "--"
        ax.plot(table.index, own, marker=marker, ms=3, **style)
    under = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.18), "ncols": 3, "frameon": False}
    # The names are set late, since a legend hides one such as _a.
    legend = ax.legend(ax.lines, [""] * len(ax.lines), **under)
    for text, name in zip(legend.get_texts(), table, strict=True):
        text.set(text=str(name)[:LONGEST_NAME], parse_math=False)
    ax.set_ylim(bottom=min(0, table.min().min()))
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    _plain(ax, "periods ahead", label)


def _plain(ax: Any, across: str, up: str) -> None:
    ax.set_xlabel(across, color=GREY)
    ax.set_ylabel(up, color=GREY, parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set_color(RULE)
    ax.tick_params(length=0, pad=5, labelcolor=INK)
    ax.grid(axis="y", color=RULE)
    ax.set_axisbelow(True)
