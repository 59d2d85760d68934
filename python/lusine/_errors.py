"""The exceptions and warnings."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._results import Results


class Error(Exception):
    """Anything that Lusine refuses or cannot finish. Its text is what the command would print.

    Each attribute is `None` where it does not apply.
    """

    file: str | None
    """The file that it is about."""
    line: int | None
    """The line in that file, counted from 1."""
    column: int | None
    """The character in that line, counted from 1."""
    step: int | None
    """The step that faulted or differed. `init` is step 0."""
    row: int | None
    """The row that faulted or differed."""

    def __init__(
        self,
        message: str,
        *,
        file: str | None = None,
        line: int | None = None,
        column: int | None = None,
        step: int | None = None,
        row: int | None = None,
    ) -> None:
        super().__init__(message)
        self.file, self.line, self.column, self.step, self.row = file, line, column, step, row


class ProgramError(Error):
    """The program, or an expression given with it, is wrong or past a limit."""


class InputError(Error, ValueError):
    """Something else that the caller gave is wrong, such as a file or an array."""


class MissingColumnError(InputError, KeyError):
    """A table has no column of that name."""

    def __str__(self) -> str:
        return str(self.args[0])


class Fault(Error):
    """The program faulted, or an assertion or a trap stopped it. See `step`, `row` and `line`.

    A simulation is left at the step before. `Program.run` finishes its other runs, and reports the first fault.
    """

    results: Results | None = None
    """After `Program.run`, the runs that did not fault. Its `faults` lists those that did."""


class Difference(Error):
    """With `backend="both"`, the CPU and the GPU disagree."""


class BackendError(Error):
    """There is no usable GPU, the device failed, or there is not enough memory."""


class Note(UserWarning):
    """A remark that does not stop a run, such as that a table lacked a column."""


def refusal(why: str) -> InputError:
    """An error worded as the library words its own."""
    return InputError(f"error: {why}")


def warn(notes: Iterable[str]) -> None:
    """Shows notes as warnings on the line that called the caller."""
    for note in notes:
        warnings.warn(note, Note, stacklevel=3)
