"""Defines `woe paper`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from woe_lib.errors import InputError, suggest
from woe_lib.flows.cli.common import NoPrefectOption, StoreOption, WorkersOption, say


def paper(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[EXPERIMENT]...",
            help="Any of titanic, ground-truth, stability, variance and runs. Default: all.",
        ),
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="A folder with titanic.csv, diabetes.csv, heart.csv, mobile.csv and churn.csv. "
            "What needs a missing file is skipped.",
        ),
    ] = None,
    splits: Annotated[
        int, typer.Option(min=1, max=100, metavar="N", help="Repeat with seeds 0 to N - 1.")
    ] = 5,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The page. Default: paper/index.html in the store."),
    ] = None,
    store: StoreOption = None,
    no_prefect: NoPrefectOption = False,
    workers: WorkersOption = None,
) -> None:
    """Reproduce section 5 of the paper, and grade each of its claims."""
    from woe_lib.flows.paper import summary
    from woe_lib.flows.paper.design import Setup
    from woe_lib.flows.paper.experiments import EXPERIMENTS
    from woe_lib.flows.paper.files import check_files
    from woe_lib.flows.paper.page import render_page
    from woe_lib.store.files import replacing
    from woe_lib.store.layout import Store
    from woe_lib.text import printable

    for name in names or ():
        if name not in EXPERIMENTS:
            raise InputError(f'there is no experiment "{name}". {suggest(name, EXPERIMENTS)}')
    if data and not data.is_dir():
        raise InputError(f"--data names {data}, which is not a folder. Check the path.")
    if out and (out.is_dir() or not out.parent.is_dir()):
        raise InputError(f"--out names {out}. Give a file name in a folder that exists.")
    chosen = [each for name, each in EXPERIMENTS.items() if not names or name in names]
    opened = Store.open(store)
    setup = Setup(data and data.absolute(), opened.root / "paper", splits)
    notes = check_files(chosen, setup)
    for note in notes:
        say(note)

    if no_prefect:
        from woe_lib.flows.paper.running import run_locally as run
    else:
        from woe_lib.flows.paper.flow import run_as_flows as run
    results = run(chosen, setup, opened.create(), workers)
    page = out or setup.folder / "index.html"
    with replacing(page) as draft:
        draft.write_text(render_page(results, setup, notes), "utf-8")
    text = "\n".join([*summary.lines(results), f"Page: {printable(str(page))}"])
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))
