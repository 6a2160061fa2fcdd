"""Writing the reasons for every row of a table."""

from pathlib import Path

from prefect import flow

from woe_lib.audit.hypotheses import state_hypotheses
from woe_lib.audit.measure import examined, read_inputs
from woe_lib.errors import located
from woe_lib.flows.sessions import open_session
from woe_lib.issuing.choice import issuing_spec
from woe_lib.issuing.giving import Giver
from woe_lib.issuing.writing import check_destination, write_reasons
from woe_lib.spec.file import read_spec
from woe_lib.store.attempts import leasing
from woe_lib.store.layout import Store
from woe_lib.tasks.issue import cut, give, spool
from woe_lib.tasks.validate import load


@flow(name="woe-reasons", flow_run_name="reasons {spec.name}", persist_result=False, retries=0)
def reasons(
    spec: Path, out: Path, store: Path, explainer: str | None = None, hypothesis: str | None = None
) -> int:
    """Returns the number of rows. Its working files are in a lease, so the store keeps none."""
    source, opened = read_spec(spec), Store.open(store)
    check_destination(out, source)
    with leasing(opened) as lease, open_session() as session, located(f"{spec.name}: "):
        session = session.working_in(opened, lease, cache=lease.path / "cache")
        own, folder = issuing_spec(source.spec, explainer, hypothesis), source.folder
        assert own.model is not None
        saved = None if own.model.train else session.run(load, "model", own.model, folder)
        table = session.run(spool, own.data, folder, saved)

        inputs = read_inputs(session, table.checked_on_its_first_rows(own), folder)
        (name,), (selection,) = own.explainers, state_hypotheses(own, inputs.data).by_name.values()
        audited = examined(session, own, inputs, "model")
        assert audited is not None
        model = examined(session, own, inputs, f"explainers.{name}.model", audited) or audited

        batches = session.run(cut, table, own.data, audited, own.output)
        giver, sizes = (
            Giver.of(own, folder, model, selection, batches),
            [b.rows for b in batches.each],
        )
        write_reasons(session.map(give, [(giver, each) for each in batches.each], sizes), out)
    return sum(sizes)
