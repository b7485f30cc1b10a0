"""What the plugin registers. Dask is an extra, so it is imported only for one of its frames."""

from typing import Any

import combinator.plugin as cb


def is_dask_frame(table: Any) -> bool:
    return is_dask(table) and hasattr(table, "columns") and table.ndim == 2


def is_dask(value: Any) -> bool:
    return hasattr(type(value), "__dask_graph__")


@cb.hookimpl
def combinator_fit(
    estimator: Any, X: Any, y: Any, sample_weight: Any, groups: Any, time: Any
) -> Any:
    if not is_dask_frame(X):
        return None
    from combinator_dask.fitting import fit

    return fit(estimator, X, y, sample_weight, groups, time)
