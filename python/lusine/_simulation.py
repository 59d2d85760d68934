"""One run, which the caller steps."""

from __future__ import annotations

from typing import Any

from . import _native, _notebook
from ._errors import ProgramError, refusal
from ._setup import Engine, Path


class Simulation:
    """One run of a program, from `Program.start`.

    `sim["expression"]` reads its state and `sim["name"] = value` writes it. It can be pickled or copied, and the copy
    goes on with the same bits. Threads that share one take turns.
    """

    until_held: bool = False
    """Whether the latest call of `step` ended because the condition `until` held."""

    def __init__(self, native: _native.Simulation, engine: Engine) -> None:
        self._native, self._engine = native, engine

    def step(self, steps: int = 1) -> None:
        """Runs more steps, or fewer if the condition `until` holds sooner.

        Other Python threads run meanwhile. After a `Fault` or Ctrl-C the run has the state of its last whole step, and
        can go on.
        """
        self.until_held = False
        self.until_held = self._native.step(steps)

    @property
    def steps_done(self) -> int:
        """The number of the last step that ran: 0 after `init`."""
        return self._native.steps_done()

    @property
    def seed(self) -> int | None:
        """The run's seed, or `None` if the program uses none."""
        return self._native.seed()

    def __getitem__(self, expression: str) -> Any:
        """The value of any expression: a Python scalar, or a new array shaped as `--save` gives it.

        A table, a record or another struct is a dict with an entry for each field.
        """
        return self._native.read(expression)

    def __contains__(self, expression: str) -> bool:
        """Whether a name or an expression means something in this program."""
        try:
            self._native.read(expression)
        except ProgramError:
            return False
        return True

    # Python would otherwise iterate by reading `sim[0]`.
    __iter__ = None

    def __setitem__(self, name: str, value: Any) -> None:
        """Replaces a column or a field, `host` or not, with an array of its shape or one number for all of it.

        A table or a record takes a dict or a data frame with some of its fields. A text is an expression, as `--set`
        takes it. If any value does not fit, nothing is written.

        Settings that were derived from a setting follow it. One that decides a size cannot be changed.
        """
        if self._native.write_number(name, value):
            return
        if isinstance(value, str):
            self._native.set(name, value)
            return
        if value is None:
            raise refusal(f"cannot write `{name}`: None is not a value")
        if getattr(value, "ndim", None) == 0 and self._native.write_number(name, value.item()):
            return
        from ._data import unpack

        data = unpack(value, may_be_matrix="." in name)
        columns = [(f"{name}.{field}", column) for field, column in data] if isinstance(data, list) else [(name, data)]
        arrays = []
        for target, column in columns:
            if isinstance(column.values, str):
                raise refusal(f"cannot write `{target}`: the array holds {column.values}")
            arrays.append((target, column.values))
        self._native.write_arrays(arrays)

    def save(self, expression: str, path: Path) -> None:
        """Saves a table, a record or any expression, as `--save` does. The name's ending gives the format."""
        self._native.save(expression, path)

    def checkpoint(self, path: Path) -> None:
        """Writes all the state to an `.npz` file for `resume=` or `--resume`. It replaces any file of that name."""
        self._native.checkpoint(path)

    def panels(self) -> str:
        """The program's panels as text."""
        return self._native.panels_as_text()

    def report(self) -> str:
        """The panels, settings and program as one HTML page, as `--report` writes it."""
        return self._native.report()

    def __repr__(self) -> str:
        return f"<lusine.Simulation after step {self.steps_done}, backend={self._engine.backend!r}>"

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(f"{self!r}\n{self.panels()}".rstrip())

    def _repr_html_(self) -> str:
        return _notebook.frame(self.report())

    def __getstate__(self) -> tuple[bytes, Engine, bool]:
        return self._native.to_bytes(), self._engine, self.until_held

    def __setstate__(self, state: tuple[bytes, Engine, bool]) -> None:
        run, self._engine, self.until_held = state
        self._native = _native.Simulation.from_bytes(run, self._engine)
