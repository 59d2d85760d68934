"""Fits the maths library's polynomials and prints src/ops/maths/coefficients.rs.

Needs NumPy and SciPy. The committed coefficients are part of the language, so this script records
where they came from; it is not a build step.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linprog
from scipy.special import erf, erfc

Array = NDArray[np.float64]
LN2 = np.log(2)


def grid(low: float, high: float) -> Array:
    """Points of an interval, denser at its ends, without those near zero that cancel badly."""
    points = (low + high) / 2 + (high - low) / 2 * np.cos(np.linspace(0, np.pi, 1500))
    return points[abs(points) > 1e-3]


def ulp(value: Array) -> Array:
    return 2.0 ** (np.floor(np.log2(abs(value))) - 23)


def minimax(basis: Array, target: Array) -> Array:
    """The combination of columns whose largest distance from the target is least."""
    start = np.linalg.lstsq(basis, target)[0]
    orthogonal, triangle = np.linalg.qr(basis)
    residual = target - basis @ start
    ones = np.ones((len(target), 1))
    solution = linprog(
        np.append(np.zeros(len(start)), 1),
        A_ub=np.block([[orthogonal, -ones], [-orthogonal, -ones]]),
        b_ub=np.concatenate([residual, -residual]),
        bounds=(None, None),
    )
    return start + np.linalg.solve(triangle, solution.x[:-1])


def emit(name: str, doc: str, columns: list[Array], target: Array, unit: Array) -> None:
    """Rounds the coefficients to binary32 one at a time, refitting the rest after each."""
    basis, residual = np.stack(columns, axis=1) / unit[:, None], target / unit
    coefficients = []
    for index in range(len(columns)):
        coefficients.append(np.float32(minimax(basis[:, index:], residual)[0]))
        residual = residual - float(coefficients[-1]) * basis[:, index]
    print(f"\n/// {doc}")
    print(f"pub const {name}: [f32; {len(columns)}] = [{', '.join(map(str, coefficients))}];")


def powers(factor: Array, variable: Array, count: int) -> list[Array]:
    return [factor * variable**power for power in range(count)]


def odd(name: str, text: str, function: Callable[[Array], Array], high: float, count: int) -> None:
    x = grid(0, high)
    doc = f"{text} x = x + x³ P(x²), for |x| <= {high:.3g}."
    emit(name, doc, powers(x**3, x * x, count), function(x) - x, ulp(function(x)))


def logarithms() -> None:
    f = grid(0.5**0.5 - 1, 2**0.5 - 1)
    log, log2 = np.log1p(f), np.log1p(f) / LN2
    emit("LOG", "log(1 + f) = f + f² P(f), for 1 + f in [√½, √2].", powers(f * f, f, 8), log - f, ulp(log))
    emit("LOG2", "log2(1 + f) = 1.5 f + f P(f), likewise.", powers(f, f, 9), log2 - 1.5 * f, ulp(log2))
    s = f / (2 + f)
    doc = "f / (2 + f) is roughly f P(f), likewise, to 13 bits."
    emit("ATANH_GUESS", doc, powers(f, f, 4), s, abs(s) * 2.0**-12)
    s = grid(0, 0.1718)
    log2 = 2 * np.arctanh(s) / LN2
    doc = "2 atanh(s) / ln 2 = 2s / ln 2 + s³ P(s²), for |s| <= 0.172."
    emit("ATANH", doc, powers(s**3, s * s, 4), log2 - 2 * s / LN2, log2 * 2.0**-32)
    f = grid(-0.25, 0.5)
    log = np.log1p(f)
    emit("LOG1P", "log(1 + f) = f + f² P(f), for f in [-¼, ½].", powers(f * f, f, 8), log - f, ulp(log))


def exponentials() -> None:
    r = grid(-0.3466, 0.3466)
    exp, expm1 = np.exp(r), np.expm1(r)
    # The fit is held tighter where exp(1) falls, so that it gives the float nearest to e, and
    # at the low end, where rounding adds most.
    unit = ulp(exp) * np.where(abs(r - (1 - LN2)) < 1e-3, 0.2, 1) * np.where(r < -0.25, 0.8, 1)
    emit("EXP", "exp r = 1 + r P(r), for |r| <= ½ ln 2.", powers(r, r, 5), expm1, unit)
    emit("EXPM1", "exp r - 1 = r + r² P(r), likewise.", powers(r * r, r, 5), expm1 - r, ulp(expm1))
    r = grid(-0.5, 0.5)
    emit("EXP2", "2^r = 1 + r P(r), for |r| <= ½.", powers(r, r, 5), 2**r - 1, ulp(2**r))
    doc = "2^r = 1 + r ln 2 + r² P(r), likewise."
    emit("POW", doc, powers(r * r, r, 5), 2**r - 1 - r * LN2, ulp(2**r))


def sigmoids() -> None:
    odd("TANH", "tanh", np.tanh, 0.625, 5)
    x = grid(0, 0.875)
    emit("ERF", "erf x = x + x P(x²), for |x| <= 0.875.", powers(x, x * x, 6), erf(x) - x, ulp(erf(x)))
    x = grid(0.875, 4)
    unit = np.minimum(ulp(erf(x)) / (erfc(x) * LN2), 0.3)
    emit("ERFC", "1 - erf x = 2^(x P(x)), for x in [0.875, 4].", powers(x, x, 6), np.log2(erfc(x)), unit)


def trigonometry() -> None:
    odd("SIN", "sin", np.sin, 0.787, 3)
    x = grid(0, 0.787)
    z, cos, tan = x * x, np.cos(x), np.tan(x)
    emit("COS", "cos x = 1 + x² P(x²), likewise.", powers(z, z, 3), cos - 1, ulp(cos))
    doc = "tan x = (x + a x³) / (1 + b x² + c x⁴), likewise."
    emit("TAN", doc, [x * z, -tan * z, -tan * z * z], tan - x, ulp(tan) * cos)
    odd("ASIN", "asin", np.arcsin, 0.5, 5)
    odd("ATAN", "atan", np.arctan, 1, 8)
    t = grid(0, 0.5)
    sin, cos = np.sin(t * np.pi / 2), np.cos(t * np.pi / 2)
    doc = "The sine of t quarter turns is t P(t²), for |t| <= ½."
    emit("SIN_QUARTERS", doc, powers(t, t * t, 4), sin, ulp(sin))
    emit("COS_QUARTERS", "Their cosine is 1 + t² P(t²).", powers(t * t, t * t, 3), cos - 1, ulp(cos))


if __name__ == "__main__":
    print("//! Minimax polynomials, lowest power first, as printed by `tools/fit_maths.py`.")
    print("\n#![allow(clippy::approx_constant)]")
    logarithms()
    exponentials()
    sigmoids()
    trigonometry()
