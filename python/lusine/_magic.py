"""The `%%lusine` cell magic."""

from typing import Any

from ._errors import refusal
from ._program import compile


def load_ipython_extension(shell: Any) -> None:
    """Adds `%%lusine` to IPython. Both `import lusine` and `%load_ext lusine` call this."""

    def lusine(line: str, cell: str) -> None:
        """`%%lusine NAME` compiles the cell into the variable NAME, which by default is `program`."""
        name = line.strip() or "program"
        if not name.isidentifier():
            raise refusal(f"`%%lusine` takes the name of a variable, not {name!r}")
        # The blank line stands for the cell's first, so that messages count lines as the notebook does.
        shell.user_ns[name] = compile(text=f"\n{cell}", name=f"{name}.lus")

    shell.register_magic_function(lusine, "cell")
