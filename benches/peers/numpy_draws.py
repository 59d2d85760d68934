"""The draws of benches/draws.py, by NumPy's Generator. Prints the least milliseconds that each took, as JSON."""

import json
import sys
from collections.abc import Callable
from time import perf_counter

import numpy as np


def draws(rows: int) -> dict[str, Callable[[], object]]:
    rng = np.random.default_rng(0)
    p, small, large = (rng.uniform(low, high, rows) for low, high in [(0.01, 0.99), (0.5, 8), (10, 1000)])
    n, deck, rare, shares = rng.integers(1, 1001, rows), np.arange(rows), 0.01 * p, p / p.sum()
    weights = rng.random((rows, 4))
    weights /= weights.sum(axis=1, keepdims=True)
    return {
        "uniform": lambda: rng.uniform(small, large),
        "normal": lambda: rng.normal(large, small),
        "lognormal": lambda: rng.lognormal(small, p),
        "exponential": lambda: rng.exponential(small),
        "gamma": lambda: rng.gamma(small, large),
        "weibull": lambda: large * rng.weibull(small),
        "beta": lambda: rng.beta(small, large),
        "student_t": lambda: rng.standard_t(small),
        "chance": lambda: rng.random(rows) < p,
        "below": lambda: rng.integers(n),
        "poisson, small means": lambda: rng.poisson(small),
        "poisson, large means": lambda: rng.poisson(large),
        "binomial, small means": lambda: rng.binomial(n, rare),
        "binomial, large means": lambda: rng.binomial(n, p),
        "geometric": lambda: rng.geometric(p),
        "negative_binomial": lambda: rng.negative_binomial(small, p),
        "categorical": lambda: (weights.cumsum(axis=1) <= rng.random((rows, 1))).sum(axis=1),
        "multinomial": lambda: rng.multinomial(n, weights),
        "pick": lambda: rng.choice(rows, rows, p=shares),
        "shuffle": lambda: rng.shuffle(deck),
    }


def least_ms(draw: Callable[[], object], seconds: float) -> float:
    taken: list[float] = []
    while len(taken) < 2 or sum(taken) < seconds:
        start = perf_counter()
        draw()
        taken.append(perf_counter() - start)
    return 1e3 * min(taken)


def main() -> None:
    request = json.loads(sys.argv[1])
    known = draws(request["rows"])
    print(json.dumps({name: least_ms(known[name], request["seconds"]) for name in request["draws"]}))


if __name__ == "__main__":
    main()
