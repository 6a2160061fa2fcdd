"""Assembles the `woe` command line."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from woe_lib.errors import InputError
from woe_lib.flows.cli import (
    audit,
    governance,
    history,
    paper,
    reasons,
    report,
    serve,
    specs,
    sql,
    tune,
    web,
)
from woe_lib.flows.cli.common import REFUSED, say
from woe_lib.tasks.execution.environment import ONE_THREAD

app = typer.Typer(
    help="Audit whether LIME and SHAP give the same reasons twice.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for command in (
    audit.demo,
    specs.init,
    audit.audit,
    report.report,
    web.row,
    web.ui,
    sql.sql,
    tune.tune,
    reasons.reasons,
    history.replay,
    serve.serve,
    paper.paper,
    governance.status,
    governance.sign,
    governance.verify,
    governance.pack,
    history.forget,
    history.erase,
    history.prune,
    specs.schema,
):
    app.command()(command)


def main() -> None:
    """Runs `woe`, and turns bad input or a system error into a message and an exit code."""
    os.environ.update(ONE_THREAD)
    try:
        with _unwinding_on_sigterm():
            app()
    except InputError as error:
        say(f"woe: {error}")
        sys.exit(REFUSED)
    except (OSError, MemoryError) as error:
        say(f"woe: {str(error) or 'Out of memory'}. Finished audits are safe, and a rerun resumes.")
        sys.exit(1)


class _Terminated(BaseException):
    """The process was sent SIGTERM."""


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """Lets a command remove its working copies on SIGTERM, and then dies of that signal."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def unwind(*_: object) -> None:
        raise _Terminated("It was sent SIGTERM.")

    before = signal.signal(signal.SIGTERM, unwind)
    try:
        yield
    except _Terminated:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)
    finally:
        signal.signal(signal.SIGTERM, before)
