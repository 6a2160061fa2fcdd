"""Defines the options and exit codes that several commands share."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from woe_lib.errors import InputError
from woe_lib.text import printable

REFUSED = 2
GATE_FAILED = 3


def _swept(context: typer.Context, folder: Path | None) -> Path | None:
    """Clears a store of dead commands' working copies, before a command and once it has ended."""

    def sweep() -> None:
        from woe_lib.store.layout import Store

        if (store := Store.open(folder)).exists and store.working_copies():
            from woe_lib.store import cleanup

            cleanup.sweep(store)

    # The command itself says what is wrong with a store that it needs.
    with suppress(InputError, OSError):
        sweep()
        context.call_on_close(sweep)
    return folder


SpecArgument = Annotated[Path, typer.Argument(metavar="SPEC", help="A YAML spec.")]
StoreOption = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", callback=_swept, help="The store. Default: $WOE_STORE, else ./woe-store."
    ),
]
WorkersOption = Annotated[
    int | None,
    typer.Option(min=1, max=256, metavar="N", help="Processes. Default: one per core, up to 8."),
]
NoPrefectOption = Annotated[
    bool, typer.Option("--no-prefect", help="Run the same steps with no Prefect server.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def say(text: str) -> None:
    """Prints a message to standard error, which keeps standard output for results."""
    print(printable(text), file=sys.stderr)
