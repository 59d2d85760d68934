"""A real Jupyter kernel."""

import html
import sys

import pytest
from jupyter_client.manager import KernelManager


class Notebook:
    def __init__(self, manager, client):
        self.manager, self.client = manager, client

    def run(self, cell, *, interrupt_on_progress=False):
        """Gives the contents of the cell's outputs."""
        outputs = []

        def take(message):
            if message["msg_type"] in ("execute_result", "display_data", "update_display_data", "error", "stream"):
                outputs.append(message["content"])
            if interrupt_on_progress and message["msg_type"] == "update_display_data" and len(outputs) == 2:
                self.manager.interrupt_kernel()

        self.client.execute_interactive(cell, output_hook=take, timeout=120, stop_on_error=False)
        return outputs

    def value(self, cell):
        [output] = self.run(cell)
        return output["data"]["text/plain"]


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernel")
    manager = KernelManager(connection_file=str(folder / "kernel.json"), transport="ipc", ip=str(folder / "socket"))
    manager.kernel_spec.argv[0] = sys.executable
    manager.start_kernel(cwd=folder)
    client = manager.client()
    client.start_channels()
    try:
        client.wait_for_ready(120)
        notebook = Notebook(manager, client)
        assert notebook.run("import lusine") == []
        yield notebook
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_a_cell_is_compiled(notebook):
    assert notebook.run("%load_ext lusine") == []
    assert notebook.run("%%lusine counter\nstruct { integer n; } r;\nvoid main() { r.n += 2; }") == []
    assert notebook.value("sim = counter.start(); sim.step(4); sim['r.n']") == "8"
    [error] = notebook.run("%%lusine\ninteger n;\nvoid main() { n = m; }")
    assert error["ename"] == "ProgramError"
    assert "program.lus:3:" in error["evalue"]


def test_a_simulation_shows_its_panels(notebook):
    [output] = notebook.run("sim = lusine.example('ink').start(set={'settings.drops': 50}); sim.step(30); sim")
    before, page, after = output["data"]["text/html"].partition("&lt;!doctype html&gt;")
    assert before.endswith('sandbox="allow-scripts" srcdoc="')
    assert '"kind":"series"' in html.unescape(page + after)
    assert "after step 30" in output["data"]["text/plain"]
    assert "reach" in output["data"]["text/plain"]


@pytest.mark.parametrize(
    ("cell", "words"),
    [("sim.step(10**9)", "of 1,000,000,000 steps"), ("ink.run(steps=10**9, seeds=range(3))", "of 3 runs")],
)
def test_long_work_shows_progress_and_can_be_interrupted(notebook, cell, words):
    assert notebook.run("ink = lusine.example('ink'); sim = ink.start()") == []
    first, *_, cleared, error = notebook.run(cell, interrupt_on_progress=True)
    assert words in first["data"]["text/plain"]
    assert "<progress" in first["data"]["text/html"]
    assert (cleared["data"]["text/html"], error["ename"]) == ("", "KeyboardInterrupt")
    assert notebook.value("sim.step(1); sim.steps_done > 0") == "True"
