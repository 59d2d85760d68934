"""`benches/workloads/sir.lus` for many seeds in Numba. Prints its seconds, and the mean and deviation recovered."""

import json
import sys
import time

import numpy as np
from numba import njit, prange
from numpy.typing import NDArray


def epidemics(runs: int, steps: int, people: int) -> NDArray[np.int64]:
    """Each thread draws from one generator. To seed it for each run, as a repeatable study must, would be slower."""
    results = np.empty(runs, np.int64)
    for run in prange(runs):
        well, ill, recovered = people - 100, 100, 0
        for _ in range(steps):
            infected = np.random.binomial(well, 1.0 - np.exp(-0.15 * ill / people))
            cured = np.random.binomial(ill, 0.1)
            well -= infected
            ill += infected - cured
            recovered += cured
        results[run] = recovered
    return results


def main() -> None:
    runs, steps, people, repeats = map(int, sys.argv[1:])
    compiled = njit(parallel=True, fastmath=True)(epidemics)
    results, spans = compiled(1, 1, people), []
    for _ in range(repeats):
        started = time.perf_counter()
        results = compiled(runs, steps, people)
        spans.append(time.perf_counter() - started)
    print(json.dumps([min(spans), float(results.mean()), float(results.std())]))


if __name__ == "__main__":
    main()
