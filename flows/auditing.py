"""Runs one audit from start to finish, for both the Prefect flow and `--no-prefect`."""

import json

from woe_lib.analyses.drift.baselines import check_baseline
from woe_lib.audit.analysis import RunningAudit, analyse
from woe_lib.audit.measure import measure, read_inputs
from woe_lib.audit.stages.inputs import input_checks
from woe_lib.audit.stages.publish import AuditOutcome, Publish
from woe_lib.errors import located
from woe_lib.flows.serving.alerts import announce, errors_announced
from woe_lib.hashing import digest
from woe_lib.models.installed import versions
from woe_lib.remedies.gather import result_findings
from woe_lib.spec.file import SpecFile
from woe_lib.spec.stored import as_json, without_key
from woe_lib.store.attempts import attempting
from woe_lib.store.history import first_try
from woe_lib.store.layout import Store
from woe_lib.store.records import AuditRecord
from woe_lib.tasks.execution.session import Session


def run_audit(
    session: Session, source: SpecFile, store: Store, *, page: bool = True
) -> AuditOutcome:
    """Runs an audit, stores it, sends its alerts and returns its outcome.

    If `page` is false, the HTML report is left for `woe report` to write.
    """
    spec, warn = source.spec, session.progress.note
    with (
        errors_announced(spec, store, warn),
        attempting(store, **_record(source)) as attempt,
        session.cancellable(),
        located(f"{source.path.name}: "),
    ):
        resume_id = first_try(store, AuditRecord.of(attempt.line))
        session = session.working_in(store, attempt.folder, resume_id=resume_id)
        check_baseline(spec, store)
        inputs = read_inputs(session, spec, source.folder)
        audit = RunningAudit(attempt, spec, inputs, measure(session, spec, inputs))
        weighed = result_findings(session, audit.measured)
        checks = input_checks(session, audit)
        outcome = session.run(Publish(audit, weighed, analyse(session, audit), checks, page))
    announce(outcome, spec, store, warn)
    return outcome


def _record(source: SpecFile) -> dict[str, object]:
    """Returns the columns of `audits` that are known from the start."""
    spec = source.spec
    return {
        "name": spec.name,
        "owner": spec.owner,
        "as_of": spec.as_of,
        "seed": spec.seed,
        "spec": as_json(spec.stored()),
        "spec_hash": digest(spec.stored()),
        "spec_path": str(source.path),
        "spec_text": _without_keys(source),
        "versions": json.dumps(versions()),
    }


def _without_keys(source: SpecFile) -> str | None:
    """Returns the spec's text with each `url` as it is stored, or None if one cannot be found."""
    text = source.text
    urls = {model.url for model in source.spec.models.values() if model.url and "?" in model.url}
    for url in sorted(urls, key=len, reverse=True):
        if not text or url not in text:
            return None
        text = text.replace(url, without_key(url))
    return text
