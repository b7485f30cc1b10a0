"""Everything that one call of `fit` produced."""

import attrs

from combinator.arrays import Array
from combinator.data.schema import Schema
from combinator.running.fitted import Fitted


@attrs.frozen(eq=False)
class Result:
    """n_rows : how many rows were given, those of weight zero included."""

    fitted: Fitted
    schema: Schema
    classes: Array | None
    n_rows: int
