"""Checks the arguments that every run takes, and puts them in the plain form that the native part reads."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, TypedDict

from . import _native
from ._errors import refusal

if TYPE_CHECKING:
    from ._data import Column

Path: TypeAlias = str | os.PathLike[str]
Value: TypeAlias = bool | int | float | str


class Options(TypedDict, total=False):
    """The keyword arguments that `Program.start` describes."""

    seed: int | None
    set: Mapping[str, Any] | None
    load: Mapping[str, Any] | None
    size: Mapping[str, int | Iterable[int]] | None
    rename: Mapping[str, str] | None
    resume: Path | None
    until: str | None
    assertions: str | Iterable[str] | None
    trap: Literal["nan", "inf"] | None
    max_turns: int
    backend: Literal["cpu", "gpu", "both"]
    threads: int | None
    jit: Literal["auto", "on", "off"]
    adapter: str | None


class Engine(NamedTuple):
    """Where a run is made."""

    backend: str = "cpu"
    threads: int | None = None
    jit: str = "auto"
    adapter: str | None = None


class Setup(NamedTuple):
    """Everything about a run but its program."""

    engine: Engine
    seed: int | None
    settings: list[tuple[str, Value]]
    sizes: list[tuple[str, list[int]]]
    files: list[tuple[str, Path]]
    data: list[tuple[str, Column | list[tuple[str, Column]]]]
    renames: list[tuple[str, str]]
    resume: Path | None
    until: str | None
    assertions: list[str]
    trap: str | None
    max_turns: int


def make(options: Options) -> Setup:
    """Checks the keyword arguments of `Program.start` or `Program.run`."""
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    backend, threads, trap = options.get("backend", "cpu"), options.get("threads"), options.get("trap")
    if backend not in ("cpu", "gpu", "both"):
        raise refusal(f'`backend` is "cpu", "gpu" or "both", not {backend!r}')
    if trap not in (None, "nan", "inf"):
        raise refusal(f'`trap` is "nan" or "inf", not {trap!r}')
    if threads is not None:
        threads = whole("threads", threads, 1, 1024)
    files, data = [], []
    for name, source in pairs("load", options.get("load")):
        if isinstance(source, str | os.PathLike):
            files.append((name, source))
        else:
            # NumPy is imported only when it is needed, so that the command starts quickly.
            from ._data import unpack

            data.append((name, unpack(source, may_be_matrix="." in name)))
    seed = options.get("seed")
    return Setup(
        engine=Engine(backend, threads, options.get("jit", "auto"), options.get("adapter")),
        seed=None if seed is None else whole("seed", seed, 0, _native.MAX_SEED),
        settings=[setting for pair in pairs("set", options.get("set")) for setting in _settings(*pair)],
        sizes=[(name, _extent(extent)) for name, extent in pairs("size", options.get("size"))],
        files=files,
        data=data,
        renames=list(pairs("rename", options.get("rename"))),
        resume=options.get("resume"),
        until=options.get("until"),
        assertions=texts(options.get("assertions")),
        trap=trap,
        max_turns=whole("max_turns", options.get("max_turns", _native.DEFAULT_MAX_TURNS), 0, 2**32 - 1),
    )


def whole(name: str, number: Any, least: int, most: int) -> int:
    """An argument that must be a whole number within some bounds."""
    checked = operator.index(number)
    if not least <= checked <= most:
        raise refusal(f"`{name}` is from {least} to {most}, not {checked}")
    return checked


def pairs(name: str, mapping: Mapping[str, Any] | None) -> Iterable[tuple[str, Any]]:
    """The items of an argument that must be a dict, or something like one, such as a pandas row."""
    if mapping is None:
        return ()
    if not hasattr(mapping, "items"):
        raise TypeError(f"`{name}` must be a dict, not a {type(mapping).__name__}")
    return mapping.items()


def texts(given: str | Iterable[str] | None) -> list[str]:
    """An argument that is one text or several."""
    return [] if given is None else [given] if isinstance(given, str) else list(given)


def value(name: str, given: Any) -> Value:
    """A setting's value as a Python number, or else as a text that `--set` takes."""
    if hasattr(given, "tolist"):
        given = given.tolist()
    if isinstance(given, Value):
        return given
    if isinstance(given, list | tuple):
        return "[" + ", ".join(str(value(name, part)) for part in given) + "]"
    raise refusal(f"cannot set `{name}` to a `{type(given).__name__}`: give a number, a list or an expression")


def _settings(name: str, given: Any) -> list[tuple[str, Value]]:
    if isinstance(given, dict):
        return [setting for field, part in given.items() for setting in _settings(f"{name}.{field}", part)]
    return [(name, value(name, given))]


def _extent(extent: Any) -> list[int]:
    lengths = extent if isinstance(extent, Iterable) else [extent]
    return [whole("size", length, 1, 2**31 - 1) for length in lengths]
