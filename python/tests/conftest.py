"""What the tests of the Python module share. They test whichever `lusine` is installed."""

import os
import signal
import subprocess
import sys
import threading
import time

import pytest

import lusine

# Mesa's drivers complain where there is no desktop session.
os.environ.setdefault("XDG_RUNTIME_DIR", "/nonexistent")

WALK = """
host struct { float speed = 1.0; integer walkers = 4; integer bad_step = -1; integer spin_step = -1; } p;
struct walker { vector<float, 2> at; integer moves; };
table<walker> walkers(rows = p.walkers);
struct { float reach; long turns; } out;

void main()
{
  walkers.at.x += p.speed * random.uniform("stride");
  walkers.at.y -= p.speed;
  walkers.moves += 1 / (lusine.step() == p.bad_step && row(walkers) == 2 ? 0 : 1);
  while (lusine.step() == p.spin_step) { out.turns += 1; }
  out.reach = max(walkers.at.x);
}
"""


@pytest.fixture(autouse=True)
def _in_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def walk(tmp_path):
    """A random walk in `walk.lus`, which can be set to fault or to spin for ever in some step."""
    (tmp_path / "walk.lus").write_text(WALK)
    return lusine.compile("walk.lus")


@pytest.fixture
def command():
    """Runs the command that the package provides."""

    def run(*words, status=0):
        done = subprocess.run([sys.executable, "-m", "lusine", *words], capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def press_ctrl_c():
    """Sends this process SIGINT in a moment."""
    threads = []

    def press():
        time.sleep(0.3)
        os.kill(os.getpid(), signal.SIGINT)

    def start():
        threads.append(threading.Thread(target=press))
        threads[-1].start()

    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield start
    for thread in threads:
        thread.join()
    signal.signal(signal.SIGINT, earlier)
