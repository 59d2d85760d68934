#!/usr/bin/env python3
"""Times sweeps: many small runs against Numba with `prange`, and large runs against a run alone."""

import argparse
import csv
import json
import statistics
from pathlib import Path

from harness.catalogue import BENCHES
from harness.command import file
from harness.markdown import number, table, times
from harness.prepare import build, install_peers
from harness.process import BenchError, Command, run

REPEATS = 3
SEEDS, STEPS = 10_000, 365
POPULATIONS = (1_000, 100_000)

LARGE_RUNS = 4
# Each example, its options, and a result.
LARGE = (
    ("ink", ("--steps", "200"), "ink.reach"),
    ("ising", ("--steps", "400"), "magnetisation.now"),
)


def best_ms(command: Command) -> float:
    return min(run(command).wall_ms for _ in range(REPEATS))


def small_runs(binary: Path, python: Path, people: int, options: list[str]) -> list[str]:
    """Ours is the whole command, with compiling and printing. Numba's is one call of code that it has compiled."""
    arguments = map(str, (SEEDS, STEPS, people, REPEATS))
    seconds, mean, deviation = json.loads(run([python, BENCHES / "peers" / "numba_sir.py", *arguments]).stdout)
    plan = ("--seeds", f"0..{SEEDS}", "--steps", str(STEPS), "--set", f"settings.people={people}")
    command: Command = [binary, "sweep", BENCHES / "workloads" / "sir.lus", *plan, *options]
    ours = statistics.fmean(int(row["town.recovered"]) for row in csv.DictReader(run(command).stdout.splitlines()))
    if abs(ours - mean) > 5 * deviation * (2 / SEEDS) ** 0.5:
        raise BenchError(f"the epidemics differ: {ours} recover on average in ours, and {mean} in Numba's")
    ms = best_ms(command)
    return [f"{people:,} people", number(ms), number(seconds * 1e3), times(seconds * 1e3 / ms)]


def large_runs(binary: Path, example: str, own: tuple[str, ...], result: str, options: list[str]) -> list[str]:
    shared = ("--example", example, *own, *options)
    alone = best_ms([binary, *shared, "--print", result])
    swept = best_ms([binary, "sweep", *shared, "--seeds", f"0..{LARGE_RUNS}", "--record", result]) / LARGE_RUNS
    return [example, number(swept), number(alone), times(alone / swept)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to the interpreter.")
    parser.add_argument("--binary", type=file, help="the interpreter (default: build it)")
    parser.add_argument("--python", type=file, help="a Python that has the peers (default: install them)")
    known, options = parser.parse_known_args()
    binary, python = known.binary or build("bin", "lusine-interp"), known.python or install_peers(cuda=False)
    small = [small_runs(binary, python, people, options) for people in POPULATIONS]
    print(table([f"{SEEDS:,} seeds of {STEPS} steps", "Sweep, ms", "Numba, ms", "Speed"], small), end="\n\n")
    large = [large_runs(binary, *case, options) for case in LARGE]
    print(table(["Large runs", "In a sweep, ms a run", "Alone, ms", "Speed"], large))


if __name__ == "__main__":
    main()
