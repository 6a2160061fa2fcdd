"""Defines `woe ui` and `woe row`."""

import signal
from contextlib import suppress
from typing import Annotated

import typer

from woe_lib.flows.cli.common import JsonOption, StoreOption, say


def ui(
    store: StoreOption = None,
    host: Annotated[
        str,
        typer.Option(metavar="ADDRESS", help="Any but loopback needs a password in $WOE_PASSWORD."),
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="0 takes a free one.")
    ] = 4201,
) -> None:
    """Serve the web app: the portfolio, each audit and row, and the sign-off."""
    from woe_lib.flows.web.serving import serving_app
    from woe_lib.store.layout import Store

    opened = Store.open(store)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), serving_app(opened, host, port) as (url, process):
        say(f"The web app is at {url} for the store {opened.root}. Ctrl-C stops.")
        raise ChildProcessError(f"The web app ended with exit code {process.wait()}")


def row(
    row_id: Annotated[str, typer.Argument(metavar="ROW_ID")],
    audit: Annotated[
        str | None, typer.Option(metavar="ID", help="Default: the latest audit that has the row.")
    ] = None,
    store: StoreOption = None,
    json: JsonOption = False,
) -> None:
    """Show one row's conclusion, decision, letter, values and evidence."""
    from woe_lib.flows.web.applicant import read_applicant
    from woe_lib.flows.web.applicant_text import applicant_json, applicant_text
    from woe_lib.flows.web.conclusion import conclude
    from woe_lib.flows.web.decisions import search
    from woe_lib.report.results import completed_folder
    from woe_lib.store.layout import Store
    from woe_lib.store.stored_audit import StoredAudit

    opened = Store.open(store)
    others = []
    result = search(opened, row_id) if audit is None else None
    for each in result.unreadable if result else ():
        say(f"Audit {each.audit_id} is damaged, and was not searched. Run `woe verify`.")
    if result and result.found:
        # Where ids differ only by letter case, the one that was typed is meant.
        (latest, row_id), *rest = sorted(result.found, key=lambda pair: pair[1] != row_id)
        audit = latest.audit_id
        others = [
            {"audit_id": each.audit_id, "name": each.name, "as_of": each.as_of, "row_id": spelled}
            for each, spelled in rest
        ]
    folder = completed_folder(opened, audit)
    if (applicant := read_applicant(opened, folder, row_id)) is None:
        say(f'Audit {folder.audit_id} did not sample "{row_id}". Looking for it in the table.')
        from woe_lib.flows.sessions import working_on
        from woe_lib.flows.web.on_demand import explain_row

        with working_on(1) as pool:
            applicant = explain_row(opened, folder, row_id, pool)
    conclusion = conclude(StoredAudit(opened, folder), applicant)
    print((applicant_json if json else applicant_text)(applicant, conclusion, others))
