"""Terminal output: escaped text, aligned tables, JSON, and a progress bar."""

import contextlib
import json
import math
import os
import re
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import click
import numpy as np

from workbench.base.progress import Progress, ProgressListener

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead of text.")

# Table values could otherwise inject terminal control sequences.
_CONTROL_CODES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_NARROW_TEXT = re.compile("[ -~±²–…≤≥]*")
_SHOW_CURSOR = "\x1b[?25h"
_GRACE_SECONDS = 2


def print_text(text: str = "", err: bool = False) -> None:
    click.echo(_escape_control_codes(text), err=err)


def _escape_control_codes(text: str) -> str:
    return _CONTROL_CODES.sub(lambda code: ascii(code[0])[1:-1], text)


def print_notes(notes: Iterable[str]) -> None:
    """Print each distinct note to standard error, which keeps piped output and JSON clean."""
    for note in dict.fromkeys(notes):
        print_text(f"Note: {note}", err=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], align: str = "") -> None:
    """Print a table. `align` has "<" or ">" per column; by default only the first column is left-aligned."""
    lines = [
        [_escape_control_codes(" ".join(cell.splitlines())) for cell in line] for line in (header, *rows)
    ]
    widths = [max(map(_measure_width, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = []
        for cell, width, alignment in zip(line, widths, align or "<".ljust(len(header), ">"), strict=True):
            padding = " " * (width - _measure_width(cell))
            cells.append(cell + padding if alignment == "<" else padding + cell)
        print_text("  ".join(cells).rstrip())


def _measure_width(text: str) -> int:
    """Return the terminal columns that `text` takes. rich is slow on any text that is not ASCII."""
    if _NARROW_TEXT.fullmatch(text):
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def print_json(content: Mapping[str, Any]) -> None:
    """Print `content` as JSON, converting numpy values, and writing NaN and infinities as null."""
    click.echo(json.dumps(_to_json_value(content), indent=2))


def _to_json_value(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _to_json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_to_json_value(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


@contextlib.contextmanager
def show_progress() -> Iterator[Progress]:
    """Yield a Progress that Ctrl-C cancels, displayed if standard error is a terminal.

    Print after the block.
    """
    with _show_progress_bar() if sys.stderr.isatty() else contextlib.nullcontext() as listener:
        progress = Progress(listener)
        with _handle_interrupt(progress.cancel):
            yield progress


@contextlib.contextmanager
def _show_progress_bar() -> Iterator[ProgressListener]:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("Working", total=None)
        yield lambda fraction, text: bar.update(
            task, total=1, completed=min(fraction, 0.999), description=_escape_control_codes(text)
        )


@contextlib.contextmanager
def _handle_interrupt(callback: Callable[[], None]) -> Iterator[None]:
    """Call `callback` from a thread on SIGINT, because Python runs signal handlers only after a kernel
    returns.
    """
    read_socket, write_socket = socket.socketpair()
    write_socket.setblocking(False)
    finished = threading.Event()

    def wait_for_signal() -> None:
        if read_socket.recv(1) != bytes([signal.SIGINT]):
            return
        callback()
        # Compilation or one long step cannot be cancelled. Exiting is safe, since every write is atomic.
        if not finished.wait(_GRACE_SECONDS):
            click.echo(f"{_SHOW_CURSOR}\nStopped.", err=True)
            os._exit(128 + signal.SIGINT)

    watcher = threading.Thread(target=wait_for_signal)
    with read_socket, write_socket:
        previous_fd = signal.set_wakeup_fd(write_socket.fileno())
        watcher.start()
        try:
            yield
        finally:
            finished.set()
            signal.set_wakeup_fd(previous_fd)
            write_socket.shutdown(socket.SHUT_WR)
            watcher.join()
