"""Builds our side and installs the peers."""

import json
import sys
from pathlib import Path

from .catalogue import BENCHES, ROOT
from .process import progress, run


def build(kind: str, name: str) -> Path:
    """The release executable of a Cargo target, whose kind is `bin` or `bench`."""
    progress(f"building {name}")
    output = run(["cargo", "build", "--release", "--locked", f"--{kind}", name, "--message-format=json"]).stdout
    built = (message for message in map(json.loads, output.splitlines()) if message.get("executable"))
    return next(Path(message["executable"]) for message in built if message["target"]["name"] == name)


def install_peers(cuda: bool) -> Path:
    """A Python that has the peers, in a virtual environment under target/."""
    folder = ROOT / "target" / "peers"
    python = folder / "bin" / "python"
    progress(f"installing the peers in {folder}")
    if not python.exists():
        run([sys.executable, "-m", "venv", folder])
    requirements = BENCHES / "peers" / ("requirements-cuda.txt" if cuda else "requirements.txt")
    run([python, "-m", "pip", "install", "--quiet", "--requirement", requirements])
    return python
