"""Each feature of `benches/features.py` in Numba or NumPy. Prints the seconds that the quickest way takes.

A loop in Numba is compiled twice, for one thread and for all, since small tables are quicker on one.
"""

import inspect
import json
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numba import get_num_threads, njit, prange
from numpy import float32 as f32
from numpy.typing import NDArray

Array = NDArray[Any]
Way = Callable[..., object]
WAYS: dict[str, list[Way]] = {}

inlined = njit(fastmath=True, error_model="numpy", inline="always")


def with_numba(name: str, *, threads: tuple[bool, ...] = (False, True)) -> Callable[[Way], None]:
    def add(way: Way) -> None:
        WAYS.setdefault(name, []).extend(njit(parallel=on, fastmath=True, error_model="numpy")(way) for on in threads)

    return add


def with_numpy(name: str) -> Callable[[Way], None]:
    return WAYS.setdefault(name, []).append


def columns(side: int) -> dict[str, Callable[[], object]]:
    """How to make each argument that a way can name."""
    rows, rng = side**3, np.random.default_rng(1)
    x, other = rng.random(rows, f32), rng.integers(rows, size=rows, dtype=np.int32)
    return {
        "rng": lambda: rng,
        "x": x.copy,
        "spare": x.copy,
        "other": other.copy,
        "n": lambda: other % 100,
        "half": lambda: x.astype(np.float16),
        "long": lambda: other.astype(np.int64) * 100000,
        "double": lambda: x.astype(np.float64),
        "vector": lambda: np.stack([x, np.ones_like(x), -x]),
        "array": lambda: np.zeros((rows, 8), f32),
        "cube": lambda: x.reshape(side, side, side).copy(),
        "new": lambda: x.reshape(side, side, side).copy(),
        "few": lambda: x[:64].copy(),
        "precise": lambda: np.zeros(64),
        "counts": lambda: np.zeros(rows, np.int32),
    }


@with_numba("`float` arithmetic")
def _(x: Array) -> None:
    for i in prange(len(x)):
        x[i] = x[i] * f32(0.5) + f32(0.25)


@with_numpy("`half` arithmetic")
def _(half: Array) -> None:
    half *= 0.5
    half += 0.25


@with_numba("`double` arithmetic")
def _(double: Array) -> None:
    for i in prange(len(double)):
        double[i] = double[i] * 0.5 + 0.25


@with_numba("`long` arithmetic")
def _(long: Array) -> None:
    for i in prange(len(long)):
        long[i] = (long[i] * 3 + 1) >> 2


@with_numba("`long` remainder")
def _(long: Array) -> None:
    for i in prange(len(long)):
        long[i] = (long[i] * 48271 + 1) % 2147483647


@with_numba("`integer` division")
def _(other: Array, n: Array) -> None:
    for i in prange(len(n)):
        other[i] = 2147483647 // (n[i] + 1)


@with_numba("`normalize`")
def _(vector: Array) -> None:
    for i in prange(vector.shape[1]):
        x, y, z = vector[0, i], vector[1, i], vector[2, i]
        length = np.sqrt(x * x + y * y + z * z)
        vector[0, i], vector[1, i], vector[2, i] = x / length, y / length, z / length


@with_numpy("`sin` and `pow`")
def _(x: Array, spare: Array) -> None:
    np.power(np.sin(np.add(x, 1, out=spare), out=spare), x, out=x)


@with_numba("an array in a row")
def _(array: Array, n: Array) -> None:
    for i in prange(len(n)):
        array[i, n[i] % 8] += f32(1)


@with_numba("an array in a function", threads=(True,))
def _(x: Array) -> float:
    total, parts = f32(0), get_num_threads()
    for part in prange(parts):
        bins = np.empty(8, f32)
        for value in x[part * len(x) // parts : (part + 1) * len(x) // parts]:
            bins[:] = 0
            for i in range(4):
                bins[int(value * f32(2 * i))] += value
            total += bins[1]
    return total


@with_numba("a `while` of 60 turns on average")
def _(other: Array) -> int:
    most = 0
    for i in prange(len(other)):
        n, turns = other[i] % 1000 + 1, 0
        while n != 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            turns += 1
        most = max(most, turns)
    return most


@with_numba("a random gather")
def _(x: Array, spare: Array, other: Array) -> None:
    for i in prange(len(x)):
        spare[i] = x[other[i]]


@inlined
def smooth_line(cube: Array, line: Array, z: int, y: int, around: tuple[Array, ...], ends: tuple[f32, f32]) -> None:
    own, last = cube[z, y], len(line) - 1
    a, b, c, d = around
    line[0] = (ends[0] + own[1] + a[0] + b[0] + c[0] + d[0]) / f32(6)
    for x in range(1, last):
        line[x] = (own[x - 1] + own[x + 1] + a[x] + b[x] + c[x] + d[x]) / f32(6)
    line[last] = (own[last - 1] + ends[1] + a[last] + b[last] + c[last] + d[last]) / f32(6)


@with_numba("a 3-D stencil, periodic")
def _(cube: Array, new: Array) -> None:
    side = len(cube)
    for plane in prange(side):
        z = np.int64(plane)
        for y in range(side):
            around = cube[z - 1, y], cube[z + 1 - side, y], cube[z, y - 1], cube[z, y + 1 - side]
            smooth_line(cube, new[z, y], z, y, around, (cube[z, y, -1], cube[z, y, 0]))


@with_numba("a 3-D stencil, open")
def _(cube: Array, new: Array) -> None:
    last, outside = len(cube) - 1, np.zeros(len(cube), f32)
    for plane in prange(last + 1):
        z = np.int64(plane)
        for y in range(last + 1):
            below, above = cube[z - 1, y] if z > 0 else outside, cube[z + 1, y] if z < last else outside
            before, after = cube[z, y - 1] if y > 0 else outside, cube[z, y + 1] if y < last else outside
            smooth_line(cube, new[z, y], z, y, (below, above, before, after), (f32(0), f32(0)))


@with_numba("a 3-D gather by coordinates")
def _(cube: Array, new: Array) -> None:
    side = len(cube)
    for plane in prange(side):
        for y in range(side):
            source, line = cube[(np.int64(plane) + 3) % side, (y + 2) % side], new[plane, y]
            for x in range(side - 1):
                line[x] = source[x + 1]
            line[-1] = source[0]


@with_numba("`sum` of `float`")
def _(x: Array) -> float:
    found = f32(0)
    for i in prange(len(x)):
        found += x[i]
    return found


@with_numba("`sum` of `double`")
def _(double: Array) -> float:
    found = 0.0
    for i in prange(len(double)):
        found += double[i]
    return found


@with_numba("`argmin` with `where`", threads=(False,))
def _(x: Array, n: Array) -> int:
    least, row = f32(2), -1
    for i in range(len(x)):
        if (x[i] < least) & (n[i] > 50):
            least, row = x[i], i
    return row


@with_numba("`min` over 64 rows, for each row")
def _(x: Array, few: Array) -> float:
    most = f32(0)
    for i in prange(len(x)):
        least = f32(2)
        for j in range(len(few)):
            least = min(least, abs(few[j] - x[i]))
        most = max(most, least)
    return most


@with_numba("`sum` with `where` over 64 rows, for each row")
def _(x: Array, few: Array) -> float:
    most = f32(0)
    for i in prange(len(x)):
        near = f32(0)
        for j in range(len(few)):
            near += few[j] if abs(few[j] - x[i]) < f32(0.1) else f32(0)
        most = max(most, near)
    return most


@with_numba("`prefix`", threads=(False,))
def _(other: Array, n: Array) -> None:
    before = 0
    for i in range(len(n)):
        other[i] = before
        before += n[i]


@with_numba("a scatter into 64 rows")
def _(few: Array, x: Array, n: Array) -> None:
    parts = get_num_threads()
    own = np.zeros((parts, 128), f32)
    for part in prange(parts):
        for i in range(part * len(x) // parts, (part + 1) * len(x) // parts):
            own[part, n[i] % 64] += x[i]
    for part in range(parts):
        for target in range(64):
            few[target] += own[part, target]


@with_numba("a scatter of `double` into 64 rows")
def _(precise: Array, double: Array, n: Array) -> None:
    parts = get_num_threads()
    own = np.zeros((parts, 128))
    for part in prange(parts):
        for i in range(part * len(n) // parts, (part + 1) * len(n) // parts):
            own[part, n[i] % 64] += double[i] / 3.0
    for part in range(parts):
        for target in range(64):
            precise[target] += own[part, target]


@with_numba("a scatter into as many rows", threads=(False,))
def _(spare: Array, x: Array, other: Array) -> None:
    for i in range(len(x)):
        spare[other[i]] += x[i]


@with_numba("a scatter of `integer` into as many rows", threads=(False,))
def _(counts: Array, other: Array) -> None:
    for i in range(len(other)):
        counts[other[i]] += 1


@with_numpy("`sort` by new random keys")
def _(rng: np.random.Generator, x: Array, n: Array) -> None:
    # This is NumPy's quickest sort. Unlike ours, it is not stable.
    order = np.argsort(rng.random(len(x), f32))
    x[:], n[:] = x[order], n[order]


@with_numba("`erase` a tenth, and `insert` as many", threads=(False,))
def _(x: Array, n: Array, spare: Array) -> None:
    kept = 0
    for i in range(len(x)):
        x[kept], n[kept] = x[i], n[i]
        kept += np.random.random() >= 0.1
    x[kept:], n[kept:] = spare[kept:], 0


def seconds_a_call(way: Way, makers: dict[str, Callable[[], object]], seconds: float) -> float:
    call = partial(way, *(makers[name]() for name in inspect.signature(way).parameters))
    call()
    calls, started = 0, time.perf_counter()
    while calls < 3 or time.perf_counter() - started < seconds:
        call()
        calls += 1
    return (time.perf_counter() - started) / calls


def main() -> None:
    request = json.loads(sys.argv[1])
    sizes = [columns(side) for side in request["sides"]]

    def quickest(name: str) -> list[float]:
        return [min(seconds_a_call(way, makers, request["seconds"]) for way in WAYS[name]) for makers in sizes]

    print(json.dumps({name: quickest(name) for name in request["features"]}))


if __name__ == "__main__":
    main()
