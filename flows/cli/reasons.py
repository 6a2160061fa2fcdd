"""Defines `woe reasons`."""

from pathlib import Path
from typing import Annotated

import typer

from woe_lib.flows.cli.common import SpecArgument, StoreOption, WorkersOption
from woe_lib.text import counted, printable


def reasons(
    spec: SpecArgument,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .csv or .parquet file.")],
    explainer: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: the first that passed its audit.")
    ] = None,
    hypothesis: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Whose cut and sign. Default: the explainer's first."),
    ] = None,
    store: StoreOption = None,
    workers: WorkersOption = None,
) -> None:
    """Write the reasons for every row of the spec's table."""
    from woe_lib.flows.cli.launch import launch_flow
    from woe_lib.flows.reasons_flow import reasons
    from woe_lib.store.layout import Store

    opened = Store.open(store)
    rows = launch_flow(reasons, opened, workers, spec, out, opened.root, explainer, hypothesis)
    print(printable(f"The reasons for {counted(rows, 'row')} are in {out}"))
