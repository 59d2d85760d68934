"""Takes the CPU figures. Each round goes through all workloads, and through all sides of each."""

from collections.abc import Collection, Iterable
from pathlib import Path

from .bench import OURS, Bench, PeerRun
from .catalogue import PEERS, ROOT, TIERS, WORKLOADS, Peer, Workload
from .figures import Figures
from .ours import Options
from .process import BenchError, progress

PARTS = ("steps", "whole", "threads", "simd", "memory", "examples")
PARTS_WITH_PEERS = {"steps", "whole", "examples"}

WHOLE_STEPS = 100
PI_EXAMPLE = ROOT / "programs" / "pi.lus"
AVX2 = ("--simd", "avx2")

# Every peer runs in the first round. Later ones repeat only the few that might be the fastest.
CONTENDERS = 2
CONTENDING_RATIO = 1.4


def measure(bench: Bench, parts: Collection[str], small_program: Path) -> None:
    workloads = bench.workloads if set(parts) - {"examples"} else []
    against_peers = workloads if "steps" in parts or "whole" in parts else []
    for turn in range(bench.repeats):
        for workload in workloads:
            progress(f"round {turn + 1} of {bench.repeats}: {workload.name}")
            measure_ours(bench, workload, parts)
            if against_peers:
                measure_peers(bench, workload, TIERS, turn)
            if "whole" in parts:
                measure_whole(bench, workload)
        if "examples" in parts:
            progress(f"round {turn + 1} of {bench.repeats}: examples")
            measure_examples(bench, small_program)
            if WORKLOADS["pi"] not in against_peers:
                measure_peers(bench, WORKLOADS["pi"], ["plain"], turn)


def variants(bench: Bench, parts: Collection[str]) -> list[Options]:
    found: list[Options] = [()]
    if "threads" in parts:
        found += [bench.ours.on_threads(1), bench.ours.on_threads(2)]
    if "simd" in parts and bench.ours.cpu[1] == "avx512":
        found.append(AVX2)
    return list(dict.fromkeys(found))


def measure_ours(bench: Bench, workload: Workload, parts: Collection[str]) -> None:
    for options in variants(bench, parts):
        bench.check_same_bits(workload, options)
        bench.time_ours(workload.name, workload.program, options)
    if "memory" in parts and not bench.figures.values(workload.name, OURS, "peak_mb"):
        bench.figures.record(workload.name, OURS, "peak_mb", bench.ours.peak_mb(workload.program, WHOLE_STEPS))


def measure_peers(bench: Bench, workload: Workload, tiers: Iterable[str], turn: int) -> None:
    for tier in tiers:
        peers = of_tier(workload, tier)
        if peers and not bench.figures.peers_taken:
            for peer in contenders(bench.figures, workload, peers, "step_ms") if turn else peers:
                ran = run_peer(bench, workload, peer)
                bench.figures.record(workload.name, peer.name, "step_ms", ran.step_ms)
                estimate = ran.wall_ms + (WHOLE_STEPS - ran.steps) * ran.step_ms
                bench.figures.record(workload.name, peer.name, "estimated_whole_ms", estimate)
        for peer in peers:
            bench.check_peer(workload, peer.name)


def measure_whole(bench: Bench, workload: Workload) -> None:
    bench.figures.record(workload.name, OURS, "whole_ms", bench.ours.whole_ms(workload.program, WHOLE_STEPS))
    if not bench.figures.peers_taken:
        for peer in contenders(bench.figures, workload, compiled(workload), "estimated_whole_ms"):
            ran = run_peer(bench, workload, peer, "--steps", str(WHOLE_STEPS))
            bench.figures.record(workload.name, peer.name, "whole_ms", ran.wall_ms)
            bench.check_peer(workload, peer.name)


def measure_examples(bench: Bench, small_program: Path) -> None:
    bench.time_ours("pi example", PI_EXAMPLE)
    bench.figures.record("pi example", OURS, "peak_mb", bench.ours.peak_mb(PI_EXAMPLE, WHOLE_STEPS))
    bench.time_ours("small program", small_program)
    bench.figures.record("small program", OURS, "whole_ms", bench.ours.whole_ms(small_program, 1))


def run_peer(bench: Bench, workload: Workload, peer: Peer, *options: str) -> PeerRun:
    arguments = [workload.name, "--result-steps", str(workload.result_steps), *options]
    ran = bench.run_peer(peer.name, arguments, {"JAX_PLATFORMS": "cpu"})
    bench.figures.record(workload.name, peer.name, "result", ran.result)
    return ran


def of_tier(workload: Workload, tier: str) -> list[Peer]:
    return [peer for peer in PEERS if peer.tier == tier and workload.name in peer.workloads]


def compiled(workload: Workload) -> list[Peer]:
    return [peer for peer in PEERS if peer.compiled and workload.name in peer.workloads]


def ranked(figures: Figures, workload: Workload, peers: Iterable[Peer], name: str) -> list[tuple[float, Peer]]:
    """The peers that have the named measure, each with its best, fastest first."""
    found = [(min(values), peer) for peer in peers if (values := figures.values(workload.name, peer.name, name))]
    if not found:
        raise BenchError(f"no peer has a {name} for {workload.name}")
    return sorted(found, key=lambda entry: entry[0])


def contenders(figures: Figures, workload: Workload, peers: Iterable[Peer], name: str) -> list[Peer]:
    order = ranked(figures, workload, peers, name)
    return [peer for time, peer in order[:CONTENDERS] if time <= CONTENDING_RATIO * order[0][0]]
