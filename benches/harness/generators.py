"""Times each method of programs/generators.lus alone, on both backends."""

from .bench import Bench
from .catalogue import BENCHES, ROOT
from .gpu import adapter_line
from .markdown import number, section, table
from .ours import ON_GPU

# Each is a program in benches/generators/, and a field of the example's `spread`.
METHODS = {
    "stateful": "xorwow, 24 bytes a walker",
    "counted": "Philox on a stored counter, 4 bytes",
    "stateless": "stateless Philox",
}
BACKENDS = ((), ON_GPU)
SPREAD = "mean(float(walkers.at) * float(walkers.at)) / float(lusine.step())"
CHECK_STEPS = 12
CHECK_SIZE = ("--set", "settings.walkers=5000")


def generators(bench: Bench) -> str:
    programs = {method: BENCHES / "generators" / f"{method}.lus" for method in METHODS}
    for method, program in programs.items():
        expected = bench.ours.value(ROOT / "programs" / "generators.lus", CHECK_STEPS, f"spread.{method}", CHECK_SIZE)
        for backend in BACKENDS:
            found = bench.ours.value(program, CHECK_STEPS, SPREAD, CHECK_SIZE + backend)
            bench.check(" ".join((program.name, *backend)), found, expected)
    for _ in range(bench.repeats):
        for method, program in programs.items():
            for backend in BACKENDS:
                bench.time_ours(method, program, backend)
    rows = [[label, *(number(bench.our_step(method, on)) for on in BACKENDS)] for method, label in METHODS.items()]
    return section("Generators", adapter_line(bench), table(["Method", "CPU, ms", "GPU backend, ms"], rows))
