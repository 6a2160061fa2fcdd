"""Defines `woe status`, `woe sign`, `woe verify` and `woe pack`."""

import json
import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from woe_lib.errors import InputError, listed
from woe_lib.flows.cli.common import GATE_FAILED, StoreOption, say
from woe_lib.flows.cli.history import AuditArgument
from woe_lib.text import counted, printable

if TYPE_CHECKING:
    from woe_lib.store.status import AuditStatus

_HEADINGS = ("name", "owner", "verdict", "as of", "age", "sign-off", "next due", "audit")


def status(
    store: StoreOption = None,
    gate: Annotated[
        bool, typer.Option("--gate", help="Exit with 3 if a gate is shut or an audit overdue.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON array.")] = False,
) -> None:
    """Show where each audit name stands, with what needs attention first."""
    from pydantic_core import to_jsonable_python

    from woe_lib.store.export import print_table
    from woe_lib.store.layout import Store
    from woe_lib.store.log import read_log
    from woe_lib.store.status import statuses

    opened = Store.open(store)
    if not (found := statuses(opened)):
        empty = f"store {opened.root} has no audit. Run `woe audit SPEC`, or give another --store."
        if gate:
            raise InputError(f"the {empty}")
        say(f"The {empty}")
    if as_json:
        print(json.dumps(to_jsonable_python(found)))
    elif found:
        print_table(_HEADINGS, [_cells(standing) for standing in found], sys.stdout)
    for standing in found:
        if standing.error:
            since = "" if standing.verdict == "damaged" else "An attempt failed: "
            say(f"{standing.name}: {since}{standing.error}")
        if gate and standing.blocked:
            say(f"{standing.name}: The gate is shut: {'; '.join(standing.shut_by)}.")
    if damage := read_log(opened).damage:
        say(f"{damage.message} Until then, no exception applies and the gate is shut.")
    if gate and any(standing.blocked or standing.overdue for standing in found):
        raise typer.Exit(GATE_FAILED)


def sign(
    audit_id: AuditArgument,
    by: Annotated[str, typer.Option(metavar="NAME", help="Who decided.")],
    decision: Annotated[
        str, typer.Option(metavar="D", help="approve, reject, exception or end_exception.")
    ],
    note: Annotated[str, typer.Option(metavar="TEXT", help="Why.")],
    until: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], metavar="DATE", help="An exception's last day."),
    ] = None,
    finding: Annotated[
        str | None, typer.Option(metavar="CODE", help="The finding that an exception covers.")
    ] = None,
    explainer: Annotated[str | None, typer.Option(metavar="NAME", help="Only its.")] = None,
    hypothesis: Annotated[str | None, typer.Option(metavar="NAME", help="Only its.")] = None,
    store: StoreOption = None,
) -> None:
    """Record a decision on an audit, for good."""
    from woe_lib.store import signoffs
    from woe_lib.store.gate import subject
    from woe_lib.store.layout import Store

    entry = signoffs.sign(
        Store.open(store),
        audit_id,
        by=by,
        decision=decision,
        note=note,
        until=until.date() if until else None,
        code=finding,
        explainer=explainer,
        hypothesis=hypothesis,
    )
    print(printable(f"Recorded: {decision}, by {entry.signed_by}, on audit {audit_id}."))
    if entry.until:
        covers = f'It covers {subject(entry)} for "{entry.name}" through {entry.until}'
        print(printable(f"{covers}, while the model is the same and the finding no worse."))
    elif entry.code:
        print(printable(f"The exception for {subject(entry)} has ended."))
    print(f"Receipt: {entry.hash}")


def verify(
    store: StoreOption = None,
    receipt: Annotated[
        str | None,
        typer.Option(metavar="HASH", help="From `woe sign`: the log must still hold that line."),
    ] = None,
) -> None:
    """Check every file that an audit needs, and the sign-off log."""
    from woe_lib.store.layout import Store
    from woe_lib.store.verify import verify

    opened = Store.open(store)
    if not opened.exists:
        raise InputError(f"there is no store at {opened.root}. Give another --store.")
    found = verify(opened)
    problems = [damage.message for damage in found.damage]
    if receipt is not None and receipt not in {entry.hash for entry in found.log.entries}:
        problems.append(f"The sign-off log has no line with the receipt {receipt}.")
    for problem in problems:
        print(printable(problem))
    result = f"{len(problems):,} problems" if problems else "no damage"
    print(f"Checked {found.audits:,} audits and {len(found.log.entries):,} sign-offs: {result}.")
    if found.unproven:
        print(
            f"Format 1 kept no checksums of results, so {len(found.unproven):,} audits could only "
            f"be checked for tables that open: {listed(found.unproven)}."
        )
    if found.unsealed:
        print(
            f"An earlier release signed {listed(found.unsealed)} with no seal. Since an erasure, "
            "that receipt proves the totals, and the erasure's receipt the rows, segments and "
            "findings."
        )
    if found.set_aside:
        print(printable(f"An earlier log was set aside, unchecked: {listed(found.set_aside)}."))
    if found.log.head and not problems:
        print(f"Receipt of the last sign-off: {found.log.head}")
    if problems:
        raise typer.Exit(1)


def pack(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The audits' name.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The zip file to write.")],
    first: Annotated[
        datetime | None,
        typer.Option("--from", formats=["%Y-%m-%d"], metavar="DATE", help="The first `as_of`."),
    ] = None,
    last: Annotated[
        datetime | None,
        typer.Option("--to", formats=["%Y-%m-%d"], metavar="DATE", help="The last `as_of`."),
    ] = None,
    with_rows: Annotated[
        bool, typer.Option("--with-rows", help="Include each person's ids, values and reasons.")
    ] = False,
    store: StoreOption = None,
) -> None:
    """Write the evidence for a period as one zip file."""
    from woe_lib.report.pack import write_pack
    from woe_lib.store.layout import Store

    out = out.expanduser()
    if out.suffix.lower() != ".zip" or out.is_dir() or not out.parent.is_dir():
        raise InputError(
            f'--out is "{out}". Name a file that ends in .zip, in a folder that exists.'
        )
    start, end = (day.date() if day else None for day in (first, last))
    count = write_pack(Store.open(store), name, out, start, end, with_rows=with_rows)
    print(printable(f"Packed {counted(count, 'audit')} into {out}. Start at index.html."))


def _cells(standing: "AuditStatus") -> tuple[str, ...]:
    verdict = standing.verdict or ("running" if standing.running else "none")
    if standing.excepted:
        verdict += " (excepted)"
    signed, due = standing.signoff, standing.next_due
    return (
        standing.name,
        standing.owner or "-",
        verdict,
        str(standing.as_of),
        f"{standing.age_days} d",
        f"{signed.decision} by {signed.signed_by}" if signed else "unsigned",
        f"{'OVERDUE since ' if standing.overdue else ''}{due:%Y-%m-%d %H:%M} UTC" if due else "-",
        standing.audit_id,
    )
