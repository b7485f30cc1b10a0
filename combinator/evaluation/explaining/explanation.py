"""What `explain` returns."""

import datetime
from calendar import isleap
from typing import Any, cast

import attrs
import numpy as np
import pandas as pd

from combinator.arrays import Array, Floats


@attrs.frozen(eq=False)
class Explanation:
    """Shapley values: each row's `values` and `base` sum to its prediction.

    Attributes
    ----------
    values : DataFrame
        Shaped as `X`. A column that plays a role, or that the model does not know, holds 0.
    base : float or ndarray of shape (rows,)
        The mean prediction for the background. With an exposure it is the mean rate times each
        row's own exposure.
    exact : bool
        Whether nothing was sampled.
    error : float
        The root mean square of a value's sampling error; 0 if `exact`.
    data : DataFrame
        The rows that were explained.
    of : label or None
        The class whose probability is explained, or the entry of another kind of prediction.
    quantity : str
        The word for what is explained, such as "probability".

    Examples
    --------
    >>> import combinator as cb
    >>> X = [[0], [0], [1], [1]]
    >>> cb.explain(cb.Regressor("tree").fit(X, [1, 1, 5, 5]), X)
    Explanation(base=3.0, exact=True, error=0.0, of=None)
    """

    values: pd.DataFrame = attrs.field(repr=False)
    base: float | Floats
    exact: bool
    error: float
    data: pd.DataFrame = attrs.field(repr=False)
    of: Any = None
    quantity: str = attrs.field(default="prediction", repr=False)

    def to_shap(self) -> Any:
        """Give the same values to the plots of the package `shap`, which must be installed.

        Returns
        -------
        shap.Explanation
            For `shap.plots.beeswarm`, `waterfall`, `scatter` and the others. They need
            numbers or text, so its `data` holds a date as a year with a fraction, and missing text
            as "missing". Its `display_data` holds the dates themselves.
        """
        import shap

        columns = [_for_plots(column) for _, column in self.data.items()]
        plotted, shown = (np.column_stack(each) for each in zip(*columns, strict=True))
        return shap.Explanation(
            self.values.to_numpy(copy=True),
            base_values=np.full(len(self.values), self.base),
            data=plotted,
            display_data=shown,
            feature_names=[str(name) for name in self.values.columns],
        )


def _for_plots(column: "pd.Series[Any]") -> tuple[Array, Array]:
    """The cells as floats or as text, and what stands for them in labels."""
    cells = column.astype(object).where(column.notna(), None)
    kind = pd.api.types.infer_dtype(cells)
    if kind in ("date", "datetime"):
        dates = cells.to_numpy()
        years = [np.nan if date is None else _as_year(date) for date in dates]
        return np.array(years), np.where(column.notna(), dates, cast(Any, np.nan))
    if kind == "timedelta":
        plotted = (pd.to_timedelta(cells) / pd.Timedelta(days=1)).to_numpy()
    elif kind in ("boolean", "decimal", "empty", "floating", "integer", "mixed-integer-float"):
        plotted = cells.to_numpy(float, na_value=np.nan)
    else:
        plotted = np.array(["missing" if cell is None else str(cell) for cell in cells], object)
    return plotted, plotted


def _as_year(date: datetime.date) -> float:
    moment = date.timetuple()
    hours = moment.tm_hour + moment.tm_min / 60 + moment.tm_sec / 3600
    return moment.tm_year + (moment.tm_yday - 1 + hours / 24) / (365 + isleap(moment.tm_year))
