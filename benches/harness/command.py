"""The command line: sets up, runs the chosen parts, prints their tables and saves the samples."""

import argparse
import os
import platform
import re
import shlex
import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from . import cpu, cpu_tables, hardware
from .bench import Bench
from .catalogue import ROOT, WORKLOADS
from .figures import Figures
from .generators import generators
from .gpu import against_wgsl
from .ours import Interpreter
from .prepare import build, install_peers
from .process import BenchError, progress

PARTS = (*cpu.PARTS, "generators", "wgsl", "hardware")
Reports = dict[str, Callable[[], str]]


def main() -> int:
    options, started = parse(), time.perf_counter()
    try:
        bench, reports = set_up(options)
        print(heading(bench), flush=True)
        try:
            run_parts(bench, reports, options.small_program)
        finally:
            bench.figures.save(options.save)
    except (BenchError, OSError) as error:
        progress(f"error: {error}")
        return 2
    progress(f"took {time.perf_counter() - started:.0f} s; the samples are in {options.save}")
    for problem in dict.fromkeys(bench.problems):
        print(f"\n**Failed:** {problem}")
    return 1 if bench.problems else 0


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description="Time the interpreter beside its peers, and print Markdown tables.",
        epilog="Exit status: 0 all results agree, whether or not the targets are met; "
        "1 a result differs or a part failed; 2 bad call or set-up.",
    )
    add, stamp = parser.add_argument, f"{datetime.now(UTC):%Y%m%d-%H%M%S}"
    add("--parts", nargs="+", choices=PARTS, metavar="PART", help=f"of {', '.join(PARTS)} (default: all)")
    add("--workloads", nargs="+", choices=WORKLOADS, metavar="NAME", help=f"of {', '.join(WORKLOADS)} (default: all)")
    add("--repeats", type=int, default=3, metavar="N", help="rounds, of which the best counts (default: 3)")
    add("--seconds", type=float, default=0.3, metavar="S", help="how long a timed run steps for (default: 0.3)")
    add("--small-program", type=file, default=ROOT / "programs" / "uniform.lus", help="(default: programs/uniform.lus)")
    add("--binary", type=file, help="the interpreter (default: build it)")
    add("--wgsl-binary", type=file, help="the executable of `cargo bench --bench gpu` (default: build it)")
    add("--python", type=file, help="a Python that has the peers (default: install them in target/peers)")
    add("--jax-platform", default="cuda", metavar="NAME", help="JAX's platform on a hardware GPU (default: cuda)")
    default_save = ROOT / "target" / "bench" / f"{stamp}.json"
    add("--save", type=Path, default=default_save, metavar="JSON", help="(default: target/bench/DATE-TIME.json)")
    add("--reuse-peers", type=file, metavar="JSON", help="take the CPU peers' figures from a saved run")
    options = parser.parse_args()
    if options.repeats < 1 or not 0 < options.seconds <= 3600:
        parser.error("--repeats must be at least 1, and --seconds above 0 and at most 3600")
    return options


def file(text: str) -> Path:
    # A link is not followed, because a virtual environment's Python is one.
    if not (path := Path(text).absolute()).is_file():
        raise argparse.ArgumentTypeError(f"{text} is not a file")
    return path


def set_up(options: argparse.Namespace) -> tuple[Bench, Reports]:
    """Does all building and installing, so that none of it falls between two timed runs."""
    parts = set(options.parts or PARTS)
    figures = Figures(machine(), f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC", shlex.join(sys.argv))
    if options.reuse_peers:
        figures.reuse_peers(options.reuse_peers)
    options.save.parent.mkdir(parents=True, exist_ok=True)
    ours = Interpreter(options.binary or build("bin", "lusine-interp"))
    workloads = [workload for name, workload in WORKLOADS.items() if name in (options.workloads or WORKLOADS)]
    bench = Bench(ours, figures, workloads, options.repeats, options.seconds)

    on_hardware = "hardware" in parts and not ours.adapter_is_software
    beside_jax = on_hardware or "hardware" in (options.parts or ())
    if beside_jax or (parts & cpu.PARTS_WITH_PEERS and not options.reuse_peers):
        bench.python = options.python or install_peers(cuda=on_hardware and options.jax_platform == "cuda")
    wgsl = (options.wgsl_binary or build("bench", "gpu")) if "wgsl" in parts else Path()
    reports: Reports = {
        "steps": lambda: cpu_tables.steps(bench),
        "whole": lambda: cpu_tables.whole(bench),
        "threads": lambda: cpu_tables.threads(bench),
        "simd": lambda: cpu_tables.simd(bench),
        "memory": lambda: cpu_tables.memory(bench),
        "examples": lambda: cpu_tables.examples(bench, options.small_program),
        "generators": lambda: generators(bench),
        "wgsl": lambda: against_wgsl(bench, wgsl, options.small_program),
        "hardware": lambda: hardware.hardware(bench, options.jax_platform) if beside_jax else hardware.not_run(bench),
    }
    return bench, {part: report for part, report in reports.items() if part in parts}


def run_parts(bench: Bench, reports: Reports, small_program: Path) -> None:
    """A part that fails does not stop the others."""
    try:
        cpu.measure(bench, [part for part in reports if part in cpu.PARTS], small_program)
    except BenchError as error:
        bench.problems.append(f"the CPU parts: {error}")
        reports = {part: report for part, report in reports.items() if part not in cpu.PARTS}
    for part, report in reports.items():
        if part not in cpu.PARTS:
            progress(part)
        try:
            print(f"\n{report()}", flush=True)
        except BenchError as error:
            bench.problems.append(f"{part}: {error}")


def machine() -> str:
    found = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"{found[1] if found else platform.machine()}, {os.cpu_count()} cores"


def heading(bench: Bench) -> str:
    figures, (threads, level) = bench.figures, bench.ours.cpu
    text = (
        f"Taken {figures.taken} on {figures.machine}, with {threads} threads and `{level}`. "
        f"Best of {bench.repeats}; the load average at the start was {os.getloadavg()[0]:.1f}."
    )
    if figures.peers_taken:
        text += f"\n\n**The CPU peers did not run: their figures are reused from {figures.peers_taken}.**"
    return text
