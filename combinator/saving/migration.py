"""Documents of older formats, rewritten as the present one."""

from typing import Any

import pandas as pd


def from_format_1(document: dict[str, Any]) -> dict[str, Any]:
    """Format 2 has a `wrapped` record for `selected`, codings of arrays, and members' lineages."""
    result = document["result"]["record"][1]
    shared = [result["schema"]]

    def lineage(steps: tuple[Any, ...] | None) -> Any:
        schema = None if steps is None else {"shared": 0}
        return {"record": ["lineage", {"schema": schema, "steps": {"tuple": list(steps or ())}}]}

    def migrated(value: Any, steps: tuple[Any, ...] | None) -> Any:
        """`steps` lead from the user's table to this value's; None if nothing does."""
        if isinstance(value, list):
            return [migrated(item, steps) for item in value]
        if not isinstance(value, dict):
            return value
        if list(value) != ["record"]:
            return {key: migrated(item, steps) for key, item in value.items()}
        name, fields = value["record"]
        inner, added = steps, {}
        if name in ("fitted", "boost", "selected"):
            added["lineage"] = lineage(steps)
        if name == "selected":
            added["step"] = {"record": ["selection", {"positions": fields.pop("positions")}]}
            name, inner = "wrapped", None if steps is None else (*steps, added["step"])
        elif name in ("learnt", "vote_tree"):  # these learn from the members' predictions
            inner = None
        return {"record": [name, {k: migrated(v, inner) for k, v in fields.items()} | added]}

    result |= {"schema": {"shared": 0}, "fitted": migrated(result["fitted"], ())}
    runs = [[[number], ["raw"]] for number in range(len(document["arrays"]))]
    return document | {"shared": shared, "runs": runs, "copies": [], "padding": 0}


def costs_of_format_2(rows: list[Any], classes: Any) -> dict[Any, Any]:
    """It kept costs by the codes of the classes, apart from the other settings."""
    labels = dict(enumerate(pd.Index(classes)))
    return {
        labels[true]: {labels[said]: c for said, c in cost} if isinstance(cost, list) else cost
        for true, cost in rows
    }


def from_format_2(document: dict[str, Any]) -> dict[str, Any]:
    """Format 3 has kinds of target and of prediction, where there were classes and their count."""

    def migrated(value: Any, count: int) -> Any:
        """`count` is the number of classes of the member that this value is in."""
        if isinstance(value, list):
            return [migrated(item, count) for item in value]
        if not isinstance(value, dict):
            return value
        if list(value) != ["record"]:
            return {key: migrated(item, count) for key, item in value.items()}
        name, fields = value["record"]
        if name == "result":
            count, labels = fields["fitted"]["record"][1]["n_classes"], fields.pop("classes")
            kind = ["classes", {"count": count, "labels": labels}] if count else ["values", {}]
            fields["kind"] = {"record": kind}
        elif name in ("fitted", "boost"):
            count = fields.pop("n_classes", count)
            kind = ["probabilities", {"count": count}] if count else ["number", {}]
            fields["prediction"] = {"record": kind}
        elif name == "outside":
            name = _forecast_column(fields)
        elif name == "held_out" and "may_lean" in fields:
            fields["allows_asymmetry"] = fields.pop("may_lean")
        if name == "fitted":
            fields["taught"] = fields.pop("classes")
            fields["task"] = "classification" if count else "regression"
        return {"record": [name, migrated(fields, count)]}

    return dict(migrated(document, 0))


def _forecast_column(fields: dict[str, Any]) -> str:
    """One record served values, labels and probabilities. Name it, and drop what it never used."""
    count, spellings = fields.pop("n_classes"), fields.pop("labels")
    if not count:
        del fields["calibration"]
        return "outside"
    if spellings is None:
        return "outside_probabilities"
    fields["spellings"] = spellings
    return "outside_labels"
