"""What the wheel holds."""

import ast
import importlib.metadata
import inspect
from pathlib import Path

import lusine
from lusine import _native

FOLDER = Path(lusine.__file__).parent


def test_one_wheel_serves_every_python_and_needs_only_numpy():
    package = importlib.metadata.distribution("lusine")
    assert "cp311-abi3-" in package.read_text("WHEEL")
    assert [need for need in package.requires if "extra" not in need] == ["numpy>=1.26"]
    assert package.metadata.get_all("Provides-Extra") == ["dask"]
    assert (FOLDER / "py.typed").exists()


def test_the_stubs_have_every_native_method_and_its_parameters():
    classes = [node for node in ast.parse((FOLDER / "_native.pyi").read_text()).body if isinstance(node, ast.ClassDef)]
    assert {node.name for node in classes} == {name for name, _ in inspect.getmembers(_native, inspect.isclass)}
    for node in classes:
        methods = [member for member in inspect.getmembers(getattr(_native, node.name)) if member[0][0] != "_"]
        native = {name: list(inspect.signature(method).parameters) for name, method in methods}
        assert {method.name: [each.arg for each in method.args.args] for method in node.body} == native


def test_everything_public_has_a_docstring():
    for item in (getattr(lusine, name) for name in lusine.__all__):
        members = [member for name, member in vars(item).items() if name[0] != "_"]
        assert all(each.__doc__ for each in [item, *members] if callable(each) or isinstance(each, property)), item
