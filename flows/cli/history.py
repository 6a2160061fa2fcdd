"""Defines `woe replay`, `woe forget`, `woe erase` and `woe prune`."""

import getpass
from typing import Annotated

import typer

from woe_lib.errors import InputError
from woe_lib.flows.cli.common import StoreOption, WorkersOption, say
from woe_lib.text import counted, printable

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
    elif replayed.limits:
        print(f"Audit {audit_id} cannot be repeated whole. What can be compared repeats.")
    elif replayed.roundings:
        print(f"Audit {audit_id} repeats, up to rounding.")
    elif replayed.rejudged:
        print(f"Audit {audit_id} repeats: every attribution and count is identical.")
    else:
        print(f"Audit {audit_id} is identical: every attribution, weight and verdict.")
    for line in (*replayed.differences, *replayed.limits, *replayed.roundings, *replayed.changes):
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


def erase(
    row_id: Annotated[str, typer.Argument(metavar="ROW_ID")],
    by: Annotated[str, typer.Option(metavar="NAME", help="Who erases, for the log.")],
    store: StoreOption = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    note: Annotated[str | None, typer.Option(metavar="TEXT", help="Why, for the log.")] = None,
) -> None:
    """Remove one person from the whole store, after asking. Totals and sign-offs stand."""
    from woe_lib.audit.erasure import run
    from woe_lib.audit.erasure.plan import plan_erasure
    from woe_lib.store.layout import Store

    opened = Store.open(store)
    if not opened.exists:
        raise InputError(f"there is no store at {opened.root}. Give another --store.")
    run.erasure_texts(row_id, by, note)
    if not yes:
        plan = plan_erasure(opened, row_id)
        for audit in (audit.record for audit in plan.audits if audit.id in plan.holders):
            say(f'Audit {audit.audit_id} of "{audit.name}", as of {audit.as_of}, has this person.')
        say(
            f"They will go from {counted(len(plan.holders), 'audit')}, "
            f"{counted(len(plan.errors), 'error')}, the alerts and Prefect's history. So will "
            "every "
            "cached file that no audit needs."
        )
        typer.confirm("Erase them for good?", abort=True, err=True)
    done = run.erase(opened, row_id, by=by, note=note, waiting=say)
    if done.entries:
        audits, errors = counted(len(done.plan.holders), "audit"), len(done.plan.errors)
        print(f"Erased the person from {audits} and {counted(errors, 'error')}.")
    print(f"Removed {counted(done.folders, 'cached folder')}. What this cannot reach:")
    print(*(printable(f"- {line}") for line in done.plan.beyond), sep="\n")
    if not done.entries:
        raise InputError(f'no audit, error or alert has the id "{row_id}". Check its spelling.')
    print(f"Receipt: {done.entries[-1].hash}")


def prune(
    store: StoreOption = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List them and remove nothing.")
    ] = False,
) -> None:
    """Apply `retain_days`, and free the cached files that no audit uses."""
    from woe_lib.audit.erasure.plan import plan_expiry
    from woe_lib.audit.erasure.run import BusyError, expire
    from woe_lib.store import cleanup
    from woe_lib.store.layout import Store

    opened = Store.open(store)
    if not opened.exists:
        say(f"There is no store at {opened.root}.")
    # Pruning comes first, since it needs no room on the disk and expiring does.
    sizes = cleanup.prune(opened, dry_run=dry_run)
    for path in sizes if dry_run else ():
        print(path)
    verb = "Would free" if dry_run else "Freed"
    print(f"{verb} {sum(sizes.values()) / 1e6:,.1f} MB in {len(sizes):,} folders.")
    if dry_run:
        for audit_id in plan_expiry(opened).holders:
            print(f"The people in audit {audit_id} would expire.")
        return
    try:
        done = expire(opened)
    except BusyError as busy:
        raise InputError(f"`retain_days` was not applied, as {busy}. Prune again later.") from None
    for audit_id in done.plan.holders if done else ():
        print(f"The people in audit {audit_id} have expired. Its totals and its report remain.")


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "unknown"
