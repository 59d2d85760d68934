"""Runs Lusine stochastic simulations, with the same bits on any CPU and any GPU.

>>> import lusine
>>> sim = lusine.example("ink").start(set={"settings.drops": 1000})
>>> sim.step(100)
>>> sim["drops.at"].shape
(1000, 2)

`compile` and `example` give a `Program`. `Program.start` gives one `Simulation` to step, read and write, and
`Program.run` makes many runs and gives their `Results`.
"""

import os as _os

from . import _native, _notebook
from ._errors import BackendError, Difference, Error, Fault, InputError, Note, ProgramError
from ._magic import load_ipython_extension
from ._program import Program, compile, example
from ._results import Results, RunFault, Table
from ._simulation import Simulation

__all__ = [
    "BackendError",
    "Difference",
    "Error",
    "Fault",
    "InputError",
    "Note",
    "Program",
    "ProgramError",
    "Results",
    "RunFault",
    "Simulation",
    "Table",
    "compile",
    "example",
    "load_ipython_extension",
]

__version__ = _native.VERSION

# Tracebacks then use the names that users know.
for _class in (BackendError, Difference, Error, Fault, InputError, Note, ProgramError):
    _class.__module__ = __name__

if hasattr(_os, "register_at_fork"):
    _os.register_at_fork(after_in_child=_native.after_fork)

if (_shell := _notebook.shell()) is not None:
    load_ipython_extension(_shell)
