"""NVIDIA Warp baseline on the CPU, for the workloads that are mostly random numbers.

A CPU launch is one thread, so a thread pool runs one launch per core. Warp's own
generator (a 32-bit PCG hash) vectorises when seeded per row; its log, exp, sin and
cos do not, so short polynomials stand in for them.
"""

import math
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeAlias

import numpy as np
import problems as pb
import warp as wp
from driver import Workload, main

cache = tempfile.TemporaryDirectory()  # empty, so that the first step compiles
wp.config.kernel_cache_dir = cache.name
wp.config.log_level = wp.LOG_WARNING
wp.set_device("cpu")

kernel = wp.kernel(module="unique", module_options={"fast_math": True, "enable_backward": False})
Floats: TypeAlias = wp.array[float]

BLOCK = 1024
LN2 = math.log(2)
THREADS = pb.CORES
LOG_POLY = wp.vec4(*pb.LOG_POLY)
SIN_POLY = wp.types.vector(5, float)(*pb.SIN_POLY)
COS_POLY = wp.types.vector(5, float)(*pb.COS_POLY)
EXP2_POLY = wp.types.vector(6, float)(*pb.EXP2_POLY)


def on_all_cores(task: wp.Kernel, blocks: int, *arrays: Floats) -> Callable[[int], None]:
    """A step that runs task(step, first block, *arrays) once for each block."""
    cuts = [blocks * t // THREADS for t in range(THREADS + 1)]
    launches = [wp.launch(task, cuts[t + 1] - cuts[t], [0, cuts[t], *arrays], record_cmd=True) for t in range(THREADS)]
    pool = ThreadPoolExecutor(THREADS)

    def step(i: int) -> None:
        for launch in launches:
            launch.set_param_at_index(0, i)
        others = [pool.submit(launch.launch) for launch in launches[1:]]
        launches[0].launch()
        for other in others:
            other.result()

    return step


@wp.func
def log(x: float) -> float:
    bits = wp.cast(x, wp.int32)
    e = (bits - 0x3F3504F3) >> 23  # leaves m in [sqrt(1/2), sqrt(2))
    m = wp.cast(bits - (e << 23), wp.float32)
    s = (m - 1.0) / (m + 1.0)
    y = LOG_POLY[0]
    for k in range(1, 4):
        y = y * (s * s) + LOG_POLY[k]
    return s * y + float(e) * LN2


@wp.func
def exp(x: float) -> float:
    biased = int(x * (1.0 / LN2) + 127.5)
    f = x * (1.0 / LN2) - float(biased - 127)
    y = EXP2_POLY[0]
    for k in range(1, 6):
        y = y * f + EXP2_POLY[k]
    return y * wp.cast(biased << 23, wp.float32)


@wp.func
def normals(u: float, v: float) -> wp.vec2:
    """Box-Muller, with the sine and cosine from those of the half angle."""
    h = v - 0.5
    s, c = SIN_POLY[0], COS_POLY[0]
    for k in range(1, 5):
        s = s * (h * h) + SIN_POLY[k]
        c = c * (h * h) + COS_POLY[k]
    s *= h
    r = wp.sqrt(-2.0 * log(1.0 - u))
    return wp.vec2(r * (2.0 * s * s - 1.0), r * (-2.0 * s * c))


@kernel
def throw(step: int, first: int, hits: Floats) -> None:
    block = first + wp.tid()
    count = wp.int32(0)
    for i in range(BLOCK):
        state = wp.rand_init(step, block * BLOCK + i)
        x, y = wp.randf(state), wp.randf(state)
        count += wp.where(x * x + y * y < 1.0, 1, 0)
    hits[block] = float(count)


def pi() -> Workload:
    hits = wp.zeros(pb.DARTS // BLOCK)
    run, total = on_all_cores(throw, len(hits), hits), 0.0
    per_block = hits.numpy()

    def step(i: int) -> None:
        nonlocal total
        run(i)
        total = float(per_block.sum())

    return Workload(step, lambda _: 4 * total / pb.DARTS)


@kernel
def walk(step: int, first: int, x: Floats, y: Floats) -> None:
    start = (first + wp.tid()) * BLOCK
    for j in range(BLOCK):
        i = start + j
        state = wp.rand_init(step, i)
        z = normals(wp.randf(state), wp.randf(state))
        x[i] = x[i] + pb.INK_SIGMA * z[0]
        y[i] = y[i] + pb.INK_SIGMA * z[1]


def ink() -> Workload:
    x, y = wp.zeros(pb.PARTICLES), wp.zeros(pb.PARTICLES)
    return Workload(
        on_all_cores(walk, pb.PARTICLES // BLOCK, x, y),
        lambda n: np.mean(x.numpy() ** 2 + y.numpy() ** 2, dtype=float) / n,
    )


@kernel
def simulate(step: int, first: int, payoffs: Floats) -> None:
    block = first + wp.tid()
    spot = wp.zeros(shape=BLOCK, dtype=float)
    total = wp.zeros(shape=BLOCK, dtype=float)
    for i in range(BLOCK):
        spot[i] = pb.SPOT
    for date in range(pb.DATES // 2):
        for i in range(BLOCK):
            state = wp.rand_init(step, date * pb.PATHS + block * BLOCK + i)
            z = normals(wp.randf(state), wp.randf(state))
            s0 = spot[i] * exp(pb.DRIFT + pb.SHOCK * z[0])
            s1 = s0 * exp(pb.DRIFT + pb.SHOCK * z[1])
            spot[i] = s1
            total[i] = total[i] + s0 + s1
    payoff = wp.float32(0.0)
    for i in range(BLOCK):
        payoff += wp.max(total[i] / float(pb.DATES) - pb.STRIKE, 0.0)
    payoffs[block] = payoff


def options() -> Workload:
    payoffs = wp.zeros(pb.PATHS // BLOCK)
    run, price = on_all_cores(simulate, len(payoffs), payoffs), 0.0
    per_block = payoffs.numpy()

    def step(i: int) -> None:
        nonlocal price
        run(i)
        price = float(per_block.sum()) * pb.DISCOUNT / pb.PATHS

    return Workload(step, lambda _: price)


if __name__ == "__main__":
    main("warp_tuned", {w.__name__: w for w in (pi, ink, options)})
