#!/usr/bin/env python3
"""Fills .fuzz/corpus from the project's own programs and fixtures, and writes a dictionary for each target."""

import re
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CORPUS = ROOT / ".fuzz/corpus"
FIXTURES = ROOT / "tests/fixtures"
# As in targets/checkpoint.rs.
SEPARATOR = b"\x1e"


def folder(target: str) -> Path:
    (CORPUS / target).mkdir(parents=True, exist_ok=True)
    return CORPUS / target


def dictionary(target: str, *sources: str) -> None:
    """The short strings that the code under test has in quotes."""
    text = "".join(path.read_text() for source in sources for path in ROOT.glob(source))
    words = {word for word in re.findall(r'"((?:[^"\\\n]|\\.)*)"', text) if re.fullmatch(r"[!#-\[\]-~]{1,24}", word)}
    (CORPUS / f"{target}.dict").write_text("".join(f'"{word}"\n' for word in sorted(words)))


def programs() -> None:
    for path in [*ROOT.glob("tests/conformance/**/*.lus"), *ROOT.glob("programs/*.lus")]:
        for number, case in enumerate(re.split(r"(?m)^//// .*", path.read_text())):
            (folder("program") / f"{path.parent.name}-{path.stem}-{number}").write_text(re.sub(r"//.*", "", case))


def data(binary: str) -> None:
    command = [binary, str(FIXTURES / "checkpoint.lus"), "--steps=3", "--size=grid=3x2", "--overwrite"]
    for name in ["walkers", "walkers.at", "events", "grid", "tally"]:
        command += [f"--save={name}={folder(kind) / name}.{kind}" for kind in ["csv", "npy", "npz"]]
    subprocess.run([*command, f"--checkpoint={folder('npz') / 'checkpoint.npz'}"], check=True, capture_output=True)
    for path in list(folder("npz").glob("*.npz")):
        with zipfile.ZipFile(path) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        with zipfile.ZipFile(path.with_suffix(".deflated"), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, contents in members.items():
                archive.writestr(name, contents)
        parts = [part for name, contents in members.items() for part in (name.encode(), contents)]
        (folder("checkpoint") / path.stem).write_bytes(SEPARATOR.join(part.replace(SEPARATOR, b"\0") for part in parts))


if __name__ == "__main__":
    programs()
    data(sys.argv[1] if len(sys.argv) > 1 else "lusine-interp")
    for trace in ROOT.glob("tests/traces/*.trace"):
        (folder("trace") / trace.stem).write_bytes(trace.read_bytes())
    dictionary("program", "grammar/*.pest", "src/check/library.rs", "src/check/types.rs", "src/check/state.rs")
    dictionary("csv", "src/files/csv/*.rs")
    for target in ["npy", "npz", "checkpoint"]:
        dictionary(target, "src/files/numpy/*.rs", "src/files/checkpoint.rs")
    dictionary("trace", "src/conform/trace.rs")
