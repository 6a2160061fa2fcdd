"""`woe serve`."""

import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from woe_lib.flows.cli.common import StoreOption


def serve(
    specs: Annotated[list[Path], typer.Argument(metavar="SPEC...", help="YAML specs.")],
    store: StoreOption = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The UI's port. 0 takes a free one.")
    ] = 4200,
) -> None:
    """Run audits on their schedules, with Prefect's server and UI."""
    from woe_lib.flows.serving.serve import serve_specs
    from woe_lib.spec.file import read_spec
    from woe_lib.store.layout import Store

    sources, opened = [read_spec(spec) for spec in specs], Store.open(store)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        serve_specs(sources, opened, port)
