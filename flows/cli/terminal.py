"""What the command line prints. Results go to standard output, and progress to standard error."""

import json
import logging
import os
import re
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from datetime import timedelta
from typing import Any, TextIO

from wikirecs.runtime import progress

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# Where results go while `sys.stdout` is diverted.
_results: ContextVar[TextIO | None] = ContextVar("results", default=None)


@contextmanager
def only_results_on_stdout() -> Iterator[None]:
    """Whatever else Python prints, such as a model's messages, goes to standard error."""
    token = _results.set(sys.stdout)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _results.reset(token)


def divert_stdout_descriptor() -> None:
    """From now on only `sys.stdout` reaches standard output: C code and child processes don't."""
    sys.stdout = os.fdopen(os.dup(1), "w", encoding=sys.stdout.encoding, errors=sys.stdout.errors)
    os.dup2(2, 1)


def say(text: str, file: Any = None) -> None:
    """Print a result, with control characters replaced."""
    print(printable(text), file=file or _results.get(), flush=True)


def printable(text: str) -> str:
    """Replace control characters, so that outside text can't send terminal escapes."""
    return _CONTROL.sub("�", text)


def say_json(value: Any) -> None:
    """Print the one JSON object of `--json`."""
    print(json.dumps(value, indent=1), file=_results.get(), flush=True)


def columns(rows: Sequence[Sequence[Any]]) -> str:
    """Align rows in columns.

    >>> print(columns([["a", "bb"], ["ccc", "d"]]))
    a    bb
    ccc  d
    """
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    lines = ("  ".join(str(c).ljust(w) for c, w in zip(row, widths, strict=True)) for row in rows)
    return "\n".join(line.rstrip() for line in lines)


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage(), sys.stderr)


_HANDLER = _ToStandardError()


def show_progress() -> None:
    """Send log messages and progress to standard error."""
    log = logging.getLogger("wikirecs")
    log.addHandler(_HANDLER)
    log.setLevel(logging.INFO)
    log.propagate = False
    progress.display.set(_bar if sys.stderr.isatty() else _lines)


@contextmanager
def _bar(description: str, total: float) -> Iterator[progress.Advance]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(description), total=total)
        yield lambda amount: bar.advance(task, amount)


@contextmanager
def _lines(description: str, total: float) -> Iterator[progress.Advance]:
    """For a log file: a line now and then."""
    started = shown = time.monotonic()
    done = 0.0

    def advance(amount: float) -> None:
        nonlocal done, shown
        done, now = done + amount, time.monotonic()
        if now - shown > max(5, (now - started) / 10) and 0 < done < total:
            shown, left = now, timedelta(seconds=round((now - started) * (total - done) / done))
            say(f"{description}: {done / total:.0%}, {left} left", sys.stderr)

    yield advance
