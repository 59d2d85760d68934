"""JAX as its manual teaches: jit, donated state, jax.random and scan.

The default key is the faster one, except in ising, which uses "rbg".
It runs on the CPU unless JAX_PLATFORMS names a GPU.
"""

import os
from collections.abc import Callable

os.environ.setdefault("JAX_PLATFORMS", "cpu")
os.environ.setdefault("XLA_FLAGS", "--xla_cpu_enable_fast_math=true")

import jax
import jax.numpy as jnp
import numpy as np
import problems as pb
from driver import Workload, main
from jax import Array, lax, random

f32 = np.float32

Rays = tuple[Array, Array, Array, Array]


def stepper(
    update: Callable[..., object],
    state: object,
    result: Callable[..., float],
    *constants: Array,
    impl: str = "threefry2x32",
) -> Workload:
    """Wrap state = update(state, key, *constants) and result(state, steps)."""

    def keyed(state: object, i: int, *constants: Array) -> object:
        return update(state, random.fold_in(random.key(1, impl=impl), i), *constants)

    jitted = jax.jit(keyed, donate_argnums=0)
    state = jax.device_put(state)
    on_cpu = jax.default_backend() == "cpu"

    def wait() -> None:
        jax.block_until_ready(state)

    def step(i: int) -> None:
        nonlocal state
        state = jitted(state, i, *constants)
        if on_cpu:  # a GPU is faster when its steps queue up
            wait()

    return Workload(step, lambda n: result(jax.tree.map(np.array, state), n), wait)


def neighbours(a: Array) -> Array:
    """The sum of the four neighbours on a periodic lattice."""
    return sum(jnp.roll(a, shift, axis) for axis in (0, 1) for shift in (1, -1))


def pi() -> Workload:
    batch = 1 << 18  # keeps the temporaries small

    def throw(key: Array) -> Array:
        x, y = random.uniform(key, (2, batch))
        return jnp.sum(x * x + y * y < 1)

    def update(_: Array, key: Array) -> Array:
        return lax.map(throw, random.split(key, pb.DARTS // batch)).sum()

    return stepper(update, np.int32(0), lambda hits, _: 4 * int(hits) / pb.DARTS)


def ink() -> Workload:
    def update(p: Array, key: Array) -> Array:
        return p + pb.INK_SIGMA * random.normal(key, p.shape)

    return stepper(
        update,
        np.zeros((2, pb.PARTICLES), f32),
        lambda p, n: (p * p).sum(dtype=float) / pb.PARTICLES / n,
    )


def options() -> Workload:
    def advance(carry: tuple[Array, Array], key: Array) -> tuple[tuple[Array, Array], None]:
        spot, total = carry
        spot *= jnp.exp(pb.DRIFT + pb.SHOCK * random.normal(key, spot.shape))
        return (spot, total + spot), None

    def update(_: Array, key: Array) -> Array:
        start = jnp.full(pb.PATHS, pb.SPOT, f32), jnp.zeros(pb.PATHS)
        (_, total), _ = lax.scan(advance, start, random.split(key, pb.DATES))
        return jnp.maximum(total / pb.DATES - pb.STRIKE, 0).mean() * pb.DISCOUNT

    return stepper(update, f32(0), lambda price, _: price)


def ising() -> Workload:
    def update(spins: Array, key: Array) -> Array:
        u = random.uniform(key, spins.shape)  # each site uses its own once
        parity = (jnp.arange(pb.SIDE)[:, None] + jnp.arange(pb.SIDE)) & 1
        for colour in range(2):
            e = spins * neighbours(spins)  # half of dE
            flip = (e <= 0) | (u < jnp.where(e == 2, pb.ACCEPT_4, pb.ACCEPT_8))
            spins = jnp.where(flip & (parity == colour), -spins, spins)
        return spins

    start = np.ones((pb.SIDE, pb.SIDE), np.int32)
    return stepper(update, start, lambda spins, _: spins.mean(), impl="rbg")


def heat() -> Workload:
    def update(t: Array, _: Array) -> Array:
        around = t[:-2, 1:-1] + t[2:, 1:-1] + t[1:-1, :-2] + t[1:-1, 2:]
        own = t[1:-1, 1:-1]
        t = jnp.pad(own + pb.DIFFUSION * (around - 4 * own), 1)
        t = t.at[0].set(t[-2]).at[-1].set(t[1])
        return t.at[:, 0].set(t[:, -2]).at[:, -1].set(t[:, 1])

    start = np.pad(pb.heat_start(), 1, mode="wrap")  # with a halo
    return stepper(update, start, lambda t, _: t[1, 1])


def histogram() -> Workload:
    def update(bins: Array, _: Array, keys: Array, weights: Array) -> Array:
        at = jnp.zeros_like(bins).at[keys]
        return at.add(weights, mode="promise_in_bounds", wrap_negative_indices=False)

    return stepper(
        update,
        np.zeros(pb.BINS, f32),
        lambda bins, _: bins.sum(dtype=float) / pb.ROWS,
        *jax.device_put(pb.histogram_rows()),
    )


def nbody() -> Workload:
    def update(state: tuple[Array, Array], _: Array) -> tuple[Array, Array]:
        p, v = state

        def pull(own: Array) -> Array:
            dx, dy, dz = (p[c] - own[c] for c in range(3))
            w = lax.rsqrt(dx * dx + dy * dy + dz * dz + pb.SOFTENING) ** 3
            return jnp.stack([jnp.sum(w * d) for d in (dx, dy, dz)])

        v += lax.map(pull, p.T, batch_size=256).T * (pb.DT / pb.BODIES)
        return p + v * pb.DT, v

    p = pb.body_positions()
    return stepper(
        update,
        (p, np.zeros_like(p)),
        lambda state, _: np.square(state[1]).sum(dtype=float) / pb.BODIES,
    )


def dot(a: Array, b: Array) -> Array:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def trace(key: Array, spheres: Array) -> Array:
    """The radiance of one path per pixel, indexed [channel, pixel]."""
    n = pb.PIXELS**2

    def bounce(rays: Rays, key: Array) -> tuple[Rays, None]:
        o, d, throughput, light = rays  # an ended ray has zero throughput
        d *= lax.rsqrt(dot(d, d) + 1e-20)
        nearest, hit = jnp.full(n, 1e30, f32), jnp.full(n, -1)
        for k in range(pb.SPHERES):
            to_centre = spheres[k, :3, None] - o
            mid = dot(to_centre, d)
            disc = mid * mid - (dot(to_centre, to_centre) - spheres[k, 3] ** 2)
            t = mid - jnp.sqrt(jnp.abs(disc))
            closer = (disc > 0) & (t > pb.T_MIN) & (t < nearest)
            nearest, hit = jnp.where(closer, t, nearest), jnp.where(closer, k, hit)
        miss, sphere = hit < 0, spheres.T[:, hit]
        light += throughput * jnp.where(miss, jnp.array(pb.SKY)[:, None], sphere[7])
        throughput = jnp.where(miss, 0, throughput * sphere[4:7])
        o = jnp.where(miss, o, o + nearest * d)
        u, v = random.uniform(key, (2, n))
        z, phi = 1 - 2 * u, 2 * jnp.pi * v
        r = jnp.sqrt(jnp.abs(1 - z * z))
        unit = jnp.stack([r * jnp.cos(phi), r * jnp.sin(phi), z])
        return (o, (o - sphere[:3]) / sphere[3] + unit, throughput, light), None

    keys = random.split(key, pb.BOUNCES + 1)
    u, v = random.uniform(keys[0], (2, n))
    py, px = jnp.divmod(jnp.arange(n), pb.PIXELS)
    x, y = (px + u) / pb.PIXELS - 0.5, 0.5 - (py + v) / pb.PIXELS
    o = jnp.broadcast_to(jnp.array(pb.CAMERA)[:, None], (3, n))
    rays = o, jnp.stack([x, y, -jnp.ones(n)]), jnp.ones((3, n)), jnp.zeros((3, n))
    return lax.scan(bounce, rays, keys[1:])[0][3]


def tracer() -> Workload:
    return stepper(
        lambda image, key, spheres: image + trace(key, spheres),
        np.zeros((3, pb.PIXELS**2), f32),
        lambda image, n: image[1].mean(dtype=float) / n,
        jax.device_put(pb.sphere_table()),
    )


def lbm() -> Workload:
    def sweep(old: list[Array], solid: Array) -> list[Array]:
        f = [jnp.roll(old[k], (pb.CY[k], pb.CX[k]), (0, 1)) for k in range(9)]
        density = sum(f)
        ux, uy = (sum(c * part for c, part in zip(axis, f, strict=True) if c) / density for axis in (pb.CX, pb.CY))
        new = []
        for k in range(9):
            along = 3 * (pb.CX[k] * ux + pb.CY[k] * uy)
            settled = pb.WEIGHT[k] * density * (1 + along + 0.5 * along * along - 1.5 * (ux * ux + uy * uy))
            new.append(jnp.where(solid, f[pb.OPPOSITE[k]], f[k] + pb.OMEGA * (settled - f[k])))
        return new

    def update(f: list[Array], _: Array, solid: Array) -> list[Array]:
        return lax.fori_loop(0, 2, lambda _, f: sweep(f, solid), f)

    start, solid = pb.lbm_start()
    return stepper(update, list(start), lambda f, _: (f[1] - f[3]).mean(dtype=float), jax.device_put(solid))


def life() -> Workload:
    def generation(_: int, alive: Array) -> Array:
        ringed = jnp.pad(alive, 1, mode="wrap")
        near = sum(ringed[y : y + pb.SIDE, x : x + pb.SIDE] for y in range(3) for x in range(3)) - alive
        return ((near == 3) | ((near == 2) & (alive == 1))).astype(np.int32)

    def update(alive: Array, _: Array) -> Array:
        return lax.fori_loop(0, pb.GENERATIONS, generation, alive)

    return stepper(update, pb.life_start(), lambda alive, _: alive.sum())


def lorenz() -> Workload:
    def slope(p: list[Array]) -> list[Array]:
        x, y, z = p
        return [10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z]

    def moved(p: list[Array], time: float, rate: list[Array]) -> list[Array]:
        return [p[axis] + time * rate[axis] for axis in range(3)]

    def substep(_: int, p: list[Array]) -> list[Array]:
        a = slope(p)
        b = slope(moved(p, pb.LORENZ_DT / 2, a))
        c = slope(moved(p, pb.LORENZ_DT / 2, b))
        d = slope(moved(p, pb.LORENZ_DT, c))
        return moved(p, pb.LORENZ_DT / 6, [a[i] + 2 * (b[i] + c[i]) + d[i] for i in range(3)])

    def update(p: list[Array], _: Array) -> list[Array]:
        return lax.fori_loop(0, pb.SUBSTEPS, substep, p)

    return stepper(update, list(pb.lorenz_start()), lambda p, _: p[2].mean(dtype=float))


def spots() -> Workload:
    def laplacian(field: Array) -> Array:
        ringed = jnp.pad(field, 1, mode="wrap")
        return ringed[:-2, 1:-1] + ringed[2:, 1:-1] + ringed[1:-1, :-2] + ringed[1:-1, 2:] - 4 * field

    def sweep(_: int, dish: list[Array]) -> list[Array]:
        u, v = dish
        return [
            u + pb.SPREAD_U * laplacian(u) - u * v * v + pb.FEED * (1 - u),
            v + pb.SPREAD_V * laplacian(v) + u * v * v - (pb.FEED + pb.KILL) * v,
        ]

    def update(dish: list[Array], _: Array) -> list[Array]:
        return lax.fori_loop(0, pb.SWEEPS, sweep, dish)

    return stepper(update, pb.spots_start(), lambda dish, _: dish[1].mean(dtype=float))


def escape() -> Workload:
    def update(counts: Array, _: Array, cx: Array, cy: Array) -> Array:
        def turn(_: int, state: list[Array]) -> list[Array]:
            x, y, turns = state
            stays = x * x + y * y < 4
            return [jnp.where(stays, x * x - y * y + cx, x), jnp.where(stays, 2 * x * y + cy, y), turns + stays]

        return lax.fori_loop(0, pb.MOST_TURNS, turn, [jnp.zeros_like(part) for part in (cx, cy, counts)])[2]

    start = np.zeros(pb.POINTS, np.int32)
    return stepper(update, start, lambda counts, _: counts.mean(), *jax.device_put(pb.escape_points()))


def network() -> Workload:
    def update(phases: Array, _: Array, sources: Array, targets: Array) -> Array:
        pulls = jax.ops.segment_sum(jnp.sin(phases[sources] - phases[targets]), targets, pb.NODES)
        return phases + pb.COUPLING * pulls

    start, *links = pb.network_start()
    return stepper(update, start, lambda phases, _: np.cos(phases).mean(dtype=float), *jax.device_put(links))


if __name__ == "__main__":
    workloads = (pi, ink, options, ising, heat, histogram, nbody, tracer, lbm, life, lorenz, spots, escape, network)
    main("jax_plain", {w.__name__: w for w in workloads})
