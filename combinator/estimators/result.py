"""Everything that one call of `fit` produced."""

from functools import cached_property
from typing import Any

import attrs

from combinator.arrays import Array, Floats
from combinator.data.new_batches import BatchCheck
from combinator.data.profile import Profile
from combinator.data.roles import RoleColumns
from combinator.data.schema import Schema
from combinator.data.targets import Target
from combinator.data.training import Training
from combinator.engine.members.fitted import Fitted
from combinator.ensembles.spread.amounts import AmountSpread
from combinator.estimators.frames import index_of
from combinator.stateful import INCIDENTAL


@attrs.frozen(eq=False)
class Result:
    """
    kind : the kind of target, as it was read.
    n_rows : how many rows were given, those of weight zero included.
    index : their labels, if they came in a pandas frame.
    target : the name of `y`, if it had one.
    target_columns : the names of the columns of `y`, if it has several and they are named.
    positive : of two classes, the code of the default one to judge by, if the fit noted it.
    reading : how the command line read the table's file, so that it reads new ones alike.
    cut_short : what a time limit left undone, if the model does not keep that itself.
    roles : the columns that played a role. Only those that were learnt from are in `schema`.
    exposure : each given row's, if the model is one of rates.
    target_range : what no bound may leave, if there is such a range. Formats 1 and 2 have none.
    is_piled : many targets are at an end of that range, and the prediction is of their middle.
    amount_spread : with an exposure, what gives the intervals in place of the model.
    column_profile, prediction_profiles : what new rows are compared with, if the fit kept that.
    fit_seconds : the wall time of `fit`, if it was noted. Nothing is computed from it.
    fitted_on : for a table in parts, what each member learnt from; under "", what all did.
    shrinking : if `shrink` made it, figures for the model that was "given" and the one "kept".
    """

    fitted: Fitted
    schema: Schema
    kind: Target
    n_rows: int
    index: Any = None
    target: str | None = None
    target_columns: tuple[str, ...] = attrs.field(default=(), kw_only=True)
    positive: int | None = attrs.field(default=None, kw_only=True)
    reading: dict[str, Any] = attrs.field(factory=dict)
    cut_short: str = attrs.field(default="", kw_only=True)
    roles: RoleColumns = attrs.field(factory=RoleColumns, kw_only=True)
    exposure: Floats | None = attrs.field(default=None, kw_only=True)
    target_range: tuple[float, float] | None = attrs.field(default=None, kw_only=True)
    is_piled: bool = attrs.field(default=False, kw_only=True)
    amount_spread: AmountSpread | None = attrs.field(default=None, kw_only=True)
    fit_seconds: float | None = attrs.field(default=None, kw_only=True, metadata=INCIDENTAL)
    column_profile: Profile | None = attrs.field(default=None, kw_only=True)
    prediction_profiles: tuple[Profile, ...] = attrs.field(default=(), kw_only=True)
    shrinking: dict[str, dict[str, Any]] = attrs.field(factory=dict, kw_only=True)
    fitted_on: dict[str, str] = attrs.field(factory=dict, kw_only=True)

    @classmethod
    def of(cls, fitted: Fitted, training: Training, X: Any, y: Any) -> "Result":
        """`X` and `y` are the user's own, whose labels are kept."""
        data, schema, roles, exposed = training
        name = getattr(y, "name", None)
        columns = tuple(getattr(y, "columns", ())) if data.target.n_columns != 1 else ()
        return cls(
            fitted,
            schema,
            data.target,
            data.n_given,
            index_of(X),
            str(name) if isinstance(name, str) and name else None,
            target_columns=tuple(map(str, columns))
            if all(isinstance(own, str) for own in columns)
            else (),
            roles=roles,
            exposure=exposed.exposure if exposed else None,
        )

    @cached_property
    def batch_check(self) -> BatchCheck | None:
        return BatchCheck(self.schema, self.column_profile) if self.column_profile else None

    @property
    def classes(self) -> Array | None:
        """The user's labels, if the target has classes."""
        return self.kind.names if self.kind.n_classes else None
