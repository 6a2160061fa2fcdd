"""Defines the flow that writes the reasons for every row of a table."""

from pathlib import Path

from prefect import flow

from woe_lib.checks.check import FindingWarning
from woe_lib.errors import located
from woe_lib.flows.sessions import open_session
from woe_lib.issuing.choice import audited_explainer, issuing_spec
from woe_lib.issuing.every_row import give_every_row_reasons
from woe_lib.issuing.writing import check_destination, write_reasons
from woe_lib.spec.file import read_spec
from woe_lib.store.attempts import leasing
from woe_lib.store.layout import Store


@flow(name="woe-reasons", flow_run_name="reasons {spec.name}", persist_result=False, retries=0)
def reasons(
    spec: Path, out: Path, store: Path, explainer: str | None = None, hypothesis: str | None = None
) -> int:
    """Returns the number of rows. Its working files are in a lease, so the store keeps none."""
    source, opened = read_spec(spec), Store.open(store)
    check_destination(out, source)
    with leasing(opened) as lease, open_session() as session, located(f"{spec.name}: "):
        session = session.working_in(opened, lease, cache=lease.path / "cache")
        explainer, unvouched = audited_explainer(source.spec, opened, explainer)
        own = issuing_spec(source.spec, explainer, hypothesis)
        session.progress.note(f'Giving the reasons of "{next(iter(own.explainers))}".')
        issued = give_every_row_reasons(session, own, source.folder)
        write_reasons(issued.files, out)
        if unvouched:
            session.progress.note(f"Warning: {unvouched}")
        for problem in issued.problems:
            session.progress.note(f"Warning: {FindingWarning(problem)}")
    return issued.rows
