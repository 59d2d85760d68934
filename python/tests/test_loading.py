"""Loading arrays and tables, under the rules for files."""

import datetime
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import lusine

PROGRAM = lusine.compile(text="struct drop { float mass; integer n; vector<float, 2> at; }; table<drop> drops;")
GRID = lusine.compile(text="struct link { float w; }; lattice<link, 2> mobility;")

MASS, N, AT = [0.1, 2.5, 3.0], [1, 2, 3], [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]
FLAT = {"Mass": MASS, "n": N, "at_x": [1, 3, 5], "At Y": [2, 4, 6]}
LISTS = {"mass": MASS, "n": N, "at": AT}
STRUCTS = {"mass": MASS, "n": N, "at": [{"x": x, "y": y} for x, y in AT]}

LIBRARIES = {
    "dict": dict,
    "pandas": pd.DataFrame,
    "pandas with nullable types": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "pandas on Arrow": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas with an index": lambda columns: pd.DataFrame(columns).set_index("n"),
    "Polars": pl.DataFrame,
    "lazy Polars": pl.LazyFrame,
    "Arrow": pa.table,
    "chunked Arrow": lambda columns: pa.concat_tables([pa.table(columns)[:1], pa.table(columns)[1:]]),
    "Arrow batch": pa.record_batch,
    "DuckDB": lambda columns: duckdb.from_arrow(pa.table(columns)),
}
every_library = pytest.mark.parametrize("table", LIBRARIES.values(), ids=LIBRARIES)


def check(data, **options):
    drops = PROGRAM.start(load={"drops": data}, **options)["drops"]
    assert {name: array.tolist() for name, array in drops.items()} == {**LISTS, "mass": np.float32(MASS).tolist()}


@every_library
@pytest.mark.parametrize("columns", [FLAT, LISTS, STRUCTS], ids=["flat", "lists", "structs"])
def test_a_table_loads(table, columns):
    check(table(columns))


def test_a_path_and_a_structured_array_load():
    pd.DataFrame(FLAT).to_csv("drops.csv")
    check("drops.csv")
    check(Path("drops.csv"))
    check(np.array(list(zip(MASS, N, AT, strict=True)), [("mass", ">f8"), ("n", "u1"), ("at", "f2", 2)]))
    check(pl.DataFrame(LISTS).cast({"at": pl.Array(pl.Float64, 2)}))


@every_library
def test_other_columns_may_hold_anything(table):
    others = {"name": ["a", None, "c"], "day": [datetime.date(2020, 1, 1)] * 3, "ragged": [[1], [], [2, 3]]}
    with pytest.warns(lusine.Note, match="ignored the extra columns `name`, `day`") as caught:
        check(table(FLAT | others))
    assert caught[0].filename == __file__


@every_library
def test_a_missing_value_is_nan_or_an_error(table):
    with pytest.warns(lusine.Note, match="read 1 missing value as NaN; the first is in row 1 of `Mass`"):
        sim = PROGRAM.start(load={"drops": table(FLAT | {"Mass": [1.0, None, 2.0]})})
    np.testing.assert_array_equal(sim["drops.mass"], [1, np.nan, 2])
    with pytest.raises(lusine.InputError, match="missing value in row 2 of `n`"):
        PROGRAM.start(load={"drops": table(FLAT | {"n": [1, 2, None]})})


@every_library
@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"n": [1.0, 2.5, 3.0]}, "2.5, in row 1 of `n`, is not a whole number"),
        ({"mass": ["1", "2", "3"]}, "`mass` holds text"),
        ({"at": [[1.0, 2.0], [3.0], [5.0, 6.0]]}, "`at` holds lists of different lengths"),
    ],
)
def test_a_bad_column_is_named(table, change, words):
    with pytest.raises(lusine.InputError, match=words):
        PROGRAM.start(load={"drops": table(LISTS | change)})


def test_a_field_under_another_name_needs_a_rename():
    columns = {"weight": MASS, "n": N, "at": AT}
    with pytest.raises(lusine.InputError, match=r"drops\.mass=weight"):
        check(columns)
    check(columns, rename={"drops.mass": "weight"})


def test_columns_must_agree_in_rows():
    with pytest.raises(lusine.InputError, match="differ in their rows"):
        check(LISTS | {"n": [1, 2]})


def test_single_columns_load():
    load = {"drops.mass": pd.Series(MASS), "drops.n": pl.Series(N), "drops.at": pa.chunked_array([AT[:1], AT[1:]])}
    drops = PROGRAM.start(load=load)["drops"]
    assert (drops["n"].tolist(), drops["at"].tolist()) == (N, AT)


def test_a_matrix_sizes_its_lattice():
    matrix = np.arange(24.0).reshape(4, 6)[::-1, ::2].T
    labelled = pd.DataFrame(np.eye(2), index=["a", "b"], columns=["a", "b"])
    for given in (matrix, matrix.tolist(), pd.DataFrame(matrix), pl.DataFrame(matrix, orient="row"), labelled):
        np.testing.assert_array_equal(GRID.start(load={"mobility.w": given})["mobility.w"], given)
    assert GRID.start(size={"mobility": (5, 2)})["mobility.w"].shape == (2, 5)


def test_a_masked_value_is_missing():
    with pytest.warns(lusine.Note, match="1 missing value"):
        sim = GRID.start(load={"mobility.w": np.ma.masked_equal([[1, 2], [3, 4]], 3)})
    np.testing.assert_array_equal(sim["mobility.w"], [[1, 2], [np.nan, 4]])


def test_a_record_loads_from_a_dict():
    program = lusine.compile(text="host struct { float a; vector<integer, 2> b; } p;")
    sim = program.start(load={"p": {"a": 1.5, "b": [2, 3]}})
    assert (sim["p.a"], sim["p.b"].tolist()) == (1.5, [2, 3])


def test_a_fault_replays_the_data_as_it_was_loaded():
    program = lusine.compile(text="table<integer> t; void main() { t -= 1; assert(t > 0); }")
    values = np.array([5, 3], np.int32)
    sim = program.start(load={"t": values})
    values[:] = 100
    with pytest.raises(lusine.Fault):
        sim.step(10)
    assert sim["t"].tolist() == [3, 1]
