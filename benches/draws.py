#!/usr/bin/env python3
"""Times each distribution of `random`, with parameters that differ from row to row, beside NumPy's Generator."""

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

ROWS = 1 << 20

# benches/peers/numpy_draws.py has the same parameters.
STATE = f"""
using vec4 = vector<float, 4>;
struct item {{ float p, small, large, x; integer n, k; vec4 weights; vector<integer, 4> counts; }};
table<item> t(rows = {ROWS});
table<integer> deck(rows = {ROWS});
void init()
{{
  t.p = random.uniform("p", 0.01, 0.99);
  t.small = random.uniform("small", 0.5, 8.0);
  t.large = random.uniform("large", 10.0, 1000.0);
  t.n = 1 + random.below("n", 1000);
  t.weights = random.uniform("weights", vec4(0.0));
}}
"""

STEPS = {
    "uniform": 't.x = random.uniform("a", t.small, t.large);',
    "normal": 't.x = random.normal("a", t.large, t.small);',
    "lognormal": 't.x = random.lognormal("a", t.small, t.p);',
    "exponential": 't.x = random.exponential("a", t.small);',
    "gamma": 't.x = random.gamma("a", t.small, t.large);',
    "weibull": 't.x = random.weibull("a", t.small, t.large);',
    "beta": 't.x = random.beta("a", t.small, t.large);',
    "student_t": 't.x = random.student_t("a", t.small);',
    "chance": 't.k = integer(random.chance("a", t.p));',
    "below": 't.k = random.below("a", t.n);',
    "poisson, small means": 't.k = random.poisson("a", t.small);',
    "poisson, large means": 't.k = random.poisson("a", t.large);',
    "binomial, small means": 't.k = random.binomial("a", t.n, 0.01 * t.p);',
    "binomial, large means": 't.k = random.binomial("a", t.n, t.p);',
    "geometric": 't.k = random.geometric("a", t.p);',
    "negative_binomial": 't.k = random.negative_binomial("a", t.small, t.p);',
    "categorical": 't.k = random.categorical("a", t.weights);',
    "multinomial": 't.counts = random.multinomial("a", t.n, t.weights);',
    "pick": 't.k = random.pick("a", t.p);',
    "shuffle": 'shuffle(deck, "a");',
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to the interpreter.")
    parser.add_argument("--binary", type=file, help="the interpreter (default: build it)")
    parser.add_argument("--python", type=file, help="a Python that has the peers (default: install them)")
    parser.add_argument("--only", default="", metavar="TEXT", help="only the draws whose names contain this")
    parser.add_argument("--seconds", type=float, default=0.5, help="how long to time each (default: 0.5)")
    options, ours_options = parser.parse_known_args()
    ours = Interpreter(options.binary or build("bin", "lusine-interp"))
    names = [name for name in STEPS if options.only in name]
    python = options.python or install_peers(cuda=False)
    request = json.dumps({"draws": names, "rows": ROWS, "seconds": options.seconds})
    theirs_ms = json.loads(run([python, BENCHES / "peers" / "numpy_draws.py", request]).stdout)

    rows = []
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "draw.lus")
        for name in names:
            program.write_text(STATE + f"void main() {{ {STEPS[name]} }}")
            ours_ms = ours.step_ms(program, options.seconds, ("--print", "1", *ours_options))
            nanoseconds = [number(step_ms * 1e6 / ROWS) for step_ms in (ours_ms, theirs_ms[name])]
            rows.append([name, *nanoseconds, times(theirs_ms[name] / ours_ms)])
    print(table(["Nanoseconds a draw", "Lusine", "NumPy", "Speed"], rows))


if __name__ == "__main__":
    main()
