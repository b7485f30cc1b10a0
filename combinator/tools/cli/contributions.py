"""The columns that `combinator predict --explain` adds."""

import warnings
from pathlib import Path
from typing import Any

import click
import pandas as pd

import combinator as cb
from combinator.data.class_codes import ClassCodes
from combinator.errors import NewRowWarning, SpecError, located
from combinator.evaluation.explaining.shapley import BACKGROUND_ROWS
from combinator.tools.cli import inputs, new_rows
from combinator.tools.cli.data_files.dialect import Dialect
from combinator.tools.cli.messages import say


def contributions(
    estimator: Any, x: pd.DataFrame, background: Path | None, dialect: Dialect, of: str | None
) -> dict[str, Any]:
    result, label, others = estimator.result_, of, None
    with located("--of"):
        readout = result.kind.readout(of)
    if of is not None and not readout:
        if not result.kind.prediction.shape:
            raise click.UsageError("--of is for classes, and other predictions of several parts.")
        with located("--of"):
            code = ClassCodes(result.kind.names).code_of(of)
        label = pd.Index(result.kind.names).tolist()[code]
    if background:
        table = new_rows.read_table_for(result, background, dialect)
        others = new_rows.features(table, result)
        with inputs.placed_in(table):
            estimator.read_rows(others)
        others = others.sample(min(len(others), BACKGROUND_ROWS), random_state=0)
    elif len(x) == 1:
        raise SpecError(
            "one row has no others to be compared with. Give --background FILE, such as the "
            "table of the fit.",
            "--explain",
        )
    # Both tables were read before, and had their warnings then.
    with warnings.catch_warnings(action="ignore", category=NewRowWarning):
        explanation = cb.explain(estimator, x, others, of=label)
    if explanation.of is not None:
        say(f'The contributions are to the {explanation.quantity} of "{explanation.of}".')
    elif readout:
        say(f"The contributions are to the {readout.quantity}.")
    if not explanation.exact:
        say(f"The contributions are sampled, with a typical error of {explanation.error:.2g}.")
    by_column = {f"contribution_{name}": explanation.values[name] for name in result.schema.names}
    return {"base": explanation.base, **by_column}
