"""Numba as its manual teaches: prange, fast-math, np.random and float32.

np.random keeps one generator per thread and draws float64, which is cast at once.
"""

import numpy as np
import problems as pb
from driver import Workload, main
from numba import get_num_threads, njit, parallel_chunksize, prange
from numba_models import MODELS
from numpy import float32 as f32
from problems import Floats, Ints

kernel = njit(parallel=True, fastmath=True, error_model="numpy")
serial = njit(fastmath=True, error_model="numpy")

LAST = pb.SIDE - 1


@kernel
def throw() -> int:
    hits = 0
    for _ in prange(pb.DARTS):
        x, y = f32(np.random.random()), f32(np.random.random())
        hits += x * x + y * y < f32(1)
    return hits


def pi() -> Workload:
    hits = 0

    def step(_: int) -> None:
        nonlocal hits
        hits = throw()

    return Workload(step, lambda _: 4 * hits / pb.DARTS)


@kernel
def walk(p: Floats) -> None:
    for i in prange(pb.PARTICLES):
        p[i, 0] += f32(pb.INK_SIGMA) * f32(np.random.standard_normal())
        p[i, 1] += f32(pb.INK_SIGMA) * f32(np.random.standard_normal())


def ink() -> Workload:
    p = np.zeros((pb.PARTICLES, 2), f32)
    return Workload(lambda _: walk(p), lambda n: (p * p).sum(dtype=float) / pb.PARTICLES / n)


@kernel
def simulate() -> float:
    payoff = f32(0)
    for _ in prange(pb.PATHS):
        spot, total = f32(pb.SPOT), f32(0)
        for _date in range(pb.DATES):
            z = f32(np.random.standard_normal())
            spot *= np.exp(f32(pb.DRIFT) + f32(pb.SHOCK) * z)
            total += spot
        payoff += max(total / f32(pb.DATES) - f32(pb.STRIKE), f32(0))
    return payoff * pb.DISCOUNT / pb.PATHS


def options() -> Workload:
    price = 0.0

    def step(_: int) -> None:
        nonlocal price
        price = simulate()

    return Workload(step, lambda _: price)


@kernel
def sweep(spins: Ints, colour: int) -> None:
    for row in prange(pb.SIDE):
        y = np.int64(row)  # a prange index may be unsigned
        down = y + 1 if y < LAST else 0  # index -1 wraps by itself
        for x in range((y + colour) & 1, pb.SIDE, 2):
            right = x + 1 if x < LAST else 0
            s = spins[y, x]
            around = spins[y - 1, x] + spins[down, x] + spins[y, x - 1]
            e = s * (around + spins[y, right])  # half of dE
            if e <= 0 or np.random.random() < (pb.ACCEPT_4 if e == 2 else pb.ACCEPT_8):
                spins[y, x] = -s


def ising() -> Workload:
    spins = np.ones((pb.SIDE, pb.SIDE), np.int32)

    def step(_: int) -> None:
        sweep(spins, 0)
        sweep(spins, 1)

    return Workload(step, lambda _: spins.mean())


@serial
def cell(t: Floats, y: int, x: int, down: int, right: int) -> f32:
    around = t[y - 1, x] + t[down, x] + t[y, x - 1] + t[y, right]
    return t[y, x] + f32(pb.DIFFUSION) * (around - f32(4) * t[y, x])


@kernel
def diffuse(old: Floats, new: Floats) -> None:
    for row in prange(pb.SIDE):
        y = np.int64(row)
        down = y + 1 if y < LAST else 0
        new[y, 0] = cell(old, y, 0, down, 1)
        for x in range(1, LAST):
            new[y, x] = cell(old, y, x, down, x + 1)
        new[y, LAST] = cell(old, y, LAST, down, 0)


def heat() -> Workload:
    t = pb.heat_start(), pb.heat_start()
    return Workload(lambda i: diffuse(t[i % 2], t[1 - i % 2]), lambda n: t[n % 2][0, 0])


@kernel
def count(keys: Ints, weights: Floats, partial: Floats) -> None:
    threads = len(partial)
    for t in prange(threads):
        own = partial[t]
        first, end = t * pb.ROWS // threads, (t + 1) * pb.ROWS // threads
        own_keys, own_weights = keys[first:end], weights[first:end]
        for i in range(len(own_keys)):
            own[own_keys[i]] += own_weights[i]


def histogram() -> Workload:
    keys, weights = pb.histogram_rows()
    bins = np.empty(pb.BINS, f32)

    def step(_: int) -> None:
        partial = np.zeros((get_num_threads(), pb.BINS), f32)  # one per thread
        count(keys, weights, partial)
        partial.sum(axis=0, out=bins)

    return Workload(step, lambda _: bins.sum(dtype=float) / pb.ROWS)


@kernel
def advance(p: Floats, v: Floats) -> None:
    for i in prange(pb.BODIES):
        ax, ay, az = f32(0), f32(0), f32(0)
        for j in range(pb.BODIES):
            dx, dy, dz = p[0, j] - p[0, i], p[1, j] - p[1, i], p[2, j] - p[2, i]
            r2 = dx * dx + dy * dy + dz * dz + f32(pb.SOFTENING)
            w = f32(1) / (r2 * np.sqrt(r2))
            ax += w * dx
            ay += w * dy
            az += w * dz
        v[0, i] += ax * f32(pb.DT / pb.BODIES)
        v[1, i] += ay * f32(pb.DT / pb.BODIES)
        v[2, i] += az * f32(pb.DT / pb.BODIES)


def nbody() -> Workload:
    p = pb.body_positions()
    v = np.zeros_like(p)

    def step(_: int) -> None:
        advance(p, v)
        np.add(p, v * pb.DT, out=p)

    return Workload(step, lambda _: (v * v).sum(dtype=float) / pb.BODIES)


@serial
def trace(spheres: Floats, px: int, py: int) -> tuple[f32, f32, f32]:
    """The radiance of one path, in scalars: small arrays would be allocated."""
    ox, oy, oz = f32(pb.CAMERA[0]), f32(pb.CAMERA[1]), f32(pb.CAMERA[2])
    dx = (f32(px) + f32(np.random.random())) / f32(pb.PIXELS) - f32(0.5)
    dy = f32(0.5) - (f32(py) + f32(np.random.random())) / f32(pb.PIXELS)
    dz = f32(-1)
    red, green, blue = f32(0), f32(0), f32(0)
    tr, tg, tb = f32(1), f32(1), f32(1)  # throughput
    for _ in range(pb.BOUNCES):
        scale = f32(1) / np.sqrt(dx * dx + dy * dy + dz * dz + f32(1e-20))
        dx, dy, dz = dx * scale, dy * scale, dz * scale
        nearest, hit = f32(1e30), -1
        for k in range(pb.SPHERES):
            cx, cy, cz = spheres[k, 0] - ox, spheres[k, 1] - oy, spheres[k, 2] - oz
            mid, radius = cx * dx + cy * dy + cz * dz, spheres[k, 3]
            disc = mid * mid - (cx * cx + cy * cy + cz * cz - radius * radius)
            if disc > f32(0):
                t = mid - np.sqrt(disc)
                if f32(pb.T_MIN) < t < nearest:
                    nearest, hit = t, k
        if hit < 0:
            red += tr * f32(pb.SKY[0])
            green += tg * f32(pb.SKY[1])
            blue += tb * f32(pb.SKY[2])
            break
        glow, radius = spheres[hit, 7], spheres[hit, 3]
        red, green, blue = red + tr * glow, green + tg * glow, blue + tb * glow
        tr, tg, tb = tr * spheres[hit, 4], tg * spheres[hit, 5], tb * spheres[hit, 6]
        ox, oy, oz = ox + nearest * dx, oy + nearest * dy, oz + nearest * dz
        z = f32(1) - f32(2) * f32(np.random.random())
        phi = f32(2 * np.pi) * f32(np.random.random())
        r = np.sqrt(abs(f32(1) - z * z))
        dx = (ox - spheres[hit, 0]) / radius + r * np.cos(phi)
        dy = (oy - spheres[hit, 1]) / radius + r * np.sin(phi)
        dz = (oz - spheres[hit, 2]) / radius + z
    return red, green, blue


@kernel
def render(image: Floats, spheres: Floats) -> None:
    for py in prange(pb.PIXELS):
        for px in range(pb.PIXELS):
            red, green, blue = trace(spheres, px, py)
            image[py, px, 0] += red
            image[py, px, 1] += green
            image[py, px, 2] += blue


def tracer() -> Workload:
    image, spheres = np.zeros((pb.PIXELS, pb.PIXELS, 3), f32), pb.sphere_table()

    def step(_: int) -> None:
        with parallel_chunksize(8):  # rows of sky are cheaper than rows of ground
            render(image, spheres)

    return Workload(step, lambda n: image[..., 1].mean(dtype=float) / n)


if __name__ == "__main__":
    workloads = (pi, ink, options, ising, heat, histogram, nbody, tracer, *MODELS)
    main("numba_plain", {w.__name__: w for w in workloads})
