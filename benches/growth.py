#!/usr/bin/env python3
"""Prints how time and memory grow with a program's size, for docs/limits.md.

Usage: benches/growth.py BINARY [check|cpu|gpu]...
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

STATE = "struct s { float x; integer n; }; table<s> t(rows = 1000); float r; float f(float x) { return x; }\n"
RUN = ["--steps", "1", "--print", "r"]
MODES = {"check": ["check"], "cpu": RUN, "gpu": [*RUN, "--backend", "gpu"]}
REPEATS = 3
# A slower run is not repeated.
REPEATED_SECONDS = 2


def program(main: str, declarations: str = "") -> str:
    return f"{STATE}{declarations}\nvoid main() {{\n{main}\n}}"


def lines(count: int, line: str) -> str:
    return "\n".join(line.replace("#", str(number)) for number in range(count))


def brackets(depth: int) -> str:
    kinds = [("(", ")"), ("f(", ")"), ("t.x[integer(", ")]"), ("s { x = ", " }.x"), ("vector<float, 2>(", ").x")]
    values = "".join(f"r += {start * depth}r{end * depth};" for start, end in kinds)
    return program("{" * depth + values + "}" * depth)


# Each is also run at a tenth of its size.
JOBS: list[tuple[str, int, Callable[[int], str]]] = [
    ("statements", 5_000, lambda n: program(lines(n, "t.x = t.x * 0.5 + #.0;"))),
    ("terms in one expression", 200_000, lambda n: program(f"t.x = {' + '.join(['t.x'] * n)};")),
    ("listed rows", 100_000, lambda n: program("r = sum(u.x);", f"table<s> u = {{ {lines(n, '{ #.5, # },')} }};")),
    ("nested brackets of six kinds", 50, brackets),
    ("rows", 10**8, lambda n: program("u.x += 1.0; r = sum(u.x);", f"table<s> u(rows = {n});")),
]
# One expression is one shader, however long.
TOO_SLOW = {("terms in one expression", "gpu")}


def measure(command: list[str]) -> str:
    """The least time of the whole process, and its peak memory."""
    runs: list[tuple[float, int]] = []
    while len(runs) < REPEATS and all(seconds < REPEATED_SECONDS for seconds, _ in runs):
        started = time.perf_counter()
        done = subprocess.run(
            ["time", "-f", "%M", *command],
            capture_output=True,
            text=True,
            check=True,
            env=os.environ | {"MESA_SHADER_CACHE_DISABLE": "true"},
        )
        runs.append((time.perf_counter() - started, int(done.stderr.split()[-1])))
    seconds, kibibytes = min(runs)
    return f"{seconds:.3f} s, {kibibytes >> 10} MiB"


def main(binary: str, *chosen: str) -> None:
    modes = chosen or ("check", "cpu")
    print(f"| Program | {' | '.join(modes)} |\n|---|{'---|' * len(modes)}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "program.lus"
        for name, full, text in JOBS:
            for size in (full // 10, full):
                path.write_text(text(size))
                cells = [
                    "" if (name, mode) in TOO_SLOW else measure([binary, *MODES[mode], str(path)]) for mode in modes
                ]
                print(f"| {size:,} {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
