"""Where a unit's result comes from: the cache, the cluster, or this process."""

import math
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from combinator.contracts.context import Context
from combinator.contracts.learner import Learner
from combinator.engine.caching.fingerprint import Fingerprint, fingerprint
from combinator.engine.caching.keys import key_of
from combinator.engine.caching.memory import Memory
from combinator.engine.caching.store import Cache
from combinator.engine.execution.checkpoint import Checkpoint
from combinator.engine.execution.pickling import Unpicklable, pack, pickling, unpack
from combinator.engine.execution.unit import Outcome, Unit
from combinator.engine.execution.warning_log import logged_warnings
from combinator.engine.specs.building import kind_of
from combinator.errors import warn

if TYPE_CHECKING:
    from combinator.engine.execution.cluster import Cluster


class Dispatcher:
    """Serves one whole fit."""

    def __init__(self, cache: Cache | Memory | None, cluster: "Cluster | None") -> None:
        self._cache, self._cluster = cache, cluster
        # Each learner is kept alive here, so that Python cannot give its id to another.
        self._recipes: dict[int, tuple[Learner, Fingerprint]] = {}
        self._checkpoints: dict[str, tuple[str, ...]] = {}
        self._warned: set[str] = set()

    @property
    def has_cluster(self) -> bool:
        return self._cluster is not None

    def perform(self, unit: Unit, context: Context) -> Any:
        context.report()
        spreads = unit.learner.traits.spreads
        if spreads and not (unit.is_kept_whole and self._cache):
            return unit.call(context)
        try:
            key, shared = self._key(unit, context), self._shared(unit)
        except Unpicklable as error:
            if not spreads:
                self._warn_of(unit, error)
            return unit.call(context)
        if stored := self._stored(key, shared):
            return stored.replay(context)
        if self._cluster and not spreads:
            if (answer := self._from_cluster(unit, context)) is None:
                return unit.call(context)
            packed, outcome = answer
            if not (outcome.error or outcome.cuts):
                self._store(key, packed)
            return outcome.replay(context)
        watched = context.within(math.inf)
        with logged_warnings() as logged:
            result = unit.call(watched)
        if watched.cuts:
            return result
        try:
            self._store(key, pack(Outcome(result, logged), shared))
        except Unpicklable as error:
            self._warn_of(unit, error)
        self._drop_checkpoints(context.path)
        return result

    def send(self, unit: Unit, context: Context) -> Any:
        """The result from the cluster, which is not cached. None if the unit cannot travel."""
        answer = self._from_cluster(unit, context)
        return answer and answer[1].replay(context)

    def checkpoint(self, unit: Unit, context: Context) -> Checkpoint | None:
        """For work within a unit that is kept whole, which removes it when it ends.

        There is none without a folder, or under a time limit, which may change the work.
        """
        try:
            shared = self._shared(unit)
            if not isinstance(self._cache, Cache) or context.seconds_left < math.inf:
                return None
            key = self._key(unit, context)
        except Unpicklable as error:
            self._warn_of(unit, error)
            return None
        self._checkpoints[key] = context.path
        return Checkpoint(self._cache.read(key), partial(self._store, key), shared)

    def _drop_checkpoints(self, path: tuple[str, ...]) -> None:
        for key, own in self._checkpoints.copy().items():
            if own[: len(path)] == path:
                self._checkpoints.pop(key, None)
                cast(Cache, self._cache).remove(key)

    def _from_cluster(self, unit: Unit, context: Context) -> tuple[bytes, Outcome] | None:
        assert self._cluster is not None
        try:
            shared = self._shared(unit)
            packed = self._cluster.run(unit, shared, context)
            with pickling():
                return packed, unpack(packed, shared)
        except Unpicklable as error:
            self._warn_of(unit, error)
            return None

    def _key(self, unit: Unit, context: Context) -> str:
        work = unit.function, self._recipe(unit.learner).digest, unit.extra
        with pickling():
            return key_of(work, unit.data, context) if self._cache else ""

    def _shared(self, unit: Unit) -> tuple[Any, ...]:
        table, lineage = unit.data.x.table, unit.data.x.table.lineage
        code = self._recipe(unit.learner).code
        return table, lineage, lineage.schema, *lineage.steps, unit.learner, *code

    def _recipe(self, learner: Learner) -> Fingerprint:
        if id(learner) not in self._recipes:
            with pickling():
                self._recipes.setdefault(id(learner), (learner, fingerprint(learner)))
        return self._recipes[id(learner)][1]

    def _stored(self, key: str, shared: tuple[Any, ...]) -> Outcome | None:
        if self._cache and (packed := self._cache.read(key)):
            with suppress(Exception):  # it names a class that is gone, so it is fitted anew
                outcome: Outcome = unpack(packed, shared)
                return outcome
        return None

    def _store(self, key: str, packed: bytes) -> None:
        if self._cache:
            try:
                self._cache.write(key, packed)
            except OSError as error:
                folder = cast(Cache, self._cache).folder
                self._warn(f"The cache {folder} cannot keep some fits: {error.strerror}.")

    def _warn_of(self, unit: Unit, error: Unpicklable) -> None:
        self._warn(
            f'"{kind_of(unit.learner)}" or its model cannot be pickled ({error}), so it is fitted '
            "in this process and is not cached."
        )

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            warn(message)
