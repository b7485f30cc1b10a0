"""`fit` on a Dask DataFrame."""

import functools
from typing import Any

import attrs
import dask
import pandas as pd
from dask.dataframe.utils import make_meta
from sklearn.base import clone

import combinator.plugin as cb
from combinator_dask.holding_out import rules_for
from combinator_dask.merging import gathered
from combinator_dask.parts import DaskParts, Reader, count_parts
from combinator_dask.rows import Layout, partitions_of, positions_of, stacked
from combinator_dask.survey import Survey, Surveyor, outline_of, sample_size


def fit(estimator: Any, X: Any, y: Any, weight: Any, groups: Any, time: Any) -> Any:
    """What the estimator then adopts."""
    header = make_meta(X)
    steps = cb.FitInParts(estimator, header, weight, groups, time)
    if y is None:
        raise cb.DataError("Fitting requires y to be passed, but the target y is None.")
    given = {"y": y, "weight": weight, "groups": groups, "time": time}
    vectors = {role: values for role, values in given.items() if values is not None}
    keys = {role: str(position) for role, position in steps.role_positions.items()}
    layout = Layout(header, keys | {role: role for role in vectors})
    labelled = ["y"] * estimator.target_kind().holds_labels
    labelled += [keys["groups"]] if "groups" in keys and "time" in layout.keys else []
    with steps.running() as context:
        partitions = partitions_of(X, vectors)
        surveyor = Surveyor(layout, labelled, sample_size(layout), context.child("sample").seed)
        surveys = [dask.delayed(surveyor.of)(partition) for partition in partitions]
        survey: Survey = gathered(surveys, surveyor.merged)
        if (count := count_parts(survey)) > 1:
            reader = _reader(steps, survey, layout)
            sample = steps.ordered(reader.placed(survey.sample))
            wanted, seed = surveyor.sample_size / survey.n_rows, context.child("held out").seed
            rules = rules_for(survey.sample, sample, layout, wanted, seed)
            parts = DaskParts(
                partitions, survey, reader, sample, steps.extent, rules, count, context
            )
            result = steps.fit(parts, context)
    if count == 1:
        seeded = clone(estimator).set_params(random_state=context.seed)
        result = _as_one_part(seeded, layout, partitions)
    name = getattr(y, "name", None)
    return attrs.evolve(result, target=name if isinstance(name, str) and name else None)


def _reader(steps: cb.FitInParts, survey: Survey, layout: Layout) -> Reader:
    outline, labels = outline_of(survey)
    keys = dict(zip(map(str, layout.header.columns), layout.columns, strict=True))

    def positions(place: cb.Place) -> cb.Ints:
        return positions_of(labels[keys.get(place.column or "", "y")], survey.lengths)

    unit = survey.weight / survey.n_rows
    reading = steps.read(layout.features(outline), outline["y"], positions, unit)
    return Reader(layout, reading, survey.lengths)


def _as_one_part(estimator: Any, layout: Layout, partitions: list[Any]) -> Any:
    """A table that one worker can hold gets the numbers of a fit in memory."""
    work = functools.partial(cb.FitInParts.with_warnings, _fit_whole, estimator, layout)
    result, warnings = dask.delayed(work)(*partitions).compute()
    cb.FitInParts.show(warnings)
    return attrs.evolve(result, fitted_on={"": f"one part of {result.n_rows:,} rows"})


def _fit_whole(estimator: Any, layout: Layout, *partitions: pd.DataFrame) -> Any:
    rows = stacked(partitions).reset_index(drop=True)
    roles = (rows.get(role) for role in ("weight", "groups", "time"))
    return estimator.fit(layout.features(rows), rows["y"], *roles).fitted_result()
