"""Sweeps on other threads and processes."""

import multiprocessing
import os
import pickle
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from distributed import Client, LocalCluster, WorkerPlugin

import lusine

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")

SWEEP = {"steps": 6, "seeds": range(40), "vary": {"p.speed": [1, 2], "p.walkers": [3, 9]}, "every": 2}

EXECUTORS = {
    "threads": lambda: ThreadPoolExecutor(2),
    "forked": lambda: ProcessPoolExecutor(2, multiprocessing.get_context("fork")),
    "spawned": lambda: ProcessPoolExecutor(2, multiprocessing.get_context("spawn")),
}


@pytest.mark.parametrize("executor", EXECUTORS.values(), ids=EXECUTORS)
def test_any_executor_gives_the_same_table_and_faults(walk, executor):
    def faults(**options):
        with pytest.raises(lusine.Fault) as caught:
            walk.run(5, seeds=range(9), vary={"p.bad_step": [-1, 3]}, **options)
        return str(caught.value), caught.value.results.faults, pa.table(caught.value.results)

    expected = pa.table(walk.run(**SWEEP))
    with executor() as pool:
        assert pa.table(walk.run(**SWEEP, executor=pool)).equals(expected)
        assert faults(executor=pool) == faults()


def test_data_is_sent_for_each_worker_and_not_for_each_batch(walk):
    sizes = []

    class Measuring(ProcessPoolExecutor):
        def submit(self, *call):
            sizes.append(len(pickle.dumps(call)))
            return super().submit(*call)

    # The workers start in another folder, so they cannot read the file.
    Path("elsewhere").mkdir()
    np.savez("walkers.npz", at=np.random.default_rng(1).random((20_000, 2)), moves=np.zeros(20_000))
    sweep = {"steps": 2, "seeds": range(64), "load": {"walkers": "walkers.npz"}}
    with Measuring(1, multiprocessing.get_context("spawn"), os.chdir, ["elsewhere"]) as pool:
        assert pa.table(walk.run(**sweep, executor=pool)).equals(pa.table(walk.run(**sweep)))
    assert len(sizes) > 4
    assert sum(size > 10_000 for size in sizes) == 1


def test_an_error_on_a_worker_is_raised(walk):
    with ThreadPoolExecutor(1) as pool, pytest.raises(lusine.BackendError, match="no such adapter"):
        walk.run(1, backend="gpu", adapter="no such adapter", executor=pool)


@pytest.fixture
def client(tmp_path):
    options = {"n_workers": 2, "threads_per_worker": 1, "processes": True, "local_directory": tmp_path}
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(**options, **loopback) as cluster, Client(cluster) as client:
        yield client


def test_dask_gives_the_same_table_although_a_worker_is_killed(walk, client, tmp_path):
    expected = pa.table(walk.run(**SWEEP))
    assert pa.table(walk.run(**SWEEP, executor=client)).equals(expected)
    assert pa.table(walk.run(**SWEEP, executor=client.get_executor())).equals(expected)
    mark = tmp_path / "killed"

    class KillOneWorker(WorkerPlugin):
        """The first worker to start a second batch dies, with its first batch's results and the parcel."""

        started = 0

        def transition(self, key, start, finish, **_):
            self.started += finish == "executing" and isinstance(key, tuple)
            if self.started == 2 and not mark.exists():
                mark.touch(exist_ok=False)
                os.kill(os.getpid(), signal.SIGKILL)

    client.register_plugin(KillOneWorker())
    assert pa.table(walk.run(**SWEEP, executor=client)).equals(expected)
    assert mark.exists()
