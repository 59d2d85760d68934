"""The workloads and the peers, and what is expected of each workload."""

from dataclasses import dataclass
from math import sqrt
from pathlib import Path

BENCHES = Path(__file__).resolve().parents[1]
ROOT = BENCHES.parent
MB = 10**6


@dataclass(frozen=True)
class Workload:
    name: str
    result_steps: int  # results are compared after this many steps
    tolerance: float  # how far a peer's result may be from ours
    plain_target: float  # our speed over the fastest plain peer's
    state_bytes: int
    copied_bytes: int = 0  # of columns that are read at other rows while written
    compute_bound: bool = True

    @property
    def program(self) -> Path:
        return BENCHES / "workloads" / f"{self.name}.lus"

    @property
    def allowance_bytes(self) -> int:
        return self.state_bytes + self.copied_bytes + 32 * MB


def by_chance(deviation: float) -> float:
    """Six standard deviations of the difference between two independent results."""
    return 6 * sqrt(2) * deviation


# The deviations of pi, ink and histogram are from theory, and the others from 16 seeds. Heat, and the
# workloads after nbody, are not random.
WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("pi", 5, by_chance(4.0e-4), 2, 0),
        Workload("ink", 20, by_chance(9.8e-8), 7, 8 * 2**22),
        Workload("options", 5, by_chance(0.018), 3.5, 0),
        Workload("ising", 20, by_chance(1.1e-3), 4, 4 * 2**22, copied_bytes=4 * 2**22),
        Workload("tracer", 10, by_chance(3.1e-4), 6, 12 * 2**18),
        Workload("heat", 20, 1e-5, 1.5, 4 * 2**22, copied_bytes=4 * 2**22, compute_bound=False),
        Workload("histogram", 5, by_chance(7.0e-5), 1.15, 8 * 2**24 + 4 * 4096, compute_bound=False),
        Workload("nbody", 10, by_chance(3.9e-6), 0.6, 24 * 4096),
        Workload("lbm", 10, 1e-5, 1, 40 * 2**18, copied_bytes=36 * 2**18, compute_bound=False),
        Workload("life", 5, 0, 1.5, 4 * 2**22, copied_bytes=4 * 2**22, compute_bound=False),
        Workload("lorenz", 5, 1e-3, 1, 12 * 2**16),
        Workload("spots", 5, 1e-5, 2, 8 * 2**20, copied_bytes=8 * 2**20, compute_bound=False),
        # Points near the set's edge take other numbers of turns when a product and a sum are fused.
        Workload("escape", 5, 0.02, 2, 12 * 2**18),
        Workload("network", 5, 1e-5, 2, 8 * 2**20 + 8 * 2**17, compute_bound=False),
    )
}


# These have tuned peers and NumPy's too, and the geometric means are of them.
FIRST_EIGHT = tuple(WORKLOADS)[:8]


@dataclass(frozen=True)
class Peer:
    tool: str
    tier: str
    workloads: tuple[str, ...] = tuple(WORKLOADS)
    compiled: bool = True

    @property
    def name(self) -> str:
        """The name of its script, and of its figures."""
        return f"{self.tool.lower()}_{self.tier}"


TIERS = ("plain", "tuned")
JAX = Peer("JAX", "plain")
PEERS = (
    Peer("NumPy", "plain", FIRST_EIGHT, compiled=False),
    Peer("Numba", "plain"),
    JAX,
    Peer("Taichi", "plain"),
    Peer("Warp", "plain", ("pi",)),
    Peer("Numba", "tuned", FIRST_EIGHT),
    Peer("JAX", "tuned", FIRST_EIGHT),
    Peer("Taichi", "tuned", FIRST_EIGHT),
    Peer("Warp", "tuned", ("pi", "ink", "options")),
)
