"""Compiles programs, and starts their runs."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Unpack

from . import _native, _notebook, _plan, _setup
from ._errors import Fault, refusal, warn
from ._results import Results
from ._setup import Options, Path
from ._simulation import Simulation

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from distributed import Client


def compile(path: Path | None = None, *, text: str | None = None, name: str = "program.lus") -> Program:
    """Compiles the file at `path`, or else `text`.

    Messages call a text `name`, and it imports files as if it were the file of that name.
    """
    if path is None and text is not None:
        return Program(_native.Program.from_text(name, text), name)
    if path is None or text is not None:
        raise TypeError("give either a path or `text=`")
    if isinstance(path, str) and "\n" in path:
        raise refusal("that is a program and not a file's name, so give it as `text=`")
    return Program(_native.Program.from_file(path), os.fspath(path))


def example(name: str) -> Program:
    """Compiles a built-in example, such as "ink"."""
    texts = dict(_native.examples())
    if name not in texts:
        raise refusal(f"there is no example {name!r}; the examples are {', '.join(texts)}")
    return compile(text=texts[name], name=f"{name}.lus")


class Program:
    """A compiled program, from `compile` or `example`.

    It never changes, and keeps the code that its runs generate, so later runs start quickly. Threads may share it. Its
    pickle holds its text and that of its imports.
    """

    def __init__(self, native: _native.Program, name: str) -> None:
        self._native, self._name = native, name

    def start(self, *, series: bool | None = None, **options: Unpack[Options]) -> Simulation:
        """Loads data, applies settings and runs `init`.

        Args:
            seed: The seed of `random`. By default it is 0, or that of the checkpoint.
            set: Values for `host` state, as in `{"p.r0": 2.5}`. Each is a number, a list, or an expression as text.
            load: Data for tables, lattices, records or their columns, as in `{"patches": frame}`. Each is a path, an
                array, a dict of arrays, or a pandas, Polars or Arrow table.
            size: Sizes for lattices that declare none, width first, as in `{"grid": (64, 4)}`.
            rename: Fields that the data calls something else, as in `{"edges.target": "dest"}`.
            resume: A checkpoint to start from, instead of `load` and `init`.
            until: A condition that ends the stepping after a step at which it holds.
            assertions: Conditions that must hold after every step.
            trap: "nan" or "inf" makes the operation that first gives such a value a `Fault`.
            max_turns: How many turns a function's `while` may take.
            backend: "cpu", "gpu", or "both" to compare them after every step.
            threads: How many CPU threads to use. By default there is one for each core.
            jit: When the CPU generates machine code: "auto" once that will pay, "on" at once, or "off".
            adapter: Part of the name of the GPU to use.
            series: Whether each step adds to the series that the panels draw. By default, only in a notebook.
        """
        setup = _setup.make(options)
        native, notes = self._native.start(setup, _notebook.is_open() if series is None else series)
        warn(notes)
        return Simulation(native, setup.engine)

    def run(
        self,
        steps: int | None = None,
        *,
        seeds: Iterable[int] | None = None,
        vary: Mapping[str, Any] | None = None,
        vary_rows: Any = None,
        record: str | Iterable[str] | None = None,
        every: int | None = None,
        executor: Executor | Client | None = None,
        **options: Unpack[Options],
    ) -> Results:
        """Makes a run for each setting and seed, and gives one long table. Each has the bits of that run made alone.

        Args:
            steps: How many steps each run takes. By default 100, or no limit with `until`.
            seeds: The seeds, such as `range(200)`. They change fastest.
            vary: The values of each varied setting, as in `{"p.r0": [1.5, 2.0]}` or `{"p.r0": "1:2:0.1"}`. Every
                combination is run, and the first changes slowest.
            vary_rows: Settings that change together: a table or a path, with a column named for each.
            record: The expressions to record. By default, each field of a record that is not `host`.
            every: The steps between records. By default, only each run's last step is recorded.
            executor: A Dask `Client` or a `concurrent.futures.Executor`, whose workers make the runs.
            **options: As for `start`. They apply to every run.

        Raises:
            Fault: If any run faulted, once the others have finished. Its `results` has those.
        """
        setup, plan = _setup.make(options), _plan.make(steps, seeds, vary, vary_rows, record, every)
        if executor is None:
            sweep, notes = self._native.sweep(setup, plan)
            warn(notes)
            native = sweep.run(0, sweep.runs())
        else:
            from ._executors import spread

            # Only the workers need to have a GPU.
            sweep, notes = self._native.sweep(setup._replace(engine=_setup.Engine()), plan)
            warn(notes)
            native = spread(sweep, setup.engine, executor)
        results = Results(native, self)
        if (message := native.fault_message()) is not None:
            first = results.faults[0]
            fault = Fault(
                message, file=first.file, line=first.line, column=first.column, step=first.step, row=first.row
            )
            fault.results = results
            raise fault
        return results

    def __repr__(self) -> str:
        return f"<lusine.Program {self._name!r}>"

    def __getstate__(self) -> tuple[bytes, str]:
        return self._native.to_bytes(), self._name

    def __setstate__(self, state: tuple[bytes, str]) -> None:
        self._native, self._name = _native.Program.from_bytes(state[0]), state[1]
