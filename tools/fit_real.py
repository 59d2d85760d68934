"""Fits the tables of src/ops/real, for `float` and for `double`, and prints src/ops/real/tables.rs.

Needs mpmath, because `fit_maths.py` works in binary64 and so cannot fit a `double`. The committed tables are part of
the language, so this script records where they came from; it is not a build step.
"""

import functools
from collections.abc import Callable
from typing import Any

from mpmath import mp

Number = Any
Function = Callable[[Number], Number]
mp.dps = 110
FLOAT, DOUBLE = 24, 53
BOTH = (FLOAT, DOUBLE)


def nodes(low: Number, high: Number) -> list[Number]:
    """Chebyshev's points, at which a least-squares fit is close to the minimax one."""
    low, high = mp.mpf(low), mp.mpf(high)
    return [(low + high) / 2 + (high - low) / 2 * mp.cospi((index + mp.mpf(0.5)) / 90) for index in range(90)]


def rounded(value: Number, digits: int) -> Number:
    with mp.workprec(digits):
        return +value


def pieces(value: Number, *lengths: int) -> list[Number]:
    """Numbers with so many binary digits each, whose sum is nearest to the value."""
    parts: list[Number] = []
    for digits in lengths:
        parts.append(rounded(value - sum(parts), digits))
    return parts


def least_squares(columns: list[list[Number]], target: list[Number]) -> list[Number]:
    products = mp.matrix([[mp.fdot(a, b) for b in columns] for a in columns])
    return list(mp.lu_solve(products, mp.matrix([mp.fdot(column, target) for column in columns])))


def evaluate(coefficients: list[Number], x: Number) -> Number:
    return functools.reduce(lambda total, coefficient: total * x + coefficient, reversed(coefficients), 0)


def fit(function: Function, points: list[Number], weight: Function, bits: int, ratio: bool = False) -> list[Number]:
    """The shortest polynomial whose weighted error is below 2^-bits.

    A ratio is a numerator and then a denominator of the same length, which starts with 1.
    """
    values, weights = [function(x) for x in points], [weight(x) for x in points]
    below: list[Number] = [mp.one]
    for count in range(2, 40):
        for _ in range(3 if ratio else 1):
            scales = [scale / evaluate(below, x) for scale, x in zip(weights, points, strict=True)]
            target = [scale * value for scale, value in zip(scales, values, strict=True)]
            columns = [[scale * x**power for scale, x in zip(scales, points, strict=True)] for power in range(count)]
            if ratio:
                columns += [[-y * x**power for y, x in zip(target, points, strict=True)] for power in range(1, count)]
            solution = least_squares(columns, target)
            above, below = solution[:count], [mp.one, *solution[count:]]
        rows = zip(points, values, weights, strict=True)
        if all(abs(scale * (evaluate(above, x) / evaluate(below, x) - y)) < 2.0**-bits for x, y, scale in rows):
            return above + below if ratio else above
    raise ValueError("no fit is close enough")


def emit(name: str, doc: str, make: Callable[[int], list[Number]], types: tuple[int, ...] = (DOUBLE,)) -> None:
    """Prints what `make` gives for each type's number of digits."""
    lists = [[float(rounded(x, digits)) for x in make(digits)] if digits in types else [] for digits in BOTH]
    print(f"\n/// {doc}\npub const {name}: Table = Table {{ float: &{lists[0]}, double: &{lists[1]} }};")


def polynomial(function: Function, low: Number, high: Number, weight: Function) -> Callable[[int], list[Number]]:
    """A fit that is out by at most a tenth of a unit in the last place."""
    return lambda digits: fit(function, nodes(low, high), weight, digits + 3)


def odd(function: Function, high: Number) -> Callable[[int], list[Number]]:
    """P, where function(x) = x + x³ P(x²)."""
    return polynomial(lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z, 0, mp.mpf(high) ** 2, lambda z: z)


def exponentials() -> None:
    doc = "ln 2 in two pieces. The first has an exact product with any exponent."
    emit("LN_2", doc, lambda digits: pieces(mp.ln2, 16 if digits == FLOAT else 42, digits), BOTH)
    exp = polynomial(lambda r: (mp.expm1(r) - r) / r**2, -0.347, 0.347, lambda r: r)
    emit("EXP", "exp r = 1 + r + r² P(r), for |r| <= ½ ln 2.", exp, BOTH)
    emit("SINH", "sinh x = x + x³ P(x²), for |x| <= 1.", odd(mp.sinh, 1), BOTH)


def logarithms() -> None:
    def rest(z: Number) -> Number:
        return (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2) / z

    emit("ATANH", "2 atanh s = 2s + s³ P(s²), for |s| <= 0.172.", polynomial(rest, 0, 0.0295, lambda z: z / 2), BOTH)
    doc = "2 atanh s = 2s + 2s³/3 + s⁵ P(s²), likewise, to 67 bits."
    emit(
        "ATANH_PRECISE",
        doc,
        lambda _: fit(lambda z: (rest(z) - mp.mpf(2) / 3) / z, nodes(0, 0.0295), lambda z: z * z / 2, 67),
    )
    emit("LOG2_E", "1 / ln 2 as half a number's digits and the rest.", lambda _: pieces(1 / mp.ln2, 26, DOUBLE))
    emit("LOG10_E", "1 / ln 10, likewise.", lambda _: pieces(1 / mp.ln10, 26, DOUBLE))
    emit("LOG10_2", "log10 2, likewise.", lambda digits: pieces(mp.log10(2), 12, digits), (FLOAT,))
    doc = "The cube root of x is roughly P(x), for x in [1, 2], to a third of a number's digits."
    emit("CBRT", doc, lambda digits: fit(mp.cbrt, nodes(1, 2), lambda _: 1, digits // 3 + 1), BOTH)


def trigonometry() -> None:
    doc = "π/2 in pieces. The first three have exact products with any whole number up to 2^20."
    emit("QUARTER_TURN", doc, lambda _: pieces(mp.pi / 2, 33, 33, 33, DOUBLE))
    emit("EIGHTH_TURN", "π/4 in two pieces.", lambda _: pieces(mp.pi / 4, 50, DOUBLE))
    emit("SIN", "sin x = x + x³ P(x²), for |x| <= 0.786.", odd(mp.sin, 0.786))
    cos = polynomial(lambda z: (mp.cos(mp.sqrt(z)) - 1) / z, 0, 0.618, lambda z: z)
    emit("COS", "cos x = 1 + x² P(x²), likewise.", cos)
    emit("ASIN", "asin x = x + x³ P(x²), for |x| <= ½.", odd(mp.asin, 0.5))
    emit("ATAN", "atan x = x + x³ P(x²), likewise.", odd(mp.atan, 0.5))
    with mp.workprec(1400):
        bits = int(mp.ldexp(2 / mp.pi, 1182))
    words = ", ".join(f"{bits >> 32 * index & 0xFFFF_FFFF:#011_x}" for index in reversed(range(38)))
    print(f"\n/// 2/π in units of 2^-1182, high word first.\npub const TWO_OVER_PI: [u32; 38] = [{words}];")


def tail(
    area: Function, rate: float, offset: float, start: float, ends: tuple[float, float]
) -> Callable[[int], list[Number]]:
    """P, where area(x) = exp(P(t) - rate x²) / (2 (x + offset)) and t = (x - c) / (x + c), with c = 1 + 2 offset."""
    c = 1 + 2 * offset

    def rest(t: Number) -> Number:
        x = c * (1 + t) / (1 - t)
        return mp.log(area(x) * 2 * (x + offset)) + rate * x * x

    def make(digits: int) -> list[Number]:
        low, high = [(x - c) / (x + c) for x in (start, ends[digits == DOUBLE])]
        return fit(rest, nodes(low, high), lambda _: 1, digits + 3)

    return make


def quantile(digits: int) -> list[Number]:
    def shortfall(square: Number) -> Number:
        s, product = mp.sqrt(square), mp.exp(-square / 2)
        p = product / (2 + 2 * mp.sqrt(1 - product))
        return 1 - mp.findroot(lambda x: mp.log(mp.ncdf(-x) / p), s * 0.9, tol=1e-80) / s

    end = 206 if digits == FLOAT else 1490
    return fit(shortfall, [10 * mp.expm1(u) for u in nodes(0, mp.log1p(end / 10))], lambda _: 1, digits + 3, ratio=True)


def normal() -> None:
    erf = polynomial(lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1, 0, 0.25, lambda _: 1)
    emit("ERF", "erf x = x + x P(x²), for |x| <= ½.", erf, BOTH)
    doc = "erfc x = exp(P(t) - x²) / (2x + 1), with t = (x - 2) / (x + 2), from ½ until it underflows."
    emit("ERFC", doc, tail(mp.erfc, 1, 0.5, 0.5, (10.25, 27.5)), BOTH)
    middle = polynomial(lambda z: (mp.ncdf(mp.sqrt(z)) - 0.5) / mp.sqrt(z), 0, 0.25, lambda _: 1)
    emit("NORMAL_MIDDLE", "Φ(x) = ½ + x P(x²), for |x| <= ½.", middle, BOTH)
    doc = "Φ(-x) = exp(P(t) - x²/2) / (2x + 2), with t = (x - 3) / (x + 3), from ½ until it underflows."
    emit("NORMAL_TAIL", doc, tail(lambda x: mp.ncdf(-x), 0.5, 1, 0.5, (14.5, 39)), BOTH)
    emit(
        "QUANTILE", "The quantile of p has the size s - s P(s²) / Q(s²), with s² = -2 log(4p (1 - p)).", quantile, BOTH
    )


def gamma() -> None:
    def divisor(x: Number) -> Number:
        return (x - 1) * (x - 2) / mp.loggamma(x) - x / 2 - 1.25

    def stirling(z: Number) -> Number:
        x = 1 / mp.sqrt(z)
        return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)

    def reciprocal(digits: int) -> list[Number]:
        coefficients = fit(lambda e: mp.rgamma(1 + e), nodes(-0.5, 0.5), lambda _: 1, 2 * digits + 5)
        return [piece for coefficient in coefficients for piece in pieces(coefficient, digits, digits)]

    doc = "lgamma x = (x - 1) (x - 2) / (x/2 + 5/4 + P(x) / Q(x)), for x in [½, 8]."
    points = [mp.exp(u) for u in nodes(-mp.ln2, 3 * mp.ln2)]
    emit("LGAMMA", doc, lambda digits: fit(divisor, points, lambda x: 1 / (1 + x / 2), digits + 3, ratio=True), BOTH)
    doc = "lgamma x = (x - ½) log x - x + ½ log 2π + P(1/x²) / x, from 8 up."
    emit("STIRLING", doc, polynomial(stirling, 0, 1 / 64, lambda _: 1 / 64), BOTH)
    emit("RECIPROCAL_GAMMA", "1 / Γ(1 + x) = P(x), for |x| <= ½. Each coefficient is in two pieces.", reciprocal, BOTH)
    emit(
        "SINC",
        "sin(πx) / (πx) = P(x²), likewise.",
        polynomial(lambda z: mp.sincpi(mp.sqrt(z)), 0, 0.25, lambda _: 1 / 32),
        BOTH,
    )


if __name__ == "__main__":
    print("//! Constants and polynomials, lowest power first, as printed by `tools/fit_real.py`.")
    print("\n#![allow(clippy::approx_constant)]\n\nuse super::number::Table;")
    exponentials()
    logarithms()
    trigonometry()
    normal()
    gamma()
