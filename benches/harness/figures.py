"""Every sample taken, and the JSON file that keeps them."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .catalogue import PEERS
from .process import BenchError


@dataclass
class Figures:
    machine: str
    taken: str
    command: str
    peers_taken: str | None = None  # set if the CPU peers' samples are from an earlier run
    samples: dict[str, dict[str, dict[str, list[float]]]] = field(default_factory=dict)  # by job, side, measure

    def record(self, job: str, side: str, measure: str, value: float) -> None:
        self.samples.setdefault(job, {}).setdefault(side, {}).setdefault(measure, []).append(value)

    def values(self, job: str, side: str, measure: str) -> list[float]:
        return self.samples.get(job, {}).get(side, {}).get(measure, [])

    def best(self, job: str, side: str, measure: str) -> float:
        if not (values := self.values(job, side, measure)):
            raise BenchError(f"there is no {measure} of {side} for {job}")
        return min(values)

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n", encoding="utf-8")

    def reuse_peers(self, path: Path) -> None:
        """Takes the CPU peers' samples, and none of ours, from a saved run on the same kind of machine."""
        names = {peer.name for peer in PEERS}
        try:
            saved = Figures(**json.loads(path.read_text(encoding="utf-8")))
            samples = {job: {side: sides[side] for side in names & set(sides)} for job, sides in saved.samples.items()}
        except (OSError, ValueError, TypeError, AttributeError) as error:
            raise BenchError(f"cannot read saved figures from {path}: {error}") from error
        if saved.machine != self.machine:
            raise BenchError(f"{path} is from another machine: {saved.machine}")
        self.peers_taken, self.samples = saved.peers_taken or saved.taken, samples
