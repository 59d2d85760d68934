#!/usr/bin/env python3
"""Times loading and saving 10 million rows in each format. Usage: benches/files.py [BINARY]"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
REPEATS = 3


class Cost(NamedTuple):
    """What one process took."""

    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def measure(command: list[str]) -> Cost:
    """Runs a command a few times, and gives its fastest run."""
    costs = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            sys.exit(f"failed: {' '.join(command)}")
        costs.append(Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6))
    return min(costs)


def report(name: str, file: Path, save: list[str], load: list[str]) -> None:
    """Prints a line for one format."""
    saving, loading = measure(save), measure(load)
    size = file.stat().st_size / 1e6
    speeds = [f"{size / cost.seconds:.0f} MB/s ({cost.cpu_seconds:.2f} s of CPU)" for cost in (loading, saving)]
    peak = max(saving.peak_megabytes, loading.peak_megabytes)
    print(f"{name:12}{size:.0f} MB, load {speeds[0]}, save {speeds[1]}, peak memory {peak:.0f} MB")


def main() -> None:
    binary = sys.argv[1] if len(sys.argv) > 1 else str(HERE.parent / "target/release/lusine-interp")
    make, read = ([binary, str(HERE / "files.lus"), "--steps", steps] for steps in "10")
    with tempfile.TemporaryDirectory() as folder:
        for extension in (".csv", ".npz", ".npy"):
            file = Path(folder, "drops" + extension)
            report(extension, file, [*make, "--save", f"drops={file}"], [*read, "--load", f"drops={file}"])
        file = Path(folder, "state.npz")
        report("checkpoint", file, [*make, "--overwrite", "--checkpoint", str(file)], [*read, "--resume", str(file)])
        dd = ["dd", "bs=1000000", "count=200", "status=none"]
        report("dd", file, [*dd, "if=/dev/zero", f"of={file}", "conv=fsync"], [*dd, f"if={file}"])


if __name__ == "__main__":
    main()
