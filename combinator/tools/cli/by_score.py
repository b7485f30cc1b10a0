"""The tables of `cb.evaluate` and `cb.leaderboard`: what a command asks for, and prints."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from combinator.arrays import Array
from combinator.estimators.base import Estimator
from combinator.estimators.costs import cost_matrix
from combinator.evaluation.metric_table import SUFFIXES
from combinator.tools.cli import output
from combinator.tools.cli.costs import MeanCost, shared_classes


def with_cost(metrics: list[str], estimator: Estimator, classes: Sequence[Array]) -> dict[str, Any]:
    """The metrics by name, and the mean cost if the estimator has costs."""
    named: dict[str, Any] = {name: name for name in metrics}
    if (given := getattr(estimator, "costs", None)) is not None:
        matrix = cost_matrix(given, shared_classes(classes, "A cost"))
        assert matrix is not None
        named["cost"] = MeanCost(matrix)
    return named


def write_scores_as_json(table: pd.DataFrame) -> None:
    subjects = {f"{name}_of": of for name, of in table.attrs.get("metrics", {}).items()}
    output.write_json(output.records(table.assign(loss_name=table.attrs["loss"], **subjects)))


def by_score(table: pd.DataFrame, metrics: list[str]) -> Iterator[pd.DataFrame]:
    """A table for the loss and one for each metric, since side by side they fit no terminal."""
    columns = [[name + suffix for suffix in SUFFIXES if name + suffix in table] for name in metrics]
    subjects, heading = table.attrs.get("metrics", {}), str(table.columns.name)
    of_loss = table.attrs["loss"] if heading.split("; ")[0] == table.attrs["loss"] else None
    losses = table.drop(columns=[column for own in columns for column in own])
    yield losses.rename_axis(columns=of_loss)
    for name, own in zip(metrics, columns, strict=True):
        headings = [name, *(suffix.removeprefix("_") for suffix in SUFFIXES[1 : len(own)])]
        scored = table[own].dropna(how="all")
        yield scored.set_axis(pd.Index(headings, name=subjects.get(name)), axis=1)
