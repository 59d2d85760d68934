"""The workloads that draw no random numbers in a step, in plain Numba. `numba_plain.py` runs them."""

import numpy as np
import problems as pb
from driver import Workload
from numba import get_num_threads, njit, prange
from numpy import float32 as f32
from numpy.typing import NDArray
from problems import Floats, Ints

Vec3 = tuple[f32, f32, f32]

kernel = njit(parallel=True, fastmath=True, error_model="numpy")
serial = njit(fastmath=True, error_model="numpy")


@serial
def wrap(grid: Floats | Ints) -> None:
    """Fills the ring of ghost cells that makes a grid periodic."""
    for y in range(grid.shape[0]):
        grid[y, 0], grid[y, -1] = grid[y, -2], grid[y, 1]
    for x in range(grid.shape[1]):
        grid[0, x], grid[-1, x] = grid[-2, x], grid[1, x]


@kernel
def inner_sum(grid: Floats | Ints) -> float:
    """The sum of a grid without its ghost cells."""
    total = 0.0
    for y in prange(1, grid.shape[0] - 1):
        line = grid.dtype.type(0)
        for x in range(1, grid.shape[1] - 1):
            line += grid[y, x]
        total += line
    return total


@kernel
def life_generation(old: Ints, new: Ints) -> None:
    for y in prange(1, old.shape[0] - 1):
        for x in range(1, old.shape[1] - 1):
            near = np.int32(
                old[y - 1, x - 1] + old[y - 1, x] + old[y - 1, x + 1] + old[y, x - 1]
                + old[y + 1, x - 1] + old[y + 1, x] + old[y + 1, x + 1] + old[y, x + 1]
            )  # fmt: skip
            new[y, x] = (near == 3) | ((near == 2) & (old[y, x] == 1))


def life() -> Workload:
    grids = [np.pad(pb.life_start(), 1) for _ in range(2)]

    def step(_: int) -> None:
        for generation in range(pb.GENERATIONS):
            wrap(grids[generation % 2])
            life_generation(grids[generation % 2], grids[1 - generation % 2])
        inner_sum(grids[0])

    return Workload(step, lambda _: inner_sum(grids[0]))


CX, CY, WEIGHT = (np.array(values, f32) for values in (pb.CX, pb.CY, pb.WEIGHT))


@serial
def equilibrium(k: int, density: f32, ux: f32, uy: f32) -> f32:
    along = f32(3) * (CX[k] * ux + CY[k] * uy)
    return WEIGHT[k] * density * (f32(1) + along + f32(0.5) * along * along - f32(1.5) * (ux * ux + uy * uy))


@kernel
def lbm_sweep(old: Floats, new: Floats, solid: NDArray[np.bool_]) -> None:
    """The nine directions are written out, as is usual. With loops over them, Numba takes four times as long."""
    omega = f32(1.2)
    for y in prange(1, solid.shape[0] - 1):
        for x in range(1, solid.shape[1] - 1):
            f0, f1, f2 = old[0, y, x], old[1, y, x - 1], old[2, y - 1, x]
            f3, f4, f5 = old[3, y, x + 1], old[4, y + 1, x], old[5, y - 1, x - 1]
            f6, f7, f8 = old[6, y - 1, x + 1], old[7, y + 1, x + 1], old[8, y + 1, x - 1]
            density = f0 + f1 + f2 + f3 + f4 + f5 + f6 + f7 + f8
            ux, uy = (f1 - f3 + f5 - f6 - f7 + f8) / density, (f2 - f4 + f5 + f6 - f7 - f8) / density
            wall = solid[y, x]
            new[0, y, x] = f0 if wall else f0 + omega * (equilibrium(0, density, ux, uy) - f0)
            new[1, y, x] = f3 if wall else f1 + omega * (equilibrium(1, density, ux, uy) - f1)
            new[2, y, x] = f4 if wall else f2 + omega * (equilibrium(2, density, ux, uy) - f2)
            new[3, y, x] = f1 if wall else f3 + omega * (equilibrium(3, density, ux, uy) - f3)
            new[4, y, x] = f2 if wall else f4 + omega * (equilibrium(4, density, ux, uy) - f4)
            new[5, y, x] = f7 if wall else f5 + omega * (equilibrium(5, density, ux, uy) - f5)
            new[6, y, x] = f8 if wall else f6 + omega * (equilibrium(6, density, ux, uy) - f6)
            new[7, y, x] = f5 if wall else f7 + omega * (equilibrium(7, density, ux, uy) - f7)
            new[8, y, x] = f6 if wall else f8 + omega * (equilibrium(8, density, ux, uy) - f8)


def lbm() -> Workload:
    start, solid = pb.lbm_start()
    first, second = (np.pad(start, ((0, 0), (1, 1), (1, 1))) for _ in range(2))
    solid = np.pad(solid, 1)

    def eastward() -> float:
        return (inner_sum(first[1]) - inner_sum(first[3])) / pb.CHANNEL**2

    def step(_: int) -> None:
        for old, new in ((first, second), (second, first)):
            for plane in old:
                wrap(plane)
            lbm_sweep(old, new, solid)
        eastward()

    return Workload(step, lambda _: eastward())


@serial
def slope(x: f32, y: f32, z: f32) -> Vec3:
    return f32(10) * (y - x), x * (f32(28) - z) - y, x * y - f32(8 / 3) * z


@kernel
def lorenz_step(xs: Floats, ys: Floats, zs: Floats) -> float:
    dt, half, sixth = f32(0.002), f32(0.001), f32(0.002 / 6)
    for _ in range(50):  # outermost, so that the loop over systems can be vectorised
        for i in prange(len(xs)):
            x, y, z = xs[i], ys[i], zs[i]
            ax, ay, az = slope(x, y, z)
            bx, by, bz = slope(x + half * ax, y + half * ay, z + half * az)
            cx, cy, cz = slope(x + half * bx, y + half * by, z + half * bz)
            dx, dy, dz = slope(x + dt * cx, y + dt * cy, z + dt * cz)
            xs[i] = x + sixth * (ax + f32(2) * (bx + cx) + dx)
            ys[i] = y + sixth * (ay + f32(2) * (by + cy) + dy)
            zs[i] = z + sixth * (az + f32(2) * (bz + cz) + dz)
    return zs.mean()


def lorenz() -> Workload:
    xs, ys, zs = pb.lorenz_start()
    return Workload(lambda _: lorenz_step(xs, ys, zs), lambda _: zs.mean(dtype=float))


@kernel
def react(u: Floats, v: Floats, new_u: Floats, new_v: Floats) -> None:
    for y in prange(1, pb.DISH + 1):
        for x in range(1, pb.DISH + 1):
            a, b = u[y, x], v[y, x]
            around_u = u[y, x - 1] + u[y, x + 1] + u[y - 1, x] + u[y + 1, x]
            around_v = v[y, x - 1] + v[y, x + 1] + v[y - 1, x] + v[y + 1, x]
            new_u[y, x] = a + f32(pb.SPREAD_U) * (around_u - f32(4) * a) - a * b * b + f32(pb.FEED) * (f32(1) - a)
            new_v[y, x] = b + f32(pb.SPREAD_V) * (around_v - f32(4) * b) + a * b * b - f32(pb.FEED + pb.KILL) * b


def spots() -> Workload:
    dishes = [[np.pad(field, 1) for field in pb.spots_start()] for _ in range(2)]

    def step(_: int) -> None:
        for sweep in range(pb.SWEEPS):
            for field in dishes[sweep % 2]:
                wrap(field)
            react(*dishes[sweep % 2], *dishes[1 - sweep % 2])

    return Workload(step, lambda _: inner_sum(dishes[0][1]) / pb.DISH**2)


@kernel
def count_turns(xs: Floats, ys: Floats, counts: Ints) -> None:
    for i in prange(pb.POINTS):
        x, y, turns = f32(0), f32(0), 0
        while turns < pb.MOST_TURNS and x * x + y * y < f32(4):
            x, y = x * x - y * y + xs[i], f32(2) * x * y + ys[i]
            turns += 1
        counts[i] = turns


def escape() -> Workload:
    points, counts = pb.escape_points(), np.zeros(pb.POINTS, np.int32)
    return Workload(lambda _: count_turns(*points, counts), lambda _: counts.mean())


@kernel
def couple(phases: Floats, sources: Ints, targets: Ints, pulls: Floats) -> None:
    threads = len(pulls)
    for t in prange(threads):
        own = pulls[t]
        own[:] = 0
        for link in range(t * pb.LINKS // threads, (t + 1) * pb.LINKS // threads):
            own[targets[link]] += np.sin(phases[sources[link]] - phases[targets[link]])
    for node in prange(pb.NODES):
        pull = f32(0)
        for t in range(threads):
            pull += pulls[t, node]
        phases[node] += f32(pb.COUPLING) * pull


def network() -> Workload:
    phases, sources, targets = pb.network_start()
    pulls = np.zeros((get_num_threads(), pb.NODES), f32)  # one for each thread
    return Workload(lambda _: couple(phases, sources, targets, pulls), lambda _: np.cos(phases).mean(dtype=float))


MODELS = (lbm, life, lorenz, spots, escape, network)
