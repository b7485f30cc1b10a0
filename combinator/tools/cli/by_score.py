"""The table of `cb.evaluate`, split for a terminal."""

from collections.abc import Iterator

import pandas as pd

from combinator.evaluation.metric_table import SUFFIXES


def by_score(table: pd.DataFrame, metrics: list[str]) -> Iterator[pd.DataFrame]:
    """A table for the loss and one for each metric, since side by side they fit no terminal."""
    columns = [[name + suffix for suffix in SUFFIXES] for name in metrics]
    subjects, heading = table.attrs.get("metrics", {}), str(table.columns.name)
    of_loss = table.attrs["loss"] if heading.split("; ")[0] == table.attrs["loss"] else None
    losses = table.drop(columns=[column for own in columns for column in own])
    yield losses.rename_axis(columns=of_loss)
    for name, own in zip(metrics, columns, strict=True):
        headings = [name, *(suffix.removeprefix("_") for suffix in SUFFIXES[1:])]
        scored = table[own].dropna(how="all")
        yield scored.set_axis(pd.Index(headings, name=subjects.get(name)), axis=1)
