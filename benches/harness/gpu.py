"""Runs the Rust benchmark of the GPU backend against hand-written WGSL, and adds the targets."""

import re
from pathlib import Path

from .bench import OURS, Bench
from .markdown import NO_TARGET, at_most, number, section, table, times
from .process import BenchError, run

STREAMING, ARITHMETIC = 1.5, 2.5
# The most that a job may take, over the time of what it is set against.
TARGETS = {
    "heat": STREAMING,
    "ink": STREAMING,
    "sum": STREAMING,
    "pi": ARITHMETIC,
    "nbody": ARITHMETIC,
    "scatter, 1 bin": 1.5,
}
HANDFUL = 5
ROW = re.compile(r"^\| (.+?) \| ([\d.]+) \| (.+?) \| ([\d.]+) \| ([\d.]+) \|$", re.MULTILINE)


def adapter_line(bench: Bench) -> str:
    line = f"Adapter: {bench.ours.adapter}."
    if bench.ours.adapter_is_software:
        line += " **This is a software adapter: it runs on the CPU, and says nothing of a hardware GPU's speed.**"
    return line


def against_wgsl(bench: Bench, executable: Path, small_program: Path) -> str:
    """The executable repeats each job itself, and prints the best."""
    output = run([executable]).stdout
    found = ROW.findall(output)
    if missing := set(TARGETS) - {row[0] for row in found}:
        raise BenchError(f"{executable} printed no row for {'; '.join(sorted(missing))}:\n{output}")
    rows = []
    for job, ours, other, theirs, ratio in found:
        bench.figures.record(f"wgsl {job}", OURS, "step_ms", float(ours))
        bench.figures.record(f"wgsl {job}", other, "step_ms", float(theirs))
        judged = at_most(float(ratio), TARGETS[job]) if job in TARGETS else NO_TARGET
        rows.append([job, number(float(ours)), other, number(float(theirs)), times(float(ratio)), *judged])
    heads = ["Job", "Ours, ms", "Against", "Its ms", "Our time", "Target", "Verdict"]
    title = "The GPU backend against hand-written WGSL"
    return section(title, adapter_line(bench), table(heads, rows), shader_table(bench, small_program))


def shader_table(bench: Bench, program: Path) -> str:
    """With small tables and no loop over whole statements, a step dispatches each shader at most once."""
    count = bench.ours.step_shaders(program)
    row = [f"`{program.name}`", str(count), *at_most(count, HANDFUL, "")]
    return table(["Program", "Shaders a step", "Target", "Verdict"], [row])
