"""NumPy baseline: one thread, float32, in place and in cache-sized blocks."""

import numpy as np
import problems as pb
from driver import Workload, main
from numpy.typing import NDArray
from problems import Floats

f32 = np.float32
rng = np.random.Generator(np.random.SFC64(1))  # the fastest bit generator

# Freeing one large array makes glibc reuse memory for temporaries, not remap it.
np.empty(1 << 24, np.uint8)

BLOCK = 1 << 15
HALF = pb.SIDE // 2


def words(n: int) -> NDArray[np.uint32]:
    """An even number of random 32-bit words."""
    return rng.bit_generator.random_raw(n // 2).view(np.uint32)


def uniforms(n: int) -> Floats:
    """An even number of uniforms; faster than Generator.random."""
    w = words(n)
    w >>= 8
    u = w.view(np.int32).astype(f32)
    u *= 2.0**-24
    return u


def normals(n: int, sigma: float) -> Floats:
    """Shape (2, n). Box-Muller is vectorised, and standard_normal is not."""
    r, angle = uniforms(2 * n).reshape(2, n)
    np.log(np.subtract(1, r, out=r), out=r)
    r *= -2 * sigma**2
    np.sqrt(r, out=r)
    angle *= 2 * np.pi
    z = np.empty((2, n), f32)
    np.cos(angle, out=z[0])
    np.sin(angle, out=z[1])
    z *= r
    return z


def pi() -> Workload:
    hits = 0

    def step(_: int) -> None:
        nonlocal hits
        hits = 0
        for _ in range(pb.DARTS // BLOCK):
            u = uniforms(2 * BLOCK).reshape(2, BLOCK)
            u *= u
            u[0] += u[1]
            hits += int(np.count_nonzero(u[0] < 1))

    return Workload(step, lambda _: 4 * hits / pb.DARTS)


def ink() -> Workload:
    p = np.zeros((2, pb.PARTICLES), f32)

    def step(_: int) -> None:
        for i in range(0, pb.PARTICLES, BLOCK):
            p[:, i : i + BLOCK] += normals(BLOCK, pb.INK_SIGMA)

    return Workload(step, lambda n: (p * p).sum(dtype=float) / pb.PARTICLES / n)


def options() -> Workload:
    price = 0.0

    def step(_: int) -> None:
        nonlocal price
        payoff = 0.0
        for _ in range(pb.PATHS // BLOCK):
            spot, total = np.full(BLOCK, pb.SPOT, f32), np.zeros(BLOCK, f32)
            for _ in range(pb.DATES // 2):
                z = normals(BLOCK, pb.SHOCK)
                z += pb.DRIFT
                for growth in np.exp(z, out=z):
                    spot *= growth
                    total += spot
            payoff += float(np.maximum(total / pb.DATES - pb.STRIKE, 0).sum())
        price = payoff * pb.DISCOUNT / pb.PATHS

    return Workload(step, lambda _: price)


def ising() -> Workload:
    # One packed array per colour, each with a halo row above and below.
    spins = np.ones((2, pb.SIDE + 2, HALF), np.int32)
    rows = BLOCK // HALF
    limit_4, limit_8 = int(pb.ACCEPT_4 * 2**32), int(pb.ACCEPT_8 * 2**32)

    def step(_: int) -> None:
        for colour in range(2):
            own, other = spins[colour], spins[1 - colour]
            other[0], other[-1] = other[-2], other[1]
            left, right = slice(colour, None, 2), slice(1 - colour, None, 2)
            for y in range(1, pb.SIDE, rows):
                s, level = own[y : y + rows], other[y : y + rows]
                e = other[y - 1 : y + rows - 1] + other[y + 1 : y + rows + 1]
                e += level
                e[left, 1:] += level[left, :-1]
                e[left, 0] += level[left, -1]
                e[right, :-1] += level[right, 1:]
                e[right, -1] += level[right, 0]
                e *= s  # half of dE
                w = words(BLOCK).reshape(rows, HALF)
                flip = (e <= 0) | (w < limit_8) | ((e == 2) & (w < limit_4))
                s *= 1 - 2 * flip.view(np.int8)

    return Workload(step, lambda _: spins[:, 1:-1].mean())


def heat() -> Workload:
    t = np.pad(pb.heat_start(), 1)  # with a halo
    buffers, width = (t, t.copy()), pb.SIDE + 2
    first, end = width + 1, t.size - width - 1
    around = np.empty(BLOCK, f32)

    def step(i: int) -> None:
        t = buffers[i % 2]
        t[0], t[-1] = t[-2], t[1]
        t[:, 0], t[:, -1] = t[:, -2], t[:, 1]
        old, new = t.ravel(), buffers[1 - i % 2].ravel()
        for a in range(first, end, BLOCK):
            b = min(a + BLOCK, end)
            total = np.add(old[a - 1 : b - 1], old[a + 1 : b + 1], out=around[: b - a])
            total += old[a - width : b - width]
            total += old[a + width : b + width]
            total *= pb.DIFFUSION
            out = np.multiply(old[a:b], 1 - 4 * pb.DIFFUSION, out=new[a:b])
            out += total

    return Workload(step, lambda n: buffers[n % 2][1, 1])


def histogram() -> Workload:
    keys, weights = pb.histogram_rows()
    bins = np.empty(pb.BINS, f32)

    def step(_: int) -> None:
        bins.fill(0)
        for i in range(0, pb.ROWS, BLOCK):
            np.add.at(bins, keys[i : i + BLOCK], weights[i : i + BLOCK])

    return Workload(step, lambda _: bins.sum(dtype=float) / pb.ROWS)


def nbody() -> Workload:
    p = pb.body_positions()
    v = np.zeros_like(p)
    rows = BLOCK // pb.BODIES

    def step(_: int) -> None:
        for i in range(0, pb.BODIES, rows):
            d = p[:, None, :] - p[:, i : i + rows, None]
            r2 = np.einsum("aij,aij->ij", d, d)
            r2 += pb.SOFTENING
            r2 *= np.sqrt(r2)
            w = np.divide(pb.DT / pb.BODIES, r2, out=r2)
            v[:, i : i + rows] += np.vecdot(d, w)
        np.add(p, v * pb.DT, out=p)

    return Workload(step, lambda _: (v * v).sum(dtype=float) / pb.BODIES)


def dot(a: Floats, b: Floats) -> Floats:
    return np.einsum("ai,ai->i", a, b)


def trace(image: Floats, spheres: Floats, pixel: NDArray[np.intp]) -> None:
    """Add one path to each given pixel, dropping rays as they end."""
    n = len(pixel)
    u = uniforms(2 * n).reshape(2, n)
    d = np.full((3, n), -1, f32)
    d[0] = ((pixel % pb.PIXELS).astype(f32) + u[0]) / pb.PIXELS - 0.5
    d[1] = 0.5 - ((pixel // pb.PIXELS).astype(f32) + u[1]) / pb.PIXELS
    o = np.repeat(np.array(pb.CAMERA, f32)[:, None], n, axis=1)
    throughput = np.ones((3, n), f32)
    for _ in range(pb.BOUNCES):
        d /= np.sqrt(dot(d, d) + 1e-20)
        nearest, hit = np.full(n, np.inf, f32), np.full(n, -1)
        for k, sphere in enumerate(spheres):
            to_centre = sphere[:3, None] - o
            mid = dot(to_centre, d)
            t = mid - np.sqrt(mid * mid - dot(to_centre, to_centre) + sphere[3] ** 2)
            closer = np.flatnonzero((t > pb.T_MIN) & (t < nearest))
            nearest[closer], hit[closer] = t[closer], k
        for c, sky in enumerate(pb.SKY):  # index -1 is the sky
            light = np.append(spheres[:, 7], f32(sky)).take(hit)
            np.add.at(image[c], pixel, throughput[c] * light)

        live = np.flatnonzero(hit >= 0)
        n, pixel, sphere = len(live), pixel[live], spheres.T.take(hit[live], axis=1)
        o = (o + nearest * d).take(live, axis=1)
        throughput = throughput.take(live, axis=1) * sphere[4:7]
        u = uniforms(2 * n).reshape(2, n)
        z, phi = 1 - 2 * u[0], 2 * np.pi * u[1]
        r = np.sqrt(1 - z * z)
        d = (o - sphere[:3]) / sphere[3]
        d += (r * np.cos(phi), r * np.sin(phi), z)


def tracer() -> Workload:
    image, spheres = np.zeros((3, pb.PIXELS**2), f32), pb.sphere_table()
    blocks = np.arange(pb.PIXELS**2).reshape(-1, BLOCK)

    def step(_: int) -> None:
        with np.errstate(invalid="ignore"):  # a miss is a NaN distance
            for pixel in blocks:
                trace(image, spheres, pixel)

    return Workload(step, lambda n: image[1].mean(dtype=float) / n)


if __name__ == "__main__":
    workloads = (pi, ink, options, ising, heat, histogram, nbody, tracer)
    main("numpy_plain", {w.__name__: w for w in workloads})
