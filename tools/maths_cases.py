"""Prints arguments of the maths functions of a `double`, each with its true result from mpmath.

    python tools/maths_cases.py 4 > tests/maths/double_cases.txt

The number is how many arguments to draw from each range. A line holds the operation, the arguments, the nearest
`double` to the true result, and how far the true result lies above that, in units of its last place.
"""

import math
import random
import sys
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

from mpmath import mp

Number = Any
Draw = Callable[[], float]
mp.prec = 160
LEAST, MOST = 5e-324, sys.float_info.max
dice = random.Random(1)


def even(low: float, high: float) -> Draw:
    return lambda: dice.uniform(low, high)


def spread(low: float, high: float) -> Draw:
    """Even in the logarithm."""
    return lambda: math.copysign(math.exp(dice.uniform(math.log(abs(low)), math.log(abs(high)))), low)


def beside(centre: Draw) -> Draw:
    return lambda: centre() * (1 + dice.choice([-1, 1]) * 2 ** dice.uniform(-54, -2))


def quantile(p: Number) -> Number:
    if p > 0.5:
        return -quantile(1 - p)
    if p > 1e-3:
        return mp.sqrt(2) * mp.erfinv(2 * p - 1)
    return mp.findroot(lambda x: mp.log(mp.ncdf(x) / p), -mp.sqrt(-2 * mp.log(p)), tol=1e-60)


def lgamma(x: Number) -> Number:
    return mp.loggamma(x) if x > 0 else mp.inf if mp.isint(x) else -mp.log(abs(mp.rgamma(x)))


def remainder(a: Number, b: Number) -> Number:
    rest = Fraction(float(a)) % Fraction(float(b))
    return mp.mpf(rest.numerator) / rest.denominator if float(rest) < b else mp.zero


def lgamma_zeros() -> Iterator[float]:
    """The three numbers nearest to each of the first negative zeros."""
    for pole in range(2, 17):
        for side in [-1] if pole == 2 else [-1, 1]:
            ends = (-pole + side * mp.mpf(2) ** -60, -pole + side * mp.mpf(0.4999))
            zero = float(mp.findroot(lambda x: abs(mp.rgamma(x)) - 1, ends, solver="anderson", verify=False))
            yield from (math.nextafter(zero, -math.inf), zero, math.nextafter(zero, 0))


SMALL, ANY, UNIT = spread(1e-20, 1), spread(LEAST, MOST), even(-1, 1)
LOGARITHMS = [ANY, even(0.5, 2), even(2, 20), beside(lambda: 1)]
ANGLES = [SMALL, even(-7, 7), spread(7, 1e7), spread(1e6, MOST), lambda: dice.randrange(1, 1 << 21) * math.pi / 2]
SINES = [SMALL, UNIT, even(0.4, 0.6), lambda: 1 - SMALL(), lambda: SMALL() - 1]
GROWTH = [SMALL, even(-2, 2), even(-40, 40), even(-750, 712)]
ERRORS = [SMALL, UNIT, even(-7, 7), even(0.5, 3), even(3, 28)]
PROBABILITIES = [spread(LEAST, 1), SMALL, even(0, 1), even(0.1, 0.3), beside(lambda: 0.5), lambda: 1 - SMALL() ** 0.7]
GAMMAS = [ANY, SMALL, even(0, 1), even(1, 3), even(3, 8), even(8, 30), spread(30, 1e18), even(-5, 0), even(-70, -5)]
GAMMAS += [beside(lambda: dice.choice([1, 2])), beside(lambda: -dice.randrange(1, 70)), spread(-1e-300, -1e15)]
# The first is the `double` that lies nearest to a multiple of π/2.
HARD_ANGLES = [math.ldexp(6381956970095103, 797), 29 * math.pi / 2, 1e22, MOST, 2.0**20]

SINGLE: dict[str, tuple[Callable[[Number], Number], list[Draw], list[float]]] = {
    "Log": (mp.log, LOGARITHMS, [LEAST, MOST]),
    "Log2": (lambda x: mp.log(x, 2), LOGARITHMS, []),
    "Log10": (mp.log10, LOGARITHMS, []),
    "Log1p": (mp.log1p, [ANY, SMALL, even(-1, 3), lambda: -SMALL(), lambda: SMALL() ** 0.7 - 1], [MOST]),
    "Exp": (mp.exp, GROWTH, [709.782712893384, -745.1]),
    "Exp2": (lambda x: 2**x, [*GROWTH, even(-1080, 1025)], [1023.9999999999999]),
    "Expm1": (mp.expm1, GROWTH, [709.782712893384]),
    "Sin": (mp.sin, ANGLES, HARD_ANGLES),
    "Cos": (mp.cos, ANGLES, HARD_ANGLES),
    "Tan": (mp.tan, ANGLES, HARD_ANGLES),
    "Asin": (mp.asin, SINES, []),
    "Acos": (mp.acos, SINES, []),
    "Atan": (mp.atan, [ANY, SMALL, even(-3, 3), spread(1, 1e17)], []),
    "Sinh": (mp.sinh, GROWTH, [710.4758600739439]),
    "Cosh": (mp.cosh, GROWTH, [710.4758600739439]),
    "Tanh": (mp.tanh, [SMALL, UNIT, even(-21, 21)], []),
    "Cbrt": (lambda x: mp.sign(x) * mp.cbrt(abs(x)), [ANY, even(-8, 8)], [LEAST, MOST]),
    "Erf": (mp.erf, ERRORS, []),
    "Erfc": (mp.erfc, ERRORS, [27.2]),
    "NormalCdf": (mp.ncdf, [SMALL, UNIT, even(-9, 9), even(-4, -0.5), even(-39, -4)], [-38.4]),
    "NormalQuantile": (quantile, PROBABILITIES, [LEAST, 1 - 2**-53]),
    "Lgamma": (lgamma, GAMMAS, [LEAST, 2.5599833278516e305, -48.5, -49 + 2**-47, *lgamma_zeros()]),
}


def reaching(base: Draw) -> Callable[[], tuple[float, float]]:
    """A base, and a power that takes it anywhere in the range of a `double`."""
    return lambda: (x := base(), dice.uniform(-745, 710) / (math.log(x) or 1))


def both(first: Draw, second: Draw) -> Callable[[], tuple[float, float]]:
    return lambda: (first(), second())


NEAR = even(-4, 4)
SIDES = [both(ANY, ANY), both(NEAR, NEAR), both(spread(LEAST, 1e-305), spread(LEAST, 1e-305))]
SIDES += [both(spread(1e307, MOST), spread(-1e307, -MOST))]
POWERS = [reaching(base) for base in (ANY, even(0.68, 0.75), even(1.35, 1.45), beside(lambda: 1))]
POWERS += [both(even(0, 20), NEAR), both(even(-20, 20), lambda: dice.randrange(-30, 30))]
DIVISIONS = [both(ANY, ANY), both(NEAR, SMALL), both(even(-1e6, 1e6), even(0, 7)), both(lambda: -ANY(), ANY)]
PAIRS = {
    "Atan2": (mp.atan2, SIDES),
    "Hypot": (mp.hypot, SIDES),
    "Pow": (mp.power, POWERS),
    "Mod": (remainder, DIVISIONS),
}


def show(name: str, function: Callable[..., Number], *arguments: float) -> None:
    exact = function(*map(mp.mpf, arguments))
    nearest = float(exact)
    rest = float((exact - nearest) / math.ulp(nearest)) if math.isfinite(nearest) else 0
    print(f"Double{name}", *arguments, nearest, f"{rest:.2f}")


if __name__ == "__main__":
    turns = range(int(sys.argv[1]))
    for name, (function, draws, hard) in SINGLE.items():
        for x in hard + [draw() for draw in draws for _ in turns]:
            show(name, function, x)
    for name, (function, pairs) in PAIRS.items():
        for pair in [draw() for draw in pairs for _ in turns]:
            show(name, function, *pair)
