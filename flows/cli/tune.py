"""Defines `woe tune`."""

from typing import Annotated

import typer

from woe_lib.errors import InputError
from woe_lib.flows.cli.common import SpecArgument, StoreOption, WorkersOption
from woe_lib.text import printable


def tune(
    spec: SpecArgument,
    store: StoreOption = None,
    workers: WorkersOption = None,
    max_seconds: Annotated[
        float | None,
        typer.Option(metavar="S", help="The longest that one decision may take to explain."),
    ] = None,
) -> None:
    """Compare the ways to make the hypotheses pass, and choose one, or a steadier model."""
    from woe_lib.flows.cli.launch import launch_flow
    from woe_lib.flows.cli.tune_summary import describe
    from woe_lib.flows.tune_flow import tune
    from woe_lib.spec.file import read_spec
    from woe_lib.store.layout import Store

    if max_seconds is not None and not max_seconds > 0:
        raise InputError(f"--max-seconds is {max_seconds:g}. Give a time above 0, such as 0.05.")
    source, opened = read_spec(spec), Store.open(store)
    tuning = launch_flow(tune, opened, workers, spec, opened.root, max_seconds)
    print(*map(printable, describe(tuning, source, spec, store)), sep="\n")
