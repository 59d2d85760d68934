"""Numba baseline: parallel, fast-math, every hot loop written to vectorise.

Numba's own generator and its log, exp, sin and cos are scalar calls, so an
inlined Philox4x32-10 and short polynomials stand in for them.
"""

import math

import numpy as np
import problems as pb
from driver import Workload, main
from numba import get_num_threads, njit, prange
from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint32 as u32
from numpy import uint64 as u64
from problems import Floats, Ints

kernel = njit(parallel=True, fastmath=True, error_model="numpy")
serial = njit(fastmath=True, error_model="numpy")
inline = njit(fastmath=True, error_model="numpy", forceinline=True)

HALF = pb.SIDE // 2


@inline
def philox(a: int, b: int, c: int) -> tuple[u32, u32, u32, u32]:
    """Four random words for the counter (a, b, c, 0), computed in 64-bit lanes."""
    low = u64(0xFFFFFFFF)
    c0, c1, c2, c3 = u64(a), u64(b), u64(c), u64(0)
    for r in range(10):
        p0 = (c0 & low) * u64(pb.PHILOX_M0)
        p1 = (c2 & low) * u64(pb.PHILOX_M1)
        c0 = (p1 >> u64(32)) ^ c1 ^ u64(1 + r * pb.PHILOX_W0)
        c2 = (p0 >> u64(32)) ^ c3 ^ u64(2 + r * pb.PHILOX_W1)
        c1, c3 = p1, p0
    return u32(c0), u32(c1), u32(c2), u32(c3)


@inline
def uniform(word: u32) -> f32:
    return f32(i32(word >> u32(8))) * f32(2.0**-24)


@inline
def horner(poly: tuple[float, ...], x: f32) -> f32:
    y = f32(poly[0])
    for k in range(1, len(poly)):
        y = y * x + f32(poly[k])
    return y


@inline
def log(x: f32) -> f32:
    bits = f32(x).view(i32)
    e = i32(i32(bits - 0x3F3504F3) >> 23)  # leaves m in [sqrt(1/2), sqrt(2))
    m = i32(bits - (e << 23)).view(f32)
    s = (m - f32(1)) / (m + f32(1))
    return s * horner(pb.LOG_POLY, s * s) + f32(e) * f32(math.log(2))


@inline
def exp(x: f32) -> f32:
    y = x * f32(1 / math.log(2))
    n = np.rint(y)
    return horner(pb.EXP2_POLY, y - n) * i32((i32(n) + 127) << 23).view(f32)


@inline
def circle(u: f32) -> tuple[f32, f32]:
    """Cosine and sine of 2*pi*u, from those of the half angle."""
    h = u - f32(0.5)
    s, c = h * horner(pb.SIN_POLY, h * h), horner(pb.COS_POLY, h * h)
    return f32(2) * s * s - f32(1), f32(-2) * s * c


@inline
def normals(a: u32, b: u32) -> tuple[f32, f32]:
    """Box-Muller."""
    r = np.sqrt(f32(-2) * log(f32(1) - uniform(a)))
    c, s = circle(uniform(b))
    return r * c, r * s


@inline
def in_circle(a: u32, b: u32) -> bool:
    x, y = uniform(a), uniform(b)
    return x * x + y * y < f32(1)


@kernel
def pi_step(step: int) -> int:
    hits = 0
    for i in prange(pb.DARTS // 2):
        a, b, c, d = philox(i, step, 0)
        hits += in_circle(a, b) + in_circle(c, d)
    return hits


def pi() -> Workload:
    hits = 0

    def step(i: int) -> None:
        nonlocal hits
        hits = pi_step(i)

    return Workload(step, lambda _: 4 * hits / pb.DARTS)


@kernel
def ink_step(x: Floats, y: Floats, step: int) -> None:
    half, sigma = pb.PARTICLES // 2, f32(pb.INK_SIGMA)
    for i in prange(half):
        a, b, c, d = philox(i, step, 0)
        dx, dy = normals(a, b)
        x[i] += sigma * dx
        y[i] += sigma * dy
        dx, dy = normals(c, d)
        x[i + u64(half)] += sigma * dx
        y[i + u64(half)] += sigma * dy


def ink() -> Workload:
    x, y = np.zeros((2, pb.PARTICLES), f32)
    return Workload(lambda i: ink_step(x, y, i), lambda n: (x * x + y * y).mean(dtype=float) / n)


@serial
def options_block(first: int, size: int, step: int) -> f32:
    """Summed payoff of `size` paths, advanced together four dates at a time."""
    drift, shock = f32(pb.DRIFT), f32(pb.SHOCK)
    spot, total = np.full(size, pb.SPOT, f32), np.zeros(size, f32)
    for date in range(pb.DATES // 4):
        for i in range(size):
            a, b, c, d = philox(first + i, step, date)
            z0, z1 = normals(a, b)
            z2, z3 = normals(c, d)
            s0 = spot[i] * exp(drift + shock * z0)
            s1 = s0 * exp(drift + shock * z1)
            s2 = s1 * exp(drift + shock * z2)
            s3 = s2 * exp(drift + shock * z3)
            spot[i] = s3
            total[i] += s0 + s1 + s2 + s3
    payoff = f32(0)
    for i in range(size):
        payoff += max(total[i] * f32(1 / pb.DATES) - f32(pb.STRIKE), f32(0))
    return payoff


@kernel
def options_step(step: int) -> float:
    size, payoff = 1024, 0.0
    for block in prange(pb.PATHS // size):
        payoff += options_block(i32(block) * size, size, step)
    return payoff * pb.DISCOUNT / pb.PATHS


def options() -> Workload:
    price = 0.0

    def step(i: int) -> None:
        nonlocal price
        price = options_step(i)

    return Workload(step, lambda _: price)


@inline
def metropolis(spin: i32, around: i32, word: u32) -> i32:
    half_de = i32(spin * around)
    limit = u32(pb.ACCEPT_4 * 2**32) if half_de == 2 else u32(pb.ACCEPT_8 * 2**32)
    return i32(-spin) if (half_de <= 0) | (word < limit) else spin


@serial
def ising_row(own: Ints, other: Ints, y: int, colour: int, step: int) -> None:
    quarter = HALF // 4
    words = np.empty(HALF, u32)
    for i in range(quarter):
        a, b, c, d = philox(y * quarter + i, step, colour)
        words[i], words[i + quarter] = a, b
        words[i + 2 * quarter], words[i + 3 * quarter] = c, d
    spins, level = own[y], other[y]
    up, down = other[y - 1], other[(y + 1) % pb.SIDE]
    # The fourth neighbour is one place to the right or left, by row parity.
    if (y + colour) & 1:
        for x in range(HALF - 1):
            around = up[x] + down[x] + level[x] + level[x + 1]
            spins[x] = metropolis(spins[x], around, words[x])
        edge, wrapped = HALF - 1, 0
    else:
        for x in range(HALF - 1):
            around = up[x + 1] + down[x + 1] + level[x + 1] + level[x]
            spins[x + 1] = metropolis(spins[x + 1], around, words[x + 1])
        edge, wrapped = 0, HALF - 1
    around = up[edge] + down[edge] + level[edge] + level[wrapped]
    spins[edge] = metropolis(spins[edge], around, words[edge])


@kernel
def ising_sweep(own: Ints, other: Ints, colour: int, step: int) -> None:
    for y in prange(pb.SIDE):
        ising_row(own, other, np.int64(y), colour, step)


def ising() -> Workload:
    spins = np.ones((2, pb.SIDE, HALF), i32)  # one packed array per colour

    def step(i: int) -> None:
        ising_sweep(spins[0], spins[1], 0, i)
        ising_sweep(spins[1], spins[0], 1, i)

    return Workload(step, lambda _: spins.mean())


@inline
def diffuse(t: f32, around: f32) -> f32:
    return t + f32(pb.DIFFUSION) * (around - f32(4) * t)


# Kept out of the parallel loop, where Numba drops the last store to the row view.
@serial
def heat_row(old: Floats, new: Floats, y: int) -> None:
    last = pb.SIDE - 1
    up, t, down, out = old[y - 1], old[y], old[(y + 1) % pb.SIDE], new[y]
    for x in range(last - 1):
        out[x + 1] = diffuse(t[x + 1], up[x + 1] + down[x + 1] + t[x] + t[x + 2])
    out[0] = diffuse(t[0], up[0] + down[0] + t[last] + t[1])
    out[last] = diffuse(t[last], up[last] + down[last] + t[last - 1] + t[0])


@kernel
def heat_step(old: Floats, new: Floats) -> None:
    for y in prange(pb.SIDE):
        heat_row(old, new, np.int64(y))


def heat() -> Workload:
    t = pb.heat_start(), np.empty((pb.SIDE, pb.SIDE), f32)
    return Workload(lambda i: heat_step(t[i % 2], t[1 - i % 2]), lambda n: t[n % 2][0, 0])


@serial
def histogram_part(keys: Ints, weights: Floats, bins: Floats) -> None:
    for b in range(pb.BINS):
        bins[b] = 0
    for i in range(len(keys)):
        bins[u32(keys[i])] += weights[i]  # unsigned skips the wraparound test


@kernel
def histogram_step(keys: Ints, weights: Floats, partial: Floats) -> None:
    threads = len(partial)
    for t in prange(threads):
        first, end = pb.ROWS * i32(t) // threads, pb.ROWS * (i32(t) + 1) // threads
        histogram_part(keys[first:end], weights[first:end], partial[t])


def histogram() -> Workload:
    keys, weights = pb.histogram_rows()
    bins = np.empty(pb.BINS, f32)
    # One histogram per thread, padded so that the cores do not contend for lines.
    partial = np.empty((get_num_threads(), 2 * pb.BINS), f32)

    def step(_: int) -> None:
        histogram_step(keys, weights, partial)
        partial[:, : pb.BINS].sum(axis=0, out=bins)

    return Workload(step, lambda _: bins.sum(dtype=float) / pb.ROWS)


@kernel
def nbody_kick(p: Floats, v: Floats) -> None:
    kick = f32(pb.DT / pb.BODIES)
    for i in prange(pb.BODIES):
        ax = ay = az = f32(0)
        for j in range(pb.BODIES):
            dx, dy, dz = p[0, j] - p[0, i], p[1, j] - p[1, i], p[2, j] - p[2, i]
            inv = f32(1) / np.sqrt(dx * dx + dy * dy + dz * dz + f32(pb.SOFTENING))
            w = inv * inv * inv
            ax += w * dx
            ay += w * dy
            az += w * dz
        v[0, i] += kick * ax
        v[1, i] += kick * ay
        v[2, i] += kick * az


def nbody() -> Workload:
    p = pb.body_positions()
    v = np.zeros_like(p)

    def step(_: int) -> None:
        nbody_kick(p, v)
        np.add(p, v * f32(pb.DT), out=p)

    return Workload(step, lambda _: (v * v).sum(dtype=float) / pb.BODIES)


@inline
def normalize(x: f32, y: f32, z: f32) -> tuple[f32, f32, f32]:
    inv = f32(1) / np.sqrt(x * x + y * y + z * z + f32(1e-20))
    return x * inv, y * inv, z * inv


@serial
def trace_row(image: Floats, spheres: Floats, py: int, step: int) -> None:
    """Trace one row as a wavefront: vector passes, then pack the live rays."""
    n = pb.PIXELS
    ox, oy, oz = np.empty(n, f32), np.empty(n, f32), np.empty(n, f32)
    dx, dy, dz = np.empty(n, f32), np.empty(n, f32), np.empty(n, f32)
    red, green, blue = np.ones(n, f32), np.ones(n, f32), np.ones(n, f32)
    nearest, hit, pixel = np.empty(n, f32), np.empty(n, i32), np.empty(n, u32)
    for i in range(n):
        a, b, _, _ = philox(py * n + i, step, 0)
        x = (f32(i32(i)) + uniform(a)) * f32(1 / n) - f32(0.5)
        y = f32(0.5) - (f32(py) + uniform(b)) * f32(1 / n)
        ox[i], oy[i], oz[i] = pb.CAMERA
        dx[i], dy[i], dz[i] = normalize(x, y, f32(-1))
        pixel[i] = i

    for bounce in range(1, pb.BOUNCES + 1):
        for i in range(n):
            nearest[i], hit[i] = 1e30, -1
        for s in range(len(spheres)):
            cx, cy, cz, r = spheres[s, 0], spheres[s, 1], spheres[s, 2], spheres[s, 3]
            for i in range(n):
                x, y, z = cx - ox[i], cy - oy[i], cz - oz[i]
                mid = x * dx[i] + y * dy[i] + z * dz[i]
                disc = mid * mid - (x * x + y * y + z * z - r * r)
                t = mid - np.sqrt(abs(disc))
                if (disc > 0) & (t > f32(pb.T_MIN)) & (t < nearest[i]):
                    nearest[i], hit[i] = t, s

        live = u64(0)
        for i in range(n):
            px = pixel[i]
            if hit[i] < 0:
                image[py, px, 0] += red[i] * f32(pb.SKY[0])
                image[py, px, 1] += green[i] * f32(pb.SKY[1])
                image[py, px, 2] += blue[i] * f32(pb.SKY[2])
                continue
            k, t = u32(hit[i]), nearest[i]
            emission = spheres[k, 7]
            if emission > 0:
                image[py, px, 0] += red[i] * emission
                image[py, px, 1] += green[i] * emission
                image[py, px, 2] += blue[i] * emission
            red[live] = red[i] * spheres[k, 4]
            green[live] = green[i] * spheres[k, 5]
            blue[live] = blue[i] * spheres[k, 6]
            x, y, z = ox[i] + t * dx[i], oy[i] + t * dy[i], oz[i] + t * dz[i]
            ox[live], oy[live], oz[live], pixel[live] = x, y, z, px
            inv = f32(1) / spheres[k, 3]  # the direction holds the normal for now
            dx[live] = (x - spheres[k, 0]) * inv
            dy[live] = (y - spheres[k, 1]) * inv
            dz[live] = (z - spheres[k, 2]) * inv
            live += u64(1)

        n = np.int64(live)
        if n == 0 or bounce == pb.BOUNCES:
            break
        for i in range(n):
            a, b, _, _ = philox(py * pb.PIXELS + pixel[i], step, bounce)
            z = f32(1) - f32(2) * uniform(a)
            r = np.sqrt(abs(f32(1) - z * z))
            x, y = circle(uniform(b))
            dx[i], dy[i], dz[i] = normalize(dx[i] + r * x, dy[i] + r * y, dz[i] + z)


@kernel
def tracer_step(image: Floats, spheres: Floats, step: int) -> None:
    for i in prange(pb.PIXELS):
        # An odd stride deals cheap sky rows and costly ground rows to every thread.
        trace_row(image, spheres, np.int64(i) * 197 % pb.PIXELS, step)


def tracer() -> Workload:
    image, spheres = np.zeros((pb.PIXELS, pb.PIXELS, 3), f32), pb.sphere_table()
    return Workload(
        lambda i: tracer_step(image, spheres, i),
        lambda n: image[..., 1].mean(dtype=float) / n,
    )


if __name__ == "__main__":
    workloads = (pi, ink, options, ising, heat, histogram, nbody, tracer)
    main("numba_tuned", {w.__name__: w for w in workloads})
