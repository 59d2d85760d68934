"""Shows pages and progress in a Jupyter notebook. It imports nothing of IPython unless that is running."""

import html
import importlib
import os
import sys
import time
from typing import Any

# Work that ends sooner than this shows no progress.
_QUIET_SECONDS = 0.3
_SECONDS_BETWEEN_UPDATES = 0.2

_PROCESS = os.getpid()


def shell() -> Any:
    """The IPython shell that is running, or `None`."""
    get_shell = getattr(sys.modules.get("IPython"), "get_ipython", None)
    return get_shell() if get_shell else None


def is_open() -> bool:
    """Whether this process is a notebook's kernel. A worker forked from one is not."""
    return hasattr(shell(), "kernel") and os.getpid() == _PROCESS


def frame(page: str) -> str:
    """Puts a whole page in a cell's output. The frame keeps its styles and scripts apart from the notebook's."""
    return (
        '<div style="height: 560px; resize: vertical; overflow: hidden">'
        f'<iframe title="Lusine panels" sandbox="allow-scripts" srcdoc="{html.escape(page)}" '
        'style="width: 100%; height: 100%; border: 0"></iframe></div>'
    )


class Progress:
    """A bar that appears in a notebook once work has gone on for a while, and goes when it ends."""

    def __init__(self, noun: str, total: int) -> None:
        self._noun, self._total = noun, total
        self._due = time.monotonic() + _QUIET_SECONDS
        self._display: Any = None

    def update(self, done: int) -> None:
        """Shows how many are done, unless it is too soon."""
        if time.monotonic() < self._due or not is_open():
            return
        self._due = time.monotonic() + _SECONDS_BETWEEN_UPDATES
        text = f"{done:,} of {self._total:,} {self._noun}s"
        bar = {"text/plain": text, "text/html": f'<progress value="{done}" max="{self._total}"></progress> {text}'}
        if self._display is None:
            self._display = importlib.import_module("IPython.display").display(bar, raw=True, display_id=True)
        else:
            self._display.update(bar, raw=True)

    def close(self) -> None:
        """Takes the bar away."""
        if self._display is not None:
            self._display.update({"text/plain": "", "text/html": ""}, raw=True)
