"""Explains a row that an audit did not sample, with the model that the store kept."""

from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa

from woe_lib.audit.data import Data, WholeTable
from woe_lib.audit.data_sources import DataSources
from woe_lib.audit.measure import measure_rows
from woe_lib.audit.measurements import AuditInputs
from woe_lib.audit.row_values import values_of_row
from woe_lib.audit.stages.load import load_stored_models
from woe_lib.errors import InputError
from woe_lib.flows.web.applicant import Applicant, applicant_of
from woe_lib.issuing.spooling import SpoolTable
from woe_lib.issuing.unsampled import ReadOneRow, TakeOneRow
from woe_lib.models.sources import ModelSource
from woe_lib.progress import Progress
from woe_lib.store.attempts import leasing
from woe_lib.store.layout import AuditFolder, Store
from woe_lib.store.schemas import read_table
from woe_lib.store.stored_audit import StoredAudit
from woe_lib.tasks.execution.pool import Pool
from woe_lib.tasks.execution.session import Session

_TABLE_CHANGED = (
    "The audited table has changed since the audit. These are the row's values as they are now, "
    "which may not be those that it had then."
)
_TRAINING_CHANGED = (
    "A person has been erased from the training data since the audit, so these attributions may "
    "differ a little from those that it would have given."
)


def explain_row(store: Store, folder: AuditFolder, row_id: str, pool: Pool) -> Applicant:
    """Returns the row, explained with the audit's model, training data, options and seeds.

    The model runs only in `pool`. Raises InputError if the audit cannot explain the row.
    """
    audit = StoredAudit(store, folder)
    audit.require_inputs()
    if audit.spec.imported:
        raise InputError(
            f'audit {audit.id} has no row "{row_id}", and cannot explain another, since it '
            "imported explanations."
        )
    with leasing(store) as lease:
        # What is computed for one person is a working copy, which must not stay in the store.
        session = Session(pool, Progress()).working_in(store, lease, cache=lease.path / "cache")
        session.claim([*audit.cache_folders(), *audit.fitted_models()])
        audit.lend_fitted_models(session.cache)
        models = load_stored_models(session, audit)
        data, changed = _row_of(session, audit, models.get("model"), row_id)
        spec = audit.spec.model_copy(update={"rows": "all"})
        measured = measure_rows(session, spec, AuditInputs(audit.spec_folder, data, models, {}))
        assert measured.model is not None
        source, erased = measured.model.source, data.summary().erased_training
        # The hash may cover the training rows, but a model that was not fitted again is the same.
        kept = erased and not (
            source.can_change_unseen or session.was_computed(Path(source.checksum))
        )
        if not kept and measured.model.summary.model_hash != audit.record.model_hash:
            raise InputError(
                f'row "{row_id}" was not sampled, and cannot be explained now: the model no longer '
                "predicts as it did in the audit. Its code, endpoint, libraries or training "
                "data have changed."
            )
        findings = (*measured.model_findings(), *measured.explainer_findings())
        notes = [finding.message for finding in findings if finding.is_problem]
        segments = pa.Table.from_pandas(data.frame("segments"), preserve_index=False).to_pylist()
        return applicant_of(
            audit,
            row_id,
            evidence=read_table(measured.files("evidence")[0]).to_pylist(),
            means=read_table(measured.files("shares")[0]).to_pylist(),
            values=values_of_row(data, row_id),
            segments=segments[0] if segments else {},
            explained_at=datetime.now(UTC),
            notes=[*changed, *([_TRAINING_CHANGED] if erased else []), *notes],
        )


def _row_of(
    session: Session, audit: StoredAudit, model: ModelSource | None, row_id: str
) -> tuple[Data, list[str]]:
    """Returns the row as data to explain, and a note if it may not be as it was in the audit."""
    kept = Data(audit.data_folder)
    if audit.table_folder:
        return session.run(TakeOneRow(kept, WholeTable(audit.table_folder), row_id)), []
    sources = DataSources.of(audit.spec, audit.spec_folder)
    spool = session.run(SpoolTable(sources, model, session.caller.cache_nonce))
    data = session.run(ReadOneRow(kept, spool, audit.spec, model, row_id))
    key = "data.audit" if audit.spec.data.audit else "data.training"
    same = sources.fingerprint(key, spool.folder) == audit.record.sources[key]
    return data, [] if same else [_TABLE_CHANGED]
