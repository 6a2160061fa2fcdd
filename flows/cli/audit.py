"""Defines `woe audit` and `woe demo`."""

import json
from dataclasses import asdict, replace
from typing import Annotated

import typer

from woe_lib.flows.cli.common import (
    GATE_FAILED,
    JsonOption,
    NoPrefectOption,
    SpecArgument,
    StoreOption,
    WorkersOption,
    say,
)


def audit(
    spec: SpecArgument,
    store: StoreOption = None,
    no_prefect: NoPrefectOption = False,
    workers: WorkersOption = None,
    dask: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Explain on this Dask scheduler.")
    ] = None,
    gate: Annotated[
        bool, typer.Option("--gate", help="Exit with 3 unless all has passed or is excepted.")
    ] = False,
    as_json: JsonOption = False,
    as_of: Annotated[
        str | None, typer.Option(metavar="DATE", help="The day that the audit is about.")
    ] = None,
) -> None:
    """Run the audit that a spec describes."""
    from woe_lib.flows.cli.launch import launch_audit
    from woe_lib.report.results import load_results
    from woe_lib.report.terminal import print_summary
    from woe_lib.spec.file import read_spec
    from woe_lib.store.gate import gate_of
    from woe_lib.store.layout import Store
    from woe_lib.store.stored_audit import StoredAudit

    source, opened = read_spec(spec), Store.open(store)
    if as_of is not None:
        source = replace(source, spec=source.spec.changed(as_of=as_of))
    outcome = launch_audit(source, opened, workers, dask, prefect=not no_prefect)
    if as_json:
        print(json.dumps(asdict(outcome)))
    else:
        print_summary(load_results(opened, outcome.audit_id))
    if gate:
        found = gate_of(StoredAudit(opened, opened.located(outcome.audit_id)))
        if found.shut:
            say(f"The gate is shut: {'; '.join(found.reasons)}.")
            raise typer.Exit(GATE_FAILED)
        if found.excepted:
            say(f"The verdict is {outcome.verdict}, but signed exceptions open the gate.")


def demo(
    store: StoreOption = None,
    no_prefect: NoPrefectOption = False,
    workers: WorkersOption = None,
    as_json: JsonOption = False,
) -> None:
    """Audit a forest on scikit-learn's breast cancer data."""
    from woe_lib.flows.cli.demo import write_demo
    from woe_lib.store.layout import Store

    spec = write_demo(Store.open(store).create().root / "demo")
    say(f"The demo's spec and data are in {spec.parent}")
    audit(spec, store, no_prefect, workers, as_json=as_json)
