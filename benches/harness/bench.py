"""What the parts of one run share, and the measurements that several of them take."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from .catalogue import BENCHES, Workload
from .figures import Figures
from .ours import Interpreter, Options
from .process import BenchError, run

OURS = "lusine"


def side_of(options: Options) -> str:
    """The name under which our figures with these options are kept."""
    return " ".join((OURS, *options))


class PeerRun(NamedTuple):
    steps: int
    step_ms: float
    result: float
    wall_ms: float


@dataclass
class Bench:
    ours: Interpreter
    figures: Figures
    workloads: list[Workload]
    repeats: int
    seconds: float  # how long each timed run steps for
    python: Path | None = None  # one that has the peers
    problems: list[str] = field(default_factory=list)  # any of them fails the command

    def time_ours(self, job: str, program: Path, options: Options = ()) -> None:
        self.figures.record(job, side_of(options), "step_ms", self.ours.step_ms(program, self.seconds, options))

    def our_step(self, job: str, options: Options = ()) -> float:
        return self.figures.best(job, side_of(options), "step_ms")

    def our_result(self, workload: Workload, options: Options = ()) -> float:
        key = workload.name, side_of(options), "result"
        if not self.figures.values(*key):
            self.figures.record(*key, self.ours.value(workload.program, workload.result_steps, "result.value", options))
        return self.figures.best(*key)

    def run_peer(self, script: str, arguments: list[str], variables: Mapping[str, str]) -> PeerRun:
        if self.python is None:
            raise BenchError("no Python with the peers was set up")
        command: list[str | Path] = [self.python, BENCHES / "peers" / f"{script}.py", "--seconds", str(self.seconds)]
        done = run(command + list(arguments), variables)
        report = json.loads(done.stdout.splitlines()[-1])
        return PeerRun(report["steps"], report["step_s"] * 1e3, report["result"], done.wall_ms)

    def check(self, what: str, found: float, expected: float, tolerance: float = 0) -> None:
        if not abs(found - expected) <= tolerance:  # a NaN fails
            self.problems.append(f"{what} gave {found!r}, which is not within {tolerance:.2g} of {expected!r}")

    def check_peer(self, workload: Workload, side: str) -> None:
        for result in set(self.figures.values(workload.name, side, "result")):
            self.check(f"{workload.name} in {side}", result, self.our_result(workload), workload.tolerance)

    def check_same_bits(self, workload: Workload, options: Options) -> None:
        what = f"{workload.name} in {side_of(options)}"
        self.check(what, self.our_result(workload, options), self.our_result(workload))
