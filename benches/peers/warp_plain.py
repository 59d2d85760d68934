"""NVIDIA Warp on the CPU as its manual teaches: one launch, which is one thread.

Only pi is here: in the other workloads another plain peer is faster.
"""

import tempfile

import problems as pb
import warp as wp
from driver import Workload, main

cache = tempfile.TemporaryDirectory()  # empty, so that the first step compiles
wp.config.kernel_cache_dir = cache.name
wp.config.log_level = wp.LOG_WARNING
wp.set_device("cpu")

kernel = wp.kernel(module="unique", module_options={"fast_math": True, "enable_backward": False})


@kernel
def throw(step: int, hits: wp.array[int]) -> None:
    state = wp.rand_init(step, wp.tid())
    x, y = wp.randf(state), wp.randf(state)
    wp.atomic_add(hits, 0, wp.where(x * x + y * y < 1.0, 1, 0))


def pi() -> Workload:
    hits = wp.zeros(1, dtype=int)

    def step(i: int) -> None:
        hits.zero_()
        wp.launch(throw, pb.DARTS, [i, hits])

    return Workload(step, lambda _: 4 * int(hits.numpy()[0]) / pb.DARTS)


if __name__ == "__main__":
    main("warp_plain", {"pi": pi})
