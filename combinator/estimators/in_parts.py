"""The steps of a fit on a table in parts. A plugin that moves the rows takes them in turn."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from combinator.arrays import Ints
from combinator.bundled.losses.choosing import own_loss
from combinator.contracts.abilities import ability
from combinator.contracts.context import Context
from combinator.contracts.parts import FitsParts, Parts
from combinator.data.dataset import Data
from combinator.data.reading import Reading, read_outline, renumbered
from combinator.data.roles import RoleColumns, read_roles
from combinator.data.source import Source
from combinator.data.targets import TASKS
from combinator.data.training import Training
from combinator.data.wild_cells import warn_of_wild_cells, warn_of_wild_targets, wild_cells
from combinator.engine.execution.warning_log import logged_warnings, repeat
from combinator.engine.members.fitted import Fitted
from combinator.engine.members.guards import as_members, check_task, recipe_for
from combinator.engine.members.parts import walk, wrapped_by
from combinator.engine.resampling.cv import Pairs, ordered_by
from combinator.ensembles.stack.recipe import Stack
from combinator.errors import Place, SpecError, warning_once
from combinator.estimators.lost_levels import expecting_new_levels
from combinator.estimators.profiling import with_profiles
from combinator.estimators.result import Result
from combinator.estimators.settings import context_of

if TYPE_CHECKING:
    from combinator.estimators.base import Estimator


class FitInParts:
    """A fit on a table that no one process holds, for a plugin's hook `combinator_fit`.

    Making it refuses whatever needs all rows in one place. The plugin then calls `read` and `fit`.

    Parameters
    ----------
    estimator : Estimator
        The user's own.
    header : DataFrame
        The table's columns, with no rows.
    weight, groups, time : optional
        The arguments of `fit`. Only whether they are given counts.

    Attributes
    ----------
    role_positions : dict
        The column of each role that the table itself holds.
    """

    def __init__(
        self, estimator: "Estimator", header: Any, weight: Any, groups: Any, time: Any
    ) -> None:
        self._estimator, self._kind = estimator, estimator.target_kind()
        if (task := estimator.task) not in TASKS:
            raise SpecError(f"a table in parts serves {' and '.join(TASKS)}, not {task}.")
        for name in "cache", "time_limit", "warm_start":
            if getattr(estimator, name) not in (None, False):
                raise SpecError("a table in parts is fitted without it. Leave it unset.", name)
        estimator.check_settings()
        given = read_roles(estimator.roles, self._kind)
        if "exposure" in given:
            advice = "Fit the rate, with the exposure as its weight."
            raise SpecError(f"a table in parts takes none. {advice}", "roles", "exposure")
        self._roles = RoleColumns.find(given, Source(header), is_timed=time is not None)
        self.role_positions = self._roles.positions
        for role, passed in {"weight": weight, "groups": groups, "time": time}.items():
            self._roles.argument(role, None, passed)
        self._learner = estimator.recipe().for_task(task)
        check_task(self._learner, task)
        for path, recipe in walk(self._learner):
            if isinstance(recipe, Pairs):
                raise SpecError('no part holds the rows of index pairs. Use "auto".', *path)
        inner = self._learner
        while (wrapped := wrapped_by(inner)) is not None:
            inner = wrapped.for_task(task)
        if own := ability(inner, FitsParts):
            own.check_parts()

    @contextmanager
    def running(self) -> Iterator[Context]:
        """The context of the fit. A warning that several parts give is shown once."""
        with warning_once(), context_of(self._estimator) as context:
            yield context.local()

    def read(self, X: Any, y: Any, positions: Callable[[Place], Ints], unit: float) -> Reading:
        """Settle the columns and classes.

        Each column of `X`, and `y`, holds a sample of its cells, with all of its levels and its
        extremes. `positions` says where a column's cells came from, and `unit` is the mean weight.
        """
        with renumbered(positions):
            self._outline = self._estimator.settled(read_outline(X, y, self._kind, self._roles))
        data, schema = self._outline.data, self._outline.schema
        if found := wild_cells(data.x):
            column = Place(column=data.x.names[found[0].position])
            warn_of_wild_cells(found, data.replace(origin=positions(column)))
        if data.target.is_number:
            warn_of_wild_targets(data.replace(origin=positions(Place("y"))), None)
        return Reading(schema, self._roles, data.target, data.positive, unit)

    @property
    def extent(self) -> Data:
        """What `read` was given, as it read that."""
        return self._outline.data

    def ordered(self, data: Data) -> Data:
        """These rows, with any order in time and any gap that the recipe asks for."""
        return ordered_by(self._learner, data)

    def fit(self, parts: Parts, context: Context) -> Result:
        """Fit the recipe. One that cannot be fitted in parts becomes a stack's only member."""
        training: Training = self._outline._replace(data=parts.sample)
        self._estimator.check_training(self._learner, training)
        # Limits on size go by what one part holds.
        rows = np.resize(np.arange(len(parts.sample)), parts.n_rows // parts.count)
        like = parts.sample.replace(copies=None).take(rows)
        own = ability(self._learner, FitsParts) or ability(
            recipe_for(self._learner, like), FitsParts
        )
        own = own or Stack(as_members([self._learner]), loss=own_loss(self._learner, like.task))
        recipe: Any = own.for_parts(like, parts.n_rows)
        model, fitted_on = recipe.fit_parts(parts, context)
        fitted = Fitted.of(model, recipe, like.x, like.target)
        result = self._estimator.result_of(fitted, self._outline, context)
        schema = expecting_new_levels(training, self._learner).schema
        result = attrs.evolve(
            result, schema=schema, n_rows=parts.sample.n_given, fitted_on=dict(fitted_on)
        )
        return with_profiles(result, parts.sample)

    @staticmethod
    def with_warnings(work: Callable[..., Any], *arguments: Any) -> tuple[Any, list[Any]]:
        """What a call returns, and the warnings that it would have shown in another process."""
        with logged_warnings(relayed=True) as logged:
            return work(*arguments), logged

    @staticmethod
    def show(warnings: list[Any]) -> None:
        """Show those warnings here."""
        repeat(warnings)
