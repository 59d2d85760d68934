"""The tables that sweeps give."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from . import _native
from ._errors import MissingColumnError
from ._setup import Path

if TYPE_CHECKING:
    import pandas

    from ._program import Program


class Table:
    """Named columns of numbers. Polars, pyarrow and DuckDB read it through the Arrow stream interface."""

    def __init__(self, native: _native.Table) -> None:
        self._table = native

    @property
    def columns(self) -> list[str]:
        """The names of the columns."""
        return self._table.names()

    def __len__(self) -> int:
        """The number of rows."""
        return self._table.rows()

    def keys(self) -> list[str]:
        """The names of the columns, so that `dict(table)` has an array for each."""
        return self.columns

    def __contains__(self, name: object) -> bool:
        return name in self.columns

    def __iter__(self) -> NoReturn:
        # `pandas.DataFrame(table)` would take whatever this gave for the rows.
        raise TypeError("a table cannot be iterated over; use its `to_pandas()`, its `columns`, or `dict(table)`")

    def __getitem__(self, name: str) -> Any:
        """A column, as a new array with a value for each row."""
        if name not in self.columns:
            raise MissingColumnError(f"error: there is no column `{name}`; the columns are {', '.join(self.columns)}")
        return self._table.column(name)

    def to_pandas(self) -> pandas.DataFrame:
        """The table as a pandas data frame."""
        import pandas

        return pandas.DataFrame({name: self[name] for name in self.columns}, copy=False)

    def save(self, path: Path) -> None:
        """Writes the table to a `.csv`, `.csv.gz` or `.parquet` file, as the command does."""
        self._table.save(path)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """A capsule with an Arrow stream of the rows, in their own types."""
        return self._table.arrow_stream()

    def __repr__(self) -> str:
        return f"<lusine.{type(self).__name__} with {len(self)} rows of {', '.join(self.columns)}>"


class RunFault(NamedTuple):
    """A run that faulted, and so has no rows."""

    run: int
    seed: int
    settings: list[str]
    """The varied settings, as `--set` takes them."""
    step: int
    row: int | None
    file: str
    line: int
    column: int
    message: str


class Results(Table):
    """The long table from `Program.run`. It can be pickled.

    Its columns are `run`, `seed`, each varied setting, `step`, `row` if a column is recorded, and then each recorded
    scalar under its expression. The rows are in the order of the runs, and then of the steps.
    """

    def __init__(self, native: _native.Results, program: Program) -> None:
        super().__init__(native.table())
        self._results, self._program = native, program

    def __getitem__(self, name: str) -> Any:
        """A column, as a new array with a value for each row.

        A recorded vector or array has its own axes after that of the rows. A recorded struct is a dict of columns.
        """
        columns = self.columns
        parts = [part for part in columns if part.startswith((f"{name}.", f"{name}["))]
        if name in columns or not parts:
            return super().__getitem__(name)
        shape = self._program._native.row_shape(name)
        if shape is None or math.prod(shape) != len(parts):
            return {part.removeprefix(name).removeprefix("."): self[part] for part in parts}
        import numpy as np

        return np.stack([self[part] for part in parts], axis=-1).reshape(len(self), *shape)

    @property
    def faults(self) -> list[RunFault]:
        """The runs that faulted."""
        return [RunFault(*fault) for fault in self._results.faults()]

    def summary(self) -> Table:
        """The mean, deviation and 5, 50 and 95% points over the seeds, for each setting and step."""
        return Table(self._results.summary())

    def report(self) -> str:
        """One HTML page that draws the summary as bands."""
        return self._results.report()

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_bytes, (self._results.to_bytes(), self._program)


def _from_bytes(results: bytes, program: Program) -> Results:
    return Results(_native.Results.join([results]), program)
