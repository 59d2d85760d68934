#!/usr/bin/env python3
"""Times the calls of the Python module, which must be installed. Usage: benches/python.py"""

import itertools
import timeit
from collections.abc import Callable

import numpy as np

import lusine

SMALL = """
host struct { float rate = 0.01; } p;
struct { float x = 1.0; } r;
void main() { r.x += p.rate * (2.0 - r.x); }
"""
LARGE = "host struct { integer rows; } p; struct item { float x; vector<float, 3> v; }; table<item> t(rows = p.rows);"
ROWS = 4_000_000


def seconds(call: Callable[[], object], number: int) -> float:
    """The time of one call, in the quickest of several rounds."""
    return min(timeit.repeat(call, number=number, repeat=7)) / number


def time_small_calls() -> None:
    program = lusine.compile(text=SMALL)
    sim, rates = program.start(), itertools.count(0.001, 1e-7)
    calls: dict[str, Callable[[], object]] = {
        "sim.step(1)": lambda: sim.step(1),
        'sim["r.x"]': lambda: sim["r.x"],
        'sim["2.0 * r.x"]': lambda: sim["2.0 * r.x"],
        'sim["p.rate"] = value': lambda: sim.__setitem__("p.rate", 0.02),
        "start, with a new setting": lambda: program.start(set={"p.rate": next(rates)}),
        "run of 100 steps, with a new setting": lambda: program.run(100, set={"p.rate": next(rates)}, record=["r.x"]),
    }
    for name, call in calls.items():
        print(f"{name:40}{1e6 * seconds(call, 1000):8.2f} µs")


def time_arrays(column: str) -> None:
    sim = lusine.compile(text=LARGE).start(set={"p.rows": ROWS})
    array = sim[column] + np.float32(1)
    doubles = array.astype(np.float64)

    def compare(name: str, call: Callable[[], object], copy: Callable[[], object]) -> None:
        print(f"{name:40}{seconds(call, 2) / seconds(copy, 2):8.2f} times NumPy's copy")

    compare(f"write {column}", lambda: sim.__setitem__(column, array), array.copy)
    compare(f"write {column} from float64", lambda: sim.__setitem__(column, doubles), doubles.copy)
    compare(f"read {column}", lambda: sim[column], array.copy)


if __name__ == "__main__":
    time_small_calls()
    time_arrays("t.x")
    time_arrays("t.v")
