"""Checks the arguments that say which runs a sweep has, and puts them in the plain form that the native part reads."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from ._errors import refusal
from ._native import MAX_SEED, MAX_STEP
from ._setup import Path, Value, pairs, texts, value, whole

if TYPE_CHECKING:
    from ._data import Column


class Plan(NamedTuple):
    """The runs of a sweep, and what is recorded of them."""

    steps: int | None
    seeds: range | list[int] | None
    """A range has a step of 1."""
    vary: list[tuple[str, list[Value] | str]]
    vary_file: Path | None
    vary_columns: list[tuple[str, Column]] | None
    record: list[str]
    every: int | None


def make(
    steps: int | None,
    seeds: Iterable[int] | None,
    vary: Mapping[str, Any] | None,
    vary_rows: Any,
    record: str | Iterable[str] | None,
    every: int | None,
) -> Plan:
    """Checks the arguments of `Program.run` that `Program.start` lacks."""
    if vary is not None and not isinstance(vary, Mapping):
        raise TypeError("`vary` must be a dict of lists; give a table of settings as `vary_rows`")
    is_file = isinstance(vary_rows, str | os.PathLike)
    return Plan(
        steps=None if steps is None else whole("steps", steps, 0, MAX_STEP),
        seeds=None if seeds is None else _seeds(seeds),
        vary=[(name, _values(name, values)) for name, values in pairs("vary", vary)],
        vary_file=vary_rows if is_file else None,
        vary_columns=None if is_file or vary_rows is None else _columns(vary_rows),
        record=texts(record),
        every=None if every is None else whole("every", every, 1, MAX_STEP),
    )


def _seeds(seeds: Iterable[int]) -> range | list[int]:
    if isinstance(seeds, range) and seeds.step == 1 and 0 <= seeds.start <= seeds.stop <= MAX_SEED:
        return seeds
    if not isinstance(seeds, Iterable):
        raise TypeError(f"`seeds` takes several, as in seeds=range({seeds}); for one, give seed={seeds}")
    return [whole("seeds", seed, 0, MAX_SEED) for seed in seeds]


def _values(name: str, values: Any) -> list[Value] | str:
    if isinstance(values, str):
        return values
    if not isinstance(values, Iterable):
        raise TypeError(f"`vary` needs a list of values for `{name}`; give a single value in `set`")
    return [value(name, each) for each in values]


def _columns(table: Any) -> list[tuple[str, Column]]:
    from ._data import unpack

    columns = unpack(table)
    if not isinstance(columns, list):
        raise refusal("`vary_rows` needs a column named for each setting, and was given one array")
    return columns
