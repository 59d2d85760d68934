"""Taichi baseline on the CPU: parallel over blocks, with serial loops that vectorise.

ti.random and Taichi's log, exp, sin and cos are scalar calls, so an inlined
Philox4x32-10 and short polynomials stand in for them.
"""

import contextlib
import math
import os
import sys

import numpy as np
import problems as pb
from driver import Workload, main

os.environ["TI_SKIP_VERSION_CHECK"] = "ON"  # no network call
os.environ["TI_ENABLE_PYBUF"] = "0"  # no notice about the redirected stdout

with contextlib.redirect_stdout(sys.stderr):  # keep the banner off stdout
    import taichi as ti
    from taichi.math import vec2, vec3

    ti.init(
        arch=ti.cpu,
        default_fp=ti.f32,
        fast_math=True,
        offline_cache=False,
        # Otherwise a parallel loop of up to 512 blocks runs on one thread.
        make_cpu_multithreading_loop=False,
        default_cpu_block_dim=8,
        # With one worker per core, short kernels often end up sharing a core.
        cpu_max_num_threads=2 * pb.CORES,
    )

Words = ti.types.vector(4, ti.u32)

BLOCK = 1024
LN2 = math.log(2)
HALF = pb.SIDE // 2

anchor = ti.field(ti.i32, 1 << 15)


@ti.func
def hoist(block: ti.i32):
    """Touch a field before a serial loop, so that its base address is loaded once.

    Otherwise the address is reloaded after every store and the loop stays scalar.
    """
    anchor[block * 16] = 0


@ti.func
def philox(a: ti.i32, b: ti.i32, c: ti.i32) -> Words:
    """Four random words for the counter (a, b, c, 0)."""
    c0, c1, c2, c3 = ti.u32(a), ti.u32(b), ti.u32(c), ti.u32(0)
    for k0, k1 in ti.static(pb.PHILOX_KEYS):
        p0 = ti.u64(c0) * ti.u64(pb.PHILOX_M0)
        p1 = ti.u64(c2) * ti.u64(pb.PHILOX_M1)
        c0 = ti.u32(p1 >> 32) ^ c1 ^ ti.u32(k0)
        c2 = ti.u32(p0 >> 32) ^ c3 ^ ti.u32(k1)
        c1, c3 = ti.u32(p1), ti.u32(p0)
    return Words(c0, c1, c2, c3)


@ti.func
def uniform(word: ti.u32) -> ti.f32:
    return ti.f32(ti.i32(word >> 8)) * 2.0**-24


@ti.func
def horner(poly: ti.template(), x: ti.f32) -> ti.f32:
    y = 0.0
    for c in ti.static(poly):
        y = y * x + c
    return y


@ti.func
def log(x: ti.f32) -> ti.f32:
    bits = ti.bit_cast(x, ti.i32)
    e = (bits - 0x3F3504F3) >> 23  # leaves m in [sqrt(1/2), sqrt(2))
    m = ti.bit_cast(bits - (e << 23), ti.f32)
    s = (m - 1) / (m + 1)
    return s * horner(pb.LOG_POLY, s * s) + e * LN2


@ti.func
def exp(x: ti.f32) -> ti.f32:
    y = x * (1 / LN2)
    biased = ti.i32(y + 127.5)
    return horner(pb.EXP2_POLY, y - (biased - 127)) * ti.bit_cast(biased << 23, ti.f32)


@ti.func
def circle(u: ti.f32) -> vec2:
    """Cosine and sine of 2*pi*u, from those of the half angle."""
    h = u - 0.5
    s, c = h * horner(pb.SIN_POLY, h * h), horner(pb.COS_POLY, h * h)
    return vec2(2 * s * s - 1, -2 * s * c)


@ti.func
def normals(a: ti.u32, b: ti.u32) -> vec2:
    """Box-Muller."""
    return ti.sqrt(-2 * log(1 - uniform(a))) * circle(uniform(b))


def pi() -> Workload:
    hits = 0

    @ti.kernel
    def throw(step: ti.i32) -> ti.i32:
        total = 0
        for block in range(pb.DARTS // 2 // BLOCK):
            count = 0
            for i in range(BLOCK):
                w = philox(block * BLOCK + i, step, 0)
                for k in ti.static(0, 2):
                    x, y = uniform(w[k]), uniform(w[k + 1])
                    count += ti.select(x * x + y * y < 1, 1, 0)
            total += count
        return total

    def step(i: int) -> None:
        nonlocal hits
        hits = throw(i)

    return Workload(step, lambda _: 4 * hits / pb.DARTS)


def ink() -> Workload:
    p = ti.field(ti.f32, (2, pb.PARTICLES))
    half = pb.PARTICLES // 2

    @ti.kernel
    def walk(step: ti.i32):
        for block in range(half // BLOCK):
            hoist(block)
            for j in range(BLOCK):
                i = block * BLOCK + j
                w = philox(i, step, 0)
                for k in ti.static(range(2)):
                    d = pb.INK_SIGMA * normals(w[2 * k], w[2 * k + 1])
                    # Plain stores: += on a field is atomic.
                    p[0, i + k * half] = p[0, i + k * half] + d.x
                    p[1, i + k * half] = p[1, i + k * half] + d.y

    def step(i: int) -> None:
        walk(i)
        ti.sync()

    return Workload(step, lambda n: 2 * np.square(p.to_numpy()).mean(dtype=float) / n)


def options() -> Workload:
    spot, total = ti.field(ti.f32, pb.PATHS), ti.field(ti.f32, pb.PATHS)
    price = 0.0

    @ti.kernel
    def simulate(step: ti.i32) -> ti.f32:
        mean = 0.0
        for block in range(pb.PATHS // BLOCK):
            hoist(block)
            first = block * BLOCK
            for i in range(first, first + BLOCK):
                spot[i], total[i] = pb.SPOT, 0.0
            for date in range(pb.DATES // 4):
                for i in range(first, first + BLOCK):
                    w = philox(i, step, date)
                    s, running = spot[i], total[i]
                    for k in ti.static(0, 2):
                        z = normals(w[k], w[k + 1])
                        for j in ti.static(range(2)):
                            s *= exp(pb.DRIFT + pb.SHOCK * z[j])
                            running += s
                    spot[i], total[i] = s, running
            payoff = 0.0
            for i in range(first, first + BLOCK):
                payoff += ti.max(total[i] / pb.DATES - pb.STRIKE, 0.0)
            mean += payoff / pb.PATHS
        return mean * pb.DISCOUNT

    def step(i: int) -> None:
        nonlocal price
        price = simulate(i)

    return Workload(step, lambda _: price)


def ising() -> Workload:
    spins = ti.field(ti.i32, (2, pb.SIDE, HALF))  # one packed array per colour
    quarter = HALF // 4
    limit_4, limit_8 = int(pb.ACCEPT_4 * 2**32), int(pb.ACCEPT_8 * 2**32)
    beside = ti.field(ti.i32, (pb.SIDE // 64, HALF))  # scratch, one row per band
    spins.fill(1)

    @ti.kernel
    def sweep(step: ti.i32):
        for colour in ti.static(range(2)):
            ti.loop_config(block_dim=1)
            for band in range(pb.SIDE // 64):
                hoist(band)
                for y in range(band * 64, band * 64 + 64):
                    other = ti.static(1 - colour)
                    up, down = (y - 1) & (pb.SIDE - 1), (y + 1) & (pb.SIDE - 1)
                    # The fourth neighbour is to the right or left, by row parity.
                    right = (y + colour) & 1
                    for x in range(HALF - 1):
                        beside[band, x + 1 - right] = spins[other, y, x + right]
                    edge = right * (HALF - 1)
                    beside[band, edge] = spins[other, y, HALF - 1 - edge]
                    for i in range(quarter):
                        w = philox(y * quarter + i, step, colour)
                        for k in ti.static(range(4)):
                            x = i + k * quarter
                            s = spins[colour, y, x]
                            around = spins[other, up, x] + spins[other, down, x]
                            e = s * (around + spins[other, y, x] + beside[band, x])
                            limit = ti.select(e == 2, ti.u32(limit_4), ti.u32(limit_8))
                            flip = (e <= 0) | (w[k] < limit)
                            spins[colour, y, x] = ti.select(flip, -s, s)

    def step(i: int) -> None:
        sweep(i)
        ti.sync()

    return Workload(step, lambda _: spins.to_numpy().mean())


def heat() -> Workload:
    t = [ti.field(ti.f32, (pb.SIDE, pb.SIDE)) for _ in range(2)]
    t[0].from_numpy(pb.heat_start())
    last = pb.SIDE - 1

    @ti.func
    def cell(old: ti.template(), y: ti.i32, x: ti.i32, w: ti.i32, e: ti.i32) -> ti.f32:
        around = old[(y - 1) & last, x] + old[(y + 1) & last, x] + old[y, w] + old[y, e]
        return old[y, x] + pb.DIFFUSION * (around - 4 * old[y, x])

    @ti.kernel
    def diffuse(old: ti.template(), new: ti.template()):
        for y in range(pb.SIDE):
            new[y, 0] = cell(old, y, 0, last, 1)
            for x in range(1, last):
                new[y, x] = cell(old, y, x, x - 1, x + 1)
            new[y, last] = cell(old, y, last, last - 1, 0)

    def step(i: int) -> None:
        diffuse(t[i % 2], t[1 - i % 2])
        ti.sync()

    return Workload(step, lambda n: t[n % 2][0, 0])


def histogram() -> Workload:
    keys, weights = ti.field(ti.i32, pb.ROWS), ti.field(ti.f32, pb.ROWS)
    parts = 16
    bins = ti.field(ti.f32, pb.BINS)
    partial = ti.field(ti.f32, (parts, 2 * pb.BINS))  # padded against contention
    size = pb.ROWS // parts
    for field, column in zip((keys, weights), pb.histogram_rows(), strict=True):
        field.from_numpy(column)

    @ti.kernel
    def count():
        ti.loop_config(block_dim=1)
        for part in range(parts):  # a private histogram each, so no atomics
            hoist(part)
            for b in range(pb.BINS):
                partial[part, b] = 0
            for i in range(part * size, (part + 1) * size):
                partial[part, keys[i]] = partial[part, keys[i]] + weights[i]
        ti.loop_config(serialize=True)
        for b in range(pb.BINS):
            total = 0.0
            for part in range(parts):
                total += partial[part, b]
            bins[b] = total

    def step(_: int) -> None:
        count()
        ti.sync()

    return Workload(step, lambda _: bins.to_numpy().sum(dtype=float) / pb.ROWS)


def nbody() -> Workload:
    p = ti.Vector.field(3, ti.f32, pb.BODIES, layout=ti.Layout.SOA)
    v = ti.Vector.field(3, ti.f32, pb.BODIES, layout=ti.Layout.SOA)
    p.from_numpy(pb.body_positions().T)

    @ti.kernel
    def advance():
        for i in range(pb.BODIES):
            own, a = p[i], vec3(0)
            for j in range(pb.BODIES):
                d = p[j] - own
                inv = ti.rsqrt(d.dot(d) + pb.SOFTENING)
                a += inv * inv * inv * d
            v[i] = v[i] + a * (pb.DT / pb.BODIES)
        for i in range(pb.BODIES):
            p[i] = p[i] + v[i] * pb.DT

    def step(_: int) -> None:
        advance()
        ti.sync()

    return Workload(step, lambda _: np.square(v.to_numpy()).sum(dtype=float) / pb.BODIES)


def tracer() -> Workload:
    n, bands = pb.PIXELS, 32
    image = ti.Vector.field(3, ti.f32, n * n)
    spheres = ti.field(ti.f32, (pb.SPHERES, 8))
    # Each band traces a row at a time as a wavefront, in its own scratch.
    rays = ti.field(ti.f32, (bands, 10, n + 16))
    tags = ti.field(ti.i32, (bands, 2, n + 16))
    origin, direction, throughput, nearest, hit, pixel = 0, 3, 6, 9, 0, 1
    spheres.from_numpy(pb.sphere_table())

    @ti.func
    def triple(k: ti.i32, column: ti.template()) -> vec3:
        return vec3([spheres[k, column + c] for c in ti.static(range(3))])

    @ti.func
    def get(band: ti.i32, column: ti.template(), i: ti.i32) -> vec3:
        return vec3([rays[band, column + c, i] for c in ti.static(range(3))])

    @ti.func
    def put(band: ti.i32, column: ti.template(), i: ti.i32, v: vec3):
        for c in ti.static(range(3)):
            rays[band, column + c, i] = v[c]

    @ti.func
    def intersect(band: ti.i32, live: ti.i32):
        for i in range(live):
            o, d = get(band, origin, i), get(band, direction, i)
            best, index = 1e30, -1
            for k in ti.static(range(pb.SPHERES)):
                to_centre = triple(k, 0) - o
                mid = to_centre.dot(d)
                disc = mid * mid - (to_centre.norm_sqr() - spheres[k, 3] ** 2)
                t = mid - ti.sqrt(ti.abs(disc))
                closer = (disc > 0) & (t > pb.T_MIN) & (t < best)
                best, index = ti.select(closer, t, best), ti.select(closer, k, index)
            rays[band, nearest, i], tags[band, hit, i] = best, index

    @ti.func
    def shade(band: ti.i32, live: ti.i32) -> ti.i32:
        """Add light and pack the rays that go on, with the normal as direction."""
        kept = 0
        for i in range(live):
            k, p = tags[band, hit, i], tags[band, pixel, i]
            weight = get(band, throughput, i)
            if k < 0:
                image[p] = image[p] + weight * vec3(pb.SKY)
            else:
                if spheres[k, 7] > 0:
                    image[p] = image[p] + weight * spheres[k, 7]
                travel = rays[band, nearest, i] * get(band, direction, i)
                o = get(band, origin, i) + travel
                put(band, origin, kept, o)
                put(band, direction, kept, (o - triple(k, 0)) / spheres[k, 3])
                put(band, throughput, kept, weight * triple(k, 4))
                tags[band, pixel, kept] = p
                kept += 1
        return kept

    @ti.kernel
    def render(step: ti.i32):
        ti.loop_config(block_dim=1)
        for band in range(bands):
            hoist(band)
            for row in range(n // bands):
                py = row * bands + band
                for i in range(n):
                    w = philox(py * n + i, step, 0)
                    x, y = (i + uniform(w[0])) / n - 0.5, 0.5 - (py + uniform(w[1])) / n
                    put(band, origin, i, vec3(pb.CAMERA))
                    put(band, direction, i, vec3(x, y, -1).normalized())
                    put(band, throughput, i, vec3(1))
                    tags[band, pixel, i] = py * n + i
                live = n
                for bounce in range(1, pb.BOUNCES + 1):
                    intersect(band, live)
                    live = shade(band, live)
                    for i in range(live):
                        w = philox(tags[band, pixel, i], step, bounce)
                        z = 1 - 2 * uniform(w[0])
                        xy = ti.sqrt(ti.abs(1 - z * z)) * circle(uniform(w[1]))
                        d = get(band, direction, i) + vec3(xy, z)
                        put(band, direction, i, d * ti.rsqrt(d.dot(d) + 1e-20))

    def step(i: int) -> None:
        render(i)
        ti.sync()

    return Workload(step, lambda k: image.to_numpy()[:, 1].mean(dtype=float) / k)


if __name__ == "__main__":
    workloads = (pi, ink, options, ising, heat, histogram, nbody, tracer)
    main("taichi_tuned", {w.__name__: w for w in workloads})
