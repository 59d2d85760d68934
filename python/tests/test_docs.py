"""Runs the Python in the docs.

A page's `python` blocks run in order, in a folder that has `docs/study/`'s files. A `lusine` block whose first line is
`// NAME.lus` writes that file. A `text` block after a `python` block is what it prints. A `py` block is not run.
"""

import re
import shutil
from pathlib import Path

import matplotlib
import pytest

DOCS = Path(__file__).resolve().parents[2] / "docs"


def follow(page, capsys):
    """Gives the variables that the page leaves."""
    matplotlib.use("agg")
    shutil.copytree(DOCS / "study", ".", dirs_exist_ok=True)
    variables = {}
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", (DOCS / page).read_text(), re.DOTALL | re.MULTILINE):
        if language == "lusine" and (name := re.match(r"// (\w+\.lus)\n", block)):
            Path(name[1]).write_text(block)
        elif language == "python":
            assert capsys.readouterr().out == "", "the page does not show what an earlier block prints"
            exec(compile(block, page, "exec"), variables)
        elif language == "text":
            assert capsys.readouterr().out == block
    return variables


def test_the_guide(capsys):
    assert len(follow("python.md", capsys)["results"]) > 0


def test_the_readme(capsys):
    assert len(follow("../README.md", capsys)["runs"]) == 8


def test_the_worked_study(capsys):
    study = follow("study.md", capsys)
    assert Path("bands.png").read_bytes().startswith(b"\x89PNG")
    # The observations are one run of the model with this value.
    assert study["fit"].x[0] == pytest.approx(2.2, abs=0.05)
