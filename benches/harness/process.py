"""Runs one child process and times it from start to exit."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from .catalogue import ROOT

Command = Sequence[str | Path]

# These pin OpenBLAS to an older processor's kernels, which would slow NumPy.
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


class BenchError(Exception):
    """A figure cannot be taken or trusted."""


class Finished(NamedTuple):
    stdout: str
    stderr: str
    wall_ms: float


def run(command: Command, variables: Mapping[str, str] | None = None) -> Finished:
    environment = {name: value for name, value in os.environ.items() if name not in UNSET} | dict(variables or {})
    started = time.perf_counter()
    try:
        done = subprocess.run(command, capture_output=True, encoding="utf-8", env=environment, cwd=ROOT, check=False)
    except OSError as error:
        raise BenchError(f"cannot run {command[0]}: {error.strerror}") from error
    wall_ms = (time.perf_counter() - started) * 1e3
    if done.returncode != 0:
        raise BenchError(f"`{shlex.join(map(str, command))}` exited with {done.returncode}:\n{done.stderr[-2000:]}")
    return Finished(done.stdout, done.stderr, wall_ms)


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
