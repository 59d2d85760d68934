#!/usr/bin/env python3
"""Times panels, traps, traces, the audit and the debugger against plain runs. Usage: benches/tools.py [BINARY]"""

import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness.catalogue import ROOT
from harness.markdown import number, table, times

REPEATS = 3

# Row 765,432 makes a NaN in step 37.
ONE_NAN = """
struct drop { float x = 1.0; float y; };
table<drop> drops(rows = 1000000);
void main()
{
  let d = lusine.error.draws(1, bits(lusine.step()), 2, bits(row(drops)));
  drops.x += 0.001 * lusine.error.normal(d.x, d.y);
  drops.y = sqrt(lusine.step() == 37 && row(drops) == 765432 ? -drops.x : drops.x);
}
"""

INK = "--example ink --steps 200"
SMALL = "--example ising --set settings.side=16 --steps 20000"

# What is timed, the run, and the options that it adds.
CASES = (
    ("live panels", "--example ising --steps 1500", None),
    ("live panels", "--example ink --steps 500", None),
    ("finding one NaN in a million rows", "nan.lus --steps 37", "--trap nan"),
    ("a trap that never springs", INK, "--trap nan"),
    ("a trace", INK, "--trace run.trace"),
    ("a trace", SMALL, "--trace run.trace"),
    ("a recording", SMALL, "--record magnetisation.now=order.csv"),
    ("the audit", "--example ink --steps 10", "--audit-draws"),
    ("the audit", SMALL, "--audit-draws"),
)


def seconds(command: list[str], folder: str) -> float:
    """The quickest of a few runs, each in a terminal of its own. A trap's exit status is 1."""
    spans = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        in_terminal = ["script", "-qec", f"stty rows 50 cols 120; {shlex.join(command)}", "/dev/null"]
        done = subprocess.run(in_terminal, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        if done.returncode > 1:
            sys.exit(done.stdout.decode())
        spans.append(time.perf_counter() - started)
    return min(spans)


def back_seconds(binary: str) -> float:
    """How long `back 1` takes at step 10,000 of the ink example."""
    pipe = subprocess.PIPE
    with subprocess.Popen([binary, "debug", "--example", "ink"], stdin=pipe, stdout=pipe, text=True) as debugger:

        def answer(command: str) -> str:
            assert debugger.stdin
            assert debugger.stdout
            print(command, file=debugger.stdin, flush=True)
            return debugger.stdout.readline().strip()

        assert [answer("step 10000"), answer("")] == ["after init", "after step 10000"]
        started = time.perf_counter()
        assert answer("back 1") == "after step 9999"
        return time.perf_counter() - started


def main() -> None:
    binary = str(Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else ROOT / "target/release/lusine-interp")
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "nan.lus").write_text(ONE_NAN)
        for name, run, options in CASES:
            command = [binary, *run.split()]
            plain = seconds([*command, "--print", "1"], folder)
            with_tool = seconds([*command, *options.split(), "--print", "1"] if options else command, folder)
            rows.append([name, f"`{run}`", number(plain), number(with_tool), times(with_tool / plain)])
    print(table(["Tool", "Run", "Without, s", "With, s", "Ratio"], rows))
    print(f"\n`back 1` at step 10,000 of `ink` takes {number(back_seconds(binary))} s.")


if __name__ == "__main__":
    main()
