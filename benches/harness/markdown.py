"""Tables, numbers and verdicts as the docs show them."""

from collections.abc import Iterable, Sequence
from math import floor, log10

NO_TARGET = ("none", "")


def section(title: str, *blocks: str) -> str:
    return "\n\n".join((f"### {title}", *blocks))


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (heads, ["---"] * len(heads), *rows)
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def number(value: float) -> str:
    """At least three significant digits, and no exponent."""
    decimals = max(0, 2 - floor(log10(value))) if value > 0 else 0
    return f"{value:,.{decimals}f}"


def times(ratio: float) -> str:
    return f"{number(ratio)}x"


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def at_least(value: float, target: float, unit: str = "x") -> tuple[str, str]:
    """The cells for a target and its verdict."""
    return f"≥ {target:,g}{unit}", verdict(value >= target)


def at_most(value: float, target: float, unit: str = "x") -> tuple[str, str]:
    return f"≤ {target:,g}{unit}", verdict(value <= target)
