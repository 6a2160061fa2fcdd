"""Defines `woe serve`."""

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
        int, typer.Option(min=0, max=65535, metavar="N", help="Prefect's port. 0 takes a free one.")
    ] = 4200,
    ui_port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="N", help="The web app's port. Default: the next."),
    ] = None,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any but loopback needs $WOE_PASSWORD.")
    ] = "127.0.0.1",
    gate: Annotated[bool, typer.Option("--gate", help="A shut gate is a failed run.")] = False,
) -> None:
    """Run audits on their schedules, with the web app and Prefect's UI."""
    from woe_lib.flows.serving.serve import Serving, serve_specs
    from woe_lib.flows.serving.server import Address
    from woe_lib.flows.web.access import password_for
    from woe_lib.spec.file import read_spec
    from woe_lib.store.layout import Store

    sources, opened = [read_spec(spec) for spec in specs], Store.open(store)
    address = Address(host, port, password_for(host))
    ui_port = (port and (port + 1) % 65536) if ui_port is None else ui_port
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        serve_specs(sources, opened, Serving(address, ui_port, gate))
