"""Runs a stored audit again without the cache, and compares the result with the original."""

from pathlib import Path

from prefect import flow

from woe_lib.audit.replay import Replayed, compare_replay, measure_again
from woe_lib.errors import located
from woe_lib.flows.sessions import open_session
from woe_lib.remedies.gather import result_findings
from woe_lib.store.attempts import leasing
from woe_lib.store.layout import Store
from woe_lib.store.stored_audit import StoredAudit


@flow(name="woe-replay", flow_run_name="replay {audit_id}", persist_result=False, retries=0)
def replay(audit_id: str, store: Path) -> Replayed:
    opened = Store.open(store)
    audit = StoredAudit(opened, opened.folder(audit_id))
    audit.require_inputs()
    with leasing(opened) as lease, open_session() as session, located(f"audit {audit_id}: "):
        session = session.working_in(opened, lease, cache=lease.path / "cache")
        session.claim([*audit.cache_folders(), *audit.fitted_models()])
        measured = measure_again(session, audit)
        return compare_replay(audit, measured, result_findings(session, measured))
