"""Makes a sweep's runs in batches on an executor's workers. The program and its data travel as one parcel of bytes."""

import contextlib
import os
import queue
import sys
import uuid
import warnings
from collections.abc import Generator
from concurrent.futures import Executor, Future
from typing import Any, NamedTuple

from . import _native
from ._notebook import Progress
from ._setup import Engine

Batch = tuple[int, int]
"""The first run, and the run after the last."""

# A cluster that has no workers yet, as when they wait in a queue, is taken to have this many.
_EXPECTED_WORKERS = 64
# How many sweeps a worker keeps ready.
_KEPT = 2

_sweeps: dict[str, _native.Sweep] = {}
_random_name = uuid.uuid4().hex


class Task(NamedTuple):
    """What a worker needs besides the parcel."""

    sweep: str
    """A name that no other call has."""
    engine: Engine
    batch: Batch
    number: int = 0
    """How many tasks were sent before it."""


def spread(sweep: _native.Sweep, engine: Engine, executor: Any) -> _native.Results:
    """Makes all the runs of a sweep."""
    is_dask = isinstance(executor, getattr(sys.modules.get("distributed"), "Client", ()))
    if not is_dask and not hasattr(executor, "submit"):
        raise TypeError(f"`executor` must be a Dask Client or an Executor, not a {type(executor).__name__}")
    if is_dask:
        workers = sum(executor.nthreads().values()) or _EXPECTED_WORKERS
    else:
        # The interface has no way to ask, but the standard library's executors and many others keep it here.
        workers = getattr(executor, "_max_workers", None) or os.cpu_count() or 1
    name = uuid.uuid4().hex
    tasks = [Task(name, engine, batch) for batch in sweep.batches(workers)]
    finished = (_on_dask if is_dask else _on_executor)(executor, tasks, sweep.to_bytes())
    parts, done = [], 0
    with contextlib.closing(Progress("run", sweep.runs())) as progress, contextlib.closing(finished):
        for (first, end), part in finished:
            parts.append(part)
            done += end - first
            progress.update(done)
    _sweeps.pop(name, None)
    return _native.Results.join(parts)


def _on_dask(client: Any, tasks: list[Task], parcel: bytes) -> Generator[tuple[Batch, bytes]]:
    """Dask sends a task's result once to each worker that needs it, and repeats whatever a lost worker had."""
    from distributed import as_completed

    name = tasks[0].sweep
    # Scattered data would be lost with the workers that hold it. The scheduler keeps a task's arguments.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        sent = client.submit(bytes, parcel, key=f"lusine-parcel-{name}")
    keys = [(f"lusine-{name}", number) for number in range(len(tasks))]
    futures = client.map(run_batch, tasks, key=keys, parcel=sent)
    batches = {future.key: task.batch for future, task in zip(futures, tasks, strict=True)}
    try:
        for future in as_completed(futures, loop=client.loop):
            yield batches[future.key], future.result()
    finally:
        client.cancel([*futures, sent])


def _on_executor(executor: Executor, tasks: list[Task], parcel: bytes) -> Generator[tuple[Batch, bytes]]:
    """An executor cannot address its workers. So tasks go without the parcel, until a worker says that it lacks it."""
    finished: queue.SimpleQueue[Future[bytes | str]] = queue.SimpleQueue()
    waiting: dict[Future[bytes | str], Task] = {}
    # The number of the latest task that took the parcel for each worker's sake.
    supplied: dict[str, int] = {}
    count = 0

    def send(task: Task, parcel: bytes | None) -> None:
        nonlocal count
        task, count = task._replace(number=count), count + 1
        future = executor.submit(run_batch, task, parcel)
        waiting[future] = task
        future.add_done_callback(finished.put)

    try:
        for task in tasks:
            send(task, None)
        while waiting:
            future = finished.get()
            task, answer = waiting.pop(future), future.result()
            if isinstance(answer, bytes):
                yield task.batch, answer
            elif supplied.get(answer, -1) > task.number:
                # The parcel is already on its way, further back in the queue.
                send(task, None)
            else:
                supplied[answer] = count
                send(task, parcel)
    finally:
        for future in waiting:
            future.cancel()


def run_batch(task: Task, parcel: bytes | None) -> bytes | str:
    """Runs on a worker. It gives the batch's results, or the worker's name if that needs the parcel."""
    sweep = _sweeps.get(task.sweep)
    if sweep is None:
        if parcel is None:
            return f"{_random_name}-{os.getpid()}"
        sweep = _sweeps[task.sweep] = _native.Sweep.from_bytes(parcel, task.engine)
        for name in list(_sweeps)[:-_KEPT]:
            _sweeps.pop(name, None)
    return sweep.run(*task.batch).to_bytes()
