"""Recomputing an audit from the inputs that the store kept, with an empty cache."""

from pathlib import Path

from prefect import flow

from woe_lib.audit.data import Data
from woe_lib.audit.measure import measure
from woe_lib.audit.measurements import Inputs
from woe_lib.audit.replay import Record, Replayed, compare
from woe_lib.errors import located
from woe_lib.flows.sessions import open_session
from woe_lib.store.attempts import leasing
from woe_lib.store.layout import Store
from woe_lib.tasks.validate import load


@flow(name="woe-replay", flow_run_name="replay {audit_id}", persist_result=False, retries=0)
def replay(audit_id: str, store: Path) -> Replayed:
    opened = Store.open(store)
    record = Record.of(opened, opened.folder(audit_id))
    with leasing(opened) as lease, open_session() as session, located(f"audit {audit_id}: "):
        session = session.working_in(opened, lease, cache=lease.path / "cache")
        session.claim(record.folders)
        models = {
            key: session.run(load, key, options, record.home, record.model_file(key))
            for key, options in record.spec.models.items()
            if not options.train
        }
        inputs = Inputs(record.home, Data(record.data_folder), models, {})
        return compare(record, *measure(session, record.spec, inputs))
