"""Reading and writing a simulation's state."""

import copy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lusine

KINDS = """
struct hit { float t; array<vector<integer, 2>, 3> path; };
struct cell { bool on; integer n; long big; bits mask; half h; float x; double d; vector<float, 3> v; hit hit; };
lattice<cell, 2> g(size = { 4, 3 });
host struct { float rate = 0.5; bool flag; long big; double fine; vector<float, 2> wind; array<integer, 3> w; } p;
struct { array<hit, 2> hits; integer n; } r;
void init()
{
  g.on = row(g) % 2 == 0;
  g.n = -row(g);
  g.big = long(row(g)) << 40;
  g.mask = bits(row(g)) << 28;
  g.h = half(row(g));
  g.x = float(row(g)) / 3.0;
  g.d = double(row(g)) / 7.0;
  g.v.y = g.x;
  g.hit.t = 2.0 * g.x;
  r.hits[1].t = 4.0;
  r.hits[1].path[2].y = 7;
}
"""


@pytest.fixture
def sim():
    Path("kinds.lus").write_text(KINDS)
    return lusine.compile("kinds.lus").start()


def assert_same(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("expression", ["g.on", "g.big", "g.h", "g.v", "g.hit.path", "g.x * 2.0", "g.n > -3", "p.wind"])
def test_an_array_is_what_the_command_saves(sim, command, expression):
    command("kinds.lus", "--steps", "0", "--save", f"{expression}=saved.npy")
    assert_same(sim[expression], np.load("saved.npy"))


@pytest.mark.parametrize("expression", ["g", "r", "g[5]", "g[11 - row(g)]", "r.hits[1]"])
def test_a_struct_is_a_dict_of_what_the_command_saves(sim, expression):
    sim.save(expression, "saved.npz")
    found, saved = sim[expression], np.load("saved.npz")
    assert len(found) == len(saved)
    for (name, value), saved_name in zip(found.items(), saved, strict=True):
        assert saved_name.endswith(name)
        np.testing.assert_array_equal(value, saved[saved_name])
        assert np.shape(value) == saved[saved_name].shape


def test_a_scalar_is_pythons_own(sim):
    found = [sim[text] for text in ("p.rate", "p.flag", "max(g.big)", "max(g.mask)", "max(g.h)", "g.d[1]")]
    assert found == [0.5, False, 11 << 40, 11 << 28, 11.0, 1 / 7]
    assert [type(value) for value in found] == [float, bool, int, int, float, float]


def test_an_array_that_was_read_never_changes(walk):
    sim = walk.start()
    before = sim["walkers.at"]
    sim.step(3)
    assert not before.any()
    before[:] = 9
    assert_same(sim["walkers.at.y"], np.full(4, -3, np.float32))


def test_a_table_with_no_rows_reads_as_empty_arrays(walk):
    sim = walk.start(set={"p.walkers": 0})
    assert sim["walkers"]["at"].shape == (0, 2)
    sim["walkers.at"] = np.zeros((0, 2))


@pytest.mark.parametrize("dtype", ["?", "u1", ">i2", "i4", "i8", "u8", "f2", "f4", ">f4", "f8", "O"])
@pytest.mark.parametrize("field", ["on", "n", "big", "mask", "h", "x", "d"])
def test_any_fitting_type_is_written(sim, dtype, field):
    values = np.arange(12).reshape(3, 4) % 3 == 0
    sim[f"g.{field}"] = values.astype(dtype)
    np.testing.assert_array_equal(sim[f"g.{field}"], values)


def test_any_layout_is_written(sim):
    values = np.arange(72, dtype=np.float32).reshape(4, 6, 3)
    unaligned = np.frombuffer(b"\0" + values.tobytes(), np.float32, 36, offset=1).reshape(3, 4, 3)
    for view in (values[:, ::-2].transpose(1, 0, 2), np.broadcast_to(values[0, 0], (3, 4, 3)), unaligned):
        sim["g.v"] = view
        assert_same(sim["g.v"], view)
    sim["g.n"] = list(range(12))
    assert sim["g.n"][1].tolist() == [4, 5, 6, 7]


def test_numbers_lists_and_expressions_are_written(sim):
    values = {"p.rate": 3, "p.flag": True, "p.big": 2**62 + 1, "p.fine": 0.1, "p.w[1]": np.int8(5), "r.n": 2.0}
    for name, value in values.items():
        sim[name] = value
    assert {name: sim[name] for name in values} == values
    sim["p.wind"], sim["g.x"], sim["p.rate"] = (1, 2), 7, "1.0 / 4.0"
    assert (sim["p.wind"].tolist(), sim["sum(g.x)"], sim["p.rate"]) == ([1, 2], 84, 0.25)


def test_a_float_in_a_list_costs_a_long_no_bits(sim):
    values = [2**53 + 1, 1.0, *range(10)]
    columns = pd.DataFrame({0: [2**53 + 1] * 3, 1: 1.0, 2: 2, 3: 3})
    for given in (values, np.array(values, object), columns):
        sim["g.big"] = 0
        sim["g.big"] = given
        assert sim["g.big"][0, :2].tolist() == [2**53 + 1, 1]


def test_in_tells_whether_a_name_exists(sim):
    assert ("g.x" in sim, "g.y" in sim) == (True, False)


def test_a_table_takes_a_dict_or_a_frame(walk):
    sim, other = walk.start(), walk.start()
    other.step(2)
    sim["walkers"], sim["out"] = other["walkers"], other["out"]
    assert_same(sim["walkers.at"], other["walkers.at"])
    assert sim["out"] == other["out"]
    sim["walkers"] = pd.DataFrame({"at.y": [1, 2, 3, 4]})
    assert sim["walkers.at.y"].tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("g.x", np.zeros((4, 3)), r"shape of \(3, 4\), and the array has \(4, 3\)"),
        ("g.n", np.arange(12) / 2, "0.5, in row 1, is not a whole number"),
        ("g.n", np.full(12, 2**31), "out of range"),
        ("g.x", np.full(12, 1e39), "out of range"),
        ("g.on", np.full(12, 2), "not true, false, 1 or 0"),
        ("g.x", np.zeros(12, complex), "holds complex128"),
        ("g.x", ["a"] * 12, "holds text"),
        ("g.x * 2.0", np.zeros(12), "not a column or a field"),
        ("g", np.zeros(12), "give a dict"),
        ("g", {"x": np.ones(12), "n": np.full(12, 0.5)}, "not a whole number"),
        ("r.n", 0.5, "not a whole number"),
        ("p.big", 2**63, "out of range"),
        ("p.rate", None, "None"),
        ("p.nothing", 1, "nothing"),
    ],
)
def test_a_bad_write_changes_nothing(sim, name, value, words):
    before = sim["g.x"]
    with pytest.raises(lusine.Error, match=words):
        sim[name] = value
    assert_same(sim["g.x"], before)


def test_settings_take_numbers_lists_dicts_and_expressions(sim):
    given = {"p.rate": np.float32(0.1), "p.flag": np.True_, "p.w": np.arange(3), "p": {"wind": [0.5, -1e-9]}}
    sim = lusine.compile("kinds.lus").start(set=given | {"p.fine": "1.0 / 4.0", "p.big": -(2**63)})
    assert (sim["p.rate"], sim["p.flag"], sim["p.fine"], sim["p.big"]) == (float(np.float32(0.1)), True, 0.25, -(2**63))
    assert_same(sim["p.wind"], np.array([0.5, -1e-9], np.float32))
    assert sim["p.w"].tolist() == [0, 1, 2]


DERIVED = """
host struct { float a = 2.0; integer n = 3; float mass = 1.0; } p;
host struct { float b = 2.0 * p.a; float own = 3.0 * p.a; } q;
struct { float c = q.b + 1.0; float x = p.a; } r;
struct item { host float mass = p.mass; };
table<item> t(rows = p.n);
void main() { r.x += r.c; assert(lusine.step() != 2); }
"""


@pytest.mark.parametrize(("name", "value"), [("p.a", 3), ("p.a", "1.0 + 2.0"), ("p", {"a": 3, "n": 3})])
def test_derived_settings_follow_a_write(name, value):
    program = lusine.compile(text=DERIVED)
    sim = program.start(set={"q.own": 6.0})
    sim[name] = value
    with pytest.raises(lusine.Fault):
        sim.step(2)
    sim.checkpoint("run.npz")
    for same in (sim, copy.copy(sim), program.start(resume="run.npz")):
        assert (same["q"], same["r"]) == ({"b": 6, "own": 6}, {"c": 7, "x": 9})
    sim["p.a"] = 5
    for same in (sim, program.start(resume="run.npz", set={"p.a": 5})):
        assert (same["q"], same["r"]) == ({"b": 10, "own": 6}, {"c": 11, "x": 9})


@pytest.mark.parametrize(("change", "words"), [({"n": 5}, "the size of `t`"), ({"mass": 2}, "the default of `t.mass`")])
def test_a_setting_that_cannot_take_effect_is_refused(change, words):
    sim = lusine.compile(text=DERIVED).start()
    with pytest.raises(lusine.InputError, match=words):
        sim["p"] = {"a": 9} | change
    assert (sim["p"], sim["q.b"]) == ({"a": 2, "n": 3, "mass": 1}, 4)
