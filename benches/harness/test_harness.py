"""Tests of the verdicts, the result checks and saved runs, on made-up samples. Nothing is timed."""

import tempfile
import unittest
from math import nan
from pathlib import Path

from . import cpu, cpu_tables, hardware
from .bench import OURS, Bench, side_of
from .catalogue import WORKLOADS
from .figures import Figures
from .ours import ON_GPU, Interpreter
from .process import BenchError

PI = WORKLOADS["pi"]


def bench_of(measure: str, samples: dict[str, list[float]], names: tuple[str, ...] = ("pi",)) -> Bench:
    figures = Figures("a machine", "today", "benches/run")
    for name in names:
        figures.samples[name] = {side: {measure: list(values)} for side, values in samples.items()}
    return Bench(Interpreter(Path("unused")), figures, [WORKLOADS[name] for name in names], repeats=1, seconds=1)


class Verdicts(unittest.TestCase):
    def test_best_runs_of_the_fastest_peer_of_each_tier_are_compared(self) -> None:
        samples = {OURS: [3.0, 2.0], "numpy_plain": [5.0], "warp_plain": [9.0, 3.9], "jax_tuned": [1.0]}
        text = cpu_tables.steps(bench_of("step_ms", samples))
        self.assertIn("| pi | 2.00 | 3.90 Warp | 1.95x | ≥ 2x | **missed** | 1.00 JAX | 0.500x |", text)
        self.assertIn("| against plain | 1.95x | ≥ 2.5x | none: 1 of 8 workloads ran |", text)

    def test_geometric_mean_of_all_eight_is_judged(self) -> None:
        bench = bench_of("step_ms", {OURS: [1.0], "numba_plain": [2.0], "numba_tuned": [0.2]}, tuple(WORKLOADS))
        bench.figures.record("heat", OURS, "step_ms", 2**-8)
        text = cpu_tables.steps(bench)
        self.assertIn("| against plain | 4.00x | ≥ 2.5x | met |", text)
        self.assertIn("| against tuned | 0.400x | ≥ 0.9x | **missed** |", text)

    def test_whole_run_is_against_compiled_peers_only(self) -> None:
        bench = bench_of("whole_ms", {OURS: [100.0], "numpy_plain": [50.0], "taichi_tuned": [300.0]})
        self.assertIn("| pi | 100 | 300 Taichi, tuned | 3.00x | ≥ 2x | met |", cpu_tables.whole(bench))

    def test_only_close_peers_are_repeated(self) -> None:
        bench = bench_of("step_ms", {"numpy_plain": [1.5], "jax_plain": [1.0]})
        close = cpu.contenders(bench.figures, PI, cpu.of_tier(PI, "plain"), "step_ms")
        self.assertEqual([peer.name for peer in close], ["jax_plain"])

    def test_only_a_hardware_adapter_gets_a_hardware_verdict(self) -> None:
        bench = bench_of("step_ms", {side_of(ON_GPU): [1.0], hardware.JAX_SIDE: [2.0]})
        for adapter, verdict in (("A [vulkan]", "met"), ("B [vulkan, software]", "none: software adapter")):
            bench.ours.adapter = adapter
            self.assertIn(f"| 2.00x | ≥ 1x | {verdict} |", hardware.jax_table(bench))


class Checks(unittest.TestCase):
    def test_a_peer_may_differ_by_chance_and_no_more(self) -> None:
        for result, problems in ((3.1425, 0), (3.15, 1), (nan, 1)):
            bench = bench_of("result", {OURS: [3.1416], "jax_plain": [result]})
            bench.check_peer(PI, "jax_plain")
            self.assertEqual(len(bench.problems), problems)

    def test_our_own_results_may_not_differ_at_all(self) -> None:
        bench = bench_of("result", {OURS: [3.1416], side_of(ON_GPU): [3.1416002]})
        bench.check_same_bits(PI, ON_GPU)
        self.assertEqual(len(bench.problems), 1)


class SavedRuns(unittest.TestCase):
    def setUp(self) -> None:
        self.path = Path(self.enterContext(tempfile.TemporaryDirectory())) / "saved.json"
        bench_of("step_ms", {OURS: [1.0], "jax_plain": [2.0]}).figures.save(self.path)

    def test_only_peers_are_reused_and_they_keep_their_date(self) -> None:
        for taken in ("tomorrow", "next week"):
            later = Figures("a machine", taken, "benches/run")
            later.reuse_peers(self.path)
            self.assertEqual(later.samples, {"pi": {"jax_plain": {"step_ms": [2.0]}}})
            self.assertEqual(later.peers_taken, "today")
            later.save(self.path)

    def test_another_machine_is_refused(self) -> None:
        with self.assertRaisesRegex(BenchError, "another machine"):
            Figures("a laptop", "tomorrow", "benches/run").reuse_peers(self.path)
