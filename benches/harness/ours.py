"""Runs the interpreter through its command line."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from pathlib import Path
from typing import NamedTuple

from .catalogue import MB, WORKLOADS
from .process import BenchError, Command, run

Options = tuple[str, ...]
ON_GPU = ("--backend", "gpu")
TIMING = re.compile(r"^timing: .* then ([\d.]+) ms a step .*?, on (.+)$", re.MULTILINE)


class Timed(NamedTuple):
    step_ms: float  # the mean of all steps but the first
    device: str
    printed: str


@dataclass
class Interpreter:
    binary: Path

    def command(self, program: Path, steps: int, options: Options = ()) -> Command:
        return [self.binary, program, "--steps", str(steps), *options]

    def timed(self, program: Path, steps: int, options: Options = ()) -> Timed:
        done = run(self.command(program, steps, (*options, "--timing")))
        found = TIMING.search(done.stderr)
        if found is None:
            raise BenchError(f"{program} reported no time a step:\n{done.stderr}")
        return Timed(float(found[1]), found[2], done.stdout)

    def step_ms(self, program: Path, seconds: float, options: Options = ()) -> float:
        """The mean step of a run that steps for at least about `seconds`. Shorter runs find its length."""
        steps = 3
        while True:
            step_ms = self.timed(program, 1 + steps, options).step_ms
            needed = seconds * 1e3 / step_ms
            if steps >= 0.7 * needed:
                return step_ms
            steps = ceil(needed)

    def value(self, program: Path, steps: int, expression: str, options: Options = ()) -> float:
        return float(json.loads(run(self.command(program, steps, (*options, "--print", expression))).stdout))

    def whole_ms(self, program: Path, steps: int) -> float:
        return run(self.command(program, steps)).wall_ms

    def peak_mb(self, program: Path, steps: int) -> float:
        # A child's peak counts the process that it was forked from, so the parent is GNU time and not Python.
        kibibytes = run(["time", "--format=%M", *self.command(program, steps)]).stderr.splitlines()[-1]
        return int(kibibytes) * 1024 / MB

    def step_shaders(self, program: Path) -> int:
        _, _, step = run([self.binary, "emit", "--wgsl", program]).stdout.partition("// main\n")
        if (count := step.count("@compute") - step.count(", a replay ----")) == 0:
            raise BenchError(f"no shader was emitted for a step of {program}")
        return count

    def device(self, options: Options) -> str:
        return self.timed(WORKLOADS["pi"].program, 2, (*options, "--set", "settings.darts=1")).device

    @cached_property
    def cpu(self) -> tuple[int, str]:
        """The threads and the SIMD level that it uses unless told otherwise."""
        _, threads, level = self.device(()).split(", ")
        return int(threads.split()[0]), level

    @cached_property
    def adapter(self) -> str:
        return self.device(ON_GPU)

    @property
    def adapter_is_software(self) -> bool:
        return self.adapter.endswith("software]")

    def on_threads(self, count: int) -> Options:
        """No options if that is the default, so that one figure serves for both."""
        return () if count == self.cpu[0] else ("--threads", str(count))
