#!/usr/bin/env python3
"""Times each feature of the language on small and large tables, beside the faster of Numba and NumPy."""

import argparse
import json
import tempfile
from pathlib import Path

from harness.catalogue import BENCHES
from harness.command import file
from harness.markdown import number, table, times
from harness.ours import Interpreter
from harness.prepare import build, install_peers
from harness.process import run

SIDES = (10, 47, 160)  # of a cube, which has as many cells as the tables have rows
SECONDS = 0.1

STATE = """
host struct { integer side; } settings;
const integer most = 2147483647;
struct item { float x; integer n; integer other; half h; long l; double d; vector<float, 3> v; array<float, 8> a; };
table<item> t(rows = settings.side * settings.side * settings.side);
struct slim { float x; integer n; };
table<slim> u(rows = count(t), capacity = 2 * count(t));
lattice<slim, 3> cube(size = { settings.side, settings.side, settings.side }, boundary = BOUNDARY);
table<slim> few(rows = 64);
struct wide { double d; };
table<wide> precise(rows = 64);
struct { float x; integer n; long l; double d; } r;

bits word(integer index) { return lusine.error.draw(1, bits(lusine.step()), 2, bits(index)); }
float chance(integer index) { return lusine.error.uniform(word(index)); }
integer collatz(integer start)
{
  var n = start % 1000 + 1;
  var turns = 0;
  while (n != 1) { n = n % 2 == 0 ? n / 2 : 3 * n + 1; turns += 1; }
  return turns;
}
float nearest(float x, table<float> others) { return min(abs(others - x)); }
float near(float x, table<float> others) { return sum(others) where abs(others - x) < 0.1; }
array<float, 8> bumped(array<float, 8> a, integer i) { var b = a; b[i] += 1.0; return b; }
float binned(float x)
{
  var bins = array<float, 8> {};
  for (i in 0..4) { bins[integer(x * float(2 * i))] += x; }
  return bins[1];
}

void init()
{
  t.x = chance(row(t));
  t.other = lusine.error.below(word(row(t)), count(t));
  t.n = t.other % 100;
  t.h = half(t.x);
  t.l = long(t.other) * 100000;
  t.d = double(t.x);
  t.v = vector<float, 3>(t.x, 1.0, -t.x);
  u.x = chance(row(u));
  cube.x = chance(row(cube));
  few.x = chance(row(few));
}
"""

OFFSETS = ("1, 0, 0", "-1, 0, 0", "0, 1, 0", "0, -1, 0", "0, 0, 1", "0, 0, -1")
STENCIL = f"cube.x = ({' + '.join(f'neighbour(cube.x, {offset})' for offset in OFFSETS)}) / 6.0;"

# Each feature's step, and the lattice's boundary if it matters.
FEATURES: dict[str, tuple[str, str]] = {
    name: (step, boundary[0] if boundary else "wall")
    for name, step, *boundary in (
        ("`float` arithmetic", "t.x = t.x * 0.5 + 0.25;"),
        ("`half` arithmetic", "t.h = t.h * 0.5 + 0.25;"),
        ("`double` arithmetic", "t.d = t.d * 0.5 + 0.25;"),
        ("`long` arithmetic", "t.l = (t.l * 3 + 1) >> 2;"),
        ("`long` remainder", "t.l = (t.l * 48271 + 1) % 2147483647;"),
        ("`integer` division", "t.other = most / (t.n + 1);"),
        ("`normalize`", "t.v = normalize(t.v);"),
        ("`sin` and `pow`", "t.x = pow(sin(t.x + 1.0), t.x);"),
        ("an array in a row", "t.a = bumped(t.a, t.n % 8);"),
        ("an array in a function", "r.x = sum(binned(t.x));"),
        ("a `while` of 60 turns on average", "r.n = max(collatz(t.other));"),
        ("a random gather", "t.x = t.x[t.other];"),
        ("a 3-D stencil, periodic", STENCIL, "periodic"),
        ("a 3-D stencil, open", STENCIL, "open"),
        ("a 3-D gather by coordinates", "cube.x = cube.x[cell(cube) + vector<integer, 3>(1, 2, 3)];", "periodic"),
        ("`sum` of `float`", "r.x = sum(t.x);"),
        ("`sum` of `double`", "r.d = sum(t.d);"),
        ("`argmin` with `where`", "r.n = argmin(t.x) where t.n > 50;"),
        ("`min` over 64 rows, for each row", "r.x = max(nearest(t.x, few.x));"),
        ("`sum` with `where` over 64 rows, for each row", "r.x = max(near(t.x, few.x));"),
        ("`prefix`", "t.other = prefix(t.n);"),
        ("a scatter into 64 rows", "few.x[t.n % 64] += t.x;"),
        ("a scatter into as many rows", "cube.x[t.other] += t.x;"),
        ("a scatter of `double` into 64 rows", "precise.d[t.n % 64] += t.d / 3.0;"),
        ("a scatter of `integer` into as many rows", "cube.n[t.other] += 1;"),
        ("`sort` by new random keys", "sort(u, chance(row(u)));"),
        (
            "`erase` a tenth, and `insert` as many",
            "erase(u) where chance(row(u)) < 0.1; insert(u, slim { x = t.x }) where row(t) >= count(u);",
        ),
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to the interpreter.")
    parser.add_argument("--binary", type=file, help="the interpreter (default: build it)")
    parser.add_argument("--python", type=file, help="a Python that has the peers (default: install them)")
    parser.add_argument("--only", default="", metavar="TEXT", help="only the features whose names contain this")
    options, ours_options = parser.parse_known_args()
    ours = Interpreter(options.binary or build("bin", "lusine-interp"))
    names = [name for name in FEATURES if options.only in name]
    python = options.python or install_peers(cuda=False)
    request = json.dumps({"features": names, "sides": SIDES, "seconds": SECONDS})
    peers = json.loads(run([python, BENCHES / "peers" / "numba_features.py", request]).stdout)

    rows = []
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "feature.lus")
        for name in names:
            step, boundary = FEATURES[name]
            program.write_text(STATE.replace("BOUNDARY", boundary) + f"void main() {{ {step} }}")
            row = [name]
            for side, theirs in zip(SIDES, peers[name], strict=True):
                settings = ("--set", f"settings.side={side}", "--print", "1", *ours_options)
                step_ms = ours.step_ms(program, SECONDS, settings)
                row.append(f"{number(step_ms * 1e6 / side**3)} ({times(theirs * 1e3 / step_ms)})")
            rows.append(row)
    print(table(["Nanoseconds a row (speed over the peer)", *(f"{side**3:,} rows" for side in SIDES)], rows))


if __name__ == "__main__":
    main()
