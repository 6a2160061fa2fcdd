"""Defines `woe replay`, `woe forget` and `woe prune`."""

import getpass
from typing import Annotated

import typer

from woe_lib.flows.cli.common import StoreOption, WorkersOption, say
from woe_lib.text import printable

AuditArgument = Annotated[str, typer.Argument(metavar="AUDIT_ID")]


def replay(
    audit_id: AuditArgument, store: StoreOption = None, workers: WorkersOption = None
) -> None:
    """Recompute an audit without the cache, and say whether it is identical."""
    from woe_lib.flows.cli.launch import launch_flow
    from woe_lib.flows.replay_flow import replay
    from woe_lib.store.layout import Store

    opened = Store.open(store)
    replayed = launch_flow(replay, opened, workers, audit_id, opened.root)
    if replayed.differences:
        print(f"Audit {audit_id} did not repeat.")
    elif replayed.roundings:
        print(f"Audit {audit_id} repeats, up to rounding.")
    elif replayed.rejudged:
        print(f"Audit {audit_id} repeats: every attribution and count is identical.")
    else:
        print(f"Audit {audit_id} is identical: every attribution, weight and verdict.")
    for line in (*replayed.differences, *replayed.roundings, *replayed.changes):
        print(printable(line))
    if replayed.rejudged:
        print("\nToday's rules judge it differently. The stored audit stays as it is.")
        print(*map(printable, replayed.rejudged), sep="\n")
    if replayed.differences:
        raise typer.Exit(1)


def forget(
    audit_id: AuditArgument,
    store: StoreOption = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    by: Annotated[
        str | None, typer.Option(metavar="NAME", help="For the log. Default: your login.")
    ] = None,
    note: Annotated[str | None, typer.Option(metavar="TEXT", help="Why, for the log.")] = None,
) -> None:
    """Remove an audit from the history, after asking. The sign-off log keeps a line."""
    from woe_lib.store import cleanup
    from woe_lib.store.layout import Store

    opened = Store.open(store)
    folder = cleanup.forgettable(opened, audit_id)
    if not yes:
        typer.confirm(f"Remove audit {audit_id} for good?", abort=True, err=True)
    cleanup.forget(opened, folder, by=by or _login(), note=note)
    print(f"Removed audit {audit_id}. `woe prune` frees the cached files that only it used.")


def prune(
    store: StoreOption = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List them and remove nothing.")
    ] = False,
) -> None:
    """Free the cached files that no audit uses."""
    from woe_lib.store import cleanup
    from woe_lib.store.layout import Store

    opened = Store.open(store)
    if not opened.exists:
        say(f"There is no store at {opened.root}.")
    sizes = cleanup.prune(opened, dry_run=dry_run)
    for path in sizes if dry_run else ():
        print(path)
    verb = "Would free" if dry_run else "Freed"
    print(f"{verb} {sum(sizes.values()) / 1e6:,.1f} MB in {len(sizes):,} folders.")


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "unknown"
