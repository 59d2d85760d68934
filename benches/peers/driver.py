"""Command line and timing loop shared by the peer baselines."""

import argparse
import json
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple, SupportsFloat

WARM_UP_STEPS = 2  # the first compiles, and the second may touch new memory


class Workload(NamedTuple):
    """A simulation that is set up and ready for its first step."""

    step: Callable[[int], object]  # runs step i (from 0), or queues it on a GPU
    result: Callable[[int], SupportsFloat]  # the summary number after n steps
    wait: Callable[[], object] = lambda: None  # returns once all queued steps are done


def advance(workload: Workload, first: int, end: int) -> float:
    """Run a range of steps, and return the seconds that they took."""
    start = time.perf_counter()
    for i in range(first, end):
        workload.step(i)
    workload.wait()
    return time.perf_counter() - start


def main(peer: str, workloads: Mapping[str, Callable[[], Workload]]) -> None:
    """Run the workload named on the command line and print one line of JSON."""
    parser = argparse.ArgumentParser(description=f"Time one workload in {peer}.")
    parser.add_argument("workload", choices=list(workloads))
    parser.add_argument("--result-steps", type=int, default=5, help="read the result after this many steps")
    parser.add_argument("--seconds", type=float, default=2.0, help="step for about this long")
    parser.add_argument("--steps", type=int, help="run this many steps in all instead")
    args = parser.parse_args()
    if not WARM_UP_STEPS < args.result_steps <= (args.steps or args.result_steps):
        parser.error(f"--result-steps must be above {WARM_UP_STEPS}, and at most --steps")

    workload = workloads[args.workload]()
    advance(workload, 0, WARM_UP_STEPS)
    elapsed = advance(workload, WARM_UP_STEPS, args.result_steps)
    result = float(workload.result(args.result_steps))
    fitting = WARM_UP_STEPS + int((args.result_steps - WARM_UP_STEPS) * args.seconds / elapsed)
    steps = args.steps or max(fitting, args.result_steps)
    elapsed += advance(workload, args.result_steps, steps)

    step_s = elapsed / (steps - WARM_UP_STEPS)
    print(json.dumps({"peer": peer, "workload": args.workload, "steps": steps, "step_s": step_s, "result": result}))
