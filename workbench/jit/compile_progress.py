"""Reporting and cancelling a compilation, which numba starts inside the first call of a kernel."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from numba.core import event

from workbench.base.progress import Progress

_current_progress: ContextVar[Progress | None] = ContextVar("compile_progress", default=None)


@contextmanager
def report_compilation(progress: Progress) -> Iterator[None]:
    """Report this thread's compilations to `progress`, and raise Cancelled before the next function compiles.

    Functions that have compiled are kept, so a later call resumes the work.
    """
    token = _current_progress.set(progress)
    try:
        yield
    finally:
        _current_progress.reset(token)


class _CompileListener(event.Listener):  # type: ignore[misc]
    def on_start(self, _event: Any) -> None:
        if progress := _current_progress.get():
            progress.report(0, "Compiling, which happens only at first use")

    def on_end(self, _event: Any) -> None:
        pass


event.register("numba:compile", _CompileListener())
