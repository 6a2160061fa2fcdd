"""Defines `woe report`."""

from pathlib import Path
from typing import Annotated

import typer

from woe_lib.errors import InputError
from woe_lib.flows.cli.common import StoreOption
from woe_lib.text import printable


def report(
    out: Annotated[
        Path, typer.Option(metavar="FILE", readable=False, help="The HTML file to write.")
    ],
    audit_id: Annotated[
        str | None, typer.Argument(metavar="AUDIT_ID", help="Default: the latest audit.")
    ] = None,
    store: StoreOption = None,
) -> None:
    """Write an audit's HTML report."""
    from woe_lib.report.page import page_html
    from woe_lib.report.results import completed_folder
    from woe_lib.store.layout import Store

    opened = Store.open(store)
    folder = completed_folder(opened, audit_id)
    page = page_html(opened, folder)
    try:
        out.expanduser().write_text(page, "utf-8")
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InputError(
            f"--out names {out}, which cannot be written ({error.strerror}). "
            "Give a file in a folder that exists, such as report.html."
        ) from error
    print(printable(f"Wrote the report of audit {folder.audit_id} to {out}"))
