"""Threads, Ctrl-C and forks."""

import _thread
import multiprocessing
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import lusine

FOR_EVER = 2**31 - 100

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def assert_unbroken(walk, sim):
    unbroken = walk.start()
    unbroken.step(sim.steps_done + 2)
    sim.step(2)
    assert sim["walkers.at"].tobytes() == unbroken["walkers.at"].tobytes()


def test_ctrl_c_leaves_a_usable_run(walk, press_ctrl_c):
    # The signal comes from a Python thread, which runs only if stepping releases the interpreter lock.
    sim = walk.start()
    with pytest.raises(KeyboardInterrupt):
        press_ctrl_c()
        sim.step(FOR_EVER)
    assert sim.steps_done > 0
    assert_unbroken(walk, sim)


def test_ctrl_c_ends_an_endless_step_that_follows_quick_ones(walk, press_ctrl_c):
    sim = walk.start(set={"p.spin_step": 50})
    with pytest.raises(KeyboardInterrupt):
        press_ctrl_c()
        while True:
            sim.step(1)
    assert (sim.steps_done, sim["out.turns"]) == (49, 0)
    sim["p.spin_step"] = -1
    assert_unbroken(walk, sim)


def test_ctrl_c_ends_an_endless_init(press_ctrl_c):
    program = lusine.compile(text="host struct { bool on; } p; long n; void init() { while (p.on) { n += 1; } }")
    program.start()
    with pytest.raises(KeyboardInterrupt):
        press_ctrl_c()
        program.start(set={"p.on": True})


def test_a_slow_step_that_follows_quick_ones_is_finished():
    program = lusine.compile(text="host struct { long n; } p; long n; void main() { while (n < p.n) { n += 1; } }")
    sim = program.start()
    for turns in (10**power for power in range(7)):
        sim.step(1)
        sim["p.n"] = turns
        sim.step(1)
        assert sim["n"] == turns
    assert sim.steps_done == 14


def test_an_interrupt_needs_no_signal(walk, press_ctrl_c):
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, _thread.interrupt_main).start()
        walk.start().step(FOR_EVER)


def test_a_signal_handler_cannot_deadlock_on_the_run(walk, press_ctrl_c):
    sim = walk.start()
    signal.signal(signal.SIGINT, lambda *_: sim["out.reach"])
    with pytest.raises(lusine.Error, match="in the middle of one of its own calls"):
        press_ctrl_c()
        sim.step(FOR_EVER)


def test_threads_take_turns(walk):
    sim = walk.start()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(sim.step, [500] * 20))
    assert sim.steps_done == 10_000
    assert_unbroken(walk, sim)


def in_forked_child(work):
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def answer():
        try:
            sender.send(work())
        except lusine.Error as error:
            sender.send(str(error))

    child = context.Process(target=answer)
    child.start()
    try:
        assert receiver.poll(60), "the child hangs"
        return receiver.recv()
    finally:
        child.kill()
        child.join()


def test_a_forked_child_has_threads_of_its_own(walk):
    np.savetxt("moves.csv", np.arange(200_000), fmt="%d")

    def start():
        with pytest.warns(lusine.Note, match="missing"):
            return walk.start(load={"walkers.moves": "moves.csv"}, threads=2)

    def finish():
        fresh = start()
        fresh.step(3)
        sim.step(3)
        fresh.save("walkers", "walkers.csv")
        return fresh["out.reach"], sim["out.reach"]

    sim = start()
    sim.step(3)
    sim.save("walkers", "walkers.csv")
    assert in_forked_child(finish) == finish()


@pytest.mark.filterwarnings("ignore:.*(software adapter|self-test):lusine.Note")
def test_a_forked_child_does_not_wait_for_its_parents_gpu(walk):
    sim = walk.start(backend="gpu")
    sim.step()
    assert "forked child" in in_forked_child(sim.step)
    assert "forked child" in in_forked_child(lambda: walk.start(backend="gpu").step())


def test_the_command_is_installed_and_obeys_ctrl_c(walk):
    command = [Path(sys.executable).parent / "lusine-interp", "walk.lus"]
    assert subprocess.check_output([command[0], "--version"], text=True).split() == [
        "lusine-interp",
        lusine.__version__,
    ]
    # The note on `--adapter` shows that the command has started.
    with subprocess.Popen([*command, "--steps", str(FOR_EVER), "--adapter", "any"], stderr=subprocess.PIPE) as process:
        process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
