"""Sets the CPU figures beside their targets."""

from pathlib import Path
from statistics import geometric_mean

from .bench import OURS, Bench
from .catalogue import FIRST_EIGHT, MB, TIERS, WORKLOADS, Workload
from .cpu import AVX2, WHOLE_STEPS, compiled, of_tier, ranked
from .markdown import NO_TARGET, at_least, at_most, number, section, table, times, verdict

MEAN_TARGETS = {"plain": 2.5, "tuned": 0.9}


def fastest(bench: Bench, workload: Workload, tier: str) -> tuple[str, float]:
    """The cell for a tier's fastest peer, and its time a step."""
    step_ms, peer = ranked(bench.figures, workload, of_tier(workload, tier), "step_ms")[0]
    return f"{number(step_ms)} {peer.tool}", step_ms


def steps(bench: Bench) -> str:
    rows = []
    speeds: dict[str, list[float]] = {tier: [] for tier in TIERS}
    for workload in bench.workloads:
        ours = bench.our_step(workload.name)
        row = [workload.name, number(ours)]
        for tier in TIERS:
            if not of_tier(workload, tier):
                row += ["", ""]
                continue
            cell, theirs = fastest(bench, workload, tier)
            if workload.name in FIRST_EIGHT:
                speeds[tier].append(theirs / ours)
            row += [cell, times(theirs / ours)]
            if tier == "plain":
                row += at_least(theirs / ours, workload.plain_target)
        rows.append(row)
    heads = ["Workload", "Ours, ms", "Fastest plain, ms", "Over plain", "Target", "Verdict"]
    heads += ["Fastest tuned, ms", "Over tuned"]
    means = [mean_row(tier, speeds[tier]) for tier in TIERS if speeds[tier]]
    mean_heads = ["Geometric mean of the first eight", "Speed", "Target", "Verdict"]
    return section("One step", table(heads, rows), table(mean_heads, means))


def mean_row(tier: str, speeds: list[float]) -> list[str]:
    mean = geometric_mean(speeds)
    target, judged = at_least(mean, MEAN_TARGETS[tier])
    if len(speeds) < len(FIRST_EIGHT):
        judged = f"none: {len(speeds)} of {len(FIRST_EIGHT)} workloads ran"
    return [f"against {tier}", times(mean), target, judged]


def whole(bench: Bench) -> str:
    rows = []
    for workload in bench.workloads:
        ours = bench.figures.best(workload.name, OURS, "whole_ms")
        theirs, peer = ranked(bench.figures, workload, compiled(workload), "whole_ms")[0]
        cell = f"{number(theirs)} {peer.tool}, {peer.tier}"
        rows.append([workload.name, number(ours), cell, times(theirs / ours), *at_least(theirs / ours, 2)])
    heads = ["Workload", "Ours, ms", "Fastest compiled peer, ms", "Speed", "Target", "Verdict"]
    return section(f"A whole run of {WHOLE_STEPS} steps", table(heads, rows))


def threads(bench: Bench) -> str:
    rows = []
    for workload in bench.workloads:
        one, two = (bench.our_step(workload.name, bench.ours.on_threads(count)) for count in (1, 2))
        judged = at_least(one / two, 1.8) if workload.compute_bound else NO_TARGET
        rows.append([workload.name, number(one), times(one / two), *judged])
    heads = ["Workload", "One thread, ms", "Speed of two", "Target", "Verdict"]
    return section("Two threads against one", table(heads, rows))


def simd(bench: Bench) -> str:
    title, level = "AVX2 beside AVX-512", bench.ours.cpu[1]
    if level != "avx512":
        return section(title, f"This processor has no AVX-512. All its figures are for `{level}`.")
    rows = []
    for workload in bench.workloads:
        narrow, wide = bench.our_step(workload.name, AVX2), bench.our_step(workload.name)
        rows.append([workload.name, number(narrow), times(narrow / wide)])
    return section(title, table(["Workload", "AVX2, ms", "Speed of AVX-512"], rows))


def memory(bench: Bench) -> str:
    rows = []
    for workload in bench.workloads:
        peak, allowance = bench.figures.best(workload.name, OURS, "peak_mb"), workload.allowance_bytes / MB
        sizes = workload.state_bytes / MB, workload.copied_bytes / MB, allowance, peak
        rows.append([workload.name, *(f"{size:.1f}" for size in sizes), verdict(peak <= allowance)])
    heads = ["Workload", "State, MB", "Copy, MB", "Allowance, MB", "Peak, MB", "Verdict"]
    return section("Peak memory", table(heads, rows))


def examples(bench: Bench, small_program: Path) -> str:
    ours = bench.our_step("pi example")
    cell, theirs = fastest(bench, WORKLOADS["pi"], "plain")
    peak = max(bench.figures.values("pi example", OURS, "peak_mb"))
    rate = 1e3 / bench.our_step("small program")
    one_step = bench.figures.best("small program", OURS, "whole_ms")
    pi, small = "`programs/pi.lus`", f"`{small_program.name}`"
    rows = [
        [
            pi,
            f"speed over plain: {number(ours)} ms against {cell}",
            times(theirs / ours),
            *at_least(theirs / ours, 1.5),
        ],
        [pi, "peak memory", f"{number(peak)} MB", *at_most(peak, 50, " MB")],
        [small, "steps a second", number(rate), *at_least(rate, 100_000, "")],
        [small, "a whole run of one step", f"{number(one_step)} ms", *at_most(one_step, 20, " ms")],
    ]
    return section("Examples", table(["Program", "Measure", "Figure", "Target", "Verdict"], rows))
