"""Taichi on the CPU as its manual teaches: fields, ti.random and atomic +=.

Kernels that return nothing have no return annotation: Taichi rejects "-> None".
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

    ti.init(arch=ti.cpu, default_fp=ti.f32, fast_math=True, offline_cache=False)

LAST = pb.SIDE - 1


def pi() -> Workload:
    hits = 0

    @ti.kernel
    def throw() -> ti.i32:
        total = 0
        for _ in range(pb.DARTS):
            x, y = ti.random(), ti.random()
            total += ti.select(x * x + y * y < 1, 1, 0)
        return total

    def step(_: int) -> None:
        nonlocal hits
        hits = throw()

    return Workload(step, lambda _: 4 * hits / pb.DARTS)


def ink() -> Workload:
    p = ti.Vector.field(2, ti.f32, pb.PARTICLES)

    @ti.kernel
    def walk():
        for i in range(pb.PARTICLES):
            # A plain store: += on a field is atomic.
            p[i] = p[i] + pb.INK_SIGMA * vec2(ti.randn(), ti.randn())

    def step(_: int) -> None:
        walk()
        ti.sync()

    return Workload(step, lambda n: 2 * np.square(p.to_numpy()).mean(dtype=float) / n)


def options() -> Workload:
    price = 0.0

    @ti.kernel
    def simulate() -> ti.f32:
        payoff = 0.0
        for _ in range(pb.PATHS):
            spot, total = pb.SPOT, 0.0
            for _date in range(pb.DATES):
                spot *= ti.exp(pb.DRIFT + pb.SHOCK * ti.randn())
                total += spot
            payoff += ti.max(total / pb.DATES - pb.STRIKE, 0.0)
        return payoff * pb.DISCOUNT / pb.PATHS

    def step(_: int) -> None:
        nonlocal price
        price = simulate()

    return Workload(step, lambda _: price)


@ti.func
def before(i: ti.i32) -> ti.i32:
    return ti.select(i > 0, i - 1, LAST)


@ti.func
def after(i: ti.i32) -> ti.i32:
    return ti.select(i < LAST, i + 1, 0)


def ising() -> Workload:
    spins = ti.field(ti.i32, (pb.SIDE, pb.SIDE))
    spins.fill(1)

    @ti.kernel
    def sweep(colour: ti.i32):
        for y in range(pb.SIDE):
            for i in range(pb.SIDE // 2):
                x = 2 * i + ((y + colour) & 1)
                s = spins[y, x]
                around = spins[before(y), x] + spins[after(y), x]
                e = s * (around + spins[y, before(x)] + spins[y, after(x)])  # dE / 2
                if e <= 0 or ti.random() < ti.select(e == 2, pb.ACCEPT_4, pb.ACCEPT_8):
                    spins[y, x] = -s

    def step(_: int) -> None:
        sweep(0)
        sweep(1)
        ti.sync()

    return Workload(step, lambda _: spins.to_numpy().mean())


def heat() -> Workload:
    t = [ti.field(ti.f32, (pb.SIDE, pb.SIDE)) for _ in range(2)]
    t[0].from_numpy(pb.heat_start())

    @ti.func
    def cell(old: ti.template(), y: ti.i32, x: ti.i32, w: ti.i32, e: ti.i32) -> ti.f32:
        around = old[before(y), x] + old[after(y), x] + old[y, w] + old[y, e]
        return old[y, x] + pb.DIFFUSION * (around - 4 * old[y, x])

    @ti.kernel
    def diffuse(old: ti.template(), new: ti.template()):
        for y in range(pb.SIDE):
            new[y, 0] = cell(old, y, 0, LAST, 1)
            for x in range(1, LAST):
                new[y, x] = cell(old, y, x, x - 1, x + 1)
            new[y, LAST] = cell(old, y, LAST, LAST - 1, 0)

    def step(i: int) -> None:
        diffuse(t[i % 2], t[1 - i % 2])
        ti.sync()

    return Workload(step, lambda n: t[n % 2][0, 0])


def histogram() -> Workload:
    keys, weights = ti.field(ti.i32, pb.ROWS), ti.field(ti.f32, pb.ROWS)
    bins = ti.field(ti.f32, pb.BINS)
    for field, column in zip((keys, weights), pb.histogram_rows(), strict=True):
        field.from_numpy(column)

    @ti.kernel
    def count():
        for b in range(pb.BINS):
            bins[b] = 0
        for i in range(pb.ROWS):
            bins[keys[i]] += weights[i]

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
                a += d.norm_inv(pb.SOFTENING) ** 3 * d
            v[i] = v[i] + a * (pb.DT / pb.BODIES)
        for i in range(pb.BODIES):
            p[i] = p[i] + v[i] * pb.DT

    def step(_: int) -> None:
        advance()
        ti.sync()

    return Workload(step, lambda _: np.square(v.to_numpy()).sum(dtype=float) / pb.BODIES)


def tracer() -> Workload:
    n, table = pb.PIXELS, pb.sphere_table()
    image = ti.Vector.field(3, ti.f32, (n, n))
    members = {"centre": vec3, "radius": ti.f32, "albedo": vec3, "emission": ti.f32}
    spheres = ti.Struct.field(members, shape=pb.SPHERES)
    for k, row in enumerate(table.tolist()):
        spheres[k].centre, spheres[k].radius = row[:3], row[3]
        spheres[k].albedo, spheres[k].emission = row[4:7], row[7]

    @ti.func
    def trace(px: ti.i32, py: ti.i32) -> vec3:
        o = vec3(pb.CAMERA)
        d = vec3((px + ti.random()) / n - 0.5, 0.5 - (py + ti.random()) / n, -1)
        light, throughput = vec3(0), vec3(1)
        for _ in range(pb.BOUNCES):
            d *= d.norm_inv(1e-20)
            nearest, hit = 1e30, -1
            for k in ti.static(range(pb.SPHERES)):
                to_centre = spheres[k].centre - o
                mid = to_centre.dot(d)
                disc = mid * mid - (to_centre.norm_sqr() - spheres[k].radius ** 2)
                if disc > 0:
                    t = mid - ti.sqrt(disc)
                    if pb.T_MIN < t < nearest:
                        nearest, hit = t, k
            if hit < 0:
                light += throughput * vec3(pb.SKY)
                break
            sphere = spheres[hit]
            light += throughput * sphere.emission
            throughput *= sphere.albedo
            o += nearest * d
            z, phi = 1 - 2 * ti.random(), 2 * math.pi * ti.random()
            r = ti.sqrt(ti.abs(1 - z * z))
            normal = (o - sphere.centre) / sphere.radius
            d = normal + vec3(r * ti.cos(phi), r * ti.sin(phi), z)
        return light

    @ti.kernel
    def render():
        for py, px in image:
            image[py, px] = image[py, px] + trace(px, py)

    def step(_: int) -> None:
        render()
        ti.sync()

    return Workload(step, lambda k: image.to_numpy()[..., 1].mean(dtype=float) / k)


def lbm() -> Workload:
    start, walls = pb.lbm_start()
    first, second = (ti.field(ti.f32, start.shape) for _ in range(2))
    solid = ti.field(ti.i32, walls.shape)
    first.from_numpy(start)
    solid.from_numpy(walls.astype(np.int32))

    @ti.kernel
    def sweep(old: ti.template(), new: ti.template()):
        for y in range(pb.CHANNEL):
            for x in range(pb.CHANNEL):
                f, u = ti.Vector.zero(ti.f32, 9), vec2(0)
                for k in ti.static(range(9)):
                    f[k] = old[k, (y - pb.CY[k]) % pb.CHANNEL, (x - pb.CX[k]) % pb.CHANNEL]
                    u += f[k] * vec2(pb.CX[k], pb.CY[k])
                density = f.sum()
                u /= density
                for k in ti.static(range(9)):
                    along = 3 * u.dot(vec2(pb.CX[k], pb.CY[k]))
                    settled = pb.WEIGHT[k] * density * (1 + along + 0.5 * along * along - 1.5 * u.dot(u))
                    new[k, y, x] = ti.select(solid[y, x], f[pb.OPPOSITE[k]], f[k] + pb.OMEGA * (settled - f[k]))

    def step(_: int) -> None:
        sweep(first, second)
        sweep(second, first)
        ti.sync()

    return Workload(step, lambda _: np.subtract(*first.to_numpy()[[1, 3]]).mean(dtype=float))


def life() -> Workload:
    boards = [ti.field(ti.i32, (pb.SIDE, pb.SIDE)) for _ in range(2)]
    boards[0].from_numpy(pb.life_start())

    @ti.func
    def cell(old: ti.template(), y: ti.i32, x: ti.i32, w: ti.i32, e: ti.i32) -> ti.i32:
        up, down = before(y), after(y)
        near = old[up, w] + old[up, x] + old[up, e] + old[y, w] + old[y, e] + old[down, w] + old[down, x] + old[down, e]
        return ti.select((near == 3) | ((near == 2) & (old[y, x] == 1)), 1, 0)

    @ti.kernel
    def generation(old: ti.template(), new: ti.template()):
        for y in range(pb.SIDE):
            new[y, 0] = cell(old, y, 0, LAST, 1)
            for x in range(1, LAST):
                new[y, x] = cell(old, y, x, x - 1, x + 1)
            new[y, LAST] = cell(old, y, LAST, LAST - 1, 0)

    def step(_: int) -> None:
        for turn in range(pb.GENERATIONS):
            generation(boards[turn % 2], boards[1 - turn % 2])
        ti.sync()

    return Workload(step, lambda _: boards[0].to_numpy().sum())


def lorenz() -> Workload:
    at = ti.Vector.field(3, ti.f32, pb.SYSTEMS, layout=ti.Layout.SOA)
    at.from_numpy(pb.lorenz_start().T.copy())
    dt = pb.LORENZ_DT

    @ti.func
    def slope(p: vec3) -> vec3:
        return vec3(10 * (p.y - p.x), p.x * (28 - p.z) - p.y, p.x * p.y - 8 / 3 * p.z)

    @ti.kernel
    def advance():
        for i in range(pb.SYSTEMS):
            p = at[i]
            for _ in range(pb.SUBSTEPS):
                a = slope(p)
                b = slope(p + 0.5 * dt * a)
                c = slope(p + 0.5 * dt * b)
                p += dt / 6 * (a + 2 * (b + c) + slope(p + dt * c))
            at[i] = p

    def step(_: int) -> None:
        advance()
        ti.sync()

    return Workload(step, lambda _: at.to_numpy()[:, 2].mean(dtype=float))


def spots() -> Workload:
    dishes = [[ti.field(ti.f32, (pb.DISH, pb.DISH)) for _ in range(2)] for _ in range(2)]
    for field, start in zip(dishes[0], pb.spots_start(), strict=True):
        field.from_numpy(start)

    @ti.func
    def laplacian(f: ti.template(), y: ti.i32, x: ti.i32) -> ti.f32:
        across = f[y, (x - 1) % pb.DISH] + f[y, (x + 1) % pb.DISH]
        return across + f[(y - 1) % pb.DISH, x] + f[(y + 1) % pb.DISH, x] - 4 * f[y, x]

    @ti.kernel
    def react(u: ti.template(), v: ti.template(), new_u: ti.template(), new_v: ti.template()):
        for y in range(pb.DISH):
            for x in range(pb.DISH):
                a, b = u[y, x], v[y, x]
                new_u[y, x] = a + pb.SPREAD_U * laplacian(u, y, x) - a * b * b + pb.FEED * (1 - a)
                new_v[y, x] = b + pb.SPREAD_V * laplacian(v, y, x) + a * b * b - (pb.FEED + pb.KILL) * b

    def step(_: int) -> None:
        for sweep in range(pb.SWEEPS):
            react(*dishes[sweep % 2], *dishes[1 - sweep % 2])
        ti.sync()

    return Workload(step, lambda _: dishes[0][1].to_numpy().mean(dtype=float))


def escape() -> Workload:
    xs, ys, counts = (ti.field(kind, pb.POINTS) for kind in (ti.f32, ti.f32, ti.i32))
    for field, start in zip((xs, ys), pb.escape_points(), strict=True):
        field.from_numpy(start)

    @ti.kernel
    def count_turns():
        for i in range(pb.POINTS):
            x, y, turns = 0.0, 0.0, 0
            while turns < pb.MOST_TURNS and x * x + y * y < 4:
                x, y = x * x - y * y + xs[i], 2 * x * y + ys[i]
                turns += 1
            counts[i] = turns

    def step(_: int) -> None:
        count_turns()
        ti.sync()

    return Workload(step, lambda _: counts.to_numpy().mean())


def network() -> Workload:
    phases, pulls = (ti.field(ti.f32, pb.NODES) for _ in range(2))
    sources, targets = (ti.field(ti.i32, pb.LINKS) for _ in range(2))
    for field, start in zip((phases, sources, targets), pb.network_start(), strict=True):
        field.from_numpy(start)

    @ti.kernel
    def couple():
        for link in range(pb.LINKS):
            pulls[targets[link]] += ti.sin(phases[sources[link]] - phases[targets[link]])
        for node in range(pb.NODES):
            phases[node] = phases[node] + pb.COUPLING * pulls[node]
            pulls[node] = 0

    def step(_: int) -> None:
        couple()
        ti.sync()

    return Workload(step, lambda _: np.cos(phases.to_numpy()).mean(dtype=float))


if __name__ == "__main__":
    workloads = (pi, ink, options, ising, heat, histogram, nbody, tracer, lbm, life, lorenz, spots, escape, network)
    main("taichi_plain", {w.__name__: w for w in workloads})
