"""The targets for a hardware GPU: no workload slower than JAX, and streaming near copy bandwidth.

On a software adapter JAX runs on the CPU, as the adapter does, and there is no verdict.
"""

from typing import NamedTuple

from .bench import Bench
from .catalogue import JAX, WORKLOADS
from .gpu import adapter_line
from .markdown import at_least, number, section, table, times
from .ours import ON_GPU, Options

TITLE = "A hardware GPU"
JAX_SIDE = "jax beside the adapter"

# Each streamed job reads this many bytes a step and writes as many, which is far more than a GPU's cache holds.
STREAMED_BYTES = 2**28


class Stream(NamedTuple):
    workload: str
    options: Options


STREAMS = (
    Stream("heat", (*ON_GPU, "--set", "settings.side=8192")),
    Stream("ink", (*ON_GPU, "--set", f"settings.particles={STREAMED_BYTES // 8}")),
)


def not_run(bench: Bench) -> str:
    return section(TITLE, adapter_line(bench), "So this part did not run, and its targets have no verdict.")


def hardware(bench: Bench, jax_platform: str) -> str:
    platform = "cpu" if bench.ours.adapter_is_software else jax_platform
    streams = [stream for stream in STREAMS if WORKLOADS[stream.workload] in bench.workloads]
    for _ in range(bench.repeats):
        measure_workloads(bench, platform)
        measure_streams(bench, streams, platform)
    blocks = [f"{adapter_line(bench)} JAX's platform: `{platform}`.", jax_table(bench)]
    if streams:
        blocks.append(bandwidth_table(bench, streams))
    return section(TITLE, *blocks)


def measure_workloads(bench: Bench, platform: str) -> None:
    for workload in bench.workloads:
        bench.check_same_bits(workload, ON_GPU)
        bench.time_ours(workload.name, workload.program, ON_GPU)
        arguments = [workload.name, "--result-steps", str(workload.result_steps)]
        ran = bench.run_peer(JAX.name, arguments, {"JAX_PLATFORMS": platform})
        bench.figures.record(workload.name, JAX_SIDE, "step_ms", ran.step_ms)
        bench.figures.record(workload.name, JAX_SIDE, "result", ran.result)
        bench.check_peer(workload, JAX_SIDE)


def measure_streams(bench: Bench, streams: list[Stream], platform: str) -> None:
    for name, options in streams:
        bench.time_ours(name, WORKLOADS[name].program, options)
    if streams:
        ran = bench.run_peer("jax_copy", ["copy"], {"JAX_PLATFORMS": platform})
        bench.check("the bytes of JAX's copy", ran.result, STREAMED_BYTES)
        bench.figures.record("copy", JAX_SIDE, "step_ms", ran.step_ms)


def judge(bench: Bench, value: float, target: float, unit: str) -> tuple[str, str]:
    cell, verdict = at_least(value, target, unit)
    return cell, "none: software adapter" if bench.ours.adapter_is_software else verdict


def jax_table(bench: Bench) -> str:
    rows = []
    for workload in bench.workloads:
        ours, jax = bench.our_step(workload.name, ON_GPU), bench.figures.best(workload.name, JAX_SIDE, "step_ms")
        rows.append([workload.name, number(ours), number(jax), times(jax / ours), *judge(bench, jax / ours, 1, "x")])
    return table(["Workload", "Ours, ms", "JAX, ms", "Speed", "Target", "Verdict"], rows)


def bandwidth_table(bench: Bench, streams: list[Stream]) -> str:
    def rate(step_ms: float) -> float:
        return 2 * STREAMED_BYTES / step_ms / 1e6

    copy = rate(bench.figures.best("copy", JAX_SIDE, "step_ms"))
    rows = [["copy, in JAX", number(copy), "", "", ""]]
    for name, options in streams:
        ours = rate(bench.our_step(name, options))
        share = 100 * ours / copy
        rows.append([name, number(ours), f"{number(share)}%", *judge(bench, share, 80, "%")])
    return table(["Job", "GB/s", "Share of copy", "Target", "Verdict"], rows)
