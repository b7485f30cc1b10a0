"""Units of work on the workers of a Dask cluster."""

import math
import threading
import traceback
import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import distributed
import sklearn

from combinator.contracts.context import Cancelled, Context, Progress
from combinator.contracts.deadline import Deadline, OutOfTime
from combinator.data.features import Table
from combinator.engine.execution import clock
from combinator.engine.execution.pickling import Unpicklable, pack, unpack
from combinator.engine.execution.threads import native_limits
from combinator.engine.execution.unit import Outcome, Unit
from combinator.engine.execution.warning_log import logged_warnings
from combinator.errors import CombinatorError, FitError

POLL_SECONDS = 0.2
# A larger task would burden the scheduler, which keeps it, so it goes straight to a worker.
LARGEST_TASK_BYTES = 1_000_000
SENDING_SECONDS = 5
MOST_FAILURES = 10
MOST_THREADS = 512


class _TableMissing(NamedTuple):
    """A worker's answer when it has not got the table, which it will look for under `key`."""

    address: str
    key: str


class Cluster:
    """Serves one whole fit.

    A worker is sent the table when it first asks, as one that joins or restarts does too. Each
    has it under a key of its own, since Dask deletes spare copies of one key.
    """

    def __init__(self, client: Any) -> None:
        self._client = client
        self._names: dict[Table, str] = {}
        self._sent: dict[str, Any] = {}
        self._sending: dict[str, threading.Lock] = {}

    def threads(self) -> int:
        """How many units to keep under way, each with a thread that waits for it here."""
        return min(2 * int(sum(self._client.nthreads().values())) + 8, MOST_THREADS)

    def close(self) -> None:
        """The workers forget the tables."""
        self._sent.clear()

    def run(self, unit: Unit, shared: Sequence[Any], context: Context) -> bytes:
        """The packed outcome. `shared` starts with the table."""
        table = unit.data.x.table
        name = self._names.setdefault(table, f"table-{uuid.uuid4().hex}")
        is_shared = context.deadline is None or context.deadline.is_shared
        place = context.seed, context.path, context.is_kept, context.seconds_left, is_shared
        task = pack((unit, shared, place, sklearn.get_config()), _held_by_worker(table))
        failures: list[Exception] = []
        while len(failures) < MOST_FAILURES:
            try:
                answer = self._answer(name, task, context)
                if not isinstance(answer, _TableMissing):
                    break
                self._send(table, answer)
            except distributed.KilledWorker as error:
                raise FitError(
                    "every worker that tried to fit it died. It may need more memory than they "
                    "have: see their logs."
                ) from error
            except Exception as error:  # mostly a worker lost with data on their way to it
                failures.append(error)
        else:
            last = failures[-1]
            raise FitError(
                f"the cluster could not fit it ({type(last).__name__}: {last}). Check that it is "
                "up, and that every worker has the same packages and modules as this process."
            ) from last
        if isinstance(answer, Unpicklable):
            raise answer
        return answer

    def _answer(
        self, name: str, task: bytes, context: Context
    ) -> bytes | _TableMissing | Unpicklable:
        context.report()
        is_large = len(task) > LARGEST_TASK_BYTES
        sent = self._client.scatter(task, hash=False) if is_large else task
        future = self._client.submit(_work, name, sent, key=f"combinator-{uuid.uuid4().hex}")
        try:
            while not future.done():
                context.report()
                with suppress(TimeoutError):
                    distributed.wait(future, timeout=POLL_SECONDS)
            answer: bytes | _TableMissing | Unpicklable = future.result()
            return answer
        finally:
            future.release()

    def _send(self, table: Table, worker: _TableMissing) -> None:
        with self._sending.setdefault(worker.key, threading.Lock()):
            sent = self._sent.get(worker.key)
            if sent is None or sent.status != "finished":
                self._sent |= self._client.scatter(
                    {worker.key: table}, workers=[worker.address], timeout=SENDING_SECONDS
                )


def _held_by_worker(table: Table) -> list[Any]:
    return [table, table.lineage, table.lineage.schema, *table.lineage.steps]


def is_on_worker() -> bool:
    try:
        distributed.get_worker()
    except ValueError:
        return False
    return True


class _TaskCancelled(threading.Event):
    """Set once nobody waits for the task that this thread is running."""

    def __init__(self, worker: Any) -> None:
        super().__init__()
        self._task = worker.state.tasks[worker.get_current_task()]

    def is_set(self) -> bool:
        return bool(self._task.state == "cancelled")


def _work(name: str, task: bytes) -> bytes | _TableMissing | Unpicklable | None:
    worker = distributed.get_worker()
    key = f"{name}-{worker.id}"
    if (table := worker.data.get(key)) is None:
        return _TableMissing(worker.address, key)
    unit, shared, place, settings = unpack(task, _held_by_worker(table))
    seed, path, is_kept, seconds, is_shared = place
    progress = Progress()
    progress.cancelled = _TaskCancelled(worker)
    end = clock.now() + seconds
    deadline = None if end == math.inf else Deadline(end, clock.now, is_shared=is_shared)
    context = Context(seed, 1, path, progress, is_kept=is_kept, deadline=deadline)
    with (
        native_limits(1),
        sklearn.config_context(**settings),
        logged_warnings(relayed=True) as logged,
    ):
        try:
            outcome = Outcome(unit.call(context), logged, None, tuple(context.cuts))
        except CombinatorError as error:
            error.add_note(f"On the worker {worker.address}:\n{traceback.format_exc()}")
            outcome = Outcome(None, logged, error)
        except OutOfTime as error:
            outcome = Outcome(None, logged, error)
        except Cancelled:
            return None
    try:
        return pack(outcome, shared)
    except Unpicklable as error:
        return error
