"""Starting and stepping: errors, checkpoints, backends and pickles."""

import copy
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import lusine

allows_software_gpu = pytest.mark.filterwarnings("ignore:.*(software adapter|self-test):lusine.Note")


def bits(sim):
    return sim["walkers.at"].tobytes()


def stepped(sim, steps):
    sim.step(steps)
    return sim


def test_an_example_has_the_commands_bits(command):
    printed = command("--example", "ink", "--set", "settings.drops=50", "--steps", "20", "--print", "drops.at").stdout
    sim = stepped(lusine.example("ink").start(set={"settings.drops": 50}), 20)
    np.testing.assert_array_equal(sim["drops.at"], np.float32(json.loads(printed)))


def test_the_seed_decides_the_run(walk):
    one, again, other = (stepped(walk.start(seed=seed), 5) for seed in (1, np.int64(1), 2))
    assert bits(one) == bits(again) != bits(other)
    assert (one.seed, one.steps_done) == (1, 5)


def test_a_wrong_program_has_the_commands_text(command):
    Path("bad.lus").write_text("struct { float x; } r;\nvoid main() { r.x = y; }")
    with pytest.raises(lusine.ProgramError) as caught:
        lusine.compile(Path("bad.lus"))
    assert str(caught.value) == command("bad.lus", status=2).stderr.strip()
    assert (caught.value.file, caught.value.line, caught.value.column) == ("bad.lus", 2, 21)


def test_a_wrong_setting_has_the_commands_text(walk, command):
    for name, value in [("p.sped", 2), ("p.walkers", 2.5), ("out.reach", 1.0)]:
        with pytest.raises(lusine.Error) as caught:
            walk.start(set={name: value})
        assert str(caught.value) == command("walk.lus", "--set", f"{name}={value}", status=2).stderr.strip()


def test_a_fault_has_its_place_and_leaves_the_step_before(walk, command):
    sim = walk.start(set={"p.bad_step": 7})
    with pytest.raises(lusine.Fault) as caught:
        sim.step(100)
    fault = pickle.loads(pickle.dumps(caught.value))
    assert str(fault) == command("walk.lus", "--set", "p.bad_step=7", status=1).stderr.strip()
    assert (fault.step, fault.row, fault.line, sim.steps_done) == (7, 2, 11, 6)
    sim["p.bad_step"] = -1
    assert bits(stepped(sim, 4)) == bits(stepped(walk.start(), 10))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda _: lusine.compile("absent.lus"), "cannot read absent.lus"),
        (lambda _: lusine.compile("void main() {\n}"), "text="),
        (lambda _: lusine.example("inc"), "the examples are .*ink"),
        (lambda walk: walk.start(backend="cuda"), "not 'cuda'"),
        (lambda walk: walk.start(seed=-1), "`seed` is from 0"),
        (lambda walk: walk.start(threads=0), "`threads` is from 1"),
        (lambda walk: walk.start(jit="yes"), "`jit` cannot be .*auto, on or off"),
        (lambda walk: walk.start(trap="zero"), "`trap`"),
        (lambda walk: walk.start(set={"p.speed": None}), "cannot set `p.speed`"),
        (lambda walk: walk.start(load={"walkers.moves": object()}), "holds objects"),
        (lambda walk: walk.start(backend="gpu", adapter="no such adapter"), "no such adapter"),
        (lambda walk: walk.start().step(-1), "cannot run -1 steps"),
        (lambda walk: walk.start().step(2**31), "cannot run 2147483648 steps"),
        (lambda walk: walk.start()["walkers.nothing"], "nothing"),
    ],
)
def test_bad_input_is_an_error(walk, call, words):
    with pytest.raises(lusine.Error, match=words):
        call(walk)


def test_a_misspelt_argument_is_a_type_error(walk):
    with pytest.raises(TypeError, match="'sead'"):
        walk.start(sead=1)


def test_until_ends_the_steps(walk):
    sim = walk.start(until="walkers.at.y[0] <= -5.0")
    assert not stepped(sim, 3).until_held
    assert (stepped(sim, 1000).until_held, sim.steps_done) == (True, 5)


def test_assertions_and_traps_fault(walk):
    with pytest.raises(lusine.Fault) as caught:
        walk.start(assertions="walkers.moves < 3").step(10)
    assert caught.value.step == 3
    with pytest.raises(lusine.Fault, match="makes inf"):
        walk.start(set={"p.speed": 3e38}, trap="inf").step(10)


def test_a_checkpoint_passes_between_python_and_the_command(walk, command):
    stepped(walk.start(), 4).checkpoint("first.npz")
    command("walk.lus", "--resume", "first.npz", "--steps", "3", "--checkpoint", "second.npz")
    sim = stepped(walk.start(resume=Path("second.npz")), 3)
    assert (sim.steps_done, bits(sim)) == (10, bits(stepped(walk.start(), 10)))


@allows_software_gpu
@pytest.mark.parametrize("backend", ["gpu", "both"])
def test_every_backend_has_the_same_bits(walk, backend):
    def run(**options):
        sim = stepped(walk.start(seed=3, **options), 5)
        sim["p.speed"], sim["walkers.at.y"] = 2.0, [1, 2, 3, 4]
        return bits(stepped(pickle.loads(pickle.dumps(sim)), 5))

    assert run(backend=backend) == run(threads=1)


def test_generated_code_has_the_same_bits(walk):
    auto, on, off = (bits(stepped(walk.start(set={"p.walkers": 5000}, jit=jit), 5)) for jit in ("auto", "on", "off"))
    assert auto == on == off


def test_a_pickle_needs_no_file():
    Path("twice.lus").write_text("integer of(integer n) { return 2 * n; }")
    Path("main.lus").write_text('import "twice.lus"; struct { integer n = 1; } r; void main() { r.n = twice.of(r.n); }')
    program = lusine.compile("main.lus")
    pickled = pickle.dumps((program, stepped(program.start(), 3)))
    Path("twice.lus").unlink()
    Path("main.lus").unlink()
    script = "import pickle, sys; p, s = pickle.load(sys.stdin.buffer); s.step(2); print(p.start()['r.n'], s['r.n'])"
    assert subprocess.check_output([sys.executable, "-c", script], input=pickled).split() == [b"1", b"32"]


def test_a_copy_goes_its_own_way(walk):
    sim = stepped(walk.start(seed=5), 3)
    other = stepped(copy.copy(sim), 2)
    assert (sim.steps_done, other.steps_done) == (3, 5)
    assert bits(stepped(sim, 2)) == bits(other)


def test_panels_are_the_commands(command):
    shown = command("--example", "ink", "--set", "settings.drops=50", "--steps", "20").stdout
    ink = lusine.example("ink")
    assert stepped(ink.start(set={"settings.drops": 50}, series=True), 20).panels() == shown
    # Without their past, series show their present values.
    assert '"kind":"series"' not in stepped(ink.start(set={"settings.drops": 50}), 20).report()


def test_only_numpy_is_imported_and_only_for_arrays():
    script = """
import sys
before = set(sys.modules)
import lusine
sim = lusine.compile(text="table<float> t(rows = 2);").start()
sim.step()
assert "numpy" not in sys.modules
sim["t"] = sim["t"] + 1
print(*sorted({name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["lusine", "numpy"]
