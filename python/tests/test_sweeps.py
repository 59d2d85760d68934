"""`Program.run` and its results."""

import pickle
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lusine


def test_each_run_has_the_bits_of_that_run_alone(walk):
    vary = {"p.speed": np.array([0.1, 2.0]), "p.walkers": range(3, 5)}
    results = walk.run(steps=4, seeds=[7, 2], vary=vary, record=["out.reach"], every=2)
    assert results.columns == ["run", "seed", "p.speed", "p.walkers", "step", "out.reach"]
    assert results["run"].tolist() == [run for run in range(8) for _ in range(2)]
    assert results["seed"].tolist() == [7, 7, 2, 2] * 4
    assert results["p.walkers"].tolist() == ([3] * 4 + [4] * 4) * 2
    for _, seed, speed, walkers, step, reach in zip(*dict(results).values(), strict=True):
        sim = walk.start(seed=seed, set={"p.speed": speed, "p.walkers": walkers})
        sim.step(step)
        assert sim["out.reach"] == reach


def test_the_table_and_summary_are_the_commands(walk, command):
    words = "sweep walk.lus --seeds 0..9 --vary p.speed=1:2:0.1 --steps 6 --every 3 --record out.reach"
    command(*words.split(), "-o", "runs.parquet", "--summary", "summary.csv")
    results = walk.run(6, seeds=range(9), vary={"p.speed": "1:2:0.1"}, record="out.reach", every=3)
    pd.testing.assert_frame_equal(results.to_pandas(), pd.read_parquet("runs.parquet"), check_exact=True)
    results.summary().save("own.csv")
    assert Path("own.csv").read_text() == Path("summary.csv").read_text()
    assert "out.reach" in results.report()


def test_every_type_reaches_every_library(walk):
    record = ["out.reach", "out.turns", "half(out.reach)", "double(out.reach)", "out.reach > 2.5", "bits(out.turns)"]
    results = walk.run(4, seeds=range(20), record=record)
    results.save("runs.parquet")
    expected = pq.read_table("runs.parquet").to_pandas()
    for frame in (results.to_pandas(), pa.table(results).to_pandas(), pl.DataFrame(results).to_pandas()):
        pd.testing.assert_frame_equal(frame, expected, check_exact=True)
    assert pickle.loads(pickle.dumps(results)).to_pandas().equals(expected)
    results = walk.run(4, seeds=range(20))
    assert duckdb.sql('select count(*), max("out.reach") from results').fetchall() == [(20, max(results["out.reach"]))]


def test_pandas_is_not_given_a_wrong_frame(walk):
    results = walk.run(2, seeds=range(3))
    with pytest.raises(TypeError, match="to_pandas"):
        pd.DataFrame(results)
    assert pd.DataFrame(dict(results)).equals(results.to_pandas())
    assert ("out.reach" in results, "out.rech" in results) == (True, False)


def test_polars_needs_no_pyarrow(walk):
    script = """
import sys
sys.modules["pyarrow"] = sys.modules["pandas"] = None
import lusine, polars
drops = polars.DataFrame({"moves": [5, 6], "at": [[0, 0], [1, 1]]})
print(polars.DataFrame(lusine.compile("walk.lus").run(1, load={"walkers": drops}, record="walkers.moves")).rows())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[(0, 0, 1, 0, 6), (0, 0, 1, 1, 7)]\n"


def test_a_recorded_vector_or_struct_is_read_whole(walk):
    results, sim = walk.run(3, seed=4, record=["walkers.at", "out"]), walk.start(seed=4)
    sim.step(3)
    np.testing.assert_array_equal(results["walkers.at"], sim["walkers.at"], strict=True)
    assert {name: values[0] for name, values in results["out"].items()} == sim["out"]
    with pytest.raises(KeyError, match="the columns are run, seed"):
        results["out.rech"]


def test_settings_may_change_together(walk):
    design = pd.DataFrame({"p.speed": [1.0, 3.0], "p.walkers": [2, 5]})
    design.to_csv("design.csv", index=False)
    for rows in (design, pl.from_pandas(design), "design.csv"):
        assert walk.run(2, vary_rows=rows, record="sum(walkers.at.y)")["sum(walkers.at.y)"].tolist() == [-4, -30]


def test_a_vector_may_vary():
    program = lusine.compile(text="host struct { vector<float, 2> wind; } p;")
    results = program.run(0, vary={"p.wind": [(1, 2), (3, 4.5)]}, record="p.wind.x * p.wind.y")
    assert results["p.wind.x * p.wind.y"].tolist() == [2, 13.5]


def test_until_and_resume_apply_to_every_run(walk):
    sim = walk.start()
    sim.step(4)
    sim.checkpoint("start.npz")
    results = walk.run(vary={"p.speed": [1, 3]}, resume="start.npz", until="walkers.at.y[0] <= -10.0")
    assert results["step"].tolist() == [10, 6]


def test_a_fault_does_not_stop_the_other_runs(walk):
    with pytest.raises(lusine.Fault, match="division") as caught:
        walk.run(5, seeds=range(2), vary={"p.bad_step": [-1, 3, 99]})
    fault = pickle.loads(pickle.dumps(caught.value))
    assert (fault.step, fault.row, fault.line) == (3, 2, 11)
    assert fault.results["run"].tolist() == [0, 1, 4, 5]
    assert [each[:3] for each in fault.results.faults] == [(2, 0, ["p.bad_step=3"]), (3, 1, ["p.bad_step=3"])]


@pytest.mark.filterwarnings("ignore:.*(software adapter|self-test):lusine.Note")
def test_the_table_is_the_same_on_any_backend(walk):
    engines = [{}, {"threads": 1}, {"jit": "on"}, {"jit": "off"}, {"backend": "gpu"}, {"backend": "both"}]
    first, *others = (pa.table(walk.run(5, seeds=range(6), every=1, **engine)) for engine in engines)
    assert all(other.equals(first) for other in others)


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"seeds": 200}, TypeError),
        ({"seeds": [1, -1]}, lusine.InputError),
        ({"seeds": range(0)}, lusine.InputError),
        ({"vary": {"p.speed": 2.0}}, TypeError),
        ({"vary": {"p.speed": []}}, lusine.InputError),
        ({"vary": {"p.walkers": [2.5]}}, lusine.Error),
        ({"vary": {"p.sped": [1]}}, lusine.Error),
        ({"record": ["out.nothing"]}, lusine.ProgramError),
        ({"every": 0}, lusine.InputError),
        ({"executor": 4}, TypeError),
    ],
)
def test_bad_arguments_are_refused(walk, arguments, error):
    with pytest.raises(error):
        walk.run(3, **arguments)


@pytest.mark.parametrize("arguments", [{"seeds": range(10**9)}, {"set": {"p.spin_step": 500}}])
def test_ctrl_c_stops_a_sweep(walk, press_ctrl_c, arguments):
    walk.run(1000)
    with pytest.raises(KeyboardInterrupt):
        press_ctrl_c()
        walk.run(1000, **arguments)
    assert len(walk.run(3, seeds=range(5))) == 5
