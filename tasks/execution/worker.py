"""Runs a worker process, which reads pickled calls from standard input and answers each.

Users' models run only here, so nothing that they print, and no way in which they exit, can reach
the command's own output or exit code.
"""

import os
import pickle
import signal
import sys
import threading
import time
import traceback
import warnings
from contextlib import suppress
from importlib import import_module

from woe_lib.errors import InputError
from woe_lib.tasks.execution.environment import starting_up


def main(parent: int, preload: list[str]) -> None:
    """Imports the `preload` modules, then answers calls until input ends or `parent` exits."""
    calls, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    sys.path[:] = pickle.load(calls)
    with starting_up(), warnings.catch_warnings(action="ignore"):
        for name in preload:
            import_module(name)
    while calls.peek(1):
        answers.write(_answer(*pickle.load(calls)))
        answers.flush()


def _answer(folder: str, variables: dict[str, str], call: bytes) -> bytes:
    """Runs a call, and returns its exception or None, pickled.

    A pool can serve several audits, so each call brings its working folder and environment.
    """
    try:
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(variables)
        pickle.loads(call)()
        return pickle.dumps(None)
    except SystemExit as stop:
        fix = "It must return its result, or raise an error."
        return pickle.dumps(InputError(f"your code called sys.exit({stop.code!r}). {fix}"))
    except Exception as error:
        return _pickled(error)
    finally:
        sys.stdout.flush()


def _pickled(error: Exception) -> bytes:
    trace = "".join(traceback.format_exception(error))
    if not isinstance(error, InputError | OSError):
        error.add_note(f"In the worker:\n{trace}")
    try:
        pickle.loads(sent := pickle.dumps(error))
    except Exception:
        return pickle.dumps(OSError(str(error)) if isinstance(error, OSError) else Exception(trace))
    return sent


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


if __name__ == "__main__":
    # The parent was stopped in the middle of a message.
    with suppress(EOFError, pickle.UnpicklingError, BrokenPipeError):
        main(int(sys.argv[1]), sys.argv[2:])
