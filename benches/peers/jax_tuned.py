"""JAX baseline on the CPU: one jitted function per step, with donated state.

An inlined Philox4x32-10 is several times faster than any jax.random key. XLA
repeats a fused computation for each of its outputs, so outputs are kept few.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import SupportsFloat

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ.setdefault("XLA_FLAGS", "--xla_cpu_enable_fast_math=true --xla_cpu_prefer_vector_width=512")

import jax
import jax.numpy as jnp
import numpy as np
import problems as pb
from driver import Workload, main
from jax import Array, lax

f32, i32, u32 = np.float32, np.int32, np.uint32

HALF = pb.SIDE // 2

# Depth, origin, direction, throughput and light.
Rays = tuple[Array, list[Array], list[Array], list[Array], list[Array]]


def stepper(
    update: Callable[..., object],
    state: object,
    result: Callable[..., SupportsFloat],
    *constants: Array,
) -> Workload:
    """Wrap state = update(state, step, *constants) and result(state, steps)."""
    jitted = jax.jit(update, donate_argnums=0)
    state = jax.device_put(state)

    def step(i: int) -> None:
        nonlocal state
        state = jax.block_until_ready(jitted(state, u32(i), *constants))

    return Workload(step, lambda n: result(jax.tree.map(np.array, state), n))


def philox(a: Array, b: Array, c: Array | int) -> tuple[Array, Array, Array, Array]:
    """Four random words for each counter (a, b, c, 0)."""
    c0, c1, c2, c3 = jnp.broadcast_arrays(a, b, jnp.uint32(c), u32(0))
    m0, m1 = u32(pb.PHILOX_M0), u32(pb.PHILOX_M1)
    for k0, k1 in pb.PHILOX_KEYS:
        hi0, hi1 = lax.mulhi(c0, m0), lax.mulhi(c2, m1)
        c0, c1, c2, c3 = hi1 ^ c1 ^ u32(k0), c2 * m1, hi0 ^ c3 ^ u32(k1), c0 * m0
    return c0, c1, c2, c3


def counters(n: int) -> Array:
    return jnp.arange(n, dtype=u32)


def uniform(word: Array) -> Array:
    return (word >> 8).astype(i32).astype(f32) * 2.0**-24


def horner(poly: tuple[float, ...], x: Array) -> Array:
    y = poly[0]
    for c in poly[1:]:
        y = y * x + c
    return y


def circle(u: Array) -> tuple[Array, Array]:
    """Cosine and sine of 2*pi*u; XLA's own do not vectorise."""
    h = u - 0.5
    s, c = h * horner(pb.SIN_POLY, h * h), horner(pb.COS_POLY, h * h)
    return 2 * s * s - 1, -2 * s * c


def normals(a: Array, b: Array) -> tuple[Array, Array]:
    """Box-Muller."""
    r = jnp.sqrt(-2 * jnp.log(1 - uniform(a)))
    c, s = circle(uniform(b))
    return r * c, r * s


def roll(x: Array, shift: int, axis: int) -> Array:
    """jnp.roll by one place, in a form that fuses and vectorises."""
    padding = [(shift, -shift, 0) if a == axis else (0, 0, 0) for a in range(2)]
    edge = 0 if shift == 1 else x.shape[axis] - 1
    return jnp.where(
        lax.broadcasted_iota(i32, x.shape, axis) == edge,
        lax.index_in_dim(x, x.shape[axis] - 1 - edge, axis),
        lax.pad(x, x.dtype.type(0), padding),
    )


def dot(a: list[Array], b: list[Array]) -> Array:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def pi() -> Workload:
    block = 1 << 20

    def update(_: Array, step: Array) -> Array:
        def throw(i: Array, hits: Array) -> Array:
            index = counters(block) + i.astype(u32) * block
            a, b, c, d = map(uniform, philox(index, step, 0))
            return hits + (a * a + b * b < 1) + (c * c + d * d < 1)

        return lax.fori_loop(0, pb.DARTS // 2 // block, throw, jnp.zeros(block)).sum()

    return stepper(update, f32(0), lambda hits, _: 4 * float(hits) / pb.DARTS)


def ink() -> Workload:
    def update(p: list[Array], step: Array) -> list[Array]:
        a, b, c, d = philox(counters(pb.PARTICLES // 2), step, 0)
        moves = normals(a, b), normals(c, d)
        return [xy + lax.complex(pb.INK_SIGMA * dx, pb.INK_SIGMA * dy) for xy, (dx, dy) in zip(p, moves, strict=True)]

    # A complex64 is a pair of float32 that XLA computes in one pass.
    start = [np.zeros(pb.PARTICLES // 2, np.complex64) for _ in range(2)]
    return stepper(update, start, lambda p, n: np.mean(np.abs(p) ** 2, dtype=float) / n)


def options() -> Workload:
    last = pb.DATES // 4 - 1

    def update(_: Array, step: Array) -> Array:
        # The path's sum is S0*g1*(1 + g2*(1 + ...)), which needs only one carry.
        def advance(i: Array, total: Array) -> Array:
            a, b, c, d = philox(counters(pb.PATHS), step, last - i)
            for z in reversed(normals(a, b) + normals(c, d)):
                total = jnp.exp(pb.DRIFT + pb.SHOCK * z) * (1 + total)
            return total

        total = lax.fori_loop(0, last + 1, advance, jnp.zeros(pb.PATHS))
        payoff = jnp.maximum(total * (pb.SPOT / pb.DATES) - pb.STRIKE, 0)
        return payoff.mean() * pb.DISCOUNT

    return stepper(update, f32(0), lambda price, _: price)


def ising() -> Workload:
    limit_4, limit_8 = u32(pb.ACCEPT_4 * 2**32), u32(pb.ACCEPT_8 * 2**32)

    def sweep(own: Array, other: Array, colour: int, step: Array) -> Array:
        # One byte per site: the largest dE/2 that its random word accepts.
        index = counters(pb.SIDE * HALF // 4).reshape(pb.SIDE, 1, -1)
        packed = sum(
            ((w < limit_4).astype(u32) + (w < limit_8)) << (8 * k + 1)
            for k, w in enumerate(philox(index, step, colour))
        )
        accepted = (packed >> 8 * counters(4)[:, None]).astype(np.int8)
        # The fourth neighbour is one place to the right or left, by row parity.
        right = ((jnp.arange(pb.SIDE) + colour) & 1)[:, None] == 1
        beside = jnp.where(right, roll(other, -1, 1), roll(other, 1, 1))
        e = own * (roll(other, 1, 0) + roll(other, -1, 0) + other + beside)
        return jnp.where(e <= accepted.reshape(own.shape), -own, own)

    def update(spins: list[Array], step: Array) -> list[Array]:
        black = sweep(spins[0], spins[1], 0, step)
        return [black, sweep(spins[1], black, 1, step)]

    start = [np.ones((pb.SIDE, HALF), i32) for _ in range(2)]  # one per colour
    return stepper(update, start, lambda spins, _: np.mean(spins))


def heat() -> Workload:
    def update(_spare: Array, t: Array) -> Array:
        around = sum(roll(t, shift, axis) for axis in (0, 1) for shift in (1, -1))
        return t + pb.DIFFUSION * (around - 4 * t)

    # Donating the spare buffer, not the input, avoids a copy.
    jitted = jax.jit(update, donate_argnums=0, keep_unused=True)
    t = [jnp.array(pb.heat_start()) for _ in range(2)]

    def step(_: int) -> None:
        t[:] = jitted(t[1], t[0]).block_until_ready(), t[0]

    return Workload(step, lambda _: np.array(t[0])[0, 0])


def histogram() -> Workload:
    @jax.jit
    def scatter(keys: Array, weights: Array) -> Array:
        bins = jnp.zeros(pb.BINS).at[keys]
        return bins.add(weights, mode="promise_in_bounds", wrap_negative_indices=False)

    # A scatter is serial, so each core runs one over its share of the rows.
    columns = [jax.device_put(np.array_split(c, pb.CORES)) for c in pb.histogram_rows()]
    pool, bins = ThreadPoolExecutor(pb.CORES), np.empty(pb.BINS, f32)

    def step(_: int) -> None:
        bins[:] = sum(pool.map(lambda k, w: np.asarray(scatter(k, w)), *columns))

    return Workload(step, lambda _: bins.sum(dtype=float) / pb.ROWS)


def nbody() -> Workload:
    def update(state: tuple[Array, Array], _: Array) -> tuple[Array, Array]:
        p, v = state
        p_and_one = jnp.concatenate([p, jnp.ones((1, pb.BODIES))]).T

        # sum(w*(p - own)) as a matrix product, which XLA does far faster.
        def pull(own: Array) -> Array:
            d = [x - c for x, c in zip(p, own, strict=True)]
            sums = lax.rsqrt(dot(d, d) + pb.SOFTENING) ** 3 @ p_and_one
            return sums[:3] - own * sums[3]

        v += lax.map(pull, p.T, batch_size=256).T * (pb.DT / pb.BODIES)
        return p + v * pb.DT, v

    p = pb.body_positions()
    return stepper(
        update,
        (p, np.zeros_like(p)),
        lambda state, _: np.square(state[1]).sum(dtype=float) / pb.BODIES,
    )


def normalize(v: list[Array]) -> list[Array]:
    scale = lax.rsqrt(dot(v, v) + 1e-20)
    return [x * scale for x in v]


def trace(pixel: Array, step: Array, spheres: Array) -> list[Array]:
    """The radiance of one path per pixel; an ended ray has zero throughput."""

    def bounce(carry: Rays) -> Rays:
        depth, o, d, throughput, light = carry
        nearest, hit = jnp.full(pixel.shape, 1e30, f32), jnp.full(pixel.shape, -1, i32)
        for k in range(pb.SPHERES):
            to_centre = [spheres[k, c] - o[c] for c in range(3)]
            mid = dot(to_centre, d)
            disc = mid * mid - (dot(to_centre, to_centre) - spheres[k, 3] ** 2)
            t = mid - jnp.sqrt(jnp.abs(disc))
            closer = (disc > 0) & (t > pb.T_MIN) & (t < nearest)
            nearest, hit = jnp.where(closer, t, nearest), jnp.where(closer, k, hit)
        miss, row = hit < 0, list(spheres[0])
        for k in range(1, pb.SPHERES):  # selects are faster than a gather
            row = [jnp.where(hit == k, spheres[k, c], row[c]) for c in range(8)]
        a, b, _, _ = philox(pixel, step, depth)
        z = 1 - 2 * uniform(a)
        r = jnp.sqrt(jnp.abs(1 - z * z))
        unit = [*(r * x for x in circle(uniform(b))), z]
        o = [jnp.where(miss, o[c], o[c] + nearest * d[c]) for c in range(3)]
        seen = [jnp.where(miss, pb.SKY[c], row[7]) for c in range(3)]
        return (
            depth + 1,
            o,
            normalize([(o[c] - row[c]) / row[3] + unit[c] for c in range(3)]),
            [jnp.where(miss, 0, throughput[c] * row[4 + c]) for c in range(3)],
            [light[c] + throughput[c] * seen[c] for c in range(3)],
        )

    def alive(carry: Rays) -> Array:
        return (carry[0] <= pb.BOUNCES) & (jnp.max(sum(carry[3])) > 0)

    a, b, _, _ = philox(pixel, step, 0)
    x = ((pixel % pb.PIXELS).astype(f32) + uniform(a)) / pb.PIXELS - 0.5
    y = 0.5 - ((pixel // pb.PIXELS).astype(f32) + uniform(b)) / pb.PIXELS
    one = jnp.ones_like(x)
    o, d = [c * one for c in pb.CAMERA], normalize([x, y, -one])
    return lax.while_loop(alive, bounce, (1, o, d, [one] * 3, [0 * one] * 3))[4]


def tracer() -> Workload:
    def update(image: list[Array], step: Array, spheres: Array) -> list[Array]:
        bands = counters(pb.PIXELS**2).reshape(8, -1)  # a band of sky ends early
        light = lax.map(lambda pixel: trace(pixel, step, spheres), bands)
        return [old + new.ravel() for old, new in zip(image, light, strict=True)]

    return stepper(
        update,
        [np.zeros(pb.PIXELS**2, f32) for _ in range(3)],
        lambda image, n: image[1].mean(dtype=float) / n,
        jax.device_put(pb.sphere_table()),
    )


if __name__ == "__main__":
    workloads = (pi, ink, options, ising, heat, histogram, nbody, tracer)
    main("jax_tuned", {w.__name__: w for w in workloads})
